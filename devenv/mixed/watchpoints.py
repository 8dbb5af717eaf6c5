"""Watchpoints, which stop the program when a native variable is written or read. The processor does the watching."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from devenv.log import suppress
from devenv.mixed import hit_counts
from devenv.mixed.breakpoints import next_breakpoint_id
from devenv.mixed.process import ProcessThread
from devenv.mixed.stack import StackFrame
from devenv.target import cython
from devenv.target.errors import CommandRefused
from devenv.target.protocol import Access, State, Target
from devenv.target.values import FrameId, Storage

# Each of the processor's debug registers covers one aligned word.
_REGISTERS = 4
_WORD_BYTES = 8
# A function that calls no other may keep its variables this far below the stack pointer.
_RED_ZONE_BYTES = 128


@dataclass(frozen=True)
class Watchable:
    """A value in the memory of a stopped process. `is_local` means that it ends with its frame."""

    name: str
    target: Target
    frame: FrameId
    expression: str
    storage: Storage
    is_local: bool

    @property
    def words(self) -> range:
        start, size = self.storage.address, self.storage.size
        return range(start // _WORD_BYTES, (start + size - 1) // _WORD_BYTES + 1)


def watchable(owner: ProcessThread, frame: StackFrame, text: str) -> Watchable:
    """What an expression names. Raises CommandRefused if that cannot be watched."""
    if frame.is_python:
        raise CommandRefused("only a variable of native code can be watched")
    if owner.thread.is_on_gpu and not frame.launcher:
        raise CommandRefused("a variable on a GPU cannot be watched")
    target, frame_id = owner.process.target, owner.frame_id(frame)
    expression = cython.c_expression(text, target.variables.names(frame_id))
    with target.variables.without_calls():
        storage = target.variables.storage(frame_id, expression)
    is_local = False
    with suppress(CommandRefused):
        callers_part = target.stack_pointer(FrameId(frame_id.thread, frame.level + 1))
        is_local = target.stack_pointer(frame_id) - _RED_ZONE_BYTES <= storage.address < callers_part
    found = Watchable(text, target, frame_id, expression, storage, is_local)
    if len(found.words) > _REGISTERS:
        raise CommandRefused(f"`{text}` has {storage.size} bytes, too many to watch; watch one of its members")
    return found


@dataclass(frozen=True)
class WatchRequest:
    """A watchpoint as the user asks for it. `value` is None if that was named in an earlier session."""

    value: Watchable | None
    access: Access = Access.WRITE
    condition: str = ""
    hit_count: str = ""


@dataclass(eq=False)
class Watchpoint:
    """`message` says why it has no `number` in a debugger."""

    request: WatchRequest
    id: int = field(default_factory=next_breakpoint_id)
    number: str = ""
    hits: range = range(1, hit_counts.NEVER)
    message: str = ""

    @property
    def name(self) -> str:
        return self.request.value.name if self.request.value else ""


class Watchpoints:
    """All the watchpoints of one session."""

    def __init__(self) -> None:
        self._points: list[Watchpoint] = []
        # The values that were named at this stop. A frame's number means nothing at a later one.
        self.current: set[Watchable] = set()

    def __iter__(self) -> Iterator[Watchpoint]:
        return iter(self._points)

    def replace(self, requests: Sequence[WatchRequest]) -> list[Watchpoint]:
        """An unchanged one stays as it is. A running process is interrupted if it loses one."""
        known = {point.request: point for point in self._points}
        for point in self._points:
            if point.request not in requests and point.number and (value := point.request.value):
                value.target.interrupt()
                if value.target.state is State.STOPPED:
                    value.target.breakpoints.delete(point.number)
        self._points = [point for point in self._points if point.request in requests]
        for request in requests:
            if request not in known:
                known[request] = self._create(request)
                self._points.append(known[request])
        return [known[request] for request in requests]

    def _create(self, request: WatchRequest) -> Watchpoint:
        point, value = Watchpoint(request), request.value
        if value is None or value not in self.current:
            point.message = "A watchpoint is for the stop at which it was made; add it again from the variable"
            return point
        taken = (each.request.value for each in self._points if each.number)
        in_use = sum(len(other.words) for other in taken if other and other.target is value.target)
        if in_use + len(value.words) > _REGISTERS:
            point.message = f"The processor can watch only {_REGISTERS} words of memory; remove another watchpoint"
            return point
        try:
            if request.hit_count.strip():
                point.hits = hit_counts.parse(request.hit_count)
            point.number = value.target.breakpoints.watch(
                value.frame, value.expression, request.access, request.condition, is_scoped=value.is_local
            )
        except (CommandRefused, ValueError) as error:
            point.message = f"breakpoint-refused: {error}"
        return point

    def end(self, target: Target, numbers: Sequence[str]) -> list[Watchpoint]:
        """Take note of the watchpoints that a debugger has removed, since their function has returned."""
        ended = [point for number in numbers if (point := self.numbered(target, number))]
        for point in ended:
            point.number, point.message = "", f"The function that had `{point.name}` has returned"
        return ended

    def numbered(self, target: Target, number: str) -> Watchpoint | None:
        for point in self._points:
            if number and point.number == number and point.request.value and point.request.value.target is target:
                return point
        return None
