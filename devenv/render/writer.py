"""Works out which rendered files would change, and writes them. `render --check` does the first step alone."""

from collections.abc import Callable, Mapping
from pathlib import Path, PurePath

from devenv import textfile
from devenv.files import write_atomic

# From a file's present text to the text that it should have. Empty text stands for no file. The path is for messages.
Edit = Callable[[str, Path], str]


def pending(root: Path, edits: Mapping[PurePath, Edit]) -> dict[Path, bytes]:
    """The files that would change, with their new content. A file to remove has none.

    All are worked out before any is written, so one bad file stops them all.
    """
    changes = {}
    for relative, edit in edits.items():
        path = root / relative
        before = textfile.read(path) if path.exists() else textfile.TextFile()
        after = edit(before.text, path)
        if after != before.text:
            changes[path] = before.encode(after) if after else b""
    return changes


def write(changes: Mapping[Path, bytes]) -> None:
    """Applies the changes that `pending` returns."""
    for path, content in changes.items():
        if content:
            # An editor's file may be a link into the user's dotfiles. Its edit has checked what is there.
            write_atomic(path, content, follow_links=True)
        else:
            path.unlink(missing_ok=True)
