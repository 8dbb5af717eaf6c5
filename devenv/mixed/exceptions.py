"""The native exceptions that a session stops at, and the catchpoints for them."""

from pathlib import Path

from devenv.target import code_search
from devenv.target.events import StopEvent
from devenv.target.protocol import Catch, Target

# The function that a binary has if it can raise this kind of exception.
_RAISING_FUNCTIONS = {Catch.THROW: "__cxa_throw", Catch.RUST_PANIC: "rust_panic"}


class NativeExceptions:
    """The kinds that are `wanted`, and what each debugger has been told of them."""

    def __init__(self) -> None:
        self.wanted: set[Catch] = set()
        self._catchpoints: dict[Target, dict[Catch, str]] = {}

    def may_be_raised_in(self, binary: Path) -> bool:
        return any(code_search.may_hold(binary, None, _RAISING_FUNCTIONS[kind]) for kind in self.wanted)

    def are_set_in(self, target: Target) -> bool:
        return self._catchpoints.get(target, {}).keys() == self.wanted

    def set_in(self, target: Target) -> None:
        catchpoints = self._catchpoints.setdefault(target, {})
        for kind in self.wanted - catchpoints.keys():
            catchpoints[kind] = target.breakpoints.catch(kind)
        for kind in catchpoints.keys() - self.wanted:
            target.breakpoints.delete(catchpoints.pop(kind))

    def forget(self, target: Target) -> None:
        self._catchpoints.pop(target, None)

    def caught(self, target: Target, event: StopEvent) -> tuple[str, str] | None:
        """The kind and the description of the exception that made this stop, if one did."""
        catchpoints = self._catchpoints.get(target, {})
        if event.breakpoint == catchpoints.get(Catch.THROW):
            return "C++ throw", target.thrown_type(event.thread) or "an exception"
        if event.breakpoint == catchpoints.get(Catch.RUST_PANIC):
            return "Rust panic", "its message is in the program's output"
        return None
