"""The runner: what a launcher starts, once for each rank. Its argument is the server's request, as JSON.

Only the rank that is debugged answers the client's frames. The others print on stderr.
"""

import contextlib
import json
import os
import signal
import sys
import threading
import time

from devenv import ranks
from devenv.runtimes.remote import frames
from devenv.runtimes.remote.command import RunningCommand
from devenv.runtimes.remote.frames import Channel

_POLL_SECONDS = 0.1


def _following(path: str) -> int:
    """A descriptor that gives all that is ever written to a file."""
    source, sink = os.pipe()

    def follow() -> None:
        position = 0
        while True:
            # A network file system shows new content only to whoever opens the file again.
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as stream:
                stream.seek(position)
                frames.write_all(sink, stream.read())
                position = stream.tell()
            time.sleep(_POLL_SECONDS)

    threading.Thread(target=follow, daemon=True).start()
    return source


def main() -> None:
    request = json.loads(sys.argv[1])
    args, task = request["args"], ranks.own_task()
    chosen = request["rank"] if task and request["rank"] is not None and request["rank"] < task.size else 0
    has_output = task is None or task.rank == chosen
    if not has_output and not request["is_for_every_rank"]:
        return
    if task and request["rank"] is None and request["needs_a_rank"]:
        args = [args[0], "--rank", "0", *args[1:]]
    channel = Channel(_following(request["input_file"]) if request["input_file"] and not has_output else 0, 1)
    if has_output:
        channel.write(frames.MARKER + b"ready\n")
    command = RunningCommand(args, request, channel, has_output=has_output)
    was_terminated = threading.Event()

    def on_termination(number: int, frame: object) -> None:
        was_terminated.set()
        command.hang_up()

    def listen() -> None:
        with contextlib.suppress(EOFError):
            while True:
                command.on_frame(*channel.receive())
        # A launcher may give the other ranks no input at all.
        if has_output:
            command.hang_up()
        else:
            command.on_frame(frames.END_OF_INPUT, b"")

    signal.signal(signal.SIGTERM, on_termination)
    threading.Thread(target=listen, daemon=True).start()
    status = command.wait()
    # Slurm signals every process of a job, and the command may have been the first.
    if status > 128:
        was_terminated.wait(0.2)
    if has_output and not was_terminated.is_set():
        channel.send_json(frames.EXIT, status)
    os._exit(0 if has_output and not was_terminated.is_set() else status)
