"""A Lua file that gives nvim-dap an adapter and the configurations."""

import json
import re
from collections.abc import Collection
from pathlib import Path, PurePath

from devenv.config.plan import Plan
from devenv.launch.names import PREFIX
from devenv.launch.tools import DEVENV_SCRIPT, Tools
from devenv.render.editors import launches, owned
from devenv.render.editors.dialect import Dialect
from devenv.render.writer import Edit

_FILE = owned.FOLDER / "nvim.lua"
# nvim-dap also lists the entries of `.vscode/launch.json`, for which it has no adapter. These need other names.
_PREFIX = "devenv for Neovim: "


def _string(text: str) -> str:
    """The text as a Lua string."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\{ord(match[0]):03}", escaped) + '"'


_lua = Dialect(
    _string,
    {"root": "root", "basename": "vim.fs.basename(root)", "file": "file"},
    lambda name: f"host({_string(name)})",
    " .. ".join,
)


def is_used(root: Path) -> bool:
    return any((root / name).is_file() for name in (_FILE, ".nvim.lua", ".nvimrc", ".lazy.lua"))


def _value(value: object) -> str:
    """A JSON value as a Lua expression."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"[{_string(key)}] = {_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "{ " + ", ".join(map(_value, value)) + " }"
    if isinstance(value, str):
        return _lua(value)
    return json.dumps(value)


def _configuration(launch: launches.EditorLaunch) -> dict[str, object]:
    if isinstance(launch, launches.GdbLaunch):
        adapter = [launch.gdb, *launch.dap_arguments]
    elif isinstance(launch, launches.MixedLaunch):
        adapter = [DEVENV_SCRIPT, "dap"]
    else:
        adapter = [Tools().python, "-m", "debugpy.adapter"]
    return {
        "name": _string(_PREFIX + launch.name.removeprefix(PREFIX)),
        "replaces_env": _value(isinstance(launch, launches.GdbLaunch)),
        "adapter": _value(adapter),
        "request": {key: _value(value) for key, value in launch.request.items()},
    }


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    configurations = launches.expressible(_configuration, launches.under_every_debugger(plan, packages))
    return {_FILE: owned.from_template(_FILE.name, launches=configurations, devenv=launches.DEVENV)}
