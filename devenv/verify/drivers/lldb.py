"""Runs a launch entry under lldb, through lldb-dap, to one breakpoint."""

import contextlib
import os
import re
from pathlib import Path

from devenv.dap import client
from devenv.launch.entry import Launch
from devenv.target import cython, startup, uninitialised
from devenv.target.errors import DebuggerError
from devenv.target.inbox import Tail
from devenv.target.values import Stop
from devenv.verify.drivers.adapter import AdapterRun, Fields
from devenv.verify.observation import Observation, Request, noting_faults

# lldb reports no child, so the calls that make one are counted.
_FORKS = ("fork", "vfork", "posix_spawn", "posix_spawnp")
_CHILDREN_SHOWN = 20
# A type of C++ that has no constructor, as far as its name tells.
_PLAIN_TYPE = re.compile(r"(.*\*|(\b(unsigned|signed|char|short|int|long|float|double|bool|\w+_t)\b ?)+)(\[\d+\])*")


def observe(launch: Launch, request: Request) -> Observation:
    seen = Observation()
    # lldb's own Python must not see the program's.
    environ = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    following = ["settings set target.process.follow-fork-mode child"] if request.follow_children else []
    with startup.starter(launch, os.environ) as starter:
        arguments = {
            **launch.options,
            "program": "/bin/sh",
            "args": [str(starter.script)],
            "cwd": str(launch.cwd),
            "initCommands": [
                "settings set target.process.stop-on-exec false",
                *following,
                *(c.text for c in launch.setup),
            ],
        }
        run = _Run(request, seen)
        with noting_faults(seen), client.connect(launch.debugger_command, environ, request.timeout, Tail()) as adapter:
            run.start(adapter, "launch", arguments)
            run.wait(adapter)
    # lldb gives the number of a fatal signal as the exit status.
    if seen.signal and seen.exit_status == startup.signal_number(seen.signal):
        seen.exit_status = None
    else:
        seen.signal = ""
    seen.output = starter.output.text
    return seen


def _command(adapter: client.Connection, command: str) -> str:
    return str(adapter.call("evaluate", expression=f"`{command}", context="repl").get("result", ""))


