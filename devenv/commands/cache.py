"""`devenv cache`: lists the cache that all workspaces share, or prunes it."""

from collections.abc import Sequence

from devenv.progress import Progress
from devenv.toolchain import cache as shared_cache


def cache(progress: Progress, *, prune: bool, everything: bool) -> Sequence[shared_cache.Part]:
    """The parts of the cache, or with `prune` those that were removed. `everything` prunes the downloads too."""
    if not prune:
        return shared_cache.parts()
    removed = shared_cache.prune(downloads=everything)
    if left := shared_cache.foreign(downloads=everything):
        progress.note(f"left what devenv has no record of making, in: {', '.join(left)}")
    return removed
