"""`[remotes.NAME]`: where a command runs, and under which launcher. `run --remote` must start fast, so no pydantic."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from devenv.errors import UsageError, suggest
from devenv.textfile import read_toml

_KEYS = ("ssh", "kubernetes", "folder", "launcher")
_POD_KEYS = ("pod", "namespace", "context", "container")
# It must not look like an option of ssh's or kubectl's.
_NAME = re.compile(r"[^-\s\0][^\s\0]*")


class Remote(NamedTuple):
    """One remote. With neither `ssh` nor `pod` it is this machine, under a launcher."""

    name: str
    # ssh's arguments, which name the host.
    ssh: tuple[str, ...] = ()
    pod: Mapping[str, str] | None = None
    folder: str = ""
    launcher: tuple[str, ...] = ()
    # False for a host that only the command line has named.
    is_configured: bool = True

    @property
    def is_elsewhere(self) -> bool:
        return bool(self.ssh or self.pod)


def _words(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(word, str) and "\0" not in word for word in value):
        raise ValueError(f'`{key}` must be text, or a list such as ["a", "b"]')
    return tuple(value)


def _name(key: str, value: object) -> str:
    if not isinstance(value, str) or not _NAME.fullmatch(value):
        raise ValueError(f"`{key}` must be a name with no space, that does not begin with `-`")
    return value


def _require_known(table: Mapping[str, Any], keys: tuple[str, ...]) -> None:
    for key in table.keys() - keys:
        raise ValueError(f"`{key}` is not a setting; {suggest(key, keys)}")


def parse(name: str, table: object) -> Remote:
    """Raises ValueError, saying what is wrong with the table."""
    if not isinstance(table, dict):
        raise ValueError("it must be a table")
    _require_known(table, _KEYS)
    ssh, pod, folder, launcher = (table.get(key) for key in _KEYS)
    if ssh == []:
        raise ValueError("`ssh` must name a host")
    if ssh is not None:
        ssh = _words("ssh", ssh) if isinstance(ssh, list) else (_name("ssh", ssh),)
    if pod is not None:
        if not isinstance(pod, dict) or "pod" not in pod:
            raise ValueError('`kubernetes` must be a table such as { pod = "dev-0" }')
        _require_known(pod, _POD_KEYS)
        pod = {key: _name(key, value) for key, value in pod.items()}
    if folder is not None and (not isinstance(folder, str) or not folder or "\0" in folder):
        raise ValueError("`folder` must be a path")
    launcher = _words("launcher", shlex.split(launcher) if isinstance(launcher, str) else launcher or [])
    remote = Remote(name, ssh or (), pod, folder or "", launcher)
    if ssh and pod:
        raise ValueError("it has both `ssh` and `kubernetes`")
    if not remote.is_elsewhere and (folder or not launcher):
        raise ValueError("it needs `ssh` or `kubernetes`, or else a `launcher` and no `folder`")
    return remote


def _tables(root: Path) -> tuple[Path, object]:
    own, pyproject = root / "devenv.toml", root / "pyproject.toml"
    if own.exists():
        return own, read_toml(own).get("remotes", {})
    found: Any = read_toml(pyproject) if pyproject.is_file() else {}
    for key in ("tool", "devenv", "remotes"):
        found = found.get(key, {}) if isinstance(found, dict) else {}
    return pyproject, found


def find(root: Path, name: str) -> Remote:
    """The workspace's remote of this name, or else the SSH host."""
    file, tables = _tables(root)
    if not isinstance(tables, dict):
        raise UsageError(f"{file}: `remotes` must be a table", hint=f"begin each one as in `[remotes.{name}]`")
    if name in tables:
        try:
            return parse(name, tables[name])
        except ValueError as error:
            raise UsageError(f"{file}: `remotes.{name}` is wrong: {error}", hint="fix that table") from None
    if not _NAME.fullmatch(name):
        raise UsageError(f"`{name}` is neither a remote nor a host's name", hint=suggest(name, tables))
    return Remote(name, ssh=(name,), is_configured=False)
