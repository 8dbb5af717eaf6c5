"""The driver for msdebug, which is an LLDB with neither Python nor lldb-dap."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from devenv.target import startup
from devenv.target.errors import DebuggerError
from devenv.target.values import UNKNOWN_FUNCTION, Frame, Stop, Value
from devenv.verify.drivers import prompt
from devenv.verify.drivers.base import Driver, PendingCheck
from devenv.verify.observation import STACK_DEPTH

_FRAME_FORMAT = (
    r"frame #${frame.index}: {${module.file.fullpath}}|{${function.name}}|{${line.file.fullpath}:${line.number}}\n"
)
_FRAME = re.compile(r"(?m)frame #\d+: (.*?)\|(.*)\|(?:(.*):(\d+))?$")
# `stopped and restarted`, as for SIGCHLD, is no stop.
_HALT = r"stop reason = .*\n|Process \d+ exited with status = .*\n|(?m:^error: .*(?:launch|attach|packet|exec).*\n)"
# msdebug sees kernels through a library of its own, which it adds to these.
_EXTENDED_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH")
_SETTINGS = (
    "settings set auto-confirm true",
    "settings set target.process.stop-on-exec false",
    "settings set target.disable-aslr false",
    "settings set stop-line-count-before 0",
    "settings set stop-line-count-after 0",
    "settings set stop-disassembly-display never",
    f'settings set frame-format "{_FRAME_FORMAT}"',
    "process handle --stop false --notify false --pass true SIGINT SIGPIPE SIGUSR1 SIGUSR2 SIGHUP",
)


def _quoted(text: object) -> str:
    return '"' + re.sub(r'["\\`]', r"\\\g<0>", str(text)) + '"'


class MsdebugDriver(Driver):
    """It takes one check. A request with no location runs the program to its end, for the transcript."""

    _debugger: prompt.Prompt
    _breakpoint_number = ""
    _has_run = False
    # What the debugger printed at the latest stop.
    _stop_text = ""

    def start(self) -> None:
        launch = self.launch
        # This is closed after the script, whose output is complete only then.
        afterwards = self.resources.enter_context(contextlib.ExitStack())
        script = self.resources.enter_context(
            startup.start_script(launch, {}, keep=r"\[Launch of Kernel .*\]", extended=_EXTENDED_VARIABLES)
        )
        self.output = script.output
        # It finds the kernel's object by an environment variable of its own.
        environ = {name: value for name, value in launch.env.items() if not name.startswith("PYTHON")}
        command = (*launch.debugger_command, "--", "/bin/sh", str(script.path))
        self._debugger = self.resources.enter_context(prompt.connect(command, environ, self.deadline))
        afterwards.callback(self._record_transcript, script)
        self._debugger.until(prompt.PROMPT)
        if not re.search(r"target #\d", self._debugger.ask("target list")):
            # It has refused the kernel's object file, and has no program to run.
            error = re.search(r"error: (?!'devenv_mark).*", self._debugger.transcript)
            raise DebuggerError(error[0] if error else "msdebug did not load the program")
        following = [launch.tool.follow_children_setting] if self.follows_children else []
        for line in (*_SETTINGS, *following, *(step.text for step in launch.setup)):
            self._debugger.ask(line)
        self._set_breakpoint(self.checks[0])

    def _record_transcript(self, script: startup.StartScript) -> None:
        self.run.transcript = "\n".join((self._debugger.transcript, *script.matches))

    def _set_breakpoint(self, check: PendingCheck) -> None:
        request = check.request
        if request.file:
            options = f"--file {_quoted(request.file)} --line {request.line}"
        elif request.function:
            options = f"--name {_quoted(request.function)}"
        else:
            return
        if request.condition:
            options += f" --condition {_quoted(request.condition)}"
        answer = self._debugger.ask(f"breakpoint set {options}")
        if added := re.search(r"Breakpoint (\d+):", answer):
            self._breakpoint_number = added[1]
        else:
            check.refusal, check.is_done = answer.strip(), True

    def remove_breakpoint(self, check: PendingCheck) -> None:
        self._debugger.ask("breakpoint disable")

    def run_to_stop(self) -> list[PendingCheck] | None:
        command, self._has_run = "continue" if self._has_run else "run", True
        if not self._resume(command):
            return None
        is_hit = re.search(rf"stop reason = breakpoint.* {self._breakpoint_number}\.\d", self._stop_text)
        return self.waiting if is_hit else []

    def _resume(self, command: str) -> bool:
        """Wait for the next stop. False once the program has ended."""
        run = self.run
        self._debugger.type(command)
        text = self._debugger.until(_HALT)
        last = text.splitlines()[-1]
        if last.startswith("error: "):
            raise DebuggerError(last)
        # Until LLDB has its prompt back, what is typed goes to the program.
        text += self._debugger.until(prompt.PROMPT)
        if ended := re.search(r"exited with status = (\d+)", last):
            # LLDB gives the number of a fatal signal as the exit status.
            if int(ended[1]) != startup.signal_number(run.signal):
                run.signal, run.exit_status = "", int(ended[1])
            return False
        if signal := re.search(r"signal (SIG\w+)", last):
            run.signal = signal[1]
        self._stop_text = text + self._debugger.ask("version")
        return True

    def step(self, *, into: bool) -> Frame | None:
        if not self._resume("step" if into else "next"):
            return None
        return next((frame for _, frame in self._stack()), None)

    def _stack(self) -> list[tuple[str, Frame]]:
        """Each frame, with the path of its binary."""
        frames = []
        for binary, function, file, line in _FRAME.findall(
            self._debugger.ask(f"thread backtrace --count {STACK_DEPTH}")
        ):
            path = Path(os.path.realpath(file)) if file else None
            frames.append((binary, Frame(function or UNKNOWN_FUNCTION, path, int(line or 0))))
        return frames

    def _variables(self) -> dict[str, str]:
        return dict(re.findall(r"(?m)^\(.*?\) (\w+) = (.*)$", self._debugger.ask("frame variable")))

    def read_stop(self) -> Stop:
        stack = self._stack() or [("", Frame(UNKNOWN_FUNCTION))]
        innermost_binary = stack[0][0]
        binary = Path(os.path.realpath(innermost_binary)) if os.path.isfile(innermost_binary) else None
        return Stop([frame for _, frame in stack], binary, names=list(self._variables()), console=self._stop_text)

    def locals(self, stop: Stop) -> Iterator[tuple[str, str]]:
        yield from self._variables().items()

    def evaluate(self, expression: str) -> Value:
        """Nothing can be compiled for a stopped core, so a variable is read directly where that works."""
        is_path = re.fullmatch(r"[*&]?[A-Za-z_]\w*((\.|->)\w+|\[\d+\])*", expression)
        commands = ["frame variable", "expression --"] if is_path else ["expression --"]
        answer = ""
        for command in commands:
            answer = self._debugger.ask(f"{command} {expression}")
            if found := re.search(r"(?ms)^\(.*?\) \S+ = (.*)", answer):
                text = " ".join(found[1].split())
                return Value(text, readable=not text.startswith("<"))
        reasons = (line.rpartition("error: ")[2] for line in answer.splitlines() if "error: " in line)
        return Value(f"<{next(reasons, 'no answer')}>", readable=False)

    def finish(self) -> None:
        for path in re.findall(r"(?m)^\[ *\d+\] (/.*?)\s*$", self._debugger.ask("image list --fullpath")):
            self.run.load(Path(path))
        if self._breakpoint_number:
            check, listed = self.checks[0], self._debugger.ask(f"breakpoint list {self._breakpoint_number}")
            lines = re.findall(r"where = .* at .*?:(\d+)(?::\d+)?, address", listed)
            check.bind(Frame("", check.request.file, int(line)) for line in lines)
