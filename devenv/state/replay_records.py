"""Decides whether a `run` or an `up` may leave a fast-path record, and which files that record depends on.

When in doubt it leaves none.
"""

import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv import data
from devenv.build import folder_requirements, freshness, inputs
from devenv.build.dependencies import kept
from devenv.config.layers import SETTINGS_FILE
from devenv.config.plan import Plan
from devenv.config.workspace import PRIVATE_RECORD, Environment
from devenv.fastpath import digests, record
from devenv.fastpath.record import ContainerRoute, Listings, ProofOutput, RecordKey, stamps_of
from devenv.inputs import tree
from devenv.inputs.paths import is_within
from devenv.inputs.stamps import has_changed_since
from devenv.log import suppress
from devenv.progress import Progress
from devenv.render import image
from devenv.state import current, folder
from devenv.toolchain import conda, mirrors, project_files

_KEPT_RECORDS = 24
_EDITORS_FOLDERS = (".vscode", ".zed", ".run", ".idea", ".devenv-debug")
_CLOCK_MARGIN_NS = 50_000_000
# The table of runtimes imports this module before the settings are read. A file that is newer may have changed since.
_BEFORE_SETTINGS_NS = time.time_ns() - _CLOCK_MARGIN_NS


@dataclass(frozen=True)
class _BuildInputs:
    """The files whose change could make the build out of date, and the folders where a new file could."""

    files: list[str]
    folders: list[str]
    header_names: frozenset[str]


def _build_inputs(plan: Plan, environment: Environment) -> _BuildInputs:
    build = freshness.usable_record(environment)
    known = build.inputs if build and build.inputs else inputs.Inputs()
    copied = [path for files in folder_requirements.recorded(environment).folders.values() for path in files]
    files = [*known.compiled, *known.shared, *known.namesakes, *copied, *kept.watched_files(plan, environment)]
    files += [str(environment.record(stage)) for stage in ("build", "build-setup", "folders")]
    if inputs.may_have_read_any_source(plan, known.unrecorded):
        files += known.unread
    if build:
        files += map(str, build.stamps)
    return _BuildInputs(
        files=list(dict.fromkeys(files)),
        folders=[*known.folders(), *kept.watched_folders(environment), *{os.path.dirname(path) for path in copied}],
        header_names=frozenset(name.rstrip("/") for name in known.header_names),
    )


def _settings_files(plan: Plan) -> list[Path]:
    return [
        plan.root / SETTINGS_FILE,
        plan.root / "pyproject.toml",
        *plan.files,
        *(project.folder / "pyproject.toml" for project in plan.projects),
        *data.PROFILES.glob("*.yaml"),
    ]


