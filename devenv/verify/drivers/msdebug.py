"""Runs a launch entry under msdebug, which is an LLDB with neither Python nor lldb-dap, to one breakpoint."""

import os
import re
from pathlib import Path

from devenv.launch.entry import Launch
from devenv.target import startup
from devenv.target.errors import DebuggerError
from devenv.target.values import Frame, Stop, Value
from devenv.verify.drivers import prompt
from devenv.verify.observation import LOCALS_SHOWN, STACK_DEPTH, Observation, Request, noting_faults

_FRAME_FORMAT = (
    r"frame #${frame.index}: {${module.file.fullpath}}|{${function.name}}|{${line.file.fullpath}:${line.number}}\n"
)
_FRAME = re.compile(r"(?m)frame #\d+: (.*?)\|(.*)\|(?:(.*):(\d+))?$")
# `stopped and restarted`, as for SIGCHLD, is no stop.
_HALT = r"stop reason = .*\n|Process \d+ exited with status = .*\n|(?m:^error: .*(?:launch|attach|packet|exec).*\n)"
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


def observe(launch: Launch, request: Request) -> Observation:
    """A request with no place runs the program to its end. `remarks` has all that was printed, as `transcript`."""
    seen = Observation()
    # It finds the kernel's object by a variable of its own.
    environ = {name: value for name, value in launch.env.items() if not name.startswith("PYTHON")}
    transcript = ""
    with startup.starter(launch, {}, keep=r"\[Launch of Kernel .*\]") as starter:
        command = (*launch.debugger_command, "--", "/bin/sh", str(starter.script))
        with noting_faults(seen), prompt.connect(command, environ, request.timeout) as debugger:
            try:
                _Run(debugger, request, seen).start(launch)
            finally:
                transcript = debugger.transcript
    seen.output = starter.output.text
    seen.transcript = "\n".join((transcript, *starter.kept))
    return seen


def _quoted(text: object) -> str:
    return '"' + re.sub(r'["\\`]', r"\\\g<0>", str(text)) + '"'


class _Run:
    def __init__(self, debugger: prompt.Prompt, request: Request, seen: Observation) -> None:
        self.debugger = debugger
        self.request = request
        self.seen = seen

    def start(self, launch: Launch) -> None:
        request = self.request
        following = ["settings set target.process.follow-fork-mode child"] if request.follow_children else []
        for command in (*_SETTINGS, *following, *(step.text for step in launch.setup)):
            self.debugger.ask(command)
        number = ""
        if request.file or request.function:
            where = f"--file {_quoted(request.file)} --line {request.line}"
            where = where if request.file else f"--name {_quoted(request.function)}"
            condition = f" --condition {_quoted(request.condition)}" if request.condition else ""
            answer = self.debugger.ask(f"breakpoint set {where}{condition}")
            if not (made := re.search(r"Breakpoint (\d+):", answer)):
                self.seen.refusal = answer.strip()
                return
            number = made[1]
        said = self._resume("run")
        while said is not None and not (
            re.search(rf"stop reason = breakpoint.* {number}\.\d", said) and self._inspect(said)
        ):
            said = self._resume("continue")
        self._list_what_was_loaded(number)

    def _resume(self, command: str) -> str | None:
        """What was printed up to the next stop, or None once the program has ended."""
        self.debugger.type(command)
        said = self.debugger.until(_HALT)
        last = said.splitlines()[-1]
        if last.startswith("error: "):
            raise DebuggerError(last)
        # Until LLDB has its prompt back, what is typed goes to the program.
        said += self.debugger.until(prompt.PROMPT)
        if ended := re.search(r"exited with status = (\d+)", last):
            is_signal = self.seen.signal and int(ended[1]) == startup.signal_number(self.seen.signal)
            self.seen.signal, self.seen.exit_status = (self.seen.signal, None) if is_signal else ("", int(ended[1]))
            return None
        if signal := re.search(r"signal (SIG\w+)", last):
            self.seen.signal = signal[1]
        return said + self.debugger.ask("version")

    def _stack(self) -> list[tuple[str, Frame]]:
        listed = _FRAME.findall(self.debugger.ask(f"thread backtrace --count {STACK_DEPTH}"))
        return [
            (module, Frame(function or "??", Path(os.path.realpath(file)) if file else None, int(line or 0)))
            for module, function, file, line in listed
        ]

    def _inspect(self, said: str) -> bool:
        stack = self._stack() or [("", Frame("??"))]
        variables = dict(re.findall(r"(?m)^\(.*?\) (\w+) = (.*)$", self.debugger.ask("frame variable")))
        binary = Path(os.path.realpath(stack[0][0])) if os.path.isfile(stack[0][0]) else None
        stop = Stop([frame for _, frame in stack], binary, names=list(variables), console=said)
        if not self.request.accept(stop):
            self.seen.passed_over = stop
            return False
        if self.request.condition and not (value := self._evaluate(self.request.condition)).readable:
            self.seen.refusal = f"the condition cannot be evaluated: {value.text}"
            return True
        self.seen.stop = stop
        self.debugger.extend(self.request.timeout)
        self.debugger.ask("breakpoint disable")
        stop.locals = dict(list(variables.items())[:LOCALS_SHOWN])
        stop.values = {expression: self._evaluate(expression) for expression in self.request.expressions}
        if self.request.step and self._resume("next") is not None:
            stop.after_step = next((frame for _, frame in self._stack()), None)
        return True

    def _evaluate(self, expression: str) -> Value:
        """Nothing can be compiled for a stopped core, so a variable is read directly where that works."""
        is_path = re.fullmatch(r"[*&]?[A-Za-z_]\w*((\.|->)\w+|\[\d+\])*", expression)
        answer = ""
        for command in (*(["frame variable"] if is_path else []), "expression --"):
            answer = self.debugger.ask(f"{command} {expression}")
            if found := re.search(r"(?ms)^\(.*?\) \S+ = (.*)", answer):
                text = " ".join(found[1].split())
                return Value(text, readable=not text.startswith("<"))
        fault = next((line.rpartition("error: ")[2] for line in answer.splitlines() if "error: " in line), "no answer")
        return Value(f"<{fault}>", readable=False)

    def _list_what_was_loaded(self, number: str) -> None:
        for path in re.findall(r"(?m)^\[ *\d+\] (/.*?)\s*$", self.debugger.ask("image list --fullpath")):
            self.seen.load(Path(path))
        listed = self.debugger.ask(f"breakpoint list {number}") if number else ""
        lines = re.findall(r"where = .* at .*?:(\d+)(?::\d+)?, address", listed)
        self.seen.bound = [Frame("", self.request.file, int(line)) for line in lines]
