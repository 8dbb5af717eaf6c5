"""`devenv down`: removes a workspace's containers. Images and builds stay."""

from devenv.config import runtimes
from devenv.errors import UsageError
from devenv.progress import Progress
from devenv.runtimes.selection import Selection


def down(selection: Selection, progress: Progress) -> None:
    if runtimes.in_image():
        raise UsageError("this devenv runs inside a container", hint="run `devenv down` on the host")
    root, profile = selection.root, selection.profile
    removed = sum(runtime.remove(root, profile, progress, images=False) for runtime in selection.runtimes)
    progress.done("down", "the next command starts a new container" if removed else "there is no container")
