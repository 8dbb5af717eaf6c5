"""The driver for lldb, through lldb-dap."""

import os
import re
from pathlib import Path

from devenv.dap import client
from devenv.dap.framing import Message
from devenv.log import suppress
from devenv.target import cython, mappings, procfs, startup, uninitialised, warnings
from devenv.target.errors import CommandRefused, FailureKind
from devenv.target.inbox import Tail
from devenv.target.values import Stop
from devenv.verify.drivers.adapter import AdapterDriver
from devenv.verify.drivers.base import PendingCheck

# lldb reports no child, so the calls that make one are counted.
_FORKS = ("fork", "vfork", "posix_spawn", "posix_spawnp")
_CHILDREN_SHOWN = 20
# A type of C++ that has no constructor, as far as its name tells.
_PLAIN_TYPE = re.compile(r"(.*\*|(\b(unsigned|signed|char|short|int|long|float|double|bool|\w+_t)\b ?)+)(\[\d+\])*")
_LOCATION_LINE = re.compile(r"(?m)^\s*(\d+\.\d+): where = .* at .*?:(\d+)(?::\d+)?, address")
_LOCATION_ADDRESS = re.compile(r"(?m)^\s*(\d+\.\d+): where = .*, address = (0x\w+), resolved")


class LldbDriver(AdapterDriver):
    _fork_breakpoint = 0

    def condition(self, check: PendingCheck) -> str:
        return cython.c_condition(super().condition(check), check.request.file)

    def expression(self, text: str, stop: Stop) -> str:
        return cython.c_expression(text, stop.names)

    def _command(self, command: str) -> str:
        return str(self.adapter.call("evaluate", expression=f"`{command}", context="repl").get("result", ""))

    def start(self) -> None:
        launch = self.launch
        script = self.resources.enter_context(startup.start_script(launch, os.environ))
        self.output = script.output
        self.open_session("launch", {"program": "/bin/sh", "args": [str(script.path)], "cwd": str(launch.cwd)})

    def open_session(self, request: str, keys: Message) -> None:
        """Start lldb-dap, and send it `launch` or `attach` with the entry's set-up and these keys."""
        launch = self.launch
        self.resources.callback(self._settle_exit_status)
        commands = ["settings set target.process.stop-on-exec false"]
        if self.follows_children:
            commands.append(launch.tool.follow_children_setting)
        arguments = {
            **launch.options,
            **keys,
            "initCommands": [*commands, *(command.text for command in launch.setup)],
        }
        # lldb's own Python must not see the program's.
        self.connect({name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}, Tail())
        self.resources.callback(lambda: self.run.warnings.extend(warnings.find(self.adapter.console.text)))
        try:
            self.begin(self.adapter, request, arguments)
        except CommandRefused as error:
            # lldb names the system call that a container's seccomp filter has refused.
            if "personality" in str(error):
                error.kind = FailureKind.CANNOT_DISABLE_ASLR
            elif "Failed to run" in str(error):
                error.kind = FailureKind.SETUP_COMMAND
            raise

    def configure(self, session: client.Connection) -> None:
        self._command("process handle --stop false --notify false --pass true SIGINT")
        names = " ".join(f"--name {name}" for name in _FORKS)
        if added := re.search(r"Breakpoint (\d+)", self._command(f"breakpoint set --shlib libc.so.6 {names}")):
            self._fork_breakpoint = int(added[1])

    def _settle_exit_status(self) -> None:
        """lldb gives the number of a fatal signal as the exit status."""
        run = self.run
        if run.signal and run.exit_status == startup.signal_number(run.signal):
            run.exit_status = None
        else:
            run.signal = ""

    def checks_at(self, event: Message) -> list[PendingCheck]:
        if found := re.search(r"\bSIG[A-Z0-9]+", event.get("description", "")):
            self.run.signal = found[0]
        hit = event.get("hitBreakpointIds") or ()
        if self._fork_breakpoint in hit:
            self.run.children += 1
            # A child that is not followed would inherit the trap.
            self._command(f"breakpoint delete {self._fork_breakpoint}")
        if self.breakpoint_id not in hit:
            return []
        if self._discard_stale_frames():
            # lldb has tried the condition in the wrong frame, and it stops when that fails.
            return [check for check in self.waiting if not self._condition_is_false(check)]
        return self.waiting

    def _discard_stale_frames(self) -> bool:
        """Make lldb read the stack again if its top frame is not where the thread is. Returns whether it was stale.

        On a busy machine, lldb 21 can keep the top frame of its own last stop, in the dynamic loader.
        """
        self.read_frames(1)
        cached = self._stop_address
        counter = re.search(r"= (0x[0-9a-f]+)", self._command("register read pc"))
        if not counter or int(counter[1], 16) == cached:
            return False
        # This changes nothing in the program, and lldb drops a thread's frames when a register is written.
        self._command(f"register write pc {counter[1]}")
        self.read_frames(1)
        return self._stop_address != cached

    def _condition_is_false(self, check: PendingCheck) -> bool:
        condition = self.condition(check)
        return bool(condition) and self.evaluate(f"!({condition})").text == "true"

    @property
    def _stop_address(self) -> int:
        return int(self.frames[0].get("instructionPointerReference", "0"), 16)

    def complete(self, stop: Stop) -> None:
        # lldb's thread ids are the system's, and any thread has its process's map.
        stop.binary = mappings.binary_at(procfs.mappings(self.thread or 0), self._stop_address)

    # The breakpoint's locations.

    def remove_breakpoint(self, check: PendingCheck) -> None:
        self._command("breakpoint disable")

    def _disable_some(self, numbers: list[str], total: int) -> bool:
        """Turn locations off, unless that would leave none."""
        if not 0 < len(numbers) < total:
            return False
        self._command(f"breakpoint disable {' '.join(numbers)}")
        return True

    def keep_exact_locations(self, check: PendingCheck) -> bool:
        locations = _LOCATION_LINE.findall(self._command(f"breakpoint list {self.breakpoint_id}"))
        moved = [number for number, line in locations if int(line) != check.request.line]
        return self._disable_some(moved, len(locations))

    def _locations_here(self) -> tuple[list[str], int]:
        """The numbers of the breakpoint's locations at this stop, and how many it has in all."""
        locations = _LOCATION_ADDRESS.findall(self._command(f"breakpoint list {self.breakpoint_id}"))
        return [number for number, address in locations if int(address, 16) == self._stop_address], len(locations)

    def skip_location(self, check: PendingCheck) -> None:
        here, _ = self._locations_here()
        if here:
            self._command(f"breakpoint disable {' '.join(here)}")

    def try_other_locations(self, check: PendingCheck) -> bool:
        return self._disable_some(*self._locations_here())

    # Values.

    def format_value(self, text: str, fields: Message) -> str:
        """lldb gives a container's size and a structure's type, and leaves their content to a second request."""
        # gdb shows an address beside a summary only for a C string.
        if not re.search(r"char( const)? ?\*$", fields.get("type", "")):
            text = re.sub(r"^0x[0-9a-f]+ (?=.)", "", text)
        is_container, is_structure = re.fullmatch(r"size=\d+", text), " @ 0x" in text
        reference = fields.get("variablesReference")
        if not (reference and (is_container or is_structure)):
            return text
        children = self.adapter.call("variables", variablesReference=reference, start=0, count=_CHILDREN_SHOWN + 1)
        shown = [
            child["value"] if child["name"].startswith("[") else f"{child['name']} = {child['value']}"
            for child in children["variables"]
            if child["name"] != "[raw]"
        ]
        content = ", ".join(shown[:_CHILDREN_SHOWN]) + ("..." if len(shown) > _CHILDREN_SHOWN else "")
        return f"{text} {{{content}}}" if is_container else f"{{{content}}}"

    def initialised(self, stop: Stop) -> dict[str, Message]:
        top = stop.stack[0]
        names = {name: variable for variable in self.variables if (name := cython.source_name(variable["name"]))}
        if top.file is None:
            return names
        lines = {name: self._declaration(variable, top.file) for name, variable in names.items()}
        arguments = re.findall(r"(?m)^\(.*?\) (\w+) =", self._command("frame variable --no-locals --depth 0"))
        declared = {
            name: (line, top.file.suffix == ".c" or bool(_PLAIN_TYPE.fullmatch(names[name].get("type", ""))))
            for name, line in lines.items()
            if line and name not in arguments
        }
        garbage = uninitialised.in_c(top.file, top.line, declared)
        garbage |= uninitialised.in_cython(top.file, top.line, list(names))
        return {name: variable for name, variable in names.items() if name not in garbage}

    def _declaration(self, variable: Message, file: Path) -> int | None:
        """The line of `file` that declares a variable."""
        with suppress(KeyError, CommandRefused):
            declared = self.adapter.call("locations", locationReference=variable["declarationLocationReference"])
            return int(declared["line"]) if os.path.basename(declared["source"]["path"]) == file.name else None
        return None
