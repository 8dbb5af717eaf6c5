"""What a devenv does that a launcher has started for a rank other than the one to debug: it runs the program."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from devenv import ranks
from devenv.commands.dap import AdapterWorkspace
from devenv.config.debuggers import GDB
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.dap import requests
from devenv.errors import UsageError
from devenv.launch import job
from devenv.process import Command
from devenv.progress import Progress
from devenv.target import startup
from devenv.verify.launcher import Launcher

# The session ends with the debugged rank, when the others may still be writing their results.
_SECONDS_TO_FINISH = 10


def program(
    plan: Plan,
    environment: Environment,
    progress: Progress,
    *,
    rank: int,
    words: Sequence[str] | None,
    target: str | None,
    cwd: Path,
) -> Command | None:
    """The program that devenv is to become, which is `words` or else a target. None if this devenv is to debug."""
    if ranks.own_task() is None:
        return None
    launcher = Launcher(plan, environment, progress)
    if words:
        launch = launcher.for_command(words, cwd, GDB)
    else:
        launch = launcher.for_target(plan.target_name(target, "--target"), GDB)
    if not job.is_another_rank(launch, rank):
        return None
    # A training job's pod sets this for all that runs in it, where there may be no other devenv to report.
    if own := os.environ.get("RANK"):
        progress.note(f"RANK is {own} here, so this runs with no debugger; unset it if the command starts rank {rank}")
    return Command(startup.argv(launch), launch.cwd, job.without_monitor(launch).env)


def follow_session(plan: Plan, environment: Environment, progress: Progress, editor: BinaryIO) -> int:
    """Read the editor's requests without answering, run the program that they launch, and return its status."""
    messages = (each for each in requests.read(editor) if isinstance(each, requests.Request))
    asked = next((each for each in messages if each.command in ("launch", "disconnect")), None)
    if asked is None:
        raise UsageError(
            "no `launch` request has reached this rank",
            hint="put the launcher in a remote's `launcher`, and use `devenv dap --remote`",
        )
    if asked.command != "launch":
        return 0
    arguments = asked.arguments.model_dump(exclude_unset=True, exclude={"rank"})
    launch = job.without_monitor(AdapterWorkspace(plan, environment, progress).launch(arguments))
    started = subprocess.Popen(
        startup.argv(launch),
        cwd=launch.cwd,
        env=launch.env,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        close_fds=False,
    )
    threading.Thread(target=_end_with_session, args=(messages, started), daemon=True).start()
    status = started.wait()
    return status if status >= 0 else 128 - status


def _end_with_session(messages: Iterator[requests.Request], started: "subprocess.Popen[bytes]") -> None:
    next((each for each in messages if each.command == "disconnect"), None)
    try:
        started.wait(_SECONDS_TO_FINISH)
    except subprocess.TimeoutExpired:
        started.kill()
