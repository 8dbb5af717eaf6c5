"""Opens the prompt on a program that it starts on the user's terminal, on a running process, or on a core file."""

import functools
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from devenv.config.location import ResolvedLocation
from devenv.launch.entry import Launch
from devenv.mixed.program import Existing, Program, ProgramOptions
from devenv.mixed.streams import CapturedStreams
from devenv.mixed.workspace import Workspace
from devenv.prompt.commands import Prompt
from devenv.prompt.runner import Runner
from devenv.target.inbox import Inbox


def debug(launch: Launch, workspace: Workspace, root: Path, locations: Sequence[ResolvedLocation]) -> int:
    """With breakpoints the program runs to the first one. Returns its exit status, or 0 after `quit`."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        captured = None
        if os.isatty(0) and os.isatty(1):
            redirections = f"<>{shlex.quote(os.ttyname(1))} >&0 2>&0"
        else:
            # The input has the prompt's commands, so the program gets none.
            captured = CapturedStreams(Path(scratch), _show_output)
            redirections = f"{captured.redirections} </dev/null"

        def say(text: str) -> None:
            if captured:
                captured.flush()
            print(text, flush=True)

        with Program(launch, workspace.glue, Inbox(), ProgramOptions(Path(scratch), redirections)) as program:
            runner = Runner(program, workspace, say)
            prompt = Prompt(runner, root)
            for location in locations:
                prompt.add_breakpoint(location)
            if locations:
                prompt.onecmd("continue")
            else:
                say("`break` sets a breakpoint, `continue` starts the program, and `help` lists the commands")
            prompt.interact()
            return runner.exit_status or 0


def debug_existing(
    existing: Existing, launch: Launch, workspace: Workspace, root: Path, locations: Sequence[ResolvedLocation]
) -> None:
    """With breakpoints a process runs on to the first one. Otherwise the prompt opens where it is."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        options = ProgramOptions(Path(scratch), existing=existing)
        with Program(launch, workspace.glue, Inbox(), options) as program:
            runner = Runner(program, workspace, functools.partial(print, flush=True))
            for warning in program.warnings:
                runner.log(f"warning: {warning}")
            prompt = Prompt(runner, root)
            for location in locations:
                prompt.add_breakpoint(location)
            prompt.onecmd("continue" if locations else "step")
            prompt.interact()


def _show_output(stream: str, text: str) -> None:
    print(text, end="", file=sys.stderr if stream == "stderr" else sys.stdout, flush=True)
