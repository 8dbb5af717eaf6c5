"""Pins the packages that the tests install, so that a commit's result does not change with the date.

devenv solves and locks as it does for a user, through two settings that users have too:

- CONDA_CHANNEL_ALIAS names a mirror on the loopback address, which lists only the packages in conda-PLATFORM.jsonl.
- UV_EXCLUDE_NEWER hides the Python packages that were uploaded after the time in python-cutoff.txt.

`scripts/pin-tests` renews both files, and `scripts/test --unpinned` runs without them.
"""

import contextlib
import json
import os
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

from devenv.toolchain import conda, mirrors

CHANNEL = "conda-forge"
CONDA_PACKAGES = Path(__file__).with_name(f"conda-{conda.current_platform()}.jsonl")
PYTHON_CUTOFF = Path(__file__).with_name("python-cutoff.txt")
NEXT_STEP = "run `scripts/pin-tests`; first add a package that no profile has to tests/pins/update.py"
_REAL_ALIAS = "DEVENV_TEST_REAL_ALIAS"
_LOOPBACK = "127.0.0.1"
_ARCHIVES = (".conda", ".tar.bz2")


def real_channel(alias: str | None):
    """The channel at the address that this machine uses outside the tests."""
    # The GPU tier downloads nothing, and its Python may lack rattler.
    import rattler

    return rattler.Channel(CHANNEL, rattler.ChannelConfig(f"{alias.rstrip('/')}/") if alias else None)


def real_alias() -> str | None:
    """The value of CONDA_CHANNEL_ALIAS that leads past the pins."""
    return os.environ.get(_REAL_ALIAS, os.environ.get("CONDA_CHANNEL_ALIAS")) or None


def _repodata(subdir: str) -> bytes:
    """The pinned index. Another platform's is this one's under that name, which can be locked but not installed."""
    pinned = "noarch" if subdir == "noarch" else conda.current_platform()
    index = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
    for record in map(json.loads, CONDA_PACKAGES.read_text().splitlines()):
        if record["subdir"] == pinned:
            section = "packages.conda" if record["fn"].endswith(".conda") else "packages"
            index[section][record["fn"]] = record | {"subdir": subdir}
    return json.dumps(index).encode()


class _MirrorRequest(BaseHTTPRequestHandler):
    """Answers with the pinned index, and redirects each download to the real channel."""

    def do_GET(self):
        channel, _, path = self.path.lstrip("/").partition("/")
        subdir, _, file = path.partition("/")
        if channel == CHANNEL and file == "repodata.json":
            self._answer(HTTPStatus.OK, {"Cache-Control": "no-cache"}, _repodata(subdir))
        elif channel == CHANNEL and file.endswith(_ARCHIVES):
            base = real_channel(self.server.real_alias).base_url.rstrip("/")
            self._answer(HTTPStatus.FOUND, {"Location": f"{base}/{path}"})
        else:
            self._answer(HTTPStatus.NOT_FOUND, {})

    do_HEAD = do_GET

    def _answer(self, status, headers, body=b""):
        # Some tests kill devenv in the middle of a request.
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    def log_message(self, *arguments):
        """Keeps the requests out of pytest's output."""


class _Mirror(ThreadingHTTPServer):
    # rattler starts all the downloads of a toolchain at once.
    request_queue_size = 512

    def __init__(self):
        super().__init__((_LOOPBACK, 0), _MirrorRequest)
        self.real_alias = mirrors.channel_alias()


@contextlib.contextmanager
def applied() -> Iterator[None]:
    """Serves the mirror, and sets the environment variables that pin this process and its children."""
    with _Mirror() as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        no_proxy = os.environ.get("NO_PROXY") or os.environ.get("no_proxy")
        env = {
            "CONDA_CHANNEL_ALIAS": f"http://{_LOOPBACK}:{mirror.server_port}",
            _REAL_ALIAS: mirror.real_alias or "",
            "NO_PROXY": f"{no_proxy},{_LOOPBACK}" if no_proxy else _LOOPBACK,
            "UV_EXCLUDE_NEWER": PYTHON_CUTOFF.read_text().strip(),
            # An image's build reaches the mirror only on the host's network.
            "DEVENV_DEBUG_NETWORK": "host",
        }
        try:
            with mock.patch.dict(os.environ, env):
                yield
        finally:
            mirror.shutdown()
