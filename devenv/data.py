"""Finds the profiles, templates and injected code that ship with devenv, and fills in templates."""

import functools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the two folders inside the package; a checkout has them beside it.
_HOME = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parent
PROFILES = _HOME / "profiles"
TEMPLATES = _HOME / "templates"
INJECTED = PACKAGE / "injected"
SCRIPTS = INJECTED / "scripts"
DEBUGGER_INIT = INJECTED / "debugger_init.py"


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
