"""Tells which installed Python package a binary came with, and how to get a debug build of that package."""

import csv
import importlib.metadata
import json
import os
from pathlib import Path

from packaging.utils import canonicalize_name

from devenv.log import suppress

_SITE_FOLDERS = ("site-packages", "dist-packages")


def distribution_of(binary: Path) -> str | None:
    """The name of the installed package whose `RECORD` lists this file. None if there is none, or it is editable."""
    path = Path(os.path.normpath(binary.absolute()))
    for site in path.parents:
        if site.name not in _SITE_FOLDERS:
            continue
        for dist_info in sorted(site.glob("*.dist-info")):
            # One package's damaged metadata must not hide the others.
            with suppress(OSError, ValueError, csv.Error):
                if name := _name_if_owner(dist_info, path.relative_to(site).as_posix()):
                    return name
    return None


def _name_if_owner(dist_info: Path, file: str) -> str | None:
    """The package's name, if it has installed `file` and is not editable."""
    record = (dist_info / "RECORD").read_text(encoding="utf-8", errors="replace")
    # Searching the text is much quicker than parsing it, and rules out nearly every package.
    if file not in record or not any(row and row[0] == file for row in csv.reader(record.splitlines())):
        return None
    package = importlib.metadata.Distribution.at(dist_info)
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable") or "Name" not in package.metadata:
        return None
    return canonicalize_name(package.metadata["Name"])


def debug_build_advice(name: str) -> str:
    """The next step for someone who wants to debug the native code of the package with this name."""
    return f"run `devenv up --debug-dependency {name}`, or add it to `build.debug_dependencies` in devenv.toml"
