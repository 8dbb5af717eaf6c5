"""One step of a GPU thread. It ends in the kernel, or else on the host, where the launch returns."""

from devenv.log import suppress
from devenv.mixed import stack
from devenv.mixed.process import DebuggedProcess
from devenv.mixed.stack import StackFrame
from devenv.mixed.stepping import Step
from devenv.target.errors import CommandRefused
from devenv.target.events import StopEvent
from devenv.target.protocol import Motion
from devenv.target.values import GPU_THREAD, Thread

# Stands for the frames of the launch, which has no line to step from.
_IN_LAUNCH = StackFrame("", "", 0, is_glue=True)


class KernelStep(Step):
    """For the host thread that has launched the kernel, it is a Step Out of the launch."""

    def __init__(self, process: DebuggedProcess, thread: Thread, kind: Motion, frames: list[StackFrame]) -> None:
        on_host = [frame for frame in frames if frame.launcher]
        launcher = next((frame.launcher for frame in on_host if frame.launcher), thread)
        super().__init__(process, launcher, Motion.STEP_OUT, [_IN_LAUNCH, *on_host])
        assert process.target.gpu is not None
        self._gpu = process.target.gpu
        self._coordinates = self._gpu.coordinates
        self._gpu_kind = kind
        self._gpu_start_depth = process.target.depth(GPU_THREAD)
        self._gpu_start_line = frames[0].line if frames else 0
        callers_on_gpu = [frame for frame in frames[1:] if not frame.launcher and not frame.is_glue]
        self._leaves_kernel = kind is Motion.STEP_OUT and not callers_on_gpu
        self._gpu_motion = None if self._leaves_kernel else kind
        self._passed_breakpoints: list[str] = []

    def passes(self, stop: StopEvent) -> bool:
        """On the way back to the host a kernel's breakpoints are off, since every other warp would stop there first."""
        returns_to_host = self._leaves_kernel and not self.thread.is_on_gpu
        if not (returns_to_host and stop.is_on_gpu and stop.breakpoint):
            return False
        self._target.breakpoints.disable(stop.breakpoint)
        self._passed_breakpoints.append(stop.breakpoint)
        return True

    def end(self) -> None:
        super().end()
        self._target.breakpoints.enable(*self._passed_breakpoints)

    def _on_gpu_stop(self, stop: StopEvent) -> None:
        """End the step or choose the next motion, by where its thread is. The stop may be another's, at a log point."""
        if self._leaves_kernel or not self._focus_on_own_thread():
            return
        here = stack.from_native(self._target.frames(GPU_THREAD, 1)[0], self.process.glue)
        levels_down = self._target.depth(GPU_THREAD) - self._gpu_start_depth
        if levels_down > 0 and (here.is_glue or self._gpu_kind is not Motion.STEP_IN):
            self._gpu_motion = Motion.STEP_OUT
        elif levels_down == 0 and (self._gpu_kind is Motion.STEP_OUT or here.line == self._gpu_start_line):
            self._gpu_motion = self._gpu_kind
        else:
            self._frame_on_gpu = here

    def _focus_on_own_thread(self) -> bool:
        """False if that thread has ended."""
        with suppress(CommandRefused):
            self._gpu.move_to(self._coordinates)
            return True
        return False

    def _resume(self) -> None:
        motion, self._gpu_motion = self._gpu_motion, None
        if motion is None or not self._try_resume(motion, GPU_THREAD):
            super()._resume()
