"""Packs the VS Code extension. The same files always give the same bytes."""

import io
import json
import zipfile

from devenv import __version__, data
from devenv.render.archive import reproducible_member

NAME = "devenv-debug.vsix"
IDENTITY = "devenv.devenv-debug"


def pack() -> bytes:
    """The content of the `.vsix` file."""
    folder = data.TEMPLATES / "vscode"
    package = json.loads((folder / "package.json").read_bytes()) | {"version": __version__}
    files = {
        "[Content_Types].xml": (folder / "content-types.xml").read_text(),
        "extension.vsixmanifest": data.fill("vscode/manifest.xml.j2", package=package),
        "extension/package.json": json.dumps(package, indent=2),
        "extension/extension.js": (folder / "extension.js").read_text(),
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(reproducible_member(name), text)
    return content.getvalue()
