"""Whether the last build is up to date: its records, and what has changed since. It runs none of the project's code."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from devenv import __version__, records
from devenv.build import folder_requirements, in_tree, inputs
from devenv.build.dependencies import kept
from devenv.build.inputs import Change, Inputs, Reach
from devenv.build.provenance import BuildState, Provenance
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import display_path, file_digest, value_digest
from devenv.inputs import fileset
from devenv.inputs.paths import is_within
from devenv.inputs.stamps import stamp
from devenv.progress import count
from devenv.toolchain import activation, venv_records

_COMPILERS_AND_FLAGS = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")
_READ_BY_COMPILERS = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
    *("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAARCHS", "CUDAFLAGS", "CMAKE_ARGS"),
)
# `host_libraries` does, through the environment variables that provisioning chooses.
_SETTINGS_THAT_CHANGE_NO_BINARY = {"jobs", "watch", "remote_cache", "host_libraries"}
_UNFINISHED = "the last build did not finish"


class BuildRecord(BaseModel, frozen=True, defer_build=True):
    """The record of the last build that succeeded."""

    # The stamp of each of its outputs.
    stamps: dict[Path, str]
    provenance: Provenance
    # The project's Python packages, each with its `__init__.py`.
    packages: dict[str, Path]
    # The Python files that the build back end ran.
    scripts: list[Path] | None = None
    # None in a record of the first release.
    inputs: Inputs | None = None
    # The built programs that may write sources.
    generators: list[Path] = []


class BuildSetup(BaseModel, frozen=True, defer_build=True):
    """The record of what the build folders were configured with, and of whether the last build reached its end."""

    settings: str
    generation: str
    # A digest of the environment variables that the settings or the compilers read.
    variables: str | None = None
    finished: bool = False
    only_edits: bool = False


def recorded(environment: Environment) -> BuildRecord | None:
    return records.load(BuildRecord, environment.record("build"))


def usable_record(environment: Environment) -> BuildRecord | None:
    """The last build, unless its environment is gone or has been moved."""
    return recorded(environment) if venv_records.recorded(environment) else None


def last_setup(environment: Environment) -> BuildSetup | None:
    return records.load(BuildSetup, environment.record("build-setup"))


def save_setup(environment: Environment, setup: BuildSetup) -> None:
    records.save(setup, environment.record("build-setup"))


def current_setup(plan: Plan, environment: Environment) -> BuildSetup:
    """What a build that started now would be configured with."""
    venv_record = venv_records.recorded(environment)
    ignored = _SETTINGS_THAT_CHANGE_NO_BINARY | plan.settings.build.keys_outside_digests
    settings = plan.settings.model_dump(include={"build", "env"}, exclude={"build": ignored})
    env = activation.env_for(plan, environment, building=True)
    read = set(re.findall(r"\$\{env:(\w+)\}", str(settings))).intersection(plan.host_env_names)
    read.update(activation.provisioned(environment))
    # The host's other environment variables do not reach a container.
    if not environment.kind.is_forwarded:
        read.update(_READ_BY_COMPILERS)
    return BuildSetup(
        settings=value_digest([settings, [env.get(name) for name in _COMPILERS_AND_FLAGS], __version__]),
        generation=venv_record.generation if venv_record else "",
        variables=value_digest({name: env.get(name) for name in read}),
    )


def setup_change(plan: Plan, environment: Environment) -> Change | None:
    """Why the build folders must start empty. None if they need not."""
    old, new = last_setup(environment), current_setup(plan, environment)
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


def changes(
    plan: Plan, environment: Environment, record: BuildRecord | None, files: list[Path] | None = None
) -> list[Change]:
    """Every reason to build, the most serious first. `files` are the project's own, if they have been listed."""
    found = [*folder_requirements.changes(environment), *kept.changes(plan, environment)]
    if change := setup_change(plan, environment):
        found.append(change)
    setup = last_setup(environment)
    if record is None or setup is None:
        return found or [Change(Reach.NOTHING, reason=_UNFINISHED)]
    found += _input_changes(plan, record, files)
    if environment.is_elsewhere:
        # The container has its own /usr, and its own toolchain.
        found = [change for change in found if not change.path or _is_in_projects(plan, change.path)]
    if not setup.finished:
        found.append(Change(Reach.EVERY_BINARY, reason=_UNFINISHED, is_edit=setup.only_edits))
    if replaced := replaced_output(record):
        # A build of the user's own is judged by its debug information. Another environment's has other settings.
        reach = Reach.EVERY_BINARY if in_tree.is_ours(plan.root, replaced) else Reach.NOTHING
        found.append(Change(reach, reason=f"{display_path(replaced, plan.root)} is not the one that was built here"))
    if record.inputs and record.inputs.unrecorded:
        reason = f"the inputs of {display_path(record.inputs.unrecorded[0], plan.root)} could not be recorded"
        found.append(Change(Reach.NOTHING, reason=reason, is_edit=True))
    return sorted(found, key=_is_harmless_file)


