"""The build stage: decides how much must be built, runs that, and records what came of it."""

import os
import shutil
from pathlib import Path

from devenv.build import inputs, run
from devenv.build.inputs import Change, Reach
from devenv.build.journal import Journal
from devenv.pipeline import freshness, in_tree, records, venv
from devenv.pipeline.attempt import Attempt
from devenv.pipeline.freshness import BuildRecord
from devenv.pipeline.session import Session
from devenv.progress import count

_LARGE = 100


def _suggest_fast(session: Session, files: list[Path]) -> None:
    plan = session.plan
    units = sum(file.suffix in (".cc", ".cpp", ".cxx") for file in files)
    if (
        units > _LARGE
        and not plan.settings.build.fast
        and any(project.has("CMakeLists.txt") for project in plan.projects)
    ):
        session.progress.note(
            f"with {units} C++ files, `fast = true` under `[build]` in devenv.toml would save most of this time"
        )


def _must_start_empty(session: Session, record: BuildRecord | None, changes: list[Change]) -> bool:
    if freshness.setup_change(session):
        return True
    if record is None:
        return False
    # A build command keeps its outputs where it likes, and would take those of any environment for current.
    if session.plan.settings.build.command and freshness.replaced_output(record):
        return True
    # Build tools go by time, so they miss a template or a script that was replaced by an older file.
    built = session.environment.record("build").stat().st_mtime_ns
    scripts = (
        change.path
        for change in changes
        if change.reach is Reach.EVERY_BINARY and change.path in (record.inputs.shared if record.inputs else ())
    )
    unseen = (path for path in scripts if not inputs.is_configuration(path) and os.path.exists(path))
    return any(os.stat(path).st_mtime_ns <= built for path in unseen if not path.endswith((".a", ".o", ".so")))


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
    records.save(attempt.make(only_edits=only_edits), environment.record("build"))
    records.save(setup.model_copy(update={"finished": True}), _setup_path(session))
    venv.write_tools(session)
    progress.done("build", f"compiled {attempt.compiled} of {count(len(journal.units()), 'unit')} ({systems})")


def _setup_path(session: Session) -> Path:
    return session.environment.record("build-setup")
