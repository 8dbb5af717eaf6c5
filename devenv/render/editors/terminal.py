"""Init files for gdb and lldb at a prompt.

They are Python, because neither debugger's own commands can find the workspace or quote every text.
"""

from collections.abc import Collection
from pathlib import Path, PurePath

from devenv.config.plan import Plan
from devenv.render.editors import launches, owned
from devenv.render.editors.dialect import Dialect
from devenv.render.writer import Edit

_FILES = ("gdbinit.py", "lldbinit", "devenv_lldb.py")

# A debugger may read its scripts in the C locale, so they are ASCII.
_python = Dialect(
    ascii, {"root": "ROOT", "basename": "os.path.basename(ROOT)"}, lambda name: f"HOST.get({name!a}, '')", " + ".join
)


def is_used(root: Path) -> bool:
    return any((root / owned.FOLDER / name).is_file() for name in _FILES)


def _list(texts: list[str]) -> str:
    return f"[{', '.join(map(_python, texts))}]"


def _target(launch: launches.GdbLaunch) -> dict[str, str]:
    return {
        "name": ascii(launch.target),
        "program": _python(launch.run.program),
        "args": _list(list(launch.run.args)),
        "cwd": _python(launch.run.cwd),
        "env": "{" + ", ".join(f"{name!a}: {_python(value)}" for name, value in launch.run.env.items()) + "}",
    }


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    natives = launches.under_gdb(plan, packages)
    values = {
        "targets": launches.expressible(_target, natives),
        "gdb_commands": launches.expressible(_python, natives[0].setup.gdb_commands),
        "printers": launches.expressible(_python, natives[0].setup.printer_commands),
        "devenv": launches.DEVENV,
    }
    return {owned.FOLDER / name: owned.from_template(name, **values) for name in _FILES}
