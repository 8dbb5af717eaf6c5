"""The server: the far end of ssh or kubectl. It updates the copy of the workspace, and has the command run."""

import contextlib
import json
import os
import signal
import threading
from typing import TYPE_CHECKING, Any

from devenv.errors import DevenvError, ProvisionError, UsageError
from devenv.fastpath.digests import EDITED_VARIABLE, RELAY_VARIABLE, REMOTE_VARIABLE
from devenv.runtimes.remote import frames, listing
from devenv.runtimes.remote.command import PathTranslation, RunningCommand
from devenv.runtimes.remote.copying import Copy
from devenv.runtimes.remote.frames import Channel

if TYPE_CHECKING:
    from devenv.runtimes.remote.launched import LaunchedCommand

# An environment variable has a limited size.
_MOST_EDITED_FILES = 500
_LARGEST_SOURCE = 16 << 20


def _is_shared(folder: str, request: dict[str, Any], channel: Channel) -> bool:
    """Whether the folder is the client's own. Machines made from one image have equal inodes, so it makes a file."""
    if listing.identity(folder) != request["identity"]:
        return False
    if not request["is_elsewhere"]:
        return True
    channel.send(frames.PROBE)
    probe = os.fsdecode(channel.receive()[1])
    if not probe:
        return True
    # Opening a folder makes a network file system ask for its news.
    with contextlib.suppress(OSError):
        os.close(os.open(os.path.dirname(f"{folder}/{probe}"), os.O_RDONLY))
    return os.path.exists(f"{folder}/{probe}")


def _find_root(request: dict[str, Any], channel: Channel) -> tuple[str, bool]:
    """The workspace's folder here, and whether it is a copy."""
    name, own = request["name"], request["client_root"]
    folder = os.path.join(os.path.expanduser("~"), os.path.expanduser(request["folder"] or own))
    if _is_shared(folder, request, channel):
        return os.path.realpath(folder), False
    if not request["folder"]:
        if not request["default_folder"]:
            hint = f"set `folder` under `[remotes.{name}]` to where devenv may copy it"
            raise UsageError(f"{name} does not share the folder {own}", hint=hint)
        folder = os.path.expanduser(request["default_folder"])
    os.makedirs(folder, exist_ok=True)
    return os.path.realpath(folder), True


class Server:
    """Serves one request."""

    def __init__(self, channel: Channel, request: dict[str, Any]) -> None:
        self._channel = channel
        self._request = request
        self._lock = threading.Lock()
        self._command: RunningCommand | LaunchedCommand | None = None
        self._is_abandoned = False

    def serve(self) -> int:
        request = self._request
        root, is_copy = _find_root(request, self._channel)
        copy = Copy(root, request["name"], self._channel) if is_copy else None
        edited = copy.update(request["origin"], request["listing"]) if copy else []
        self._channel.send_json(frames.READY, {"root": root, "is_copy": is_copy})
        paths = PathTranslation(root, request["client_root"], in_json=True)
        cwd = os.path.normpath(os.path.join(root, request["cwd"]))
        os.makedirs(cwd, exist_ok=True)
        # A launcher's machine shares the workspace, and need not share /tmp.
        report = f"{root}/.devenv-report-{os.urandom(8).hex()}" if request["launcher"] else _scratch_file()
        env = {**request["env"], RELAY_VARIABLE: report}
        if edited:
            env[EDITED_VARIABLE] = "\n".join(edited[:_MOST_EDITED_FILES])
        request.update(root=root, cwd=cwd, env=env, translates=request["translates"] and root != request["client_root"])
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            return self._run_steps(root, is_copy=is_copy)
        finally:
            with contextlib.suppress(FileNotFoundError), open(report, "rb") as stream:
                os.unlink(report)
                self._channel.send(frames.REPORT, paths.apply(stream.read()))
            if copy:
                copy.send_lock()

    def _run_steps(self, root: str, *, is_copy: bool) -> int:
        request = self._request
        to_remote = PathTranslation(request["client_root"], root, with_state=True)
        link = request["client_link"] if is_copy else request["client_root"]
        from_link = PathTranslation(link, request["client_root"], with_state=True)
        status = 0
        for step in request["steps"]:
            args = [os.fsdecode(to_remote.apply(from_link.apply(os.fsencode(word)))) for word in step["args"]]
            is_launched = bool(request["launcher"]) and step["place"] != "host"
            if is_launched and step["place"] == "build":
                is_launched = _has_system_runtime(root, args, request["env"])
                if is_launched and step["is_only_for_a_launcher"]:
                    continue
            with self._lock:
                if status or self._is_abandoned:
                    break
                if is_launched:
                    from devenv.runtimes.remote.launched import LaunchedCommand

                    self._command = LaunchedCommand(args, request, self._channel)
                else:
                    self._command = RunningCommand(args, request, self._channel, has_output=True)
            status = self._command.wait()
        return status

    def _listen(self) -> None:
        with contextlib.suppress(EOFError):
            while True:
                kind, content = self._channel.receive()
                if kind == frames.READ:
                    self._channel.send(frames.CONTENT, _source_text(content))
                elif self._command:
                    self._command.on_frame(kind, content)
        self.abandon()

    def abandon(self) -> None:
        with self._lock:
            self._is_abandoned = True
            # Output that nobody reads would keep the command from ending.
            self._channel.close()
            if self._command:
                self._command.hang_up()


def _scratch_file() -> str:
    return f"{os.environ.get('TMPDIR') or '/tmp'}/devenv-report-{os.urandom(16).hex()}"


def _has_system_runtime(root: str, args: list[str], env: dict[str, str]) -> bool:
    """That runtime downloads nothing, and builds with the tools that are under the launcher."""
    from pathlib import Path

    from devenv.runtimes.choice import named_runtime

    flags = (word.removeprefix("--runtime=") for word in args if word.startswith("--runtime="))
    flag = args[args.index("--runtime") + 1] if "--runtime" in args[:-1] else next(flags, None)
    kind = named_runtime(Path(root), flag or env.get("DEVENV_DEBUG_RUNTIME"))
    return kind is not None and not kind.uses_lock


def _source_text(path: bytes) -> bytes:
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                return stream.read(_LARGEST_SOURCE)
    return b""


def main() -> None:
    os.environ.pop(REMOTE_VARIABLE, None)
    # The client has ssh ignore these, and a server that it starts itself would pass that on to the program.
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda number, frame: None)
    channel = Channel(0, 1)
    channel.write(frames.MARKER + b"ready\n")
    with contextlib.suppress(EOFError):
        request = json.loads(channel.receive()[1])
        channel.keep_alive(request["longest_silence"])
        server = Server(channel, request)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda number, frame: threading.Thread(target=server.abandon).start())
        try:
            channel.send_json(frames.EXIT, server.serve())
        except OSError as error:
            problem = f"{error.filename or 'the workspace'} on {request['name']}: {error.strerror}"
            _send_error(channel, ProvisionError(problem, hint="check that path, its owner, and the free disk space"))
        except DevenvError as error:
            _send_error(channel, error)
    os._exit(0)


def _send_error(channel: Channel, error: DevenvError) -> None:
    channel.send_json(frames.ERROR, [error.status, error.message, error.hint, error.excerpt])
