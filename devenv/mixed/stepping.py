"""One step of one thread. Every way for it to end, in either language, is set at once, and the first stop wins."""

import itertools
from pathlib import Path

from devenv.log import suppress
from devenv.mixed import stack
from devenv.mixed.agent_client import PythonStep
from devenv.mixed.process import DebuggedProcess
from devenv.mixed.stack import StackFrame
from devenv.target import cython
from devenv.target.errors import CommandRefused
from devenv.target.events import StopEvent, StopReason
from devenv.target.mappings import binary_at
from devenv.target.protocol import Catch, Motion
from devenv.target.values import GPU_THREAD, FrameId, NativeFrame, Thread

_STEP_NUMBERS = itertools.count(1)


class Step:
    """A step in progress. `kind` is what the user asked for, and `frames` are the thread's stack when they did.

    Any stop of any thread cuts the debugger's own step short. So after each one, `advance` looks at where the thread
    is, and either ends the step or resumes it.

    A Step In to a chosen call is two steps: a Step Over that ends early at `call`, and then `into_call`.
    """

    def __init__(
        self, process: DebuggedProcess, thread: Thread, kind: Motion, frames: list[StackFrame], call: int | None = None
    ) -> None:
        self._frames = frames
        self._call = call
        self._call_breakpoint = ""
        self.process = process
        self.thread = thread
        self.kind = kind
        self.number = next(_STEP_NUMBERS)
        self._target = process.target
        self._top = frames[0] if frames else None
        self._callers = [frame for frame in frames[1:] if not frame.is_glue or frame.file == frames[0].file]
        self._has_begun = False
        # What the debugger does for the step. With CONTINUE, only a trap, a breakpoint or the agent ends it.
        self._motion = Motion.CONTINUE
        self._start_depth = 0
        self._has_arrived = False
        # The thread's frame at the stop that has just been taken, if it made that stop.
        self._stopped_in: NativeFrame | None = None
        self._ending_breakpoints: list[str] = []
        self._return_breakpoint = ""
        self._load_catchpoint = ""
        self._stops_at_launches = False
        # Set once the step has ended in a kernel.
        self._frame_on_gpu: StackFrame | None = None

    @property
    def for_agent(self) -> PythonStep:
        stays_in_top = self._top is not None and self._top.is_python and self.kind is not Motion.STEP_OUT
        own = (self._top.address,) if self._top and stays_in_top else ()
        outer = tuple(frame.address for frame in self._callers if frame.is_python)
        return PythonStep(
            self.number, self.thread.tid, self.kind is Motion.STEP_IN, own, outer, self._call if own else None
        )

    @property
    def is_at_native_call(self) -> bool:
        return bool(self._call_breakpoint and self._target.breakpoints.get(self._call_breakpoint).hits)

    def into_call(self) -> "Step":
        """End this step, which has reached its call, and return the one that enters it."""
        self.end()
        return Step(self.process, self.thread, Motion.STEP_IN, self._frames)

    def end(self) -> None:
        """Remove the step's traps and breakpoints."""
        self.process.traps.disarm()
        numbers = (*self._ending_breakpoints, self._return_breakpoint, self._load_catchpoint)
        self._target.breakpoints.delete(*filter(None, numbers))
        if self._stops_at_launches and self._target.gpu:
            self._target.gpu.stop_at_launches(False)

    def passes(self, stop: StopEvent) -> bool:
        """Whether the step goes past this stop, even though it is at one of the user's breakpoints."""
        return False

    def on_trap(self, thread: int, entry: int, body: int) -> bool:
        """A thread has been rewound to the entry of one of the user's functions. Returns whether the step has ended."""
        if not self._has_begun or self.kind is not Motion.STEP_IN:
            return False
        if thread != self.thread.id:
            # gdb can get other threads past a breakpoint of its own, and not past a trap.
            self.process.traps.remove(entry)
            self._end_at(body)
            return False
        self.process.traps.disarm()
        if body == entry:
            return True
        self._end_at(body)
        self._motion = Motion.CONTINUE
        return False

    def on_stop(self, stop: StopEvent) -> None:
        """Take note of a stop that the user has no reason to see."""
        if stop.reason is StopReason.LIBRARY_LOADED and self._load_catchpoint:
            self.process.traps.arm()
        if stop.is_on_gpu:
            self._on_gpu_stop(stop)
        elif stop.thread == self.thread.id:
            self._stopped_in = stop.frame
            self._has_arrived |= stop.reason is StopReason.STEP_ENDED

    def _on_gpu_stop(self, stop: StopEvent) -> None:
        frame = stack.from_native(stop.frame, self.process.glue)
        # A framework's kernels stop at their entries too.
        if self._stops_at_launches and not frame.is_glue:
            self._frame_on_gpu = frame

    @property
    def last_thread(self) -> Thread:
        """The thread in which the step has ended."""
        return (self._frame_on_gpu and self.process.thread(GPU_THREAD)) or self.thread

    def innermost_frame(self) -> StackFrame:
        """Where the step is now."""
        if self._frame_on_gpu:
            return self._frame_on_gpu
        return stack.from_native(self._stopped_in or self._target.frames(self.thread.id, 1)[0], self.process.glue)

    def advance(self) -> bool:
        """Resume the stopped process, unless the step has ended. Returns whether it has."""
        has_arrived, self._has_arrived = self._has_arrived, False
        if self._frame_on_gpu:
            return True
        if self.process.thread(self.thread.id) is None:
            self._motion = Motion.CONTINUE
        elif not self._has_begun:
            self._begin()
        elif self.is_at_native_call and self._target.depth(self.thread.id) > self._start_depth:
            # An earlier call on the line has led to the same line again.
            self._ending_breakpoints.remove(self._call_breakpoint)
            self._target.breakpoints.delete(self._call_breakpoint)
            self._break_at_call()
            return self._advance_native_step(has_arrived)
        elif any(self._target.breakpoints.get(number).hits for number in self._ending_breakpoints):
            return True
        elif self._motion is not Motion.CONTINUE:
            return self._advance_native_step(has_arrived)
        self._resume()
        return False

    def _begin(self) -> None:
        top = self._top
        self._has_begun = True
        caller = next((frame for frame in self._callers if not frame.is_python), None)
        if top and not top.is_python and top.line:
            self._start_depth = self._target.depth(self.thread.id)
            self._motion = self._native_motion(top, caller)
            self._break_at_call()
        if caller and self._motion is not Motion.STEP_OUT and not (top and caller.pc == top.pc):
            self._end_at(caller.pc, self._target.stack_pointer(FrameId(self.thread.id, caller.level)))
        if self.kind is Motion.STEP_IN:
            self._load_catchpoint = self._target.breakpoints.catch(Catch.LIBRARY_LOAD)
            self.process.traps.arm()
            if self._target.gpu:
                self._target.gpu.stop_at_launches(True)
                self._stops_at_launches = True

    def _break_at_call(self) -> None:
        if self._call is not None:
            self._end_at(self._call)
            self._call_breakpoint = self._ending_breakpoints[-1]

    def _native_motion(self, top: StackFrame, caller: StackFrame | None) -> Motion:
        if self.kind is Motion.STEP_OUT:
            is_direct_caller = caller is not None and caller.level == top.level + 1
            return Motion.STEP_OUT if is_direct_caller else Motion.CONTINUE
        # Code that was compiled at run time is in no file, so it has no traps, and no glue either.
        if self.kind is Motion.STEP_IN and binary_at(self._target.mappings(), top.pc) is None:
            return Motion.STEP_IN
        # The traps catch a call into the user's code.
        return Motion.STEP_OVER

    def _end_at(self, address: int, min_stack_pointer: int = 0) -> None:
        breakpoints = self._target.breakpoints
        number = breakpoints.add_at_address(address, self.thread.id, min_stack_pointer=min_stack_pointer)
        self._ending_breakpoints.append(number)

    def _resume(self) -> None:
        self._stopped_in = None
        if self._motion is Motion.CONTINUE or not self._try_resume(self._motion, self.thread.id):
            self.process.resume()

    def _try_resume(self, motion: Motion, thread: int) -> bool:
        with suppress(CommandRefused):
            self.process.resume(motion, thread)
            return True
        return False

    def _advance_native_step(self, has_arrived: bool) -> bool:
        assert self._top is not None
        depth = self._target.depth(self.thread.id)
        has_stepped_in = has_arrived and self._motion is Motion.STEP_IN
        if depth > self._start_depth and not has_stepped_in:
            self._run_back_up(depth - self._start_depth)
            return False
        is_in_same_frame = depth == self._start_depth
        if not (is_in_same_frame and self._motion is Motion.STEP_OUT):
            here = self.innermost_frame()
            if not here.is_glue or here.file == self._top.file:
                # Between two lines of a .pyx Cython has code of its own, and then comes back to the same line.
                counts_as_a_step = has_arrived and not cython.is_source(Path(here.file))
                if not is_in_same_frame or here.line != self._top.line or counts_as_a_step:
                    return True
            elif not is_in_same_frame:
                # It has returned into glue. The agent, or the breakpoint in a native caller, ends the step.
                self._motion = Motion.CONTINUE
        self._resume()
        return False

    def _run_back_up(self, levels: int) -> None:
        """Run to the frame that the step began in, after a stop in a function that it called."""
        breakpoints, frame = self._target.breakpoints, FrameId(self.thread.id, levels)
        if self._return_breakpoint:
            breakpoints.delete(self._return_breakpoint)
        address, stack_pointer = self._target.program_counter(frame), self._target.stack_pointer(frame)
        self._return_breakpoint = breakpoints.add_at_address(address, self.thread.id, min_stack_pointer=stack_pointer)
        self._stopped_in = None
        self.process.resume()
