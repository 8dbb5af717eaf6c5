"""Answers devenv's requests about the frames of a stopped program."""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType

from . import expressions, hooks, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .values import Description

    # A call's offset, or None if it comes next, and its first line, last line, first column and last column.
    CallSite = tuple[int | None, tuple[int, ...]]

_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")


class Inspection:
    """`actions` are its requests, by name. Each names a frame by its address."""

    def __init__(self) -> None:
        # At a stop for an uncaught exception, these have returned and can still be read.
        self.traceback_frames: list[FrameType] = []
        self._values = values.Values()
        self.actions: dict[str, Callable[..., object]] = {
            "evaluate": self._evaluate,
            "variables": self._variables,
            "replace": self._replace,
            "assign": self._assign,
            "names": self._names,
            "calls": self._calls,
            "source": self._source,
        }

    def forget_values(self) -> None:
        self._values = values.Values()

    def _frame(self, address: int) -> FrameType:
        for frames in (self.traceback_frames.copy, hooks.own_frames, hooks.running_frames):
            for frame in frames():
                if values.address_of(frame) == address:
                    return frame
        raise LookupError("that frame has returned")

    def _evaluate(self, frame: int, text: str, is_passive: bool, whole: bool) -> Description:
        from . import passive

        evaluate = passive.evaluate if is_passive else expressions.evaluate
        return self._values.of_expression(text, evaluate(text, self._frame(frame)), whole=whole)

    def _variables(self, start: int, count: int, handle: int = 0, frame: int = 0, scope: str = "") -> list[Description]:
        if handle:
            return self._values.children(handle, start, count)
        return self._values.of_scope(self._frame(frame), scope, start, count)

    def _replace(self, frame: int, slot: int, text: str) -> Description:
        return self._values.replace(slot, expressions.value_of(text, self._frame(frame)))

    def _assign(self, frame: int, target: str, text: str) -> Description:
        found = self._frame(frame)
        value = expressions.value_of(text, found)
        expressions.assign(target, value, found)
        return self._values.of_expression(target, value, whole=False)

    def _names(self, frame: int, owner: str) -> list[str]:
        from . import passive

        return passive.names_in(owner, self._frame(frame))

    def _source(self, frame: int) -> str:
        """What `linecache` has of a frame's file. IPython, doctest and others put their code there."""
        import linecache

        found = self._frame(frame)
        file, names = found.f_code.co_filename, found.f_globals
        # Given a module's globals, it has the loader read that module, whatever the file.
        return "".join(linecache.getlines(file, names if names.get("__file__") == file else None))

    def _calls(self, frame: int) -> list[CallSite]:
        """The calls that the frame's current line has yet to make, in their order. Python 3.10 does not tell."""
        import dis

        found = self._frame(frame)
        calls: list[CallSite] = []
        for instruction in dis.get_instructions(found.f_code):
            span = getattr(instruction, "positions", None)
            if instruction.offset < found.f_lasti or instruction.opname not in _CALLS or not span or None in span:
                continue
            # The body of a `finally` is compiled twice.
            if span.lineno <= found.f_lineno <= span.end_lineno and all(tuple(span) != seen for _, seen in calls):
                calls.append((None if instruction.offset == found.f_lasti else instruction.offset, tuple(span)))
        return calls
