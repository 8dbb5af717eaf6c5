"""Gets an agent to answer a request while the program is stopped, whatever state it has stopped in.

One thread runs alone to answer. If it waits for long, as for a lock, the other threads take short turns. Under
cuda-gdb all threads run, so a request is made only where the stopped thread itself answers it.
"""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from devenv.injected.cpython.frames import Interpreter
from devenv.mixed.agent_client import AgentClient, AgentConfig
from devenv.mixed.agent_server import AgentLink, AgentMessage, Answer, HandlerEntered, HelperStarted
from devenv.mixed.process import DebuggedProcess
from devenv.target.errors import CommandRefused
from devenv.target.events import StateChanged, StopReason
from devenv.target.inbox import Inbox
from devenv.target.protocol import State
from devenv.target.values import FrameId, Thread

_Message = TypeVar("_Message", bound=AgentMessage)
_Servers = Callable[[], list[Thread]]

_SECONDS_ALONE = 0.25
# Longer than the interval after which a waiting thread asks for the GIL.
_SECONDS_PER_TURN = 0.01
_SECONDS_TO_ANSWER = 5
_SECONDS_TO_ABORT = 1


class UnsafeToRun(CommandRefused):
    """Python code cannot run in the program now."""


@dataclass(frozen=True)
class StopContext:
    """The stop that the user is shown, and what the stopped thread can do there."""

    process: DebuggedProcess
    thread: Thread
    # At a Python stop, the thread waits on this link.
    link: AgentLink | None = None
    # The thread is between two lines of the user's native code, which might as well have called Python itself.
    can_run_python: bool = False
    has_crashed: bool = False
    # For an uncaught exception: the address and line of each frame of its traceback.
    traceback: tuple[tuple[int, int], ...] = ()


