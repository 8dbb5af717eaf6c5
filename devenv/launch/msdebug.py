"""Fits a launch entry to the rules of Ascend's VS Code extension.

The extension refuses a program outside the home folder, unless that is /root. It joins the arguments with spaces, and
escapes every quote and backslash in them, so no argument can hold white space.
"""

import dataclasses
import re
import shlex

from devenv.launch import vscode_keys
from devenv.launch.debugger_setup import DebuggerSetup
from devenv.launch.runs import NativeRun
from devenv.launch.tools import STATE_FOLDER
from devenv.launch.vscode_keys import Entry

# The environment's `bin` has a link to this, and a script that runs the command in the environment variable.
SYSTEM_ENV = "/usr/bin/env"
START_SCRIPT = "devenv-start"
COMMAND_VARIABLE = "DEVENV_DEBUG_COMMAND"
_ENV_LINK = f"{STATE_FOLDER}/bin/env"
# The open file goes as it is, since the debugger stops at each `exec` on the way through the script.
_ARRIVES_UNCHANGED = re.compile(r"[\w@%+=:,./-]+|\$\{file\}")


def entry(run: NativeRun, setup: DebuggerSetup) -> Entry:
    """An entry whose program the extension accepts, and whose arguments reach that program as they are."""
    if not all(map(_ARRIVES_UNCHANGED.fullmatch, run.args)):
        env = {**run.env, COMMAND_VARIABLE: shlex.join((run.program, *run.args))}
        run = NativeRun(_ENV_LINK, (START_SCRIPT,), run.cwd, env)
    elif run.program == SYSTEM_ENV:
        run = dataclasses.replace(run, program=_ENV_LINK)
    return vscode_keys.msdebug(run, setup)
