"""Keeps a remote's copy of the workspace up to date. `send_changes` is the client's side, and `Copy` the server's.

A record in the copy says what devenv has put there. No other file is deleted, and none that differs from the record is
overwritten.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import stat
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from devenv.errors import UsageError
from devenv.inputs.paths import COPY_RECORD
from devenv.runtimes.remote import frames
from devenv.runtimes.remote.frames import Channel
from devenv.runtimes.remote.listing import LOCK_FILE, stamp

# git rewrites this whenever it looks at the files.
_GIT_INDEX = ".git/index"
_PART_BYTES = 1 << 20
_PATHS_NAMED = 5


def digest(path: str) -> str:
    """A hash of a file's content, or of where a link leads. It is empty if there is neither."""
    with contextlib.suppress(OSError):
        if os.path.islink(path):
            return "link " + os.readlink(path)
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""


def listing_digest(files: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(files).encode()).hexdigest()


def _is_private(path: str) -> bool:
    """Whether only its owner can read a file."""
    with contextlib.suppress(OSError):
        return not os.lstat(path).st_mode & (stat.S_IRGRP | stat.S_IROTH)
    return False


def send_changes(channel: Channel, root: str, files: Mapping[str, str], copied: Mapping[str, str]) -> None:
    """`files` and `copied` give each file's stamp here: as it is now, and as it was when it was last copied."""
    changed = {
        name: (now, digest(f"{root}/{name}"), os.access(f"{root}/{name}", os.X_OK), _is_private(f"{root}/{name}"))
        for name, now in files.items()
        if copied.get(name) != now
    }
    channel.send_json(frames.CHANGES, {"changed": changed, "removed": sorted(copied.keys() - files.keys())})


def send_file(channel: Channel, root: str, name: str) -> None:
    path = f"{root}/{name}"
    if os.path.islink(path):
        channel.send_json(frames.FILE_END, os.readlink(path))
        return
    with open(path, "rb") as stream:
        while part := stream.read(_PART_BYTES):
            channel.send(frames.FILE_PART, zlib.compress(part, 1))
    channel.send_json(frames.FILE_END, None)


class _Entry(NamedTuple):
    """One file of the record."""

    stamp_at_client: str
    stamp: str | None
    digest: str
    # False for a file that was there already, with the same content.
    is_ours: bool


def _named(names: list[str]) -> str:
    more = f" and {len(names) - _PATHS_NAMED} more" if names[_PATHS_NAMED:] else ""
    return ", ".join(names[:_PATHS_NAMED]) + more


