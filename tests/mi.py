"""A plain GDB/MI session, for tests that drive gdb as an editor or a recording does."""

import contextlib

from devenv.target.gdb import mi
from devenv.target.inbox import Inbox


@contextlib.contextmanager
def session(command, environ, seconds):
    """The connection, and an inbox with the fields of each `stopped` record."""
    stops = Inbox(seconds)

    def listener(record):
        if record.name == "stopped":
            stops.put(record.fields)

    with mi.connect(command, environ, lambda: seconds, listener) as gdb:
        yield gdb, stops
