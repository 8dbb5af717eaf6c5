"""A Python package index on the loopback address, with wheels that are made here."""

import base64
import contextlib
import functools
import hashlib
import tarfile
import threading
import zipfile
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

USER, PASSWORD = "reader", "pass-7f3a91c2"


def add_wheel(folder, name, version, tag="py3-none-any"):
    """Adds a package whose module has `ORIGIN = "our index"`."""
    info = f"{name}-{version}.dist-info"
    wheel = folder / name / f"{name}-{version}-{tag}.whl"
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(f"{name}.py", "ORIGIN = 'our index'\n")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        archive.writestr(f"{info}/RECORD", "")
    _list(wheel)


def add_sdist(folder, name, version, sources):
    """Adds an archive of the folder `sources`, and returns its path."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    sdist = folder / name / f"{name}-{version}.tar.gz"
    with tarfile.open(sdist, "w:gz") as archive:
        archive.add(sources, f"{name}-{version}")
    _list(sdist)
    return sdist


def _list(file):
    link = f"{file.name}#sha256={hashlib.sha256(file.read_bytes()).hexdigest()}"
    with file.with_name("index.html").open("a") as page:
        page.write(f'<a href="{link}" data-upload-time="2020-01-01T00:00:00Z">{file.name}</a>')


class _Request(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}":
            return super().send_head()
        return self.send_error(HTTPStatus.UNAUTHORIZED)

    def log_message(self, *arguments):
        """Keeps the requests out of pytest's output."""


@contextlib.contextmanager
def serving(folder):
    """Serves the folder to those who have the password, and yields the host and port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Request, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
