"""The ptrace calls by which devenv watches a thread that has no debugger.

The kernel ties a tracee to the thread that seized it, so that thread must make every later call.
"""

import ctypes
import enum
import os
import signal
from collections.abc import Sequence

from devenv.target import procfs
from devenv.target.arch import Processor

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = (ctypes.c_long,) * 4
_libc.ptrace.restype = ctypes.c_long

_WAIT_FOR_THREADS_TOO = 0x40000000
_WAIT_FOR_OWN_TRACEES_ONLY = 0x20000000
_GENERAL_REGISTERS = 1
_SYSCALL_STOP = signal.SIGTRAP | 0x80
_SIGINFO_INTS = 32
_SI_CODE = 2
_SI_PID = 4
# The kernel's -ERESTARTNOINTR, by which a `clone` that was cut short is made again.
_RESTART = (1 << 64) - 513
_PR_SET_PTRACER = 0x59616D61


class _Request(enum.IntEnum):
    CONT = 7
    DETACH = 17
    SYSCALL = 24
    GETEVENTMSG = 0x4201
    GETSIGINFO = 0x4202
    GETREGSET = 0x4204
    SETREGSET = 0x4205
    SEIZE = 0x4206
    INTERRUPT = 0x4207
    LISTEN = 0x4208


class _Option(enum.IntFlag):
    TRACESYSGOOD = 0x1
    TRACEFORK = 0x2
    TRACEVFORK = 0x4
    TRACECLONE = 0x8
    TRACEEXEC = 0x10
    EXITKILL = 0x100000


class PtraceEvent(enum.IntEnum):
    """Why a tracee has stopped, other than for a signal."""

    NONE = 0
    FORK = 1
    VFORK = 2
    CLONE = 3
    EXEC = 4
    # A new thread's first stop, one that we asked for, or a stop of its whole process.
    STOP = 128


def _ptrace(request: _Request, tid: int, address: int = 0, data: int = 0) -> None:
    if _libc.ptrace(request, tid, address, data) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def wait(tid: int = -1) -> tuple[int, int]:
    """The id and wait status of the calling thread's next tracee to stop or end. Raises ChildProcessError if none."""
    return os.waitpid(tid, _WAIT_FOR_THREADS_TOO | _WAIT_FOR_OWN_TRACEES_ONLY)


def event_of(status: int) -> int:
    return status >> 16


def signal_thread(processor: Processor, pid: int, tid: int, number: int) -> None:
    """Send a signal to one thread of another process."""
    _libc.syscall(*map(ctypes.c_long, (processor.tgkill, pid, tid, number)))


class Tracee:
    """A thread under our ptrace. A call raises ProcessLookupError if the thread has been killed."""

    def __init__(self, tid: int, processor: Processor) -> None:
        self.tid = tid
        self._processor = processor

    def seize(self) -> None:
        """Trace this thread, and every thread and process that it starts. They are killed if devenv is."""
        _ptrace(_Request.SEIZE, self.tid, 0, sum(_Option))

    def seize_alone(self) -> None:
        """Trace only this thread. It runs on as before when the calling thread ends, however that happens."""
        _ptrace(_Request.SEIZE, self.tid)

    def resume(self, signal_number: int = 0) -> None:
        _ptrace(_Request.CONT, self.tid, 0, signal_number)

    def stay_stopped(self) -> None:
        """Leave the thread in its process's stop, which SIGCONT ends as usual."""
        _ptrace(_Request.LISTEN, self.tid)

    def interrupt(self) -> None:
        _ptrace(_Request.INTERRUPT, self.tid)

    def detach(self, signal_number: int = 0) -> None:
        _ptrace(_Request.DETACH, self.tid, 0, signal_number)

    def event_message(self) -> int:
        """At a stop for a fork or a clone, the id of the new thread."""
        message = ctypes.c_ulong()
        _ptrace(_Request.GETEVENTMSG, self.tid, 0, ctypes.addressof(message))
        return message.value

    def _signal_info(self) -> "ctypes.Array[ctypes.c_int]":
        info = (ctypes.c_int * _SIGINFO_INTS)()
        _ptrace(_Request.GETSIGINFO, self.tid, 0, ctypes.addressof(info))
        return info

    def signal_sender(self) -> int | None:
        """The process that sent the signal that it stopped for. None if an instruction raised it."""
        info = self._signal_info()
        return None if info[_SI_CODE] > 0 else int(info[_SI_PID])

    def fault_address(self) -> int:
        """The address that an instruction failed to use. It lies where a sent signal has its sender."""
        return ctypes.c_uint64.from_buffer(self._signal_info(), _SI_PID * ctypes.sizeof(ctypes.c_int)).value

    def _transfer(self, request: _Request, values: Sequence[int]) -> list[int]:
        registers = (ctypes.c_uint64 * self._processor.register_count)(*values)
        span = (ctypes.c_size_t * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
        _ptrace(request, self.tid, _GENERAL_REGISTERS, ctypes.addressof(span))
        return list(registers)

    def registers(self) -> list[int]:
        """Raises ProcessLookupError unless the thread is stopped."""
        return self._transfer(_Request.GETREGSET, ())

    def program_counter(self) -> int:
        return self.registers()[self._processor.program_counter]

    def next_instruction(self) -> int:
        """Where the thread goes on when it is resumed, other than to wait again in a system call."""
        processor, registers = self._processor, self.registers()
        address = registers[processor.program_counter]
        # On x86-64 that register also has the call's result. On aarch64 the kernel has already moved back.
        if registers[processor.syscall_number] == _RESTART:
            return address - len(processor.syscall_instruction)
        return address

    def trap_address(self) -> int:
        """Where the trap is, if one made this stop."""
        return self.program_counter() - self._processor.trap_overshoot

    def jump_to(self, address: int) -> None:
        registers = self.registers()
        registers[self._processor.program_counter] = address
        self._transfer(_Request.SETREGSET, registers)

    def allow_debuggers_of(self, ancestor: int) -> None:
        """Have a newborn process call `prctl(PR_SET_PTRACER)`, so that Yama lets `ancestor`'s debuggers attach.

        It has just returned from `clone`, so the instruction before its program counter makes a system call.
        """
        processor, saved = self._processor, self.registers()
        instruction = saved[processor.program_counter] - len(processor.syscall_instruction)
        found = procfs.ProcessMemory(self.tid).read(instruction, len(processor.syscall_instruction))
        if found != processor.syscall_instruction:
            return
        registers = list(saved)
        registers[processor.program_counter] = instruction
        registers[processor.syscall_number] = processor.prctl
        for index, value in zip(processor.syscall_arguments, (_PR_SET_PTRACER, ancestor, 0), strict=True):
            registers[index] = value
        self._transfer(_Request.SETREGSET, registers)
        # The thread stops as it enters the call, and again as it leaves.
        postponed = [*self._run_to_syscall_stop(), *self._run_to_syscall_stop()]
        self._transfer(_Request.SETREGSET, saved)
        for number in postponed:
            os.kill(self.tid, number)

    def _run_to_syscall_stop(self) -> list[int]:
        """Returns the signals that arrived on the way, which the thread did not get."""
        postponed: list[int] = []
        while True:
            _ptrace(_Request.SYSCALL, self.tid)
            _, status = wait(self.tid)
            if not os.WIFSTOPPED(status):
                raise ProcessLookupError(f"process {self.tid} has ended")
            if os.WSTOPSIG(status) == _SYSCALL_STOP:
                return postponed
            if event_of(status) == PtraceEvent.NONE:
                postponed.append(os.WSTOPSIG(status))
