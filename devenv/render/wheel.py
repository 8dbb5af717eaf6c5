"""Packs the running devenv as a wheel, with the same bytes however it was installed."""

import base64
import hashlib
import importlib.metadata
import io
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

from devenv import __version__, data
from devenv.errors import UsageError

NAME = f"devenv_debug-{__version__}-py3-none-any.whl"
# The files are stored as they are, so this line can be found in the wheel's bytes.
GENERATOR = "Generator: devenv\n"
_INFO = f"devenv_debug-{__version__}.dist-info"


def _files(folder: Path, prefix: str) -> dict[str, bytes]:
    found = ((path.relative_to(folder), path) for path in folder.rglob("*") if path.is_file())
    return {
        f"{prefix}/{relative.as_posix()}": path.read_bytes()
        for relative, path in found
        if "__pycache__" not in relative.parts and not relative.name.startswith(".")
    }


def _information() -> dict[str, bytes]:
    try:
        installed = importlib.metadata.distribution("devenv-debug")
    except importlib.metadata.PackageNotFoundError:
        raise UsageError(
            "this devenv runs from a folder and cannot pack itself", hint="set `container.devenv` to that folder"
        ) from None
    requires = sorted(str(Requirement(text)) for text in installed.requires or () if "extra ==" not in text)
    metadata = ["Metadata-Version: 2.1", "Name: devenv-debug", f"Version: {__version__}", "Requires-Python: >=3.11"]
    texts = {
        "METADATA": "".join(f"{line}\n" for line in (*metadata, *(f"Requires-Dist: {text}" for text in requires))),
        "WHEEL": f"Wheel-Version: 1.0\n{GENERATOR}Root-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\ndevenv = devenv.entry:main\ndevenv-debug = devenv.entry:main\n",
        "licenses/LICENSE": installed.read_text("licenses/LICENSE") or "",
    }
    return {f"{_INFO}/{name}": text.encode() for name, text in texts.items()}


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def pack() -> bytes:
    package = {
        **_files(data.PACKAGE, "devenv"),
        **_files(data.PROFILES, "devenv/_data/profiles"),
        **_files(data.TEMPLATES, "devenv/_data/templates"),
    }
    files = dict(sorted(package.items())) | _information()
    record = "".join(_record_line(name, content) for name, content in files.items()) + f"{_INFO}/RECORD,,\n"
    buffer = io.BytesIO()
    # Stored, not deflated: zlib's output differs between builds, and git compresses it anyway.
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (files | {f"{_INFO}/RECORD": record.encode()}).items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content)
    return buffer.getvalue()
