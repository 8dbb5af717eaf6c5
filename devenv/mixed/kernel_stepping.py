"""One step of a GPU thread. It ends in the kernel, or else on the host, where the launch returns."""

from devenv.mixed.process import DebuggedProcess
from devenv.mixed.stack import StackFrame
from devenv.mixed.stepping import Step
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
        callers_on_gpu = [frame for frame in frames[1:] if not frame.launcher and not frame.is_glue]
        self._leaves_kernel = kind is Motion.STEP_OUT and not callers_on_gpu
        self._gpu_motion = None if self._leaves_kernel else kind
        self._passed_breakpoints: list[str] = []

    def passes(self, stop: StopEvent) -> bool:
        """On the way out of a kernel its breakpoints are off, since every other warp would stop there first."""
        if not (self._leaves_kernel and stop.is_on_gpu and stop.breakpoint):
            return False
        self._target.breakpoints.disable(stop.breakpoint)
        self._passed_breakpoints.append(stop.breakpoint)
        return True

    def end(self) -> None:
        super().end()
        self._target.breakpoints.enable(*self._passed_breakpoints)

    def _on_gpu_stop(self, frame: StackFrame) -> None:
        if self._leaves_kernel:
            return
        if frame.is_glue:
            self._gpu_motion = Motion.STEP_OUT
        else:
            self._frame_on_gpu = frame

    def _resume(self) -> None:
        motion, self._gpu_motion = self._gpu_motion, None
        if motion is None or not self._try_resume(motion, GPU_THREAD):
            super()._resume()
