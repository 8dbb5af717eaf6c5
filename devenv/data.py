"""Finds the profiles, templates, manual and injected code that ship with devenv, and fills in templates."""

import functools
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from devenv.files import file_digest, value_digest, write_atomic

if TYPE_CHECKING:
    import jinja2

PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them beside it.
_HOME = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parent
PROFILES = _HOME / "profiles"
TEMPLATES = _HOME / "templates"
DOCS = _HOME / "docs"
INJECTED = PACKAGE / "injected"
SCRIPTS = INJECTED / "scripts"
DEBUGGER_INIT = INJECTED / "debugger_init.py"
_CHECKSUM = "# Checksum: "


def manual_pages() -> list[Path]:
    return sorted(DOCS.glob("*.md"))


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2.sandbox

    environment = jinja2.sandbox.SandboxedEnvironment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["sh"] = lambda word: shlex.quote(str(word))
    return environment


def fill(template: str, /, **values: object) -> str:
    """Render a Jinja template of `templates/`. Its filter `sh` quotes a word for a shell."""
    return _templates().get_template(template).render(values)


class Script:
    """A shell script: a template of `templates/`, and its values."""

    def __init__(self, template: str, /, **values: object) -> None:
        self._template = template
        self._values = values

    def write(self, path: Path) -> None:
        """Write it, unless the checksum in the file's last line shows it to be current. Jinja is slow to load."""
        body, _, checksum = os.fsdecode(path.read_bytes() if path.is_file() else b"").rpartition(_CHECKSUM)
        if checksum != self._checksum(body) or path.is_symlink() or not os.access(path, os.X_OK):
            body = fill(self._template, **self._values)
            write_atomic(path, body + _CHECKSUM + self._checksum(body), executable=True)

    def _checksum(self, body: str) -> str:
        return value_digest([file_digest(TEMPLATES / self._template), self._values, body]) + "\n"
