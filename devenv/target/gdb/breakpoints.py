"""gdb's breakpoints and catchpoints."""

from collections.abc import Sequence
from pathlib import Path

from devenv.target.gdb import records
from devenv.target.gdb.mi import MiConnection, quote
from devenv.target.gdb.state import ProcessState
from devenv.target.protocol import Catch
from devenv.target.values import NativeBreakpoint

_CATCH_COMMANDS = {
    Catch.THROW: "-catch-throw",
    # Rust's library has this function for debuggers. Its symbol differs between releases, and this name does not.
    Catch.RUST_PANIC: "-break-insert --language rust -f --function std::panicking::rust_panic",
    Catch.LIBRARY_LOAD: "-catch-load .",
}


class GdbBreakpoints:
    """The `BreakpointTable` of a target under gdb."""

    def __init__(self, gdb: MiConnection, state: ProcessState) -> None:
        self._gdb = gdb
        self._state = state

    def add(self, file: Path | None, line: int, function: str, condition: str = "") -> NativeBreakpoint:
        location = f"--source {quote(file)} --line {line}" if file else f"--function {quote(function)}"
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

    def delete(self, *numbers: str) -> None:
        if numbers:
            self._gdb.try_send(f"-break-delete {' '.join(numbers)}")

    def delete_all(self) -> None:
        self._gdb.send("-break-delete")


def _condition_option(condition: str) -> str:
    return f"-c {quote(condition)}" if condition else ""
