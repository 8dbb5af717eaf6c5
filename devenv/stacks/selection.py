"""Chooses the native frames that are worth showing, and tells from them what a thread waits for.

A library's frames are shown even without debug information. The interpreter's and the binding code's are shown only
at the innermost end of a stack, where they say what the thread is doing.
"""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from devenv.mixed.glue import Glue
from devenv.target import mappings
from devenv.target.values import UNKNOWN_FUNCTION, NativeFrame

SIGNAL_FRAME = "<signal handler called>"
_EVALUATION = re.compile(r"_?PyEval_(Eval|Vector)|_TAIL_CALL_")
_CALL_MACHINERY = re.compile(r"(?i).*vectorcall|_?PyObject_(Call|MakeTpCall|FastCall)|_Py_?\w*Call|cfunction_call")
_THREAD_START = re.compile(r"_start$|_*libc_start|_*clone3?$|start_thread$|thread_start$|asan_thread_start$")
_CONDITION_WAIT = re.compile(r"_*pthread_cond_timedwait")
_MUTEX_LOCK = re.compile(r"_*(GI_+)?pthread_mutex_(timed|clock)?lock")


@dataclass(frozen=True)
class LocatedFrame:
    """A native frame, with the binary that its code is in."""

    frame: NativeFrame
    binary: Path | None

    @property
    def function(self) -> str:
        return self.frame.source.function

    @property
    def file(self) -> str:
        return str(self.frame.source.file or "")

    @property
    def is_in_c_library(self) -> bool:
        return self.binary is not None and mappings.is_c_library(self.binary)


def worth_showing(frames: Sequence[LocatedFrame], interpreter: Collection[Path], glue: Glue) -> list[LocatedFrame]:
    """`interpreter` has the binaries of Python itself."""
    frames = list(frames)
    while len(frames) > 1 and _only_starts_thread(frames[-1]):
        frames.pop()
    shown: list[LocatedFrame] = []
    is_innermost = True
    for each in _without_c_library_internals(frames):
        if each.binary in interpreter:
            is_innermost &= not _EVALUATION.match(each.function)
            is_telling = each.function != UNKNOWN_FUNCTION and not _CALL_MACHINERY.match(each.function)
            is_shown = is_innermost and is_telling
        elif each.is_in_c_library and not is_innermost:
            is_shown = each.function != UNKNOWN_FUNCTION and not _THREAD_START.match(each.function)
        else:
            is_shown = is_innermost or not glue.is_binding_code(each.file, each.function)
            is_innermost &= glue.has(each.file, each.function)
        if is_shown:
            shown.append(each)
    return shown


def _without_c_library_internals(frames: Sequence[LocatedFrame]) -> Iterator[LocatedFrame]:
    """Of several frames of the C library in a row, only the function that was called says anything."""
    for is_internal, run in itertools.groupby(
        frames, lambda each: each.is_in_c_library and each.function != SIGNAL_FRAME
    ):
        if is_internal:
            outermost_first = list(run)[::-1]
            yield next((each for each in outermost_first if each.function != UNKNOWN_FUNCTION), outermost_first[0])
        else:
            yield from run


def _only_starts_thread(each: LocatedFrame) -> bool:
    return bool(_THREAD_START.match(each.function)) or (each.is_in_c_library and each.function == UNKNOWN_FUNCTION)


def _waits_in(frames: Sequence[LocatedFrame], function: re.Pattern[str]) -> tuple[bool, LocatedFrame | None]:
    """Whether the innermost frames are those of this function of the C library, and the frame that has called it."""
    is_inside = False
    for each in frames:
        if not each.is_in_c_library:
            return is_inside, each
        is_inside |= bool(function.match(each.function))
    return is_inside, None


def waits_for_gil(frames: Sequence[LocatedFrame], interpreter: Collection[Path]) -> bool:
    """A stripped Python has no name for `take_gil`, but that is its only timed wait for a condition."""
    is_waiting, caller = _waits_in(frames, _CONDITION_WAIT)
    return caller is not None and caller.binary in interpreter and (is_waiting or "take_gil" in caller.function)


def waits_for_mutex(frames: Sequence[LocatedFrame]) -> bool:
    return _waits_in(frames, _MUTEX_LOCK)[0]