class _Run(AdapterRun):
    def __init__(self, request: Request, seen: Observation) -> None:
        super().__init__(request, seen)
        self.condition = request.condition and cython.c_condition(request.condition, request.file)
        self.forks = 0

    def prepare(self, adapter: client.Connection) -> None:
        _command(adapter, "process handle --stop false --notify false --pass true SIGINT")
        names = " ".join(f"--name {name}" for name in _FORKS)
        made = re.search(r"Breakpoint (\d+)", _command(adapter, f"breakpoint set --shlib libc.so.6 {names}"))
        self.forks = int(made[1]) if made else 0

    def notice(self, source: client.Connection, kind: str, body: Fields) -> None:
        if kind == "module" and body["module"].get("path"):
            self.seen.load(Path(body["module"]["path"]))

    def is_ours(self, source: client.Connection, event: Fields) -> bool:
        if found := re.search(r"\bSIG[A-Z0-9]+", event.get("description", "")):
            self.seen.signal = found[0]
        hit = event.get("hitBreakpointIds") or ()
        if self.forks in hit:
            self.seen.children += 1
            # A child that is not followed would inherit the trap.
            _command(source, f"breakpoint delete {self.forks}")
        return self.breakpoint in hit

    def complete(self, source: client.Connection, thread: int, top: Fields, stop: Stop) -> None:
        # lldb's thread ids are the system's, and any thread has its process's map.
        stop.binary = startup.binary_at(thread, int(top.get("instructionPointerReference", "0"), 16))

    def is_final(self, source: client.Connection, thread: int, top: Fields, stop: Stop) -> bool:
        listed = _command(source, f"breakpoint list {self.breakpoint}")
        places = re.findall(r"(?m)^\s*(\d+\.\d+): where = .* at .*?:(\d+)(?::\d+)?, address", listed)
        moved = [number for number, line in places if int(line) != self.request.line]
        # A line can be bound both where it is and, in another unit or instance, further on.
        is_early = stop.stack[0].line != self.request.line and 0 < len(moved) < len(places) and self.request.file
        _command(source, f"breakpoint disable {' '.join(moved) if is_early else ''}")
        return not is_early

    def _locations(self, source: client.Connection, top: Fields) -> tuple[list[str], int]:
        """The numbers of the breakpoint's locations at this stop, and how many it has in all."""
        listed = _command(source, f"breakpoint list {self.breakpoint}")
        places = re.findall(r"(?m)^\s*(\d+\.\d+): where = .*, address = (0x\w+), resolved", listed)
        stopped_at = int(top.get("instructionPointerReference", "0"), 16)
        return [number for number, address in places if int(address, 16) == stopped_at], len(places)

    def skip_location(self, source: client.Connection, top: Fields) -> None:
        if here := self._locations(source, top)[0]:
            _command(source, f"breakpoint disable {' '.join(here)}")

    def try_elsewhere(self, source: client.Connection, top: Fields) -> bool:
        """A line can be in several functions, and a condition may make sense in one only."""
        here, total = self._locations(source, top)
        if not 0 < len(here) < total:
            return False
        _command(source, f"breakpoint disable {' '.join(here)}")
        return True

    def expression(self, expression: str, stop: Stop) -> str:
        return cython.c_expression(expression, stop.names)

    def show(self, source: client.Connection, text: str, fields: Fields) -> str:
        """lldb gives a container's size and a structure's type, and leaves their content to a second request."""
        # gdb shows an address beside a summary only for a C string.
        if not re.search(r"char( const)? ?\*$", fields.get("type", "")):
            text = re.sub(r"^0x[0-9a-f]+ (?=.)", "", text)
        is_container, is_structure = re.fullmatch(r"size=\d+", text), " @ 0x" in text
        if not (fields.get("variablesReference") and (is_container or is_structure)):
            return text
        reference = fields["variablesReference"]
        children = source.call("variables", variablesReference=reference, start=0, count=_CHILDREN_SHOWN + 1)
        shown = [
            child["value"] if child["name"].startswith("[") else f"{child['name']} = {child['value']}"
            for child in children["variables"]
            if child["name"] != "[raw]"
        ]
        content = ", ".join(shown[:_CHILDREN_SHOWN]) + ("..." if len(shown) > _CHILDREN_SHOWN else "")
        return f"{text} {{{content}}}" if is_container else f"{{{content}}}"

    def shown_locals(self, source: client.Connection, variables: list[Fields], stop: Stop) -> dict[str, Fields]:
        top = stop.stack[0]
        names = {name: variable for variable in variables if (name := cython.source_name(variable["name"]))}
        if top.file is None:
            return names
        lines = {name: self._declaration(source, variable, top.file) for name, variable in names.items()}
        arguments = re.findall(r"(?m)^\(.*?\) (\w+) =", _command(source, "frame variable --no-locals --depth 0"))
        declared = {
            name: (line, top.file.suffix == ".c" or bool(_PLAIN_TYPE.fullmatch(names[name].get("type", ""))))
            for name, line in lines.items()
            if line and name not in arguments
        }
        garbage = uninitialised.in_c(top.file, top.line, declared)
        garbage |= uninitialised.in_cython(top.file, top.line, list(names))
        return {name: variable for name, variable in names.items() if name not in garbage}

    def _declaration(self, source: client.Connection, variable: Fields, file: Path) -> int | None:
        """The line of `file` that declares a variable."""
        with contextlib.suppress(KeyError, DebuggerError):
            declared = source.call("locations", locationReference=variable["declarationLocationReference"])
            return int(declared["line"]) if os.path.basename(declared["source"]["path"]) == file.name else None
        return None
