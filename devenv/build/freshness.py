"""Whether the last build still stands: its records, and what has changed since. It runs none of the project's code."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from devenv import __version__, records
from devenv.build import folder_requirements, in_tree, inputs
from devenv.build.inputs import Change, Inputs, Reach
from devenv.build.provenance import BuildState, Provenance
from devenv.files import display_path, file_digest, value_digest
from devenv.inputs import fileset
from devenv.inputs.paths import is_within
from devenv.inputs.stamps import stamp
from devenv.progress import count
from devenv.runtimes.choice import Session
from devenv.toolchain import venv

_READ_BY_COMPILERS = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
    *("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAARCHS", "CUDAFLAGS", "CMAKE_ARGS"),
)


class BuildRecord(BaseModel, frozen=True):
    """The last build that succeeded, with the `stamps` of its outputs. One of the first release has no `inputs`."""

    stamps: dict[Path, str]
    provenance: Provenance
    packages: dict[str, Path]
    scripts: list[Path] | None = None
    inputs: Inputs | None = None
    generators: list[Path] = []


class Setup(BaseModel, frozen=True):
    """What the build folders were configured with, and whether the last attempt reached its end.

    `variables` is a hash of the environment variables that the settings or the compilers read.
    """

    settings: str
    generation: str
    variables: str | None = None
    finished: bool = False
    only_edits: bool = False


def recorded(session: Session) -> BuildRecord | None:
    return records.load(BuildRecord, session.environment.record("build"))


def last_setup(session: Session) -> Setup | None:
    return records.load(Setup, session.environment.record("build-setup"))


def setup_now(session: Session) -> Setup:
    record = venv.recorded(session)
    settings = session.plan.settings.model_dump(
        include={"build", "env"}, exclude={"build": {"jobs", "watch", "remote_cache"}}
    )
    variables = venv.installer(session).variables
    compilers = [variables.get(name) for name in ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")]
    named = set(re.findall(r"\$\{env:(\w+)\}", str(settings))).intersection(session.plan.host_env_names)
    # The host's own variables do not reach a container.
    read = named if session.place == "container" else {*named, *_READ_BY_COMPILERS}
    return Setup(
        settings=value_digest([settings, compilers, __version__]),
        generation=record.generation if record else "",
        variables=value_digest({name: variables.get(name) for name in read}),
    )


def setup_change(session: Session) -> Change | None:
    """Why the build folders must start empty."""
    old, new = last_setup(session), setup_now(session)
    if old is None:
        return Change(Reach.NOTHING, reason="there is no build yet")
    if old.settings != new.settings:
        return Change(Reach.EVERY_BINARY, reason="the build settings have changed")
    if old.generation != new.generation:
        return Change(Reach.EVERY_BINARY, reason="the Python packages have changed")
    if old.variables is None:
        return Change(Reach.NOTHING, reason="an earlier devenv recorded only some of the build's inputs")
    if old.variables != new.variables:
        return Change(Reach.EVERY_BINARY, reason="an environment variable that the build reads has changed")
    return None


def replaced_output(record: BuildRecord) -> Path | None:
    """A file of the build's that is gone, or that someone else has written."""
    for path, old in record.stamps.items():
        artifact = record.provenance.artifacts.get(path)
        if stamp(path) != old and not (artifact and artifact.sha256 == file_digest(path)):
            return path
    return None


def _of_first_release(record: BuildRecord) -> Iterator[Change]:
    """That release kept hashes for some of the inputs."""
    artifacts = record.provenance.artifacts.values()
    own = {str(path): ("", digest) for artifact in artifacts for path, digest in artifact.sources.items()}
    yield from (Change(Reach.ITS_BINARIES, path) for path in fileset.changed(own))
    shared = {str(path): ("", digest) for path, digest in record.provenance.shared.items()}
    yield from (Change(Reach.EVERY_BINARY, path) for path in fileset.changed(shared))


def changes(session: Session, record: BuildRecord | None, files: list[Path] | None = None) -> list[Change]:
    """Every reason to build, the weightiest first. `files` are the project's own, if they have been listed."""
    setup = last_setup(session)
    found = [*folder_requirements.changes(session), *filter(None, [setup_change(session)])]
    if record is None or setup is None:
        return found or [Change(Reach.NOTHING, reason="the last build did not finish")]
    if record.inputs is None:
        found += _of_first_release(record)
    else:
        found += record.inputs.changes(session.plan, inputs.own_files(session.plan) if files is None else files)
    if session.is_hosting:
        # The container has its own /usr, and its own toolchain.
        folders = (session.root, *(project.folder for project in session.plan.projects))
        found = [change for change in found if not change.path or any(is_within(change.path, f) for f in folders)]
    if not setup.finished:
        found.append(Change(Reach.EVERY_BINARY, reason="the last build did not finish", is_edit=setup.only_edits))
    if replaced := replaced_output(record):
        # A build of the user's own is judged by its debug information. Another environment's has other settings.
        reach = Reach.EVERY_BINARY if in_tree.is_ours(session.root, replaced) else Reach.NOTHING
        found.append(Change(reach, reason=f"{display_path(replaced, session.root)} is not the one that was built here"))
    if record.inputs and record.inputs.unrecorded:
        reason = f"the inputs of {display_path(record.inputs.unrecorded[0], session.root)} could not be recorded"
        found.append(Change(Reach.NOTHING, reason=reason, is_edit=True))
    return sorted(found, key=lambda change: change.reach is Reach.NOTHING and bool(change.path))


def summary(found: list[Change], root: Path) -> str | None:
    """The first reason in words, or None if there is none."""
    if not found:
        return None
    if not found[0].path:
        return found[0].reason
    others = len({change.path for change in found if change.path}) - 1
    more = f" and {count(others, 'other file')}" if others else ""
    return f"{display_path(found[0].path, root)}{more} changed"


def why_due(session: Session) -> str | None:
    """None if the last build is still good."""
    return summary(changes(session, recorded(session)), session.root)


def usable_record(session: Session) -> BuildRecord | None:
    """The last build, unless its environment is gone or has been moved."""
    return recorded(session) if venv.recorded(session) else None


def warning(session: Session) -> str | None:
    """What to tell someone who is about to run old code."""
    record = usable_record(session)
    found = [change for change in changes(session, record) if change.reach is not Reach.NOTHING] if record else []
    reason = summary(found, session.root)
    return reason and f"the build is out of date: {reason}; run `devenv build`"


def standing(session: Session) -> BuildState:
    """The last build, and its changes, as checks need them."""
    record = usable_record(session)
    if record is None:
        return BuildState()
    found = changes(session, record)

    def described(reach: Reach) -> str:
        return summary([change for change in found if change.reach is reach], session.root) or ""

    return BuildState(
        artifacts=record.provenance.artifacts,
        intact=frozenset(path for path, old in record.stamps.items() if stamp(path) == old),
        edited=frozenset(Path(change.path) for change in found if change.reach is Reach.ITS_BINARIES),
        change_to_every_binary=described(Reach.EVERY_BINARY),
        change_to_every_program=described(Reach.EVERY_PROGRAM),
        is_complete=record.inputs is not None and not record.inputs.unrecorded,
    )
