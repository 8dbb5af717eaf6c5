"""One devenv command on the machine where it runs, with its input, output, terminal and signals carried by frames."""

import contextlib
import fcntl
import itertools
import json
import os
import queue
import re
import select
import signal
import subprocess
import sys
import termios
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from devenv.inputs.paths import STATE
from devenv.runtimes.remote import frames
from devenv.runtimes.remote.frames import Channel

if TYPE_CHECKING:
    import psutil

SIGNAL_STATUS = 128
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_SECONDS_TO_END = 3
_SECONDS_FOR_THE_REST_OF_A_PATH = 0.02
# A process that the command has left in the background may print for ever.
_LAST_CHUNKS = 64
_HOME = os.path.dirname(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))


def python_running(module: str) -> list[str]:
    """The command that calls `main` in a module of this same devenv, whatever the environment variables are."""
    code = f"import sys; sys.path.append(sys.argv.pop(1)); from devenv.{module} import main; main()"
    return [sys.executable, "-I", "-c", code, _HOME]


class PathTranslation:
    """Replaces one machine's path of the workspace with another's. The client has no files in its state folder."""

    def __init__(self, here: str, there: str, *, with_state: bool = False, in_json: bool = False) -> None:
        self._here = os.fsencode(here)
        # JSON may escape characters of a path.
        escaped = json.dumps(there)[1:-1].encode()
        self._forms = {
            json.dumps(here)[1:-1].encode(): escaped,
            self._here: escaped if in_json else os.fsencode(there),
        }
        either = b"|".join(map(re.escape, self._forms))
        in_state = b"" if with_state else b"|/" + re.escape(STATE.encode())
        # The path must not be the middle of a longer one. It may follow an option, or a colour's code.
        self._pattern = re.compile(
            rb"(?:(?<![\w./-])|(?<=-[IL])|(?<=[\d[][mK])|(?<=\\n))(?:%b)(?![\w-]|\.\w%b)" % (either, in_state)
        )

    def apply(self, text: bytes) -> bytes:
        return self._pattern.sub(lambda found: self._forms[found[0]], text)

    def may_go_on(self, text: bytes) -> bool:
        """Whether a piece of output ends in the middle of the path."""
        whole = self._here + f"/{STATE}".encode()
        return any(text.endswith(whole[:length]) for length in range(1, len(whole)))


class RunningCommand:
    """`request` is the client's, as the server has completed it. Without `has_output`, it prints only on stderr."""

    def __init__(self, args: Sequence[str], request: dict[str, Any], channel: Channel, *, has_output: bool) -> None:
        self._channel = channel
        self._has_output = has_output
        self._is_ending = False
        # Its descendants when it was told to end. Some may have left its session, and lose their parent then.
        self._family: set[psutil.Process] = set()
        prints_json = "--json" in itertools.takewhile(lambda word: word != "--", args)
        self._paths = {
            kind: PathTranslation(request["root"], request["client_root"], in_json=in_json)
            for kind, in_json in ((frames.STDOUT, prints_json), (frames.STDERR, False))
            if request["translates"]
        }
        self._input: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._outputs: dict[int, bytes] = {}
        self._terminal, terminal = os.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, bytes.fromhex(request["size"]))
        on_terminal = request["terminals"] if has_output else []
        source, self._sink = (terminal, self._terminal) if 0 in on_terminal else os.pipe()
        stdout, stderr = (terminal if number in on_terminal else self._output_pipe(number) for number in (1, 2))
        if on_terminal:
            self._outputs[self._terminal] = frames.STDOUT if 1 in on_terminal else frames.STDERR

        def take_terminal() -> None:
            fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)

        self._child = subprocess.Popen(
            [*python_running("entry"), *args],
            cwd=request["cwd"],
            env={**os.environ, "PWD": request["cwd"], **request["env"]},
            stdin=source,
            stdout=stdout,
            stderr=stderr,
            # A launcher may have given the program a descriptor.
            close_fds=False,
            start_new_session=True,
            preexec_fn=take_terminal if on_terminal else None,
        )
        for descriptor in {source, stdout, stderr} - {terminal, sys.stderr.fileno()}:
            os.close(descriptor)
        threading.Thread(target=self._write_input, daemon=True).start()

    def _output_pipe(self, number: int) -> int:
        if not self._has_output:
            return sys.stderr.fileno()
        ours, theirs = os.pipe()
        self._outputs[ours] = frames.STDOUT if number == 1 else frames.STDERR
        return theirs

    def on_frame(self, kind: bytes, content: bytes) -> None:
        if kind == frames.SIZE:
            fcntl.ioctl(self._terminal, termios.TIOCSWINSZ, content)
        elif kind == frames.SIGNAL:
            self._signal(signal.Signals[content.decode()])
        elif kind in (frames.INPUT, frames.END_OF_INPUT):
            self._input.put(content)

    def _write_input(self) -> None:
        while content := self._input.get():
            with contextlib.suppress(OSError):
                frames.write_all(self._sink, content)
            if self._has_output:
                self._channel.send(frames.TAKEN)
        if self._sink != self._terminal:
            os.close(self._sink)

    def _signal(self, number: int) -> None:
        # Slow to import, and most commands get no signal.
        import psutil

        if self._child.returncode is not None:
            return
        with contextlib.suppress(ProcessLookupError, psutil.Error):
            if number in _ENDING_SIGNALS:
                self._is_ending = True
                self._family.update(psutil.Process(self._child.pid).children(recursive=True))
            os.killpg(self._child.pid, number)

    def hang_up(self) -> None:
        """End it, since nobody waits for it any more."""
        self._signal(signal.SIGHUP)
        killing = threading.Timer(_SECONDS_TO_END, self._kill)
        killing.daemon = True
        killing.start()

    def _kill(self) -> None:
        import psutil

        from devenv.process import kill_family

        kill_family(self._child.pid)
        for member in list(self._family):
            with contextlib.suppress(psutil.Error):
                member.kill()

    def wait(self) -> int:
        """Pass its output on until it ends, and return its exit status."""
        if self._has_output:
            self._channel.send(frames.STARTED)
        ended, notify = os.pipe()

        def watch() -> None:
            self._child.wait()
            os.close(notify)

        threading.Thread(target=watch, daemon=True).start()
        while ended not in (ready := select.select([*self._outputs, ended], [], [])[0]):
            self._pass_on(ready)
        for _ in range(_LAST_CHUNKS):
            self._pass_on(select.select(list(self._outputs), [], [], 0)[0])
        status = self._child.wait()
        status = SIGNAL_STATUS - status if status < 0 else status
        if self._is_ending or status == SIGNAL_STATUS + signal.SIGINT:
            self._kill()
        return status

    def _pass_on(self, ready: list[int]) -> None:
        for descriptor in ready:
            content = more = os.read(descriptor, frames.CHUNK_BYTES)
            if not content:
                del self._outputs[descriptor]
                continue
            paths = self._paths.get(self._outputs[descriptor])
            while more and paths and paths.may_go_on(content):
                is_ready = select.select([descriptor], [], [], _SECONDS_FOR_THE_REST_OF_A_PATH)[0]
                more = os.read(descriptor, frames.CHUNK_BYTES) if is_ready else b""
                content += more
            self._channel.send(self._outputs[descriptor], paths.apply(content) if paths else content)
