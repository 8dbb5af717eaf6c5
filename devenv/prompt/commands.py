"""The commands of the prompt. `cmd` reads them, with readline's history and completion, and shows their docstrings."""

import cmd
import contextlib
import glob
import os
import re
import signal
from pathlib import Path
from types import FrameType

from devenv.config.location import Location, ResolvedLocation
from devenv.errors import UsageError, suggest
from devenv.mixed import variables
from devenv.mixed.breakpoints import Breakpoint, BreakpointRequest
from devenv.mixed.process import ProcessThread
from devenv.mixed.stack import StackFrame
from devenv.prompt import text
from devenv.prompt.runner import Runner
from devenv.target.errors import CommandRefused
from devenv.target.protocol import Motion

_SHORT_FORMS = {
    "b": "break",
    "c": "continue",
    "cont": "continue",
    "f": "frame",
    "h": "help",
    "l": "list",
    "n": "next",
    "p": "print",
    "q": "quit",
    "r": "continue",
    "run": "continue",
    "s": "step",
    "where": "bt",
    "backtrace": "bt",
    # What `cmd` gives at the end of the input.
    "EOF": "quit",
}
# An empty line repeats these.
_REPEATED = ("step", "next", "finish", "continue", "up", "down", "list")
_WITH_CONDITION = re.compile(r"(?P<where>\S+:/.+?/|.+?)(?:\s+if\s+(?P<condition>.+))?")
_LINES_LISTED = 11
_MOST_LOCALS = 200


class _LineDropped(BaseException):
    """Ctrl+C was typed at the prompt."""


def _drop_line(number: int, frame: FrameType | None) -> None:
    """Ctrl+C counts only while `cmd` waits for a line. A command that is running has a deadline of its own."""
    if frame and frame.f_code is cmd.Cmd.cmdloop.__code__:
        raise _LineDropped


