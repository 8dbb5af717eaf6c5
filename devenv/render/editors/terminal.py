"""Init files for gdb and lldb at a prompt: copies of `injected/editors`, and the `targets.json` that they read.

They are Python, because neither debugger's own commands can find the workspace or quote every text.
"""

from collections.abc import Collection
from pathlib import Path, PurePath

from devenv import data
from devenv.config.plan import Plan
from devenv.launch.tools import DEVENV_SCRIPT
from devenv.render.editors import launches, owned
from devenv.render.editors.dialect import Dialect
from devenv.render.writer import Edit

_SCRIPTS = ("gdbinit.py", "devenv_gdb.py", "devenv_lldb.py", "devenv_targets.py")
_LLDB_INIT = "lldbinit"
_TARGETS = "targets.json"

# The syntax that `devenv_targets.py` expands.
_translate = Dialect(
    lambda text: text.replace("$", "$$"),
    {"root": "${root}", "basename": "${basename}"},
    lambda name: f"${{env:{name}}}",
)


def is_used(root: Path) -> bool:
    return any((root / owned.FOLDER / name).is_file() for name in (*_SCRIPTS, _LLDB_INIT))


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    setup = launches.debugger_setup(plan)
    content = {
        "devenv": _translate(DEVENV_SCRIPT),
        "printers_script": _translate(setup.tools.gdb_init),
        "printer_commands": launches.expressible(_translate, setup.printer_commands),
        "gdb_commands": launches.expressible(_translate, setup.gdb_commands),
        "targets": dict(launches.expressible(_target, launches.under_gdb(plan, packages))),
    }
    edits = {owned.FOLDER / name: owned.from_script(data.INJECTED / "editors" / name) for name in _SCRIPTS}
    edits[owned.FOLDER / _LLDB_INIT] = owned.from_template(_LLDB_INIT)
    edits[owned.FOLDER / _TARGETS] = owned.from_json(content)
    return edits


def _target(launch: launches.GdbLaunch) -> tuple[str, dict[str, object]]:
    run = launch.run
    return launch.target, {
        "program": _translate(run.program),
        "args": [_translate(word) for word in run.args],
        "cwd": _translate(run.cwd),
        "env": {name: _translate(value) for name, value in run.env.items()},
    }