def _environment_files(environment: Environment) -> list[Path]:
    """The files that define an environment. devenv's own code counts too, since an upgrade may behave differently."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("devenv")]
    code = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
    own_records = [environment.record("venv"), environment.record("kernels"), environment.state / current.RECORD]
    own_records.append(environment.build_variables)
    return [*code, environment.python, *own_records]


def _save(plan: Plan, environment: Environment, command: str, write: Callable[[RecordKey], Path]) -> None:
    """Have `write` write a record, if it can be trusted, and remove the oldest ones."""
    if not environment.kind.uses_lock or not current.is_current(environment):
        return
    if any(has_changed_since(path, _BEFORE_SETTINGS_NS) for path in _settings_files(plan)):
        return
    profiles = [plan.profile]
    if plan.chooser and command == "up":
        profiles.append(plan.chooser)
    with suppress(OSError):
        path = write(RecordKey(plan.root, command, profiles, environment.kind.runtime))
        others = [entry for entry in folder.own_entries(plan.root) if entry.parent == path.parent]
        for old in sorted(others, key=lambda file: file.stat().st_mtime_ns)[:-_KEPT_RECORDS]:
            old.unlink()


def warn_and_record_run(plan: Plan, environment: Environment, env: Mapping[str, str], progress: Progress) -> None:
    """Warn if the build is out of date. The next `run` repeats that without looking, until an input changes.

    `env` has the program's environment variables.
    """
    watched = _build_inputs(plan, environment)
    # A change to the environment's packages shows in its record.
    files = [path for path in watched.files if not is_within(path, environment.venv)]
    endings = tuple(inputs.BUILT_ENDINGS)
    if folder_requirements.recorded(environment).folders:
        endings += (".py",)
    # These are read before the build is judged, so that an edit in between makes the record out of date.
    stamps = stamps_of((*_settings_files(plan), *files))
    listings = Listings.read(watched.folders, watched.header_names, endings)
    warning = freshness.warning(plan, environment)
    if warning:
        progress.warn(warning)
    build = freshness.usable_record(environment)
    if build and build.inputs is None:
        return
    # An environment variable that the settings read may be a secret, which must not be written down.
    if plan.host_env_names:
        return
    stamps |= stamps_of(_environment_files(environment))
    _save(plan, environment, "run", lambda key: record.write_run(key, stamps, listings, env, warning))


def record_route(plan: Plan, environment: Environment, command: str, route: ContainerRoute) -> None:
    """Record on the host that this command goes to a container."""
    image_inputs = (plan.lock_path, plan.root / PRIVATE_RECORD, *mirrors.settings_files())
    of_state = (environment.state / ".gitignore", environment.host_devenv)
    stamps = stamps_of((*_settings_files(plan), *_environment_files(environment), *image_inputs, *of_state))
    _save(plan, environment, command, lambda key: record.write_route(key, stamps, route))


class ProofInputs:
    """The files that a proof depends on, as they were before its checks ran."""

    def __init__(self, plan: Plan, environment: Environment) -> None:
        self._plan = plan
        self._environment = environment
        outside = (project.folder for project in plan.projects if not is_within(project.folder, plan.root))
        self._trees = [str(plan.root), *map(str, outside)]
        # The digest of the trees covers these, and a large project has too many to list again.
        self._in_trees = {entry.path for top in self._trees for entry in tree.walk(top)}
        self._in_trees |= {*self._trees, *map(os.path.dirname, self._in_trees)}
        self._before = self._snapshot()

    def _snapshot(self) -> tuple[dict[str, str], str]:
        """The stamps of single files, and the digest of the trees."""
        plan, environment = self._plan, self._environment
        watched = _build_inputs(plan, environment)
        folders = (*_EDITORS_FOLDERS, image.folder(plan), image.folder_for_hardware(plan))
        generated = [*(plan.root / name for name in folders), environment.bin]
        paths: list[Path | str] = [
            *(path for path in (*watched.files, *watched.folders) if path not in self._in_trees),
            *_settings_files(plan),
            *(plan.lock_path, plan.root / PRIVATE_RECORD),
            *(path for path in project_files.watched(plan, conda.platform_name()) if str(path) not in self._in_trees),
            *(path for top in generated for path in (top, *top.glob("*")) if path.name != "__pycache__"),
            *(environment.state / name for name in environment.links if name != "debugger"),
            *(environment.folder / "debugger").rglob("*.py"),
            *environment.site_packages.glob("*.dist-info"),
            *environment.site_packages.glob("*.pth"),
            *data.TEMPLATES.glob("*/*.*"),
        ]
        return stamps_of(paths), digests.of_trees(self._trees)

    def record_if_unchanged(self, read: Iterable[str], output: ProofOutput) -> None:
        """Let the next `up` replay the proof. `read` are the files and folders that the checks' programs read."""
        plan, environment = self._plan, self._environment
        stamps, digest = self._snapshot()
        if (stamps, digest) != self._before or freshness.reason_to_build(plan, environment):
            return
        elsewhere = (path for path in read if os.path.normpath(path) not in self._in_trees)
        stamps |= stamps_of((*_environment_files(environment), environment.site_packages, *elsewhere))
        _save(plan, environment, "up", lambda key: record.write_proof(key, stamps, self._trees, digest, output))
