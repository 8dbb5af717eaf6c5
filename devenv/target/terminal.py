"""The command line that puts a person at a debugger's own prompt."""

import dataclasses
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from devenv.config.location import ResolvedLocation
from devenv.errors import UsageError
from devenv.launch.entry import Launch
from devenv.target import startup


def command(launch: Launch, locations: Sequence[ResolvedLocation]) -> list[str]:
    """With breakpoints the program runs to the first one. With none the prompt comes first."""
    return _PROMPTS[launch.tool.driver](launch, locations)


def _lldb(launch: Launch, locations: Sequence[ResolvedLocation]) -> list[str]:
    adapter = Path(launch.debugger_command[0])
    words = [str(adapter.with_name(re.sub("-dap|-vscode", "", adapter.name)))]
    # Turning address randomisation off is an error in a container.
    words += ["-O", "settings set target.disable-aslr false"]
    for step in launch.setup:
        words += ["-O", step.text.removeprefix("?")]
    for location in locations:
        if location.file:
            words += ["-o", f"breakpoint set --file {shlex.quote(str(location.file))} --line {location.line}"]
        else:
            words += ["-o", f"breakpoint set --name {shlex.quote(location.function)}"]
    if locations:
        words += ["-o", "run"]
    return [*words, "--", *startup.argv(launch)]


def _gdb(launch: Launch, locations: Sequence[ResolvedLocation]) -> list[str]:
    steps = ["set breakpoint pending on", *(step.text for step in launch.setup if not step.text.startswith("-"))]
    for location in locations:
        if location.file:
            steps.append(f"break -source {_quoted(str(location.file))} -line {location.line}")
        else:
            steps.append(f"break {location.function}")
    if locations:
        steps.append("run")
    options = [word for step in steps for word in ("-ex", step)]
    return [*launch.debugger_command, "-q", *options, "--args", *startup.argv(launch)]


def _quoted(path: str) -> str:
    """gdb's locations know two kinds of quote, and no escape."""
    return f"'{path}'" if '"' in path else f'"{path}"'


def _pdb(launch: Launch, locations: Sequence[ResolvedLocation]) -> list[str]:
    options = launch.options
    if "code" in options:
        raise UsageError("pdb cannot run `python -c`", hint="put the code in a file")
    steps = [f"-cbreak {each.file}:{each.line}" if each.file else f"-cbreak {each.function}" for each in locations]
    if locations:
        steps.append("-ccontinue")
    subject = ["-m", options["module"]] if "module" in options else [options["program"]]
    args = [*options.get("pythonArgs", ()), "-m", "pdb", *steps, *subject]
    return startup.argv(dataclasses.replace(launch, args=(*args, *launch.args)))


# By the name of the debugger's driver.
_PROMPTS = {"gdb": _gdb, "mixed": _gdb, "lldb": _lldb, "msdebug": _lldb, "debugpy": _pdb}