class Evaluator:
    """Sends requests to agents, for as long as one stop lasts."""

    def __init__(self, inbox: Inbox[object], stop: StopContext) -> None:
        self._inbox = inbox
        self._stop = stop
        # Whether other threads have had turns, which changes their stacks.
        self.others_ran = False

    def configure(self, config: AgentConfig) -> None:
        """Have the stopped process's agent take a configuration before the program runs on, if that can be done."""
        process, agent = self._stop.process, self._stop.process.agent
        if agent is None:
            return
        if self._stop.link:
            agent.configure(self._stop.link, config)
        elif not agent.knows(config):
            try:
                self._request(process, lambda link: agent.configure(link, config), is_evaluation=False)
            except CommandRefused:
                agent.config = None
                agent.configure_in_background(config)

    def ask(self, process: DebuggedProcess, action: str, /, **arguments: object) -> Any:
        """Raises UnsafeToRun where Python cannot run, and CommandRefused with what the request itself raised."""
        return self._request(process, lambda link: link.send(action, **arguments), is_evaluation=True)

    def _request(self, process: DebuggedProcess, send: Callable[[AgentLink], int], *, is_evaluation: bool) -> Any:
        try:
            with self._server(process, is_evaluation) as (link, servers):
                self.others_ran |= not process.target.can_run_alone
                number = send(link)
                answer = self._run_until(process, servers, Answer, lambda answer: answer.number == number)
        finally:
            process.target.interrupt()
            # The wait for the answer has taken this event, which the session must still see.
            if process.target.state in (State.EXITED, State.LOST):
                self._inbox.put(StateChanged(process.target.pid))
        if answer.was_aborted:
            raise CommandRefused(f"it was given up after {_SECONDS_TO_ANSWER} s")
        if answer.error is not None:
            raise CommandRefused(answer.error)
        return answer.result

    @contextlib.contextmanager
    def _server(self, process: DebuggedProcess, is_evaluation: bool) -> Iterator[tuple[AgentLink, _Servers]]:
        """A link that will answer, and the threads to run for that: the stopped one, or else the agent's own."""
        stop, agent, interpreter = self._stop, process.agent, process.interpreter
        is_stopped_process = process is stop.process
        if agent is None or interpreter is None:
            raise UnsafeToRun("devenv's agent is not in this process")
        if agent.is_stuck:
            raise UnsafeToRun("an earlier evaluation has not finished")
        if is_stopped_process and stop.has_crashed:
            raise UnsafeToRun("the program has crashed")
        if is_stopped_process and stop.thread.is_on_gpu:
            raise UnsafeToRun("the kernel would run on too")
        if not process.target.can_run_alone and process.target.waiting_threads():
            raise UnsafeToRun("another thread, which waits at a stop, would run on too")
        if is_stopped_process and stop.link:
            yield stop.link, lambda: [stop.thread]
            return
        holder = interpreter.gil_holder()
        # Without a GIL, other threads would still wait for this one whenever they stop the world.
        if holder is None and is_stopped_process and interpreter.is_attached(stop.thread.tid):
            holder = stop.thread.tid
        # Where all threads run, the stopped one can wait for the GIL in the signal handler.
        takes_gil = is_stopped_process and not process.target.can_run_alone and interpreter.stack(stop.thread.tid)
        if takes_gil or (is_stopped_process and holder == stop.thread.tid):
            if not stop.can_run_python or not process.target.handles_signal(stop.thread, agent.hello.signal):
                raise UnsafeToRun("this thread is stopped inside the interpreter or a library")
            # If devenv were killed while the exception is hidden, an attached process would run on without it.
            if (is_evaluation or agent.hello.is_attached) and interpreter.is_raising(stop.thread.tid):
                raise UnsafeToRun("this thread is raising a Python exception")
            with interpreter.exception_hidden(stop.thread.tid), self._in_signal_handler(agent) as link:
                yield link, lambda: [stop.thread]
            return
        if not process.target.can_run_alone:
            raise UnsafeToRun("cuda-gdb would let the stopped thread run on too")
        if agent.listener is None or (is_evaluation and holder not in (None, *agent.helper_tids)):
            raise UnsafeToRun("another thread, which is stopped, holds the GIL")
        helper = self._worker(process, agent, agent.listener) if is_evaluation else agent.listener
        yield helper.link, lambda: _helper_threads(process, agent, interpreter, helper)

    def _worker(self, process: DebuggedProcess, agent: AgentClient, listener: HelperStarted) -> HelperStarted:
        """The agent's thread for evaluations. It starts when it is first needed, since a program can see it."""
        if agent.worker:
            return agent.worker
        target = process.target
        others = {thread for thread in target.threads() if thread.tid != listener.tid}
        listener.link.send("start_worker")
        worker = self._run_until(
            process,
            lambda: [thread for thread in target.threads() if thread not in others],
            HelperStarted,
            lambda started: started.pid == target.pid,
        )
        agent.add_helper(worker)
        target.interrupt()
        return worker

    @contextlib.contextmanager
    def _in_signal_handler(self, agent: AgentClient) -> Iterator[AgentLink]:
        """Run the agent in the stopped thread by a signal. Unlike a call by gdb, that lets other threads take turns."""
        process, thread = self._stop.process, self._stop.thread
        target = process.target
        address, stack_pointer = target.program_counter(FrameId(thread.id)), target.stack_pointer(FrameId(thread.id))
        target.queue_signal(thread.id, agent.hello.signal)
        link = self._run_until(process, lambda: [thread], HandlerEntered, lambda entry: entry.tid == thread.tid).link
        try:
            yield link
        finally:
            # Once the handler is left, only this breakpoint holds the thread where it was.
            target.interrupt()
            link.leave()
        back = target.breakpoints.add_at_address(address, thread.id, min_stack_pointer=stack_pointer)
        try:
            self._run_back(stack_pointer)
        finally:
            target.interrupt()
            target.breakpoints.delete(back)

    def _run_back(self, stack_pointer: int) -> None:
        """Run the stopped thread out of the signal handler, to the breakpoint at the instruction where it was."""
        process, thread = self._stop.process, self._stop.thread
        target = process.target
        started = time.monotonic()
        while time.monotonic() - started < _SECONDS_TO_ANSWER and target.state is State.STOPPED:
            process.resume(thread=thread.id, alone=True)
            has_stopped = target.wait(_SECONDS_ALONE)
            target.interrupt()
            if process.take_stop(lambda stop: stop.thread == thread.id):
                if target.stack_pointer(FrameId(thread.id)) == stack_pointer:
                    return
            elif not has_stopped:
                self._give_turns(process, [thread])

    def _run_until(
        self, process: DebuggedProcess, servers: _Servers, kind: type[_Message], wanted: Callable[[_Message], bool]
    ) -> _Message:
        """Run the serving threads, one at a time, until a message comes. The process may be left running."""
        target, agent = process.target, process.agent
        assert agent is not None

        def ends_the_wait(event: object) -> bool:
            return event == StateChanged(target.pid) or (isinstance(event, kind) and wanted(event))

        started, has_aborted = time.monotonic(), False
        for turn in itertools.count():
            threads = servers()
            if target.state is not State.RUNNING:
                self._resume_server(process, agent, threads, turn)
            event = self._inbox.poll(ends_the_wait, _SECONDS_PER_TURN)
            while event is not None and not isinstance(event, kind) and target.state is State.RUNNING:
                event = self._inbox.poll(ends_the_wait, _SECONDS_PER_TURN)
            if isinstance(event, kind):
                return event
            waited = time.monotonic() - started
            if waited > _SECONDS_TO_ANSWER + _SECONDS_TO_ABORT:
                break
            if waited > _SECONDS_TO_ANSWER and not has_aborted and agent.listener:
                has_aborted = True
                agent.listener.link.send("abort")
            if waited > _SECONDS_ALONE:
                target.wait(_SECONDS_ALONE / 5)
                target.interrupt()
                self._give_turns(process, threads)
            elif len(threads) > 1:
                target.interrupt()
        agent.is_stuck = True
        if agent.worker:
            agent.worker.link.leave()
            agent.worker = None
        raise CommandRefused(f"it did not finish in {_SECONDS_TO_ANSWER} s, and runs on when you continue")

    def _resume_server(self, process: DebuggedProcess, agent: AgentClient, servers: list[Thread], turn: int) -> None:
        """Run one of the serving threads. A breakpoint in a function that the expression calls is passed over."""
        numbers = {thread.id for thread in servers}
        while stop := process.take_stop(lambda stop: stop.thread in numbers):
            if stop.reason is StopReason.SIGNAL and not process.rewind_trap(stop):
                agent.is_stuck = True
                raise CommandRefused(f"it crashed the program with {stop.signal}")
        if not process.target.can_run_alone and process.target.waiting_threads():
            agent.is_stuck = True
            raise CommandRefused("another thread has stopped, so it runs on when you continue")
        if process.target.state is State.EXITED or not servers:
            raise CommandRefused("the program has ended")
        process.resume(thread=servers[turn % len(servers)].id, alone=True)

    def _give_turns(self, process: DebuggedProcess, servers: list[Thread]) -> None:
        """Run each other thread for a moment. One that is at a stop stays there."""
        target = process.target
        if not target.can_run_alone:
            return
        self.others_ran = True
        resting = [*servers, self._stop.thread] if process is self._stop.process else servers
        for thread in target.threads():
            if thread in resting or thread.id in target.waiting_threads() or process.thread(thread.id) is None:
                continue
            process.resume(thread=thread.id, alone=True)
            target.wait(_SECONDS_PER_TURN)
            target.interrupt()


def _helper_threads(
    process: DebuggedProcess, agent: AgentClient, interpreter: Interpreter, helper: HelperStarted
) -> list[Thread]:
    """The helper, and any other of the agent's threads that was stopped while it held the GIL."""
    tids = {helper.tid} | ({interpreter.gil_holder()} & agent.helper_tids)
    return [thread for thread in process.target.threads() if thread.tid in tids]
