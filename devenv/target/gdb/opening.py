"""Starts gdb and gives it a program to launch, a process to attach to, or a core file."""

import contextlib
import os
import shlex
import signal
from collections.abc import Callable, Iterator
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.files import value_digest
from devenv.launch.command import as_python
from devenv.log import suppress
from devenv.target import procfs, startup
from devenv.target.errors import CommandRefused, DebuggerError, FailureKind
from devenv.target.events import TargetEvent
from devenv.target.gdb import cuda, mi
from devenv.target.gdb.attached import AttachedTarget
from devenv.target.gdb.core import CoreTarget
from devenv.target.gdb.mi import MiConnection, quote
from devenv.target.gdb.state import ProcessState
from devenv.target.gdb.symbols import copy_without_debug_info
from devenv.target.gdb.target import GdbTarget
from devenv.target.protocol import Attach, Core, Origin, Start, State, Target, TargetOptions
from devenv.target.tracer import CRASHES

_SETTINGS = ("confirm off", "pagination off", "width 0", "breakpoint pending on", "debuginfod enabled off")
_INTERACTIVE_SETTINGS = ("print frame-arguments none", "unwindonsignal on")
# devenv takes each child itself, so these come after the launch entry's own commands.
_FORK_SETTINGS = ("follow-fork-mode parent", "detach-on-fork on")


@contextlib.contextmanager
def open_target(origin: Origin, options: TargetOptions, notify: Callable[[TargetEvent], None]) -> Iterator[Target]:
    """A target that has not run yet, or is stopped. `notify` gets its events, in a background thread.

    On the way out a launched program is killed, and an attached one runs on.
    """
    state = ProcessState(options.cwd, notify, has_gpu=options.has_gpu)
    with mi.connect(options.debugger_command, os.environ, options.command_seconds, state.update) as gdb:
        if isinstance(origin, Start):
            # The copy is made while gdb starts.
            _symbol_file(Path(startup.argv(origin.launch)[0]), options)
        configure(gdb, options)
        match origin:
            case Start(launch, script):
                _load_program(gdb, state, Path(startup.argv(launch)[0]), options)
                gdb.send(f"-gdb-set exec-wrapper /bin/sh {shlex.quote(str(script))}")
                _prepare_to_run(gdb, options)
                yield GdbTarget(gdb, state, options)
            case Attach(pid, is_users=True):
                attached = AttachedTarget(gdb, state, options, pid)
                try:
                    _attach(gdb, state, origin, options)
                    if attached.was_suspended:
                        attached.send_signal(signal.SIGCONT)
                    yield attached
                finally:
                    attached.detach()
            case Attach():
                _attach(gdb, state, origin, options)
                target = GdbTarget(gdb, state, options)
                try:
                    yield target
                finally:
                    with suppress(DebuggerError):
                        target.detach()
            case Core(dump):
                _load_core(gdb, origin, options)
                state.pid = dump.pid
                state.loaded = dict.fromkeys(dump.binaries)
                state.set_state(State.STOPPED)
                yield CoreTarget(gdb, state, options, dump)


def configure(gdb: MiConnection, options: TargetOptions) -> None:
    """Give gdb devenv's settings and the launch entry's set-up commands."""
    for setting in _SETTINGS:
        gdb.try_send(f"-gdb-set {setting}")
    if options.is_interactive:
        for setting in _INTERACTIVE_SETTINGS:
            gdb.try_send(f"-gdb-set {setting}")
        gdb.send("handle all nostop noprint pass")
        gdb.send(f"handle {' '.join(crash.name for crash in CRASHES)} stop")
    if options.has_gpu:
        cuda.stop_at_faults(gdb)
    gdb.send(f"-environment-cd {quote(options.cwd)}")
    for command in options.setup:
        try:
            gdb.send(command.text)
        except CommandRefused as error:
            if not command.may_fail:
                message = f"the set-up command `{command.text}` failed: {error}"
                raise DebuggerError(message, FailureKind.SETUP_COMMAND) from None
    gdb.send("handle SIGINT SIGCONT nostop noprint pass")
    # devenv interrupts the program with this, and the program must not get it.
    gdb.send("handle SIGSTOP stop print nopass")


def _symbol_file(program: Path, options: TargetOptions) -> Path:
    """The file from which gdb reads a binary's symbols. For an interpreter it may be a copy, which is never run."""
    if options.skip_python_symbols and (as_python([str(program), "-c", ""]) or program.name.startswith("libpython")):
        copy = options.scratch / value_digest(str(program.resolve())) / program.name
        if copy.exists() or copy_without_debug_info(program, copy):
            return copy
    return program


def _load_core(gdb: MiConnection, core: Core, options: TargetOptions) -> None:
    """gdb would take a rebuilt binary for the one that ran. So it gets a root folder that has only the right ones."""
    root = options.scratch / "root"
    commands = []
    for name, binary in core.dump.binaries.items():
        if binary.file and (core.wanted is None or name in core.wanted):
            file = _symbol_file(binary.file, options)
            link = root / name.relative_to("/")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
            commands.append(f"add-symbol-file {quote(file)} -o {binary.base - Binary(binary.file).first_address:#x}")
    gdb.send(f"-gdb-set sysroot {root}")
    gdb.send("-gdb-set auto-solib-add off")
    # This command takes the rest of its line for the file's name, and later releases also unquote it.
    link = options.scratch / "core"
    link.symlink_to(core.dump.file.absolute())
    gdb.send(f"-target-select core {link}")
    # Later releases have found the program by themselves, and would have it twice.
    for command in ("-file-exec-and-symbols", "nosharedlibrary", *commands):
        gdb.try_send(command)


def _load_program(gdb: MiConnection, state: ProcessState, program: Path, options: TargetOptions) -> None:
    state.loaded[program] = None
    gdb.send(f"-file-exec-and-symbols {quote(_symbol_file(program, options))}")


def _attach(gdb: MiConnection, state: ProcessState, origin: Attach, options: TargetOptions) -> None:
    # gdb would read the new file, and write its breakpoints into the middle of the old one's instructions.
    if replaced := procfs.replaced_binaries(origin.pid):
        raise CommandRefused(f"it runs an older build of {replaced[0]}")
    if origin.program:
        _load_program(gdb, state, origin.program, options)
    # In another container the path names another file, and gdb finds the right one.
    elif (program := procfs.link(origin.pid, "exe")) and (not origin.is_users or procfs.shares_files(origin.pid)):
        gdb.try_send("-gdb-set exec-file-mismatch off")
        # gdb finds a program that has been deleted by itself.
        with suppress(CommandRefused, OSError):
            _load_program(gdb, state, program, options)
    with origin.while_attaching():
        # cuda-gdb 13.2 gives no result for this, and crashes on the console's `attach`.
        gdb.send_unanswered(f"-target-attach {origin.pid}")
    state.is_newly_attached = True
    state.set_state(State.STOPPED)
    _prepare_to_run(gdb, options)


def _prepare_to_run(gdb: MiConnection, options: TargetOptions) -> None:
    if options.is_interactive:
        gdb.try_send("-gdb-set breakpoint always-inserted on")
    if options.stops_at_forks:
        for setting in _FORK_SETTINGS:
            gdb.send(f"-gdb-set {setting}")
        gdb.send("catch fork")
        gdb.send("catch vfork")
