"""Zed's debug scenarios and tasks. Those whose labels begin with `devenv: ` are devenv's."""

import re
import shlex
from collections.abc import Collection
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from devenv import preload
from devenv.config.plan import Plan
from devenv.launch.make import BUILD_TASK, VERIFY_TASK
from devenv.launch.names import PREFIX
from devenv.launch.tools import Tools
from devenv.render.editors import launches
from devenv.render.editors.dialect import Dialect, Inexpressible
from devenv.render.jsonedit import prefixed_name, sync_list
from devenv.render.writer import Edit

_FOLDER = PurePath(".zed")
_ROOT = "${ZED_WORKTREE_ROOT}"
_our_item = partial(prefixed_name, key="label", prefix=PREFIX)


def _literal(text: str) -> str:
    return text.replace("$", "$$")


def _shell_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise Inexpressible(name)
    return f'"${name}"'


_zed = Dialect(_literal, {"root": _ROOT, "file": "${ZED_FILE}"})
_shell = Dialect(shlex.quote, {"root": '"$0"', "basename": '"${0##*/}"'}, _shell_variable)


def is_used(root: Path) -> bool:
    return (root / _FOLDER).is_dir()


def _native_scenario(launch: launches.GdbLaunch) -> dict[str, Any]:
    run = launch.run
    # Zed cannot read the host's environment variables, and gdb's `env` would replace them all.
    # So a shell sets them, with the root as its `$0`, and gdb follows it into the program.
    exports = " ".join(f"{name}={_shell(value)}" for name, value in run.env.items())
    return {
        "label": launch.name,
        "adapter": "GDB",
        "request": "launch",
        "program": "/bin/sh",
        "args": ["-c", _literal(f'export {exports}; exec "$@"'), _ROOT, *map(_zed, [run.program, *run.args])],
        "cwd": _zed(run.cwd),
        "gdb_path": _zed(launch.gdb),
        "gdb_args": list(map(_zed, launch.dap_arguments)),
        "build": BUILD_TASK,
    }


def _python_scenario(launch: launches.DebugpyLaunch) -> dict[str, Any]:
    env = preload.without_editors_values(launch.run.env)
    if env["PATH"] == Tools().path:
        # It extends the host's, which Zed cannot express. The interpreter is named by its path, and needs none.
        del env["PATH"]
    request = _translate({**launch.request, "env": env})
    return {"label": launch.name, "adapter": "Debugpy", **request, "build": BUILD_TASK}


def _translate(value: Any) -> Any:
    """A JSON value with every text in Zed's syntax."""
    if isinstance(value, dict):
        return {key: _translate(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_translate, value))
    if isinstance(value, str):
        return _zed(value)
    return value


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    scenarios = [
        *launches.expressible(_native_scenario, launches.under_gdb(plan, packages)),
        *launches.expressible(_python_scenario, launches.under_debugpy(plan, packages)),
    ]
    # A shell reads the command, so it is relative: the root may have spaces.
    tasks = [
        {"label": label, "command": launches.DEVENV, "args": [command], "cwd": _ROOT}
        for label, command in ((BUILD_TASK, "build"), (VERIFY_TASK, "verify"))
    ]
    return {
        _FOLDER / "debug.json": lambda text, path: sync_list(text, path, scenarios, _our_item),
        _FOLDER / "tasks.json": lambda text, path: sync_list(text, path, tasks, _our_item),
    }
