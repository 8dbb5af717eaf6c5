"""How the stages tell the user what they are doing, without knowing about terminals."""

from typing import Protocol


class Progress(Protocol):
    """Receives news of the work, and shows it to the user."""

    def start(self, stage: str, doing: str) -> None:
        """A long step begins."""

    def tick(self, detail: str) -> None:
        """The latest news of the running step. The next tick may replace it."""

    def done(self, stage: str, result: str) -> None:
        """A stage has ended well."""

    def note(self, text: str) -> None:
        """Something worth keeping on screen."""

    def warn(self, text: str) -> None:
        """Something that the user may have to act on."""


def count(number: int, noun: str) -> str:
    """A number with its noun, such as `1 file` or `2 files`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
