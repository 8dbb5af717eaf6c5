"""Atomic writes and content hashes. The compiler wrapper imports this, so it stays light."""

import hashlib
import json
import os
from pathlib import Path

_EXECUTABLE_MODE = 0o755
_RANDOM_NAME_BYTES = 6
_SHORT_DIGEST_LENGTH = 16


def write_atomic(path: Path, content: str | bytes, *, executable: bool = False, follow_links: bool = False) -> bool:
    """Replace a file in one step, keeping its mode. Returns False if it had this content already.

    A link at `path` is replaced, and what it leads to is untouched. `follow_links` is for a file of the user's that
    is edited in place.
    """
    data = os.fsencode(content) if isinstance(content, str) else content
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/null, is written to and never replaced.
        path.write_bytes(data)
        return True
    if follow_links:
        path = Path(os.path.realpath(path))
    is_file = path.is_file() and not path.is_symlink()
    if is_file and path.read_bytes() == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(path)
    try:
        draft.write_bytes(data)
        if executable:
            draft.chmod(_EXECUTABLE_MODE)
        elif is_file:
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return True


def symlink_atomic(link: Path, target: Path | str) -> None:
    """Make `link` a symlink to `target` in one step. It replaces what is there, so that must be devenv's."""
    if link.is_symlink() and os.readlink(link) == str(target):
        return
    draft = _draft(link)
    draft.symlink_to(target)
    draft.replace(link)


def _draft(path: Path) -> Path:
    """A temporary name beside `path` that nothing else has."""
    return path.with_name(f".{path.name}.{int.from_bytes(os.urandom(_RANDOM_NAME_BYTES))}.tmp")


def draft_of(path: Path) -> Path | None:
    """The file that a temporary file was to replace. None unless `path` is named like one that a killed devenv left."""
    hidden_name, _, number = path.stem.rpartition(".")
    if path.suffix == ".tmp" and number.isdigit() and hidden_name.startswith(".") and hidden_name.strip("."):
        return path.with_name(hidden_name.removeprefix("."))
    return None


def file_digest(path: Path | str) -> str:
    """The SHA-256 of a file, or an empty string if it cannot be read."""
    try:
        with open(path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""


def value_digest(value: object) -> str:
    """A short hash of anything that JSON can hold."""
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:_SHORT_DIGEST_LENGTH]


def display_path(path: Path | str, root: Path) -> str:
    """A path as a person wants to read it: relative when it is under `root`."""
    path = Path(path)
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
