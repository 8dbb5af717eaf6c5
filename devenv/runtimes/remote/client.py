"""The client: has a remote run one devenv command as if it ran here."""

import contextlib
import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from devenv.config.remotes import Remote
from devenv.errors import DevenvError, ProvisionError
from devenv.fastpath.digests import VERBOSE_VARIABLE
from devenv.inputs.paths import STATE, is_within
from devenv.runtimes.remote import copying, frames, listing
from devenv.runtimes.remote.connection import Connection
from devenv.runtimes.remote.frames import Channel

_SILENCE_VARIABLE = "DEVENV_DEBUG_REMOTE_TIMEOUT"
_LONGEST_SILENCE = 120
_PASSED_VARIABLES = (
    *("TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "CI"),
    *("DEVENV_DEBUG_PROFILE", "DEVENV_DEBUG_RUNTIME"),
)


class Step(NamedTuple):
    """One devenv command, and where it runs if the remote has a launcher.

    A build may download, which a compute node often cannot. So it runs on the host, unless it uses the machine's own
    tools, which may exist only under the launcher.
    """

    args: Sequence[str]
    place: Literal["host", "launcher", "build"]
    is_only_for_a_launcher: bool = False


class Job(NamedTuple):
    """What to run: steps that follow each other while they succeed."""

    steps: Sequence[Step]
    # Its output is devenv's own, in which the remote's paths become ours.
    translates: bool = True
    # Where the launcher starts several ranks: whether all run the command, and which one is debugged.
    is_for_every_rank: bool = False
    needs_a_rank: bool = False
    rank: int | None = None
    verbose: bool = False


class Outcome(NamedTuple):
    """How it ended. `report` is the JSON of the command's report, if it made one."""

    status: int
    report: bytes = b""
    # The remote has a copy of the workspace, and does not share it.
    is_copy: bool = False


class Streams(Protocol):
    """This side of the command's input and output."""

    # Those of the descriptors 0, 1 and 2 for which the command is to have a terminal, and its size.
    terminals: list[int]
    size: bytes

    def started(self, channel: Channel, remote_root: str) -> contextlib.AbstractContextManager[None]:
        """Carry the input and the signals, from when the command runs."""

    def on_frame(self, kind: bytes, content: bytes) -> None:
        """Its output, or an answer to a frame that was sent."""

    def note(self, text: str) -> None: ...


def run(remote: Remote, root: str, job: Job, streams: Streams) -> Outcome:
    """`root` is the workspace, which the current folder is in."""
    connection = Connection(remote, lambda content: streams.on_frame(frames.STDERR, content))
    with contextlib.closing(connection):
        # This is done while ssh logs in.
        files = listing.files(root) if _may_copy(remote, root) else {}
        connection.open(streams.note)
        request = _request(remote, root, job, streams, files)
        connection.channel.send_json(frames.REQUEST, request)
        connection.channel.keep_alive(request["longest_silence"])
        try:
            return _Conversation(connection.channel, remote.name, root, files, streams).until_exit()
        except EOFError:
            raise connection.lost() from None


def _may_copy(remote: Remote, root: str) -> bool:
    """Outside any project, the root is the current folder. Only settings can ask for a copy of the whole home."""
    if remote.is_configured:
        return bool(remote.folder)
    return not is_within(os.path.realpath(os.path.expanduser("~")), root)


def _as_the_shell_names_it(root: str) -> str:
    """The workspace's path in `$PWD`, which may lead through a link."""
    named = os.path.normpath(os.path.join(os.environ.get("PWD", root), os.path.relpath(root)))
    return named if os.path.isabs(named) and os.path.realpath(named) == root else root


def _request(remote: Remote, root: str, job: Job, streams: Streams, files: Mapping[str, str]) -> dict[str, Any]:
    silence = os.environ.get(_SILENCE_VARIABLE, "")
    env = {name: os.environ[name] for name in _PASSED_VARIABLES if name in os.environ}
    own_name = f"{os.path.basename(root)}-{copying.listing_digest({os.uname().nodename: root})[:8]}"
    return {
        **job._asdict(),
        "steps": [step._asdict() for step in job.steps if remote.launcher or not step.is_only_for_a_launcher],
        "name": remote.name,
        "launcher": remote.launcher,
        "folder": remote.folder,
        "default_folder": "" if remote.is_configured else f"~/devenv-workspaces/{own_name}",
        "is_elsewhere": remote.is_elsewhere,
        "client_root": root,
        "client_link": _as_the_shell_names_it(root),
        "origin": f"{os.uname().nodename}:{root}",
        "identity": listing.identity(root),
        "listing": copying.listing_digest(files),
        "cwd": os.path.relpath(os.getcwd(), root),
        "env": env | ({VERBOSE_VARIABLE: "1"} if job.verbose else {}),
        "terminals": streams.terminals,
        "size": streams.size.hex(),
        "longest_silence": max(5, int(silence)) if silence.isdecimal() else _LONGEST_SILENCE,
    }


@contextlib.contextmanager
def _probe(root: str) -> Iterator[str]:
    """A new file, which only a remote that shares the workspace can see. Its name is empty if none can be made."""
    folder = STATE if os.path.isdir(f"{root}/{STATE}") and not os.path.islink(f"{root}/{STATE}") else "."
    name = f"{folder}/.devenv-probe-{os.urandom(8).hex()}"
    try:
        Path(root, name).touch()
    except OSError:
        yield ""
        return
    try:
        yield name
    finally:
        Path(root, name).unlink(missing_ok=True)


class _Conversation:
    """Takes the server's frames."""

    def __init__(self, channel: Channel, name: str, root: str, files: Mapping[str, str], streams: Streams) -> None:
        self._channel = channel
        self._name = name
        self._root = root
        self._files = files
        self._streams = streams

    def until_exit(self) -> Outcome:
        report, ready = b"", {"root": "", "is_copy": False}
        with contextlib.ExitStack() as running:
            while True:
                kind, content = self._channel.receive()
                if kind == frames.EXIT:
                    return Outcome(int(json.loads(content)), report, bool(ready["is_copy"]))
                if kind == frames.PROBE:
                    # The server has looked at it when it next speaks.
                    with _probe(self._root) as name:
                        self._channel.send(frames.PROBE, os.fsencode(name))
                        kind, content = self._channel.receive()
                if kind == frames.READY:
                    ready = json.loads(content)
                elif kind == frames.STARTED:
                    running.close()
                    running.enter_context(self._streams.started(self._channel, str(ready["root"])))
                elif kind == frames.WAITING:
                    # Until the job runs, Ctrl+C is for devenv.
                    running.close()
                    self._streams.note(os.fsdecode(content))
                elif kind == frames.REPORT:
                    report = content
                else:
                    self._on_frame(kind, content)

    def _on_frame(self, kind: bytes, content: bytes) -> None:
        if kind == frames.COPIED:
            copying.send_changes(self._channel, self._root, self._files, json.loads(content))
        elif kind == frames.WANTED:
            for name in json.loads(content):
                if name not in self._files:
                    raise ProvisionError(f"{self._name} has asked for {name}, which is not the workspace's")
                copying.send_file(self._channel, self._root, name)
        elif kind == frames.LOCK:
            self._take_lock(content)
        elif kind == frames.WARNING:
            self._streams.note(f"warning: {os.fsdecode(content)}")
        elif kind == frames.ERROR:
            status, message, hint, excerpt = json.loads(content)
            error = DevenvError(message, hint=hint, excerpt=excerpt)
            error.status = status
            raise error
        else:
            self._streams.on_frame(kind, content)

    def _take_lock(self, content: bytes) -> None:
        from devenv.files import write_atomic

        path = f"{self._root}/{listing.LOCK_FILE}"
        if listing.stamp(path) != self._files.get(listing.LOCK_FILE):
            self._streams.note(f"warning: {listing.LOCK_FILE} has changed here meanwhile, and is kept")
        elif write_atomic(Path(path), content, follow_links=True):
            self._streams.note(f"brought back {listing.LOCK_FILE} from {self._name}")


class InputWindow:
    """Sends a command its input, no faster than it is taken."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._room = threading.Semaphore(frames.INPUT_WINDOW)
        self.on_taken = self._room.release

    def send(self, content: bytes) -> None:
        self._room.acquire()
        self._channel.send(frames.INPUT, content)
