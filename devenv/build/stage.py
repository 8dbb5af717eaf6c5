"""The build stage: decides how much must be built, runs that, and records what came of it."""

import os
import shutil
from pathlib import Path

from devenv import languages, records
from devenv.build import backends, freshness, in_tree, inputs, run
from devenv.build.execute import Attempt
from devenv.build.freshness import BuildRecord
from devenv.build.inputs import Change, Reach
from devenv.build.journal import Journal
from devenv.progress import count
from devenv.runtimes.choice import Session
from devenv.toolchain import venv

_LARGE = 100


def _suggest_fast(session: Session, files: list[Path]) -> None:
    plan = session.plan
    units = sum(file.suffix in languages.COMMON_CPP_SUFFIXES for file in files)
    if (
        units > _LARGE
        and not plan.settings.build.fast
        and any(project.has("CMakeLists.txt") for project in plan.projects)
    ):
        session.progress.note(
            f"with {units} C++ files, `fast = true` under `[build]` in devenv.toml would save most of this time"
        )


def _is_backdated(session: Session, path: str) -> bool:
    """Whether a changed file is older than the last build, so that a tool which goes by time would miss it."""
    return os.path.exists(path) and os.stat(path).st_mtime_ns <= session.environment.record("build").stat().st_mtime_ns


def _must_start_empty(session: Session, record: BuildRecord | None, changes: list[Change]) -> bool:
    plan = session.plan
    if freshness.setup_change(session):
        return True
    if record is None or record.inputs is None:
        return False
    paths = [c.path for c in changes if c.reach is Reach.EVERY_BINARY and c.path and not c.is_edit]
    # A build command keeps its outputs where it likes, and would take those of any environment or flags for current.
    if plan.settings.build.command and (paths or freshness.replaced_output(record)):
        return True
    # So would a Make or CMake that a setup.py runs.
    is_by_script = any(p.packaged and backends.backend_of(p).builds_in_tree for p in plan.projects)
    if is_by_script and any(
        path.endswith(("Makefile", "makefile", ".mk", "CMakeLists.txt", ".cmake")) for path in paths
    ):
        return True
    scripts = (path for path in paths if path in record.inputs.shared and not inputs.is_configuration(path))
    return any(_is_backdated(session, path) for path in scripts if not path.endswith((".a", ".o", ".so")))


def _must_run_cython(session: Session, changes: list[Change]) -> bool:
    """Cython keeps its C while that is newer than the .pyx, whatever has become of its options."""
    has_other_options = any(change.reach is Reach.EVERY_BINARY and not change.is_edit for change in changes)
    sources = (change.path for change in changes if change.path.endswith(languages.CYTHON.suffixes))
    return has_other_options or any(_is_backdated(session, path) for path in sources)


def _forget_configuration(session: Session) -> None:
    """CMake and Meson keep an option's old value when its default changes, which a new checkout would not."""
    for project in session.plan.projects:
        folder = session.environment.build_folder(project.folder)
        (folder / "CMakeCache.txt").unlink(missing_ok=True)
        if (folder / "meson-private").is_dir():
            shutil.rmtree(folder)


def build(session: Session, *, clean: bool = False) -> None:
    plan, environment, progress = session.plan, session.environment, session.progress
    files, record = inputs.own_files(plan), freshness.recorded(session)
    systems = " and ".join(run.systems(plan))
    changes = freshness.changes(session, record, files)
    if not changes and not clean:
        progress.done("build", f"up to date ({systems})")
        return
    why = "from scratch" if clean else f"since {freshness.summary(changes, plan.root)}"
    progress.start("build", f"{systems}, {why}")
    if record is None:
        _suggest_fast(session, files)
    journal = Journal(environment.folder / "journal")
    starts_empty = clean or _must_start_empty(session, record, changes)
    only_edits = not starts_empty and all(change.is_edit for change in changes)
    # After a build that did not finish, nothing says what it had been configured with.
    reconfigures = any(
        change.reach is Reach.EVERY_BINARY and (inputs.is_configuration(change.path) or not change.path)
        for change in changes
        if not change.is_edit
    )
    more = {"CYTHON_FORCE_REGEN": "1"} if clean or (record and _must_run_cython(session, changes)) else {}
    # From here on the old record describes nothing for sure, also if devenv is killed.
    if old := freshness.last_setup(session):
        records.save(old.model_copy(update={"finished": False, "only_edits": only_edits}), _setup_path(session))
    if starts_empty:
        if in_tree.remove_ours(plan.root):
            files = inputs.own_files(plan)
        for folder in (environment.builds, journal.folder):
            shutil.rmtree(folder, ignore_errors=True)
    elif reconfigures:
        _forget_configuration(session)
    setup = freshness.setup_now(session).model_copy(update={"only_edits": only_edits})
    records.save(setup, _setup_path(session))
    attempt = Attempt(session, journal, files, record)
    records.save(attempt.make(more, only_edits=only_edits), environment.record("build"))
    records.save(setup.model_copy(update={"finished": True}), _setup_path(session))
    venv.write_tools(session)
    progress.done("build", f"compiled {attempt.compiled} of {count(len(journal.units()), 'unit')} ({systems})")


def _setup_path(session: Session) -> Path:
    return session.environment.record("build-setup")
