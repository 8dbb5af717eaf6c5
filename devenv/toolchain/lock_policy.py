"""Whether a command may change the lock."""

from collections.abc import Sequence
from dataclasses import dataclass

from devenv.config.workspace import LOCK_FILE
from devenv.errors import UsageError
from devenv.progress import Progress

_CHANGES_SHOWN = 3


@dataclass(frozen=True)
class LockPolicy:
    """The flags `--locked` and `--upgrade`."""

    locked: bool = False
    upgrade: bool = False

    def begin_update(self, changes: Sequence[str], progress: Progress) -> None:
        """Announce that the lock is to change for these reasons. Raises if `--locked` forbids that."""
        if self.locked:
            raise UsageError(
                f"{LOCK_FILE} is out of date, and --locked forbids changing it",
                excerpt="\n".join(changes),
                hint="run `devenv lock`, and commit the file",
            )
        progress.start("lock", "; ".join(changes[:_CHANGES_SHOWN]))
