"""`--remote`: which part of each command runs where, and what is done here afterwards."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from devenv.config import remotes
from devenv.errors import DevenvError
from devenv.inputs.paths import find_root
from devenv.runtimes.remote import client
from devenv.runtimes.remote.client import Job, Outcome, Step
from devenv.runtimes.remote.streams import OwnStreams

# These run no program of the user's, so they need no launcher.
_OUTSIDE_THE_LAUNCHER = ("status", "clean", "processes")
_READS_INPUT = ("run", "shell", "debug", "stack")
# Their output is the program's own.
_PRINT_DATA = ("run", "shell")
_FOR_EVERY_RANK = ("run", "verify", "debug", "stack", "dap")


def without_option(args: Sequence[str], option: str) -> list[str]:
    """A command line without the first use of an option that takes a value."""
    for index, word in enumerate(args):
        if word == option or word.startswith(f"{option}="):
            return [*args[:index], *args[index + (2 if word == option else 1) :]]
    return list(args)


def job_of(args: Sequence[str], *, rank: int | None = None, runs_program: bool = True, verbose: bool = False) -> Job:
    """`args` begin with the command's name. A command that only looks at a process or a file runs no program."""
    name = args[0]
    steps = [Step(args, "launcher" if runs_program and name not in _OUTSIDE_THE_LAUNCHER else "host")]
    if name == "build" or (name == "up" and "--no-verify" in args):
        steps = [Step(args, "build")]
    elif name == "up":
        first = [word for word in without_option(args, "--junit") if word != "--json"]
        steps.insert(0, Step([*first, "--no-verify"], "build", is_only_for_a_launcher=True))
    is_for_every_rank = name in _FOR_EVERY_RANK and (name != "verify" or "--break" in " ".join(args))
    needs_a_rank = is_for_every_rank and name not in ("run", "stack")
    return Job(steps, name not in _PRINT_DATA, is_for_every_rank, needs_a_rank, rank, verbose)


def run(name: str, job: Job) -> Outcome:
    """Run a job through the remote of this name."""
    root = find_root(os.getcwd())
    streams = OwnStreams(with_input=job.steps[0].args[0] in _READS_INPUT)
    try:
        return client.run(remotes.find(Path(root), name), root, job, streams)
    except BrokenPipeError:
        return Outcome(128 + signal.SIGPIPE)


def serve_editor(name: str, job: Job) -> int:
    """Be the editor's debug adapter, by way of the remote's. An error goes to the editor too."""
    from devenv.runtimes.remote.adapter import AdapterProxy

    root = find_root(os.getcwd())
    remote = remotes.find(Path(root), name)
    proxy = AdapterProxy(root, os.fdopen(os.dup(0), "rb"), sys.stdout.buffer, shares_files=not remote.is_elsewhere)
    proxy.give_up = lambda: os.kill(os.getpid(), signal.SIGTERM)
    try:
        status = client.run(remote, root, job._replace(translates=False), proxy).status
    except DevenvError as error:
        proxy.fail(f"{error.message}; {error.hint}")
        return error.status
    except KeyboardInterrupt:
        return 0
    if status:
        proxy.fail(f"devenv on {name} ended with status {status}")
    return status