def _is_harmless_file(change: Change) -> bool:
    """Whether a changed file calls for a build, and yet makes no binary stale."""
    return change.reach is Reach.NOTHING and bool(change.path)


def _is_in_projects(plan: Plan, path: str) -> bool:
    return is_within(path, plan.root) or any(is_within(path, project.folder) for project in plan.projects)


def _input_changes(plan: Plan, record: BuildRecord, files: list[Path] | None) -> list[Change]:
    if record.inputs is None:
        return list(_changes_since_first_release(record))
    if files is None:
        files = inputs.own_files(plan)
    return list(record.inputs.changes(plan, files))


def _changes_since_first_release(record: BuildRecord) -> Iterator[Change]:
    """The changes that a record of the first release can show, which has hashes for only some of the inputs."""
    artifacts = record.provenance.artifacts.values()
    own = {str(path): ("", digest) for artifact in artifacts for path, digest in artifact.sources.items()}
    yield from (Change(Reach.ITS_BINARIES, path) for path in fileset.changed(own))
    shared = {str(path): ("", digest) for path, digest in record.provenance.shared.items()}
    yield from (Change(Reach.EVERY_BINARY, path) for path in fileset.changed(shared))


def summary(found: list[Change], root: Path) -> str | None:
    """The first reason in words, or None if there is none."""
    if not found:
        return None
    if not found[0].path:
        return found[0].reason
    others = len({change.path for change in found if change.path}) - 1
    more = f" and {count(others, 'other file')}" if others else ""
    return f"{display_path(found[0].path, root)}{more} changed"


def reason_to_build(plan: Plan, environment: Environment) -> str | None:
    """Why a build is due, in words. None if the last one is up to date."""
    return summary(changes(plan, environment, recorded(environment)), plan.root)


def warning(plan: Plan, environment: Environment) -> str | None:
    """What to tell someone who is about to run old code. None if the code is not old."""
    record = usable_record(environment)
    if record is None:
        return None
    found = [change for change in changes(plan, environment, record) if change.reach is not Reach.NOTHING]
    if not found:
        return None
    return f"the build is out of date: {summary(found, plan.root)}; run `devenv build`"


def build_state(plan: Plan, environment: Environment) -> BuildState:
    """The last build and its changes, as checks need them."""
    record = usable_record(environment)
    if record is None:
        return BuildState()
    found = changes(plan, environment, record)

    def described(reach: Reach) -> str:
        return summary([change for change in found if change.reach is reach], plan.root) or ""

    artifacts, stamps = dict(record.provenance.artifacts), dict(record.stamps)
    for dependency in kept.installed(environment).values():
        if dependency.is_intact:
            artifacts |= dependency.artifacts
            stamps |= dependency.stamps
    return BuildState(
        artifacts=artifacts,
        intact=frozenset(path for path, old in stamps.items() if stamp(path) == old),
        edited=frozenset(Path(change.path) for change in found if change.reach is Reach.ITS_BINARIES),
        change_to_every_binary=described(Reach.EVERY_BINARY),
        change_to_every_program=described(Reach.EVERY_PROGRAM),
        is_complete=record.inputs is not None and not record.inputs.unrecorded,
    )