class Copy:
    """The copy in `root`. `name` is the remote's, for messages."""

    def __init__(self, root: str, name: str, channel: Channel) -> None:
        self._root = root
        self._name = name
        self._channel = channel
        self._entries: dict[str, _Entry] = {}
        self._listing = ""
        # The lock as it was last sent to the client, which may be overwritten like one that came from there.
        self._lock_sent = ""
        # The workspace that it was last copied from.
        self._origin = ""
        self._had_lock = False

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"

    @contextlib.contextmanager
    def _recorded(self) -> Iterator[None]:
        """Hold the record, and save it afterwards, even after an error. Its first line only says whose it is."""
        heading = "Written by devenv: the files that it has copied here.\n"
        path = self._path(COPY_RECORD)
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+", errors="replace") as stream:
            # Some network file systems have no locks.
            with contextlib.suppress(OSError):
                fcntl.flock(stream, fcntl.LOCK_EX)
            before = stream.read()
            if before and not before.startswith(heading):
                raise UsageError(f"{path} on {self._name} is not devenv's", hint="move it away")
            # One that was cut short is as good as none: equal files are then taken over, and no other is touched.
            with contextlib.suppress(ValueError):
                self._origin, self._listing, self._lock_sent, entries = json.loads(before.removeprefix(heading))
                self._entries = {name: _Entry(*fields) for name, fields in entries.items()}
            try:
                yield
            finally:
                after = heading + json.dumps([self._origin, self._listing, self._lock_sent, self._entries])
                if after != before:
                    stream.seek(0)
                    stream.write(after)
                    stream.truncate()

    def _is_as_recorded(self, name: str) -> bool:
        entry, now = self._entries.get(name), stamp(self._path(name))
        if entry is None or now is None:
            return False
        if now == entry.stamp or name == _GIT_INDEX:
            return True
        content = digest(self._path(name))
        if content == entry.digest:
            self._entries[name] = entry._replace(stamp=now)
        return content == entry.digest or (name == LOCK_FILE and content == self._lock_sent)

    def _occupy(self, origin: str) -> None:
        """Keep other workspaces out until this process ends. A command would otherwise run or prove their code."""
        folder = os.open(self._root, os.O_RDONLY)
        if self._origin and self._origin != origin:
            # Some network file systems have no locks.
            with contextlib.suppress(OSError):
                try:
                    fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise UsageError(
                        f"{self._root} on {self._name} is in use by a command from {self._origin}",
                        hint="wait for it to end, or give this workspace another `folder`",
                    ) from None
            self._warn(f"this workspace replaces the copy of {self._origin} on {self._name}")
        self._origin = origin
        with contextlib.suppress(OSError):
            fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)

    def update(self, origin: str, listing: str) -> list[str]:
        """Bring it up to date with the client's workspace, which `origin` names, and whose files have this digest.

        Returns the files that have been edited here, and so still differ.
        """
        with self._recorded():
            self._occupy(origin)
            for name in [name for name in self._entries if not os.path.lexists(self._path(name))]:
                del self._entries[name]
                self._listing = ""
            if listing != self._listing:
                self._listing = ""
                self._take_changes()
                self._listing = listing
            if edited := [name for name in self._entries if name != LOCK_FILE and not self._is_as_recorded(name)]:
                self._warn(f"{self._name} runs its own edits of {_named(edited)}; delete a file there to get yours")
            self._had_lock = os.path.lexists(self._path(LOCK_FILE))
        return edited

    def _warn(self, text: str) -> None:
        self._channel.send(frames.WARNING, os.fsencode(text))

    def _receive(self, expected: bytes) -> Any:
        kind, content = self._channel.receive()
        assert kind == expected, kind
        return json.loads(content)

    def _take_changes(self) -> None:
        self._channel.send_json(frames.COPIED, {name: entry.stamp_at_client for name, entry in self._entries.items()})
        changes = self._receive(frames.CHANGES)
        changed: dict[str, tuple[str, str, bool, bool]] = changes["changed"]
        if os.path.lexists(self._path(".git")) and not any(name.startswith(".git/") for name in self._entries):
            # The folder has a repository of the user's own.
            changed = {name: fields for name, fields in changed.items() if not name.startswith(".git/")}
        self._remove(changes["removed"])
        wanted, conflicts = [], []
        for name, (stamp_at_client, content, is_executable, _) in changed.items():
            path, old = self._path(name), self._entries.get(name)
            if content and digest(path) == content:
                self._set_executable(path, is_executable)
                self._entries[name] = _Entry(stamp_at_client, stamp(path), content, bool(old and old.is_ours))
            elif old and old.digest == content and not (name == LOCK_FILE and digest(path) == self._lock_sent):
                # Only its stamp has changed at the client, so an edit here is no conflict. But a client that has been
                # sent another lock has put its old one back.
                self._entries[name] = old._replace(stamp_at_client=stamp_at_client)
            elif self._is_in_the_way(name):
                conflicts.append(name)
            else:
                wanted.append(name)
        if conflicts:
            raise UsageError(
                f"devenv will not overwrite what was edited or made on {self._name}: {_named(conflicts)}",
                hint=f"in {self._root} there, move each away, or copy it back here",
            )
        self._channel.send_json(frames.WANTED, wanted)
        for name in wanted:
            stamp_at_client, _, is_executable, is_private = changed[name]
            self._take_file(name, stamp_at_client, is_executable=is_executable, is_private=is_private)

    def _is_in_the_way(self, name: str) -> bool:
        """Whether something of the user's is at this path, or is a file where a folder above it must be."""
        parent = os.path.dirname(name)
        while parent and not os.path.lexists(self._path(parent)):
            parent = os.path.dirname(parent)
        if not os.path.isdir(self._path(parent)):
            return True
        return os.path.lexists(self._path(name)) and not self._is_as_recorded(name)

    def _remove(self, names: list[str]) -> None:
        kept = []
        for name in names:
            if not self._entries[name].is_ours or not self._is_as_recorded(name):
                kept.append(name)
            else:
                os.unlink(self._path(name))
                self._remove_empty_parents(name)
            del self._entries[name]
        if kept:
            self._warn(f"left {_named(kept)} on {self._name}, which devenv did not copy there as it now is")

    def _remove_empty_parents(self, name: str) -> None:
        with contextlib.suppress(OSError):
            while name := os.path.dirname(name):
                os.rmdir(self._path(name))

    def _set_executable(self, path: str, is_executable: bool) -> None:
        if not os.path.islink(path) and os.access(path, os.X_OK) != is_executable:
            mode = os.stat(path).st_mode
            os.chmod(path, mode | (mode & 0o444) >> 2 if is_executable else mode & ~0o111)

    def _take_file(self, name: str, stamp_at_client: str, *, is_executable: bool, is_private: bool) -> None:
        path = self._path(name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = f"{os.path.dirname(path)}/.devenv-{os.urandom(8).hex()}.tmp"
        mode = 0o600 if is_private else 0o666
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
                while (frame := self._channel.receive())[0] == frames.FILE_PART:
                    stream.write(zlib.decompress(frame[1]))
            if (link := json.loads(frame[1])) is not None:
                os.unlink(draft)
                os.symlink(link, draft)
            self._set_executable(draft, is_executable)
            os.replace(draft, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
        self._entries[name] = _Entry(stamp_at_client, stamp(path), digest(path), is_ours=True)

    def send_lock(self) -> None:
        """Send the lock back, if it is not the one that came from the client."""
        path = self._path(LOCK_FILE)
        now, copied = digest(path), self._entries.get(LOCK_FILE)
        if not now or os.path.islink(path) or (copied and copied.digest == now):
            return
        with self._recorded(), open(path, "rb") as stream:
            # If the client's files are next as they were, it has deleted this lock.
            self._lock_sent, self._listing = now, ""
            self._entries.setdefault(LOCK_FILE, _Entry("", None, "", is_ours=not self._had_lock))
            self._channel.send(frames.LOCK, stream.read())
