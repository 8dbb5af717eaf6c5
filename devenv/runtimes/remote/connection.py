"""Starts the user's own ssh or kubectl, and a server at its far end. It installs devenv there if need be."""

import contextlib
import hashlib
import signal
import subprocess
import threading
from collections.abc import Callable

from devenv import __version__, data
from devenv.config.remotes import Remote
from devenv.errors import ProvisionError
from devenv.inputs import tree
from devenv.runtimes.remote import frames
from devenv.runtimes.remote.command import python_running
from devenv.runtimes.remote.frames import Channel

# All that the remote's shell ever gets. It has no quote, line break or `!`, which shells treat differently, and
# nothing of the user's. The first line of its input is devenv's version.
_BOOTSTRAP = (
    'read v && d="${XDG_DATA_HOME:-$HOME/.local/share}/devenv-debug/$v-$(uname -m)" && if [ -x "$d/bin/python" ]; then'
    ' exec "$d/bin/python" -I -c "from devenv.runtimes.remote.server import main; main()"; else'
    ' echo && echo "@devenv-remote install $(uname -sm)" && read n && t=$(mktemp -d) &&'
    ' if head -c "$n" | tar xzf - -C "$t"; then exec sh "$t/install.sh" "$d"; else rm -rf "$t"; fi; fi'
)
# A terminal would change the bytes, and the user's configuration may ask for one.
_SSH_OPTIONS = ("-T", "-o", "RemoteCommand=none")
_SECONDS_TO_END = 25
_SECONDS_FOR_LAST_WORDS = 0.2


def _version() -> str:
    """A checkout changes while its version number stays."""
    digest = hashlib.sha256()
    for folder in dict.fromkeys(map(str, (data.PACKAGE, data.PROFILES, data.TEMPLATES))):
        for entry in tree.walk(folder):
            with open(entry.path, "rb") as stream:
                digest.update(stream.read())
    return f"{__version__}-{digest.hexdigest()[:12]}"


def _command(remote: Remote) -> list[str]:
    if remote.ssh:
        return ["ssh", *_SSH_OPTIONS, *remote.ssh, f"sh -c '{_BOOTSTRAP}'"]
    if remote.pod:
        options = [f"--{key}={value}" for key, value in remote.pod.items() if key != "pod"]
        return ["kubectl", "exec", "--stdin", *options, remote.pod["pod"], "--", "sh", "-c", _BOOTSTRAP]
    return python_running("runtimes.remote.server")


def _ignore_interrupts() -> None:
    """ssh must stay on the terminal to ask for a password, and Ctrl+C there is for the program."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)


class Connection:
    """One login. `on_errors` gets what ssh, the remote's shell and the launcher print, in a background thread."""

    def __init__(self, remote: Remote, on_errors: Callable[[bytes], None]) -> None:
        self._remote = remote
        self._is_open = False
        command = _command(remote)
        try:
            pipes = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipes, stdout=pipes, stderr=pipes, bufsize=0, preexec_fn=_ignore_interrupts
            )
        except OSError as error:
            raise ProvisionError(f"cannot start {command[0]}: {error.strerror}", hint="install it") from None
        stdin, stdout, stderr = self._process.stdin, self._process.stdout, self._process.stderr
        assert stdin is not None
        assert stdout is not None
        assert stderr is not None
        self.channel = Channel(stdout.fileno(), stdin.fileno())

        def pass_on_errors() -> None:
            while content := stderr.read(frames.CHUNK_BYTES):
                on_errors(content)

        self._errors = threading.Thread(target=pass_on_errors, daemon=True)
        self._errors.start()
        if remote.is_elsewhere:
            self.channel.write(f"{_version()}\n".encode())

    def open(self, note: Callable[[str], None]) -> None:
        """Wait for the server."""
        name = self._remote.name
        try:
            greeting = self.channel.next_marker()
        except EOFError:
            raise self._failure(f"cannot reach {name}", self._how_to_check()) from None
        if system := greeting.partition("install ")[2]:
            from devenv.runtimes.remote import bundle

            note(f"installing devenv {__version__} on {name}, in ~/.local/share/devenv-debug")
            packed = bundle.pack(system)
            self.channel.write(b"%d\n%b" % (len(packed), packed))
            try:
                self.channel.next_marker()
            except EOFError:
                hint = "see the message above. It needs tar, and PyPI or a mirror; and GitHub if it has no Python 3.11"
                raise self._failure(f"devenv could not be installed on {name}", hint) from None
        self._is_open = True

    def _how_to_check(self) -> str:
        remote = self._remote
        if remote.pod:
            return f"see the message above; `kubectl exec {remote.pod['pod']} -- sh -c true` must work"
        hint = f"see the message above; `ssh {' '.join(remote.ssh)} true` must work"
        return hint if remote.is_configured else f"{hint}, since the settings have no `[remotes.{remote.name}]`"

    def _failure(self, message: str, hint: str) -> ProvisionError:
        self._errors.join(_SECONDS_FOR_LAST_WORDS)
        return ProvisionError(message, excerpt=self.channel.unread[-1000:], hint=hint)

    def lost(self) -> ProvisionError:
        """The error for a connection that has ended in the middle of a command."""
        self._is_open = False
        self._errors.join(_SECONDS_FOR_LAST_WORDS)
        hint = "the remote ends the command and its job by itself; run it again"
        return ProvisionError(f"the connection to {self._remote.name} was lost", hint=hint)

    def close(self) -> None:
        """The server ends whatever still runs when its input does, and that is waited for."""
        self.channel.close()
        giving_up = threading.Timer(_SECONDS_TO_END if self._is_open else 0, self._process.kill)
        giving_up.daemon = True
        giving_up.start()
        with contextlib.suppress(EOFError):
            while self._is_open:
                self.channel.receive()
        self._process.wait()
        self._errors.join(_SECONDS_FOR_LAST_WORDS)
