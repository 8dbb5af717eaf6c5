"""gdb's breakpoints and catchpoints."""

from collections.abc import Callable, Sequence
from pathlib import Path

from devenv import languages
from devenv.target.gdb import records
from devenv.target.gdb.mi import MiConnection, quote
from devenv.target.gdb.state import ProcessState
from devenv.target.protocol import Access, Catch
from devenv.target.values import FrameId, NativeBreakpoint

_CATCH_COMMANDS = {
    Catch.THROW: "-catch-throw",
    # Rust's library has this function for debuggers. Its symbol differs between releases, and this name does not.
    Catch.RUST_PANIC: "-break-insert --language rust -f --function std::panicking::rust_panic",
    Catch.LIBRARY_LOAD: "-catch-load .",
}
_WATCH_COMMANDS = {Access.WRITE: "watch", Access.READ: "rwatch", Access.READ_OR_WRITE: "awatch"}


class GdbBreakpoints:
    """The `BreakpointTable` of a target under gdb. `rewrite` is applied to each condition in C or C++."""

    def __init__(self, gdb: MiConnection, state: ProcessState, rewrite: Callable[[str], str]) -> None:
        self._rewrite = rewrite
        self._gdb = gdb
        self._state = state

    def add(self, file: Path | None, line: int, function: str, condition: str = "") -> NativeBreakpoint:
        location = f"--source {quote(file)} --line {line}" if file else f"--function {quote(function)}"
        if file is None or file.suffix not in (*languages.RUST.suffixes, *languages.FORTRAN.suffixes):
            condition = self._rewrite(condition)
        return self._insert(f"-f {_condition_option(condition)} {location}")

    def add_at_address(self, address: int, thread: int, *, min_stack_pointer: int = 0) -> str:
        # gdb reads a condition in the language of its location, so it must be valid in Rust and Fortran too.
        condition = f"$sp >= {min_stack_pointer}" if min_stack_pointer else ""
        options = f"--thread {thread} --frame 0 --language c -p {thread} {_condition_option(condition)}"
        return self._insert(f"{options} *{address:#x}").number

    def _insert(self, arguments: str) -> NativeBreakpoint:
        point = records.native_breakpoint(self._gdb.send(f"-break-insert {arguments}")["bkpt"])
        self._state.breakpoints[point.number] = point
        return point

    def catch(self, event: Catch) -> str:
        return str(self._gdb.send(_CATCH_COMMANDS[event])["bkpt"]["number"])

    def watch(self, frame: FrameId, expression: str, access: Access, condition: str, *, is_scoped: bool) -> str:
        # MI's own command has no `-location`.
        command = f"{_WATCH_COMMANDS[access]} {'' if is_scoped else '-location'} {expression}"
        if condition:
            command += f" if {self._rewrite(condition)}"
        self._gdb.console(command, records.frame_options(frame))
        return self._state.newest_breakpoint

    def skip(self, number: str, hits: int) -> None:
        self._gdb.send(f"-break-after {number} {hits}")

    def get(self, number: str) -> NativeBreakpoint:
        return self._state.breakpoints[number]

    def set_condition(self, number: str, condition: str, *, except_at: Sequence[int] = ()) -> None:
        # Not by disabling a location, which gdb would pass on to the next function of that name that is loaded.
        terms = [f"$pc != {address:#x}" for address in except_at]
        if condition:
            terms.append(f"({condition})")
        self._gdb.try_send(f"-break-condition --force {number} {quote(' && '.join(terms))}")

    def disable(self, *numbers: str) -> None:
        if numbers:
            self._gdb.send(f"-break-disable {' '.join(numbers)}")

    def enable(self, *numbers: str) -> None:
        if numbers:
            self._gdb.try_send(f"-break-enable {' '.join(numbers)}")

    def delete(self, *numbers: str) -> None:
        if numbers:
            self._gdb.try_send(f"-break-delete {' '.join(numbers)}")

    def delete_all(self) -> None:
        self._gdb.send("-break-delete")


def _condition_option(condition: str) -> str:
    return f"-c {quote(condition)}" if condition else ""
