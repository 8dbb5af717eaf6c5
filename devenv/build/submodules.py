"""Finds git submodules that were never fetched, which is a common reason for a build to fail."""

from pathlib import Path

from devenv import process
from devenv.errors import ProvisionError
from devenv.files import display_path
from devenv.log import suppress


def empty(root: Path) -> list[str]:
    """The empty submodules at any depth, each by its path from `root`."""
    found = []
    for path in _declared(root):
        folder = root / path
        if not folder.is_dir() or is_empty_checkout(folder):
            found.append(path)
        elif root.resolve() in folder.resolve().parents:
            found += [display_path(folder / inner, root) for inner in empty(folder)]
    return found


def is_empty_checkout(folder: Path) -> bool:
    """Whether a folder holds nothing, or only `.git`."""
    return all(entry.name == ".git" for entry in folder.iterdir())


def _declared(root: Path) -> list[str]:
    """The paths in a checkout's `.gitmodules`. Empty without git, so that the build's own error is still shown."""
    listing = root.absolute() / ".gitmodules"
    if not listing.is_file():
        return []
    args = ("git", "config", "-f", listing, "--null", "--get-regexp", r"^submodule\..*\.path$")
    with suppress(ProvisionError):
        # git refuses to run inside a copied worktree whose repository is gone, so it runs outside the checkout.
        answer = process.ask(process.Command(args, Path("/")))
        if answer.ok:
            # Each entry is a key, a newline and a value.
            paths = (entry.partition("\n")[2] for entry in answer.output.split("\0"))
            return [path for path in paths if path]
    return []
