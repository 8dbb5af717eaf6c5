"""A command under a remote's launcher, as the server sees it."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Sequence
from typing import Any

from devenv import ranks
from devenv.errors import ProvisionError
from devenv.runtimes.remote import frames
from devenv.runtimes.remote.command import python_running
from devenv.runtimes.remote.frames import Channel

_MPI_LAUNCHERS = ("mpirun", "mpiexec")
_SECONDS_UNTIL_NOTICE = 2
_SECONDS_TO_END = 5
_SECONDS_TO_TERMINATE = 15


def _with_stream_options(launcher: Sequence[str], rank: int | None) -> list[str]:
    """srun is told to pass output on as it comes, and Open MPI which rank is to get the input."""
    words: list[str] = []
    for word in launcher:
        words.append(os.path.expanduser(word))
        if os.path.basename(word) == ranks.SRUN:
            words.append("--unbuffered")
        elif os.path.basename(word) in _MPI_LAUNCHERS and rank:
            words += ("--stdin", str(rank))
    return words


class LaunchedCommand:
    """It has the methods of `RunningCommand`, and passes frames between the client and the runner."""

    def __init__(self, args: Sequence[str], request: dict[str, Any], client: Channel) -> None:
        self._client = client
        self._name = shlex.join(request["launcher"])
        self._has_started = threading.Event()
        # Under `dap`, every rank must see the editor's `launch`, and Open MPI gives input to only one.
        self._input_copy: Channel | None = None
        self._input_file = ""
        if args[0] == "dap" and any(os.path.basename(word) in _MPI_LAUNCHERS for word in request["launcher"]):
            self._input_file = f"{request['root']}/.devenv-input-{os.urandom(8).hex()}"
            self._input_copy = Channel(-1, os.open(self._input_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        own = {"args": args, "input_file": self._input_file}
        runner = (*python_running("runtimes.remote.runner"), json.dumps(request | own))
        try:
            self._launcher = subprocess.Popen(
                [*_with_stream_options(request["launcher"], request["rank"]), *runner],
                cwd=request["cwd"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            self._remove_input_file()
            message = f"cannot start `{self._name}` on {request['name']}: {error.strerror}"
            raise ProvisionError(message, hint="fix `launcher`, or give the program's whole path there") from None
        assert self._launcher.stdin is not None
        assert self._launcher.stdout is not None
        self._runner = Channel(self._launcher.stdout.fileno(), self._launcher.stdin.fileno())

    def on_frame(self, kind: bytes, content: bytes) -> None:
        self._runner.send(kind, content)
        if self._input_copy:
            self._input_copy.send(kind, content)

    def _remove_input_file(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._input_file)

    def _signal(self, number: int) -> None:
        if self._launcher.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._launcher.pid, number)

    def hang_up(self) -> None:
        """The runner ends its command when its input ends. SIGTERM makes a launcher end the job, or leave the queue."""
        self._runner.close()
        grace = _SECONDS_TO_END if self._has_started.is_set() else 0
        for seconds, number in ((grace, signal.SIGTERM), (grace + _SECONDS_TO_TERMINATE, signal.SIGKILL)):
            timer = threading.Timer(seconds, self._signal, (number,))
            timer.daemon = True
            timer.start()

    def _say_if_waiting(self) -> None:
        if not self._has_started.wait(_SECONDS_UNTIL_NOTICE) and self._launcher.poll() is None:
            self._client.send(frames.WAITING, os.fsencode(f"waiting for `{self._name}` to start the job"))

    def wait(self) -> int:
        """Returns the command's status, or else the launcher's, which tells of the other ranks."""
        threading.Thread(target=self._say_if_waiting, daemon=True).start()
        status = None
        with contextlib.suppress(EOFError):
            self._runner.next_marker()
            self._has_started.set()
            while (frame := self._runner.receive())[0] != frames.EXIT:
                self._client.send(*frame)
            status = int(json.loads(frame[1]))
        if status != 0:
            # The other ranks may wait for this one for ever.
            self.hang_up()
        of_launcher = abs(self._launcher.wait())
        self._remove_input_file()
        if status is not None:
            return status or of_launcher
        if not self._has_started.is_set():
            message = f"`{self._name}` ended with status {of_launcher}, and did not start devenv"
            hint = "see its message above. It must see the workspace, and devenv's own folder, at the same paths"
            raise ProvisionError(message, excerpt=self._runner.unread, hint=hint)
        message = f"the job of `{self._name}` was ended from outside, as by its time limit or another rank's failure"
        raise ProvisionError(message, hint="see the launcher's message above; `--time` in `launcher` gives srun longer")
