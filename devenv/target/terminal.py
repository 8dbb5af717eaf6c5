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


def command(launch: Launch, places: Sequence[ResolvedLocation]) -> list[str]:
    """With breakpoints the program runs to the first one. With none the prompt comes first."""
    return _PROMPTS[launch.tool.driver](launch, places)


def _lldb(launch: Launch, places: Sequence[ResolvedLocation]) -> list[str]:
    adapter = Path(launch.debugger_command[0])
    prompt = str(adapter.with_name(re.sub("-dap|-vscode", "", adapter.name)))
    breaks = [
        f"breakpoint set --file {shlex.quote(str(p.file))} --line {p.line}"
        if p.file
        else f"breakpoint set --name {shlex.quote(p.function)}"
        for p in places
    ]
    # Turning address randomisation off is an error in a container.
    first = ["settings set target.disable-aslr false", *(step.text.removeprefix("?") for step in launch.setup)]
    options = [*(("-O", step) for step in first), *(("-o", step) for step in (*breaks, *(["run"] if places else [])))]
    return [prompt, *(word for option in options for word in option), "--", *startup.argv(launch)]


def _gdb(launch: Launch, places: Sequence[ResolvedLocation]) -> list[str]:
    setup = [step.text for step in launch.setup if not step.text.startswith("-")]
    breaks = [
        f"break -source {_quoted(str(p.file))} -line {p.line}" if p.file else f"break {p.function}" for p in places
    ]
    steps = ["set breakpoint pending on", *setup, *breaks, *(["run"] if places else [])]
    options = [word for step in steps for word in ("-ex", step)]
    return [*launch.debugger_command, "-q", *options, "--args", *startup.argv(launch)]


def _quoted(path: str) -> str:
    """gdb's locations know two kinds of quote, and no escape."""
    return f"'{path}'" if '"' in path else f'"{path}"'


def _pdb(launch: Launch, places: Sequence[ResolvedLocation]) -> list[str]:
    options = launch.options
    if "code" in options:
        raise UsageError("pdb cannot run `python -c`", hint="put the code in a file")
    steps = [*(f"break {p.file}:{p.line}" if p.file else f"break {p.function}" for p in places), "continue"]
    subject = ["-m", options["module"]] if "module" in options else [options["program"]]
    args = [*options.get("pythonArgs", ()), "-m", "pdb", *(f"-c{step}" for step in steps if places), *subject]
    return startup.argv(dataclasses.replace(launch, args=(*args, *launch.args)))


# By the name of the debugger's driver.
_PROMPTS = {"gdb": _gdb, "mixed": _gdb, "lldb": _lldb, "msdebug": _lldb, "debugpy": _pdb}