class Prompt(cmd.Cmd):
    """A person's session. `root` is the workspace, from which a file may be named too."""

    prompt = "(devenv) "
    doc_header = "Commands (type `help COMMAND`):"

    def __init__(self, runner: Runner, root: Path) -> None:
        super().__init__()
        self._runner = runner
        self._session = runner.session
        self._say = runner.log
        self._root = root
        self._thread: ProcessThread | None = None
        self._level = 0
        # The last line that `list` has shown of the selected frame.
        self._listed = 0

    def interact(self) -> None:
        """Take commands until `quit`, or the program's end."""
        earlier = signal.signal(signal.SIGINT, _drop_line)
        try:
            while self._runner.exit_status is None:
                with contextlib.suppress(_LineDropped):
                    self.cmdloop()
                    return
                self._say("")
        finally:
            signal.signal(signal.SIGINT, earlier)

    def parseline(self, line: str) -> tuple[str | None, str | None, str]:
        name, argument, line = super().parseline(line)
        return _SHORT_FORMS.get(name or "", name), argument, line

    def onecmd(self, line: str) -> bool:
        try:
            return super().onecmd(line) or self._runner.exit_status is not None
        except UsageError as error:
            self._say(f"error: {error.message}; {error.hint}")
        except CommandRefused as error:
            self._say(f"error: {error}")
        return False

    def emptyline(self) -> bool:
        name = self.parseline(self.lastcmd)[0]
        return name in _REPEATED and self.onecmd(name or "")

    def default(self, line: str) -> None:
        word = line.split()[0]
        raise UsageError(f"there is no command `{word}`", hint=suggest(word, self.completenames("")))

    # Breakpoints.

    def add_breakpoint(self, location: ResolvedLocation, condition: str = "") -> None:
        request = BreakpointRequest(location.line, location.function, condition)
        kept = [point.request for point in self._session.breakpoints if point.file == location.file]
        point = self._set(location.file, [*kept, request])[-1]
        self._say(text.of_breakpoint(point))

    def _set(self, file: Path | None, requests: list[BreakpointRequest]) -> list[Breakpoint]:
        return self._session.set_breakpoints(str(file) if file else None, requests)

    def do_break(self, argument: str) -> None:
        """break LOCATION [if CONDITION]: stop at FILE:LINE, FILE:/REGEX/, FUNCTION or LINE. Alone, it lists them."""
        if not argument:
            self._say("\n".join(map(text.of_breakpoint, self._session.breakpoints)) or "There are no breakpoints")
            return
        where, condition = _split_condition(argument)
        if where.isdecimal():
            where = f"{self._frame.file}:{where}"
        try:
            location = Location.parse(where).resolve(Path.cwd(), self._root)
        except ValueError as error:
            raise UsageError(str(error), hint="see `help break`") from None
        self.add_breakpoint(location, condition)

    def complete_break(self, word: str, line: str, start: int, end: int) -> list[str]:
        typed = line[:end].rpartition(" ")[2]
        paths = (path + "/" * os.path.isdir(path) for path in glob.glob(f"{glob.escape(typed)}*"))
        # readline's word begins after the last slash or dash.
        return [path[len(typed) - len(word) :] for path in paths]

    def do_delete(self, argument: str) -> None:
        """delete NUMBER: remove a breakpoint."""
        numbered = {str(point.id): point for point in self._session.breakpoints}
        if argument not in numbered:
            raise UsageError(f"there is no breakpoint `{argument}`", hint="`break` lists them, with their numbers")
        gone = numbered.pop(argument)
        self._set(gone.file, [point.request for point in numbered.values() if point.file == gone.file])

    # Running.

    def _run(self, motion: Motion) -> None:
        self._runner.run(motion, self._thread)
        stop = self._session.stop
        if stop is None or self._runner.exit_status is not None:
            return
        if reason := text.of_reason(stop):
            self._say(reason)
        self._thread = stop.owner
        frames = self._session.stack(stop.owner)
        if frames:
            self._select(next((level for level, frame in enumerate(frames) if not frame.is_glue), 0))

    def do_continue(self, argument: str) -> None:
        """continue: start the program, or let it run on. Ctrl+C pauses it."""
        self._run(Motion.CONTINUE)

    def do_step(self, argument: str) -> None:
        """step: run to the next line of yours, into any call, in either language."""
        self._run(Motion.STEP_IN)

    def do_next(self, argument: str) -> None:
        """next: run to the next line of this function."""
        self._run(Motion.STEP_OVER)

    def do_finish(self, argument: str) -> None:
        """finish: run until the innermost function returns."""
        self._run(Motion.STEP_OUT)

    def do_quit(self, argument: str) -> bool:
        """quit: leave. A program that devenv started ends, and one that it attached to runs on."""
        return True

    # Frames and threads.

    @property
    def _owner(self) -> ProcessThread:
        if self._thread is None:
            raise UsageError("the program has not started", hint="`continue` starts it, and `step` stops on entry")
        return self._thread

    @property
    def _frames(self) -> list[StackFrame]:
        return self._session.stack(self._owner)

    @property
    def _frame(self) -> StackFrame:
        if not self._frames:
            raise UsageError("this thread has no frame to show", hint="`threads` lists the others")
        return self._frames[self._level]

    def _select(self, level: int) -> None:
        if not 0 <= level < len(self._frames):
            raise UsageError("there is no such frame", hint="`bt` lists them")
        self._level, self._listed = level, 0
        frame = self._frame
        self._say("\n".join((f"#{level}  {text.of_frame(frame)}", *text.of_source(frame, frame.line, frame.line))))

    def do_bt(self, argument: str) -> None:
        """bt: print the stack, with the frames of both languages."""
        for level, frame in enumerate(self._frames):
            self._say(f"{'>' if level == self._level else ' '} #{level}  {text.of_frame(frame)}")

    def do_up(self, argument: str) -> None:
        """up [COUNT]: select the caller's frame."""
        self._select(self._level + _number(argument, default=1))

    def do_down(self, argument: str) -> None:
        """down [COUNT]: select the frame that this one called."""
        self._select(self._level - _number(argument, default=1))

    def do_frame(self, argument: str) -> None:
        """frame [NUMBER]: select a frame of `bt`, or show the selected one."""
        self._select(_number(argument, default=self._level))

    def do_list(self, argument: str) -> None:
        """list [LINE]: print the source around a line, or around this frame's. Again, it prints what follows."""
        frame = self._frame
        first = max(1, _number(argument, default=frame.line) - _LINES_LISTED // 2)
        if self._listed and not argument:
            first = self._listed + 1
        self._listed = first + _LINES_LISTED - 1
        self._say("\n".join(text.of_source(frame, first, self._listed)) or "There is no more source")

    def do_threads(self, argument: str) -> None:
        """threads: list the threads, each with its innermost frame of yours."""
        selected = self._owner
        for number, each in enumerate(self._session.threads(), 1):
            frames = self._session.stack(each)
            shown = next((frame for frame in frames if not frame.is_glue), frames[0] if frames else None)
            where = text.of_frame(shown) if shown else ""
            name = each.name(seen_from=self._session.processes[0])
            self._say(f"{'>' if each == selected else ' '} {number}  {name}  {where}")

    def do_thread(self, argument: str) -> None:
        """thread NUMBER: select one of the `threads`."""
        numbered = dict(enumerate(self._session.threads(), 1))
        number = _number(argument, default=0)
        if self._thread is None or number not in numbered:
            raise UsageError("there is no such thread", hint="`threads` lists them")
        self._thread, self._level = numbered[number], 0
        self._select(next((level for level, frame in enumerate(self._frames) if not frame.is_glue), 0))

    def do_cuda(self, argument: str) -> None:
        """cuda block BLOCK thread THREAD: at a stop in a CUDA kernel, select another GPU thread. Either one will do."""
        self._thread, self._level = self._session.move_to_gpu_thread(argument), 0
        self._say(self._thread.name(seen_from=self._session.processes[0]))
        self._select(0)

    # Values.

    def do_print(self, argument: str) -> None:
        """print EXPRESSION: evaluate it in the selected frame, in that frame's language. It may assign."""
        if not argument:
            raise UsageError("there is nothing to print", hint="give an expression; `locals` prints every variable")
        owner, frame = self._owner, self._frame
        self._say(variables.evaluate(self._session.evaluator, owner, frame, argument).value)

    def complete_print(self, word: str, line: str, start: int, end: int) -> list[str]:
        typed, names = variables.completions(self._session.evaluator, self._owner, self._frame, line[:end])
        return [word.removesuffix(typed) + name for name in names]

    def do_locals(self, argument: str) -> None:
        """locals: print the selected frame's variables."""
        owner, frame = self._owner, self._frame
        for scope in variables.scopes(self._session.evaluator, owner, frame)[:1]:
            for variable in scope.variables(0, _MOST_LOCALS):
                self._say(f"{variable.name} = {variable.value}")


def _split_condition(argument: str) -> tuple[str, str]:
    """A location and its condition. The word `if` may also be in the location's regular expression."""
    found = _WITH_CONDITION.fullmatch(argument)
    assert found is not None
    return found["where"], found["condition"] or ""


def _number(argument: str, default: int) -> int:
    if argument and not argument.isdecimal():
        raise UsageError(f"`{argument}` is not a number", hint="see `help`")
    return int(argument) if argument else default
