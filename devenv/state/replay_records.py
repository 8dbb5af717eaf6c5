"""Leaves what lets the next `run` or `up` skip its work. When in doubt it leaves nothing."""

import contextlib
import marshal
import os
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from devenv import data
from devenv.build import folder_requirements, freshness, inputs
from devenv.config.layers import SETTINGS_FILE
from devenv.config.workspace import LOCK_FILE
from devenv.fastpath import digests as state
from devenv.files import write_atomic
from devenv.inputs import tree
from devenv.inputs.paths import is_within
from devenv.inputs.stamps import has_changed_since, stamp
from devenv.render import image
from devenv.runtimes.choice import Session
from devenv.state import folder as state_folder

_KEPT = 24
_EDITORS_FOLDERS = (".vscode", ".zed", ".run", ".idea", ".devenv-debug")
# Nothing that the settings were read from may be younger than this.
_STARTED = time.time_ns() - 50_000_000


def _settings(session: Session) -> list[Path]:
    plan = session.plan
    own = (session.root / SETTINGS_FILE, session.root / "pyproject.toml", *plan.files)
    return [*own, *(project.folder / "pyproject.toml" for project in plan.projects), *data.PROFILES.glob("*.yaml")]


def _environment(session: Session) -> list[Path]:
    """devenv itself counts too: an upgrade may do things differently."""
    environment = session.environment
    code = (
        getattr(module, "__file__", None) for name, module in list(sys.modules.items()) if name.startswith("devenv")
    )
    records = map(environment.record, ("venv", "kernels"))
    return [*map(Path, filter(None, code)), environment.state / "current.json", environment.python, *records]


def _save(session: Session, kind: str, stamps: Mapping[str, str], **content: object) -> None:
    # A variable that the settings read may be a secret, which must not be written down.
    reads_variables = kind == "run" and session.plan.host_env_names and "set" in content and "container" not in content
    is_edited = any(has_changed_since(path, _STARTED) for path in _settings(session))
    if session.runtime == "system" or not session.is_current or reads_variables or is_edited:
        return
    chooser, picked, _ = session.plan.choice.partition(" picks ")
    record = {
        "profile": [session.plan.profile, *([chooser] if picked and kind == "up" else [])],
        "runtime": [session.runtime],
        "stamps": dict(stamps),
        "folders": [],
        "listings": {},
        **content,
    }
    path = Path(state.record_path(str(session.root), kind))
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomic(path, marshal.dumps(record))
        own = (entry for entry in state_folder.own_entries(session.root) if entry.parent == path.parent)
        for old in sorted(own, key=lambda file: file.stat().st_mtime_ns)[:-_KEPT]:
            old.unlink()


def _stamps(paths: Iterable[Path | str]) -> dict[str, str]:
    return {str(path): stamp(path) for path in paths}


def _inputs(session: Session) -> tuple[list[str], list[str], frozenset[str]]:
    """The files whose change could make the build old, the folders where a new one could, and the headers' names."""
    record, copies = freshness.usable_record(session), folder_requirements.recorded(session)
    found = record.inputs if record and record.inputs else inputs.Inputs()
    copied = [path for files in copies.folders.values() for path in files]
    unread = found.unread if inputs.may_have_read_any_source(session.plan, found.unrecorded) else ()
    records = map(session.environment.record, ("build", "build-setup", "folders"))
    outputs = record.stamps if record else ()
    files = [*found.compiled, *found.shared, *unread, *found.namesakes, *copied, *map(str, (*records, *outputs))]
    names = frozenset(name.rstrip("/") for name in found.header_names)
    return list(dict.fromkeys(files)), [*found.folders(), *set(map(os.path.dirname, copied))], names


def for_run(session: Session, variables: Mapping[str, str]) -> None:
    """Warns if the build is out of date. The next `run` repeats that without looking, until an input changes."""
    files, folders, names = _inputs(session)
    # A change to the environment's packages shows in its record.
    files = [path for path in files if not is_within(path, session.environment.venv)]
    stamps = _stamps((*_settings(session), *files))
    endings = (*inputs.BUILT_ENDINGS, *((".py",) if folder_requirements.recorded(session).folders else ()))
    listings = {folder: (stamp(folder), state.listing(folder, names, endings)) for folder in folders}
    if warning := freshness.warning(session):
        session.progress.warn(warning)
    record = freshness.usable_record(session)
    if record and record.inputs is None:
        return
    _save(
        session,
        "run",
        stamps | _stamps(_environment(session)),
        set={name: value for name, value in variables.items() if os.environ.get(name) != value},
        unset=[name for name in os.environ if name not in variables],
        warning=f"warning: {warning}\n" if warning else "",
        listings=listings,
        names=names,
        endings=endings,
    )


def for_container(
    session: Session, kind: str, socket: str, container: str, passed: list[str], own: dict[str, str]
) -> None:
    """The devenv in the container has shortcuts of its own. This one only leads there."""
    more = (session.root / LOCK_FILE, session.environment.state / ".gitignore", Path.home() / ".condarc")
    stamps = _stamps((*_settings(session), *_environment(session), *more, session.environment.host_devenv))
    _save(session, kind, stamps, socket=socket, container=container, passed=passed, set=own)


class Proof:
    """Made before the checks run. If all is the same after them, the next `up` need not run them."""

    def __init__(self, session: Session) -> None:
        self.session = session
        root = session.root
        self.folders = [str(root), *(str(p.folder) for p in session.plan.projects if not is_within(p.folder, root))]
        # The digest of the tree has these, and a large project has too many to list again.
        self.walked = {entry.path for folder in self.folders for entry in tree.walk(folder)}
        self.walked |= {*self.folders, *map(os.path.dirname, self.walked)}
        self.before = self._state()

    def _state(self) -> tuple[dict[str, str], str]:
        session, environment = self.session, self.session.environment
        files, watched, _ = _inputs(session)
        generated = (session.root / folder for folder in (*_EDITORS_FOLDERS, image.folder(session.plan)))
        folders = (*generated, environment.bin)
        paths: list[Path | str] = [
            *(path for path in (*files, *watched) if path not in self.walked),
            *_settings(session),
            *(path for folder in folders for path in (folder, *folder.glob("*")) if path.name != "__pycache__"),
            *(environment.state / name for name in environment.links if name != "debugger"),
            *(environment.folder / "debugger").rglob("*.py"),
            *environment.site_packages.glob("*.dist-info"),
            *environment.site_packages.glob("*.pth"),
            *(file for folder in data.TEMPLATES.iterdir() for file in folder.glob("*.*")),
        ]
        return _stamps(paths), state.tree(self.folders)

    def keep(self, read: Iterable[str], *, stages: str, text: str, json: str) -> None:
        """`read` are the files and folders that the checks' programs read."""
        session = self.session
        stamps, digest = self._state()
        if (stamps, digest) == self.before and freshness.why_due(session) is None:
            unwalked = (path for path in read if os.path.normpath(path) not in self.walked)
            stamps |= _stamps((*_environment(session), session.environment.site_packages, *unwalked))
            _save(session, "up", stamps, folders=self.folders, tree=digest, stages=stages, text=text, json=json)
