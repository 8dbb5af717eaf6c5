"""Packs the running devenv as a wheel, with the same bytes however it was installed."""

import importlib.metadata
import tempfile
from pathlib import Path
from typing import Any
from zipfile import ZipInfo

from packaging.requirements import Requirement
from wheel.wheelfile import WheelFile

from devenv import __version__, data
from devenv.errors import UsageError
from devenv.render.archive import reproducible_member

NAME = f"devenv_debug-{__version__}-py3-none-any.whl"
# The files are not compressed, so this line can be found in the wheel's bytes.
GENERATOR = "Generator: devenv\n"
_DIST_INFO = f"devenv_debug-{__version__}.dist-info"


class _ReproducibleWheel(WheelFile):
    """A wheel with no timestamps. `WheelFile` would give its RECORD the current time."""

    def writestr(self, zinfo_or_arcname: str | ZipInfo, *args: Any, **kwargs: Any) -> None:
        if isinstance(zinfo_or_arcname, str):
            zinfo_or_arcname = reproducible_member(zinfo_or_arcname)
        super().writestr(zinfo_or_arcname, *args, **kwargs)


def pack() -> bytes:
    """The content of the wheel."""
    package = {
        **{name: content for name, content in _files(data.PACKAGE, "devenv").items() if "/_data/" not in name},
        **_files(data.PROFILES, "devenv/_data/profiles"),
        **_files(data.TEMPLATES, "devenv/_data/templates"),
        **{f"devenv/_data/docs/{page.name}": page.read_bytes() for page in data.manual_pages()},
    }
    members = dict(sorted(package.items())) | _dist_info()
    # `WheelFile` takes only a path, from which it reads the distribution's name.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, NAME)
        with _ReproducibleWheel(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path.read_bytes()


def _files(folder: Path, prefix: str) -> dict[str, bytes]:
    """The files below a folder, by their names in the wheel."""
    files = {}
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        if path.is_file() and "__pycache__" not in relative.parts and not path.name.startswith("."):
            files[f"{prefix}/{relative.as_posix()}"] = path.read_bytes()
    return files


def _dist_info() -> dict[str, bytes]:
    """The files of the `.dist-info` folder, except RECORD."""
    try:
        installed = importlib.metadata.distribution("devenv-debug")
    except importlib.metadata.PackageNotFoundError:
        raise UsageError(
            "this devenv runs from a folder and cannot pack itself", hint="set `container.devenv` to that folder"
        ) from None
    requires = sorted(str(Requirement(text)) for text in installed.requires or () if "extra ==" not in text)
    metadata = ["Metadata-Version: 2.1", "Name: devenv-debug", f"Version: {__version__}", "Requires-Python: >=3.11"]
    metadata += [f"Requires-Dist: {text}" for text in requires]
    texts = {
        "METADATA": "".join(f"{line}\n" for line in metadata),
        "WHEEL": f"Wheel-Version: 1.0\n{GENERATOR}Root-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\ndevenv = devenv.entry:main\ndevenv-debug = devenv.entry:main\n",
        "licenses/LICENSE": installed.read_text("licenses/LICENSE") or "",
    }
    return {f"{_DIST_INFO}/{name}": text.encode() for name, text in texts.items()}
