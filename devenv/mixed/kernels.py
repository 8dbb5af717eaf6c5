"""The stack of a GPU thread: its kernel's frames, and then those of the host thread that waits in the launch."""

import dataclasses
import re
from dataclasses import dataclass

from devenv.mixed import stack
from devenv.mixed.glue import Glue
from devenv.mixed.stack import StackFrame
from devenv.target.protocol import Target
from devenv.target.values import GPU_THREAD, FrameId, NativeFrame, Thread

# The host thread then waits in a launch, so its stack says which line has launched the kernel.
BLOCKING_LAUNCHES = {"CUDA_LAUNCH_BLOCKING": "1"}
# The functions of CUDA's runtime and driver that launch kernels.
_LAUNCH = re.compile(r"_*cu(da)?(Launch(Cooperative)?Kernel|GraphLaunch)")
# A launch is among the innermost frames, below the driver's own.
_SEARCHED_FRAMES = 48
_DEEPEST_IN_KERNEL = 200


@dataclass(frozen=True)
class Launcher:
    """A host thread that waits in a launch. Its frames below `level` are CUDA's, and the stubs that nvcc wrote."""

    thread: Thread
    level: int


class AwaitedLaunch:
    """A breakpoint that stops a launcher when its launch returns."""

    def __init__(self, target: Target, launcher: Launcher) -> None:
        self.thread = launcher.thread
        self._breakpoints = target.breakpoints
        frame = FrameId(launcher.thread.id, launcher.level)
        address, stack_pointer = target.program_counter(frame), target.stack_pointer(frame)
        self._number = target.breakpoints.add_at_address(address, frame.thread, min_stack_pointer=stack_pointer)

    def has_returned(self) -> bool:
        return self._breakpoints.get(self._number).hits > 0

    def forget(self) -> None:
        self._breakpoints.delete(self._number)


def find_launcher(target: Target) -> Launcher | None:
    """None where launches do not block, and where several threads are in one, since either may be the kernel's."""
    found = []
    for thread in target.threads():
        if level := _level_above_launch(target.frames(thread.id, _SEARCHED_FRAMES)):
            found.append(Launcher(thread, level))
    return found[0] if len(found) == 1 else None


def _level_above_launch(frames: list[NativeFrame]) -> int:
    level = 0
    for frame in frames:
        if _LAUNCH.match(frame.source.function):
            level = frame.level + 1
        elif level and stack.KERNEL_STUB in frame.source.function:
            # Its caller is a stub too, which has the kernel's name.
            level = frame.level + 2
    return level


def frames_on_gpu(target: Target, glue: Glue, *, show_glue: bool) -> list[StackFrame]:
    frames = [stack.from_native(frame, glue) for frame in target.frames(GPU_THREAD, _DEEPEST_IN_KERNEL)]
    return [frame for frame in frames if show_glue or not frame.is_glue or frame.level == 0]


def frames_on_host(launcher: Launcher, whole_stack: list[StackFrame]) -> list[StackFrame]:
    """The part of the launcher's merged stack that led to the launch."""
    outer = (frame for frame in whole_stack if frame.is_python or frame.level >= launcher.level)
    return [dataclasses.replace(frame, launcher=launcher.thread) for frame in outer]
