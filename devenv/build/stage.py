"""The build stage: decides how much must be built, runs that, and records the result."""

import os
import shutil
from pathlib import Path

from devenv import languages, records
from devenv.build import backends, freshness, in_tree, inputs, run
from devenv.build.execute import BuildRun
from devenv.build.freshness import BuildRecord
from devenv.build.inputs import Change, Reach
from devenv.build.journal import Journal
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.progress import Progress, count

_MANY_CPP_FILES = 100
_MAKE_AND_CMAKE_FILES = ("Makefile", "makefile", ".mk", "CMakeLists.txt", ".cmake")
_LINKED_FILES = (".a", ".o", ".so")


def build(plan: Plan, environment: Environment, progress: Progress, *, clean: bool = False) -> bool:
    """Build what has changed, or with `clean` everything. Returns False if the last build was up to date."""
    files, record = inputs.own_files(plan), freshness.recorded(environment)
    systems = " and ".join(run.systems(plan))
    changes = freshness.changes(plan, environment, record, files)
    if not changes and not clean:
        progress.done("build", f"up to date ({systems})")
        return False
    why = "from scratch" if clean else f"since {freshness.summary(changes, plan.root)}"
    progress.start("build", f"{systems}, {why}")
    if record is None:
        _suggest_fast_build(plan, files, progress)
    journal = Journal(environment.folder / "journal")
    starts_empty = clean or _must_start_empty(plan, environment, record, changes)
    only_edits = not starts_empty and all(change.is_edit for change in changes)
    extra_env = {}
    if clean or (record and _must_run_cython(environment, changes)):
        extra_env["CYTHON_FORCE_REGEN"] = "1"
    # From here on the old record describes nothing for sure, also if devenv is killed.
    if old := freshness.last_setup(environment):
        freshness.save_setup(environment, old.model_copy(update={"finished": False, "only_edits": only_edits}))
    if starts_empty:
        if in_tree.remove_ours(plan.root):
            files = inputs.own_files(plan)
        for folder in (environment.builds, journal.folder):
            shutil.rmtree(folder, ignore_errors=True)
    elif any(map(_changes_configuration, changes)):
        _forget_configuration(plan, environment)
    setup = freshness.current_setup(plan, environment).model_copy(update={"only_edits": only_edits})
    freshness.save_setup(environment, setup)
    build_run = BuildRun(plan, environment, progress, journal, files, record)
    records.save(build_run.execute(extra_env, only_edits=only_edits), environment.record("build"))
    freshness.save_setup(environment, setup.model_copy(update={"finished": True}))
    progress.done("build", f"compiled {build_run.compiled} of {count(len(journal.units()), 'unit')} ({systems})")
    return True


def _suggest_fast_build(plan: Plan, files: list[Path], progress: Progress) -> None:
    if plan.settings.build.fast or not any(project.has("CMakeLists.txt") for project in plan.projects):
        return
    units = sum(file.suffix in languages.COMMON_CPP_SUFFIXES for file in files)
    if units > _MANY_CPP_FILES:
        progress.note(
            f"with {units} C++ files, `fast = true` under `[build]` in devenv.toml would save most of this time"
        )


def _is_backdated(environment: Environment, path: str) -> bool:
    """Whether a changed file is older than the last build, so that a tool which goes by time would miss it."""
    return os.path.exists(path) and os.stat(path).st_mtime_ns <= environment.record("build").stat().st_mtime_ns


def _changes_options(change: Change) -> bool:
    """Whether a change may alter how every file is compiled."""
    return change.reach is Reach.EVERY_BINARY and not change.is_edit


def _changes_configuration(change: Change) -> bool:
    """Whether CMake or Meson must be configured anew. After a build that did not finish, nothing says how it was."""
    return _changes_options(change) and (not change.path or inputs.is_configuration(change.path))


def _must_start_empty(plan: Plan, environment: Environment, record: BuildRecord | None, changes: list[Change]) -> bool:
    """Whether the build systems cannot be trusted to notice these changes."""
    if freshness.setup_change(plan, environment):
        return True
    if record is None or record.inputs is None:
        return False
    paths = [change.path for change in changes if change.path and _changes_options(change)]
    # A build command keeps its outputs where it likes, and would take those of any environment or flags for current.
    if plan.settings.build.command and (paths or freshness.replaced_output(record)):
        return True
    # So would a Make or CMake that a setup.py runs.
    builds_in_tree = any(project.packaged and backends.backend_of(project).builds_in_tree for project in plan.projects)
    if builds_in_tree and any(path.endswith(_MAKE_AND_CMAKE_FILES) for path in paths):
        return True
    scripts = (path for path in paths if path in record.inputs.shared and not inputs.is_configuration(path))
    return any(_is_backdated(environment, path) for path in scripts if not path.endswith(_LINKED_FILES))


def _must_run_cython(environment: Environment, changes: list[Change]) -> bool:
    """Whether Cython must be forced. It keeps its C while that is newer than the .pyx, even with other options."""
    if any(map(_changes_options, changes)):
        return True
    sources = (change.path for change in changes if change.path.endswith(languages.CYTHON.suffixes))
    return any(_is_backdated(environment, path) for path in sources)


def _forget_configuration(plan: Plan, environment: Environment) -> None:
    """Remove CMake's and Meson's caches, which keep an option's old value when its default changes."""
    for project in plan.projects:
        folder = environment.build_folder(project.folder)
        (folder / "CMakeCache.txt").unlink(missing_ok=True)
        if (folder / "meson-private").is_dir():
            shutil.rmtree(folder)
