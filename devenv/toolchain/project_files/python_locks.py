"""Reads a project's own lock of Python packages: `uv.lock`, or PEP 751's `pylock.toml`."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from packaging.utils import canonicalize_name

from devenv.config.tables import lookup, texts
from devenv.textfile import MIB, read_toml
from devenv.toolchain.project_files.statement import Pin, Statement

FILES = ("uv.lock", "pylock.toml")
_SIZE_LIMIT = 64 * MIB


def read(file: Path) -> Statement:
    is_uv = file.name == FILES[0]
    entries: list[Any] = lookup(read_toml(file, _SIZE_LIMIT), "package" if is_uv else "packages", default=[])
    named = (entry for entry in entries if lookup(entry, "name", default=""))
    pins = (_from_uv(entry) if is_uv else _from_pylock(entry, file.parent) for entry in named)
    return Statement(file, pins=[pin for pin in pins if pin.version or pin.url])


def _files(entry: dict[str, Any]) -> list[Any]:
    wheels: list[Any] = lookup(entry, "wheels", default=[])
    return [entry.get("sdist"), *wheels]


def _subdirectory(name: str) -> str:
    return f"#subdirectory={name}" if name else ""


def _from_uv(entry: dict[str, Any]) -> Pin:
    """A folder or an archive needs no pin, since pyproject.toml names it too."""
    name, markers = canonicalize_name(entry["name"]), tuple(texts(entry, "resolution-markers"))
    if git := lookup(entry, "source", "git", default=""):
        address, _, commit = git.partition("#")
        repository, _, query = address.partition("?")
        options = dict(parse_qsl(query))
        subdirectory = _subdirectory(options.get("subdirectory", ""))
        reference = next((f"@{options[key]}" for key in ("rev", "tag", "branch") if key in options), "")
        asked = f"git+{repository}{reference}{subdirectory}"
        return Pin(name, url=f"git+{repository}@{commit}{subdirectory}", asked=asked, markers=markers)
    if not lookup(entry, "source", "registry", default=""):
        return Pin(name)
    hashes = (lookup(each, "hash", default="") for each in _files(entry))
    sha256 = tuple(text.removeprefix("sha256:") for text in hashes if text.startswith("sha256:"))
    return Pin(name, lookup(entry, "version", default=""), markers=markers, sha256=sha256)


def _from_pylock(entry: dict[str, Any], folder: Path) -> Pin:
    name, marker = canonicalize_name(entry["name"]), lookup(entry, "marker", default="")
    markers = (marker,) if marker else ()
    for kind in ("vcs", "directory", "archive"):
        if kind not in entry:
            continue
        url = lookup(entry, kind, "url", default="")
        url = url or (folder / lookup(entry, kind, "path", default="")).resolve().as_uri()
        if kind == "vcs":
            system, commit = (lookup(entry, kind, key, default="") for key in ("type", "commit-id"))
            url = f"{system}+{url}@{commit}"
        return Pin(name, url=url + _subdirectory(lookup(entry, kind, "subdirectory", default="")), markers=markers)
    sha256 = tuple(filter(None, (lookup(each, "hashes", "sha256", default="") for each in _files(entry))))
    return Pin(name, lookup(entry, "version", default=""), markers=markers, sha256=sha256)
