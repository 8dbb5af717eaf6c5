"""Selects the thread and frame that a command to gdb is about, which under cuda-gdb may be on a GPU.

cuda-gdb has no thread number for a GPU thread. It has a focus, which any command with `--thread` moves to the host.
So the focus is put back before each command about the GPU thread, and that command gets no options.
"""

import re

from devenv.log import suppress
from devenv.target.errors import CommandRefused
from devenv.target.gdb import records
from devenv.target.gdb.mi import MiConnection
from devenv.target.gdb.state import ProcessState
from devenv.target.values import GPU_THREAD, FrameId, Thread

_COORDINATES = re.compile(r"(\s*(kernel|grid|block|thread|device|sm|warp|lane)\s*(\d+|\([\d, ]+\)))+\s*")


class Focus:
    """The `Gpu` of a target under cuda-gdb, and the options that select a frame under any gdb."""

    def __init__(self, gdb: MiConnection, state: ProcessState) -> None:
        self._gdb = gdb
        self._state = state

    def select(self, frame: FrameId | None) -> str:
        """The options for the next command. None stands for the frame that the process has just stopped in."""
        if frame is None:
            return ""
        if frame.thread != GPU_THREAD:
            return records.frame_options(frame)
        self._return_to_gpu()
        self._gdb.send(f"-stack-select-frame {frame.level}")
        return ""

    def select_thread(self, thread: int | None) -> str:
        """Like `select`, for a command about a whole thread."""
        if thread == GPU_THREAD:
            return self.select(FrameId(thread))
        return f"--thread {thread}" if thread else ""

    def before_continue(self) -> None:
        """Put the focus back on the GPU if the stop was there, so that cuda-gdb gets that warp past its breakpoint."""
        if self._state.gpu_focus:
            with suppress(CommandRefused):
                self._return_to_gpu()

    def _return_to_gpu(self) -> None:
        self._gdb.send(f"-cuda-focus-switch {self.coordinates}")

    @property
    def coordinates(self) -> str:
        focus = self._state.gpu_focus
        if focus is None:
            raise CommandRefused("the program is not stopped in a kernel")
        return f"kernel {focus.kernel} block {focus.block} thread {focus.thread}"

    @property
    def thread(self) -> Thread | None:
        focus = self._state.gpu_focus
        return Thread(GPU_THREAD, name=f"GPU block {focus.block} thread {focus.thread}") if focus else None

    def move_to(self, coordinates: str) -> None:
        if not _COORDINATES.fullmatch(coordinates):
            raise CommandRefused("name a block, a thread or both, as in `cuda block 1 thread (5,0,0)`")
        self._return_to_gpu()
        moved = records.gpu_focus(self._gdb.send(f"-cuda-focus-switch {coordinates.strip()}"))
        if moved is None:
            raise CommandRefused("cuda-gdb did not say which thread it has moved to")
        self._state.gpu_focus = moved

    def stop_at_launches(self, is_wanted: bool) -> None:
        self._gdb.send(f"-gdb-set cuda break_on_launch {'application' if is_wanted else 'none'}")
