"""Writes the scripts that editors start from an environment's `bin`, and the code that its debuggers load."""

import os
import sys
from pathlib import Path
from typing import Literal

from devenv import data, preload
from devenv.config.debuggers import DEBUGGERS, GDB, Debugger
from devenv.config.plan import Plan
from devenv.config.variables import expand
from devenv.config.workspace import Environment
from devenv.data import Script
from devenv.files import symlink_atomic, write_atomic
from devenv.launch import msdebug
from devenv.launch.debugger_setup import DebuggerSetup
from devenv.launch.tools import Tools, find_lldb
from devenv.state import folder
from devenv.toolchain import debuggers

# An editor has none of the terminal's environment variables, and must still find the same cache, engine and image.
_REMEMBERED_VARIABLES = (
    *("DEVENV_DEBUG_CACHE", "DEVENV_DEBUG_BASE_IMAGE", "DEVENV_DEBUG_NETWORK"),
    *("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "SSL_CERT_FILE"),
)
_DEBUGGER_CODE = ("__init__.py", "cpython/*.py", "printers/*.py")


def write(plan: Plan, environment: Environment) -> None:
    """Write all of an environment's scripts, and its copy of the printers."""
    for name, script in _scripts(plan, environment).items():
        script.write(environment.bin / name)
    if DEBUGGERS[plan.settings.debug.native].editor_needs_home:
        symlink_atomic(environment.bin / "env", msdebug.SYSTEM_ENV)
        Script("state/start.sh.j2", variable=msdebug.COMMAND_VARIABLE).write(environment.bin / msdebug.START_SCRIPT)
    write_for_remotes(plan, environment)
    copy = environment.folder / "debugger"
    write_atomic(copy / "init.py", data.DEBUGGER_INIT.read_bytes())
    for pattern in _DEBUGGER_CODE:
        for file in data.INJECTED.glob(pattern):
            write_atomic(copy / file.relative_to(data.PACKAGE), file.read_bytes())


def write_for_remotes(plan: Plan, environment: Environment) -> None:
    """Write the script that the entries of remotes start, which works where `up` has made no environment."""
    if plan.settings.remotes and not environment.kind.is_forwarded:
        folder.require_free(plan.root, ["host", "host/devenv"])
        write_host_script(environment)


def write_host_script(environment: Environment) -> None:
    """Write the script by which an editor on the host reaches devenv, while `bin` is a container's."""
    _devenv_script(on_host=None).write(environment.host_devenv)


def _scripts(plan: Plan, environment: Environment) -> dict[str, Script]:
    lldb_dap = find_lldb(debuggers.search_path(plan, environment))
    msdebug_mi = debuggers.find("msdebug-mi", plan, environment) or "msdebug-mi"
    scripts = {
        "gdb": _gdb_script(plan, environment),
        "lldb-dap": _plain_script("lldb-dap", lldb_dap, _preload_guard(plan, prompt=None)),
        "lldb": _plain_script("lldb", lldb_dap.replace("lldb-dap", "lldb"), _preload_guard(plan, prompt="lldb")),
        "msdebug-mi": _plain_script("msdebug-mi", msdebug_mi, _preload_guard(plan, prompt=None)),
        "devenv": _devenv_script(on_host=environment.host_devenv if environment.kind.is_forwarded else None),
    }
    for debugger in DEBUGGERS.values():
        if debugger.is_vendors:
            scripts[debugger.name] = _vendor_script(debugger, plan, environment)
    return scripts


def _devenv_script(*, on_host: Path | None) -> Script:
    defaults = {name: os.environ[name] for name in _REMEMBERED_VARIABLES if os.environ.get(name)}
    home = data.PACKAGE.parent
    return Script("state/devenv.sh.j2", python=sys.executable, home=home, on_host=on_host, defaults=defaults)


def _preload_guard(plan: Plan, *, prompt: Literal["gdb", "lldb"] | None) -> str:
    """The lines that keep the sanitizers out of a debugger, and have its `prompt` pass them on to the program.

    A debug adapter has no prompt, and gets the program's environment variables in a request.
    """
    if not plan.settings.build.sanitize:
        return ""
    return data.fill("state/without-preload.sh.j2", library=preload.DEFAULTS, prompt=prompt)


def _plain_script(name: str, program: str, guard: str) -> Script:
    return Script("state/tool.sh.j2", program=program, name=name, guard=guard)


def _gdb_script(plan: Plan, environment: Environment) -> Script:
    gdb = debuggers.find(GDB.name, plan, environment) or "/usr/bin/gdb"
    return Script("state/gdb.sh.j2", gdb=gdb, activation=None, guard=_preload_guard(plan, prompt="gdb"))


def _vendor_script(debugger: Debugger, plan: Plan, environment: Environment) -> Script:
    found = debuggers.find(debugger.name, plan, environment)
    is_profiles = debugger is DEBUGGERS[plan.settings.debug.native]
    guard = _preload_guard(plan, prompt="gdb" if debugger.speaks_mi else "lldb")
    if found and debugger.activation_script:
        candidates = (parent / debugger.activation_script for parent in Path(found).parents)
        return Script(
            "state/gdb.sh.j2", gdb=found, activation=next(filter(Path.is_file, candidates), None), guard=guard
        )
    if debugger.script_loads_printers and (found or is_profiles):
        setup = DebuggerSetup(plan.settings.debug, Tools(gdb_init=str(environment.folder / "debugger/init.py")))
        arguments = [expand(word, plan.root, os.environ) for word in setup.gdb_printer_arguments]
        return Script(
            "state/cuda-gdb.sh.j2", program=found or environment.bin / "gdb", arguments=arguments, guard=guard
        )
    if not found and is_profiles and debugger.speaks_mi:
        # The host's code, and Intel's CPU device, need no more than gdb.
        return _gdb_script(plan, environment)
    return _plain_script(debugger.name, found or debugger.name, guard)
