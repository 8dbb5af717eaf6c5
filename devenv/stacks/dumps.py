"""The stacks of a running process, by way of a snapshot, and those of a core file."""

import dataclasses
import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from devenv.errors import UsageError
from devenv.launch.entry import Launch
from devenv.mixed import sanitizers
from devenv.stacks import python, reading
from devenv.stacks.reading import Culprit, ReadOptions, StackReader, StoppedProcess
from devenv.stacks.report import Reason, ReportedThread, StackReport, in_order, signal_detail
from devenv.target import arch, corefile, procfs
from devenv.target.dump import Dump
from devenv.target.errors import DebuggerError, FailureKind
from devenv.target.gdb.opening import open_target
from devenv.target.protocol import Core, Target, TargetOptions
from devenv.target.snapshot import Snapshot

# gdb can need this long to read the symbols of a large library.
_COMMAND_SECONDS = 300


def of_process(pid: int, debugger: Launch, options: ReadOptions) -> StackReport:
    """`debugger` gives only the gdb to use, and its set-up."""
    processor = arch.current()
    if processor is None:
        raise UsageError("reading a running process needs x86-64 or aarch64", hint=f"use `gdb -p {pid}`")
    snapshot = Snapshot(pid, processor, has_values=options.with_locals)
    started = procfs.start_time(pid)
    found = python.find(snapshot.memory, snapshot.binaries)
    folder = procfs.link(snapshot.living_tid, "cwd") or debugger.cwd
    threads = snapshot.take(lambda: found.threads(with_locals=options.with_locals))
    with snapshot.as_dump() as dump:
        process = StoppedProcess(pid, dump.binaries, found, threads, folder, procfs.task(snapshot.living_tid))
        core = Core(dump, snapshot.binaries_in_use() | found.binaries)
        report = _report("attached", f"process {pid}", core, process, debugger, options)
    return _with_edits_marked(report, started, "the process started")


def of_core(file: Path, debugger: Launch, options: ReadOptions) -> StackReport:
    dump = corefile.read(file)
    found = python.find(dump.memory, dump.binaries)
    process = StoppedProcess(
        dump.pid, dump.binaries, found, found.threads(with_locals=options.with_locals), debugger.cwd
    )
    detail = signal_detail(dump.fault.signal, dump.fault.address) if dump.fault else "no signal"
    report = _report("core", detail, Core(dump), process, debugger, options)
    return _with_edits_marked(report, file.stat().st_mtime, "the core was written")


def _with_edits_marked(report: StackReport, since: float, event: str) -> StackReport:
    files = {frame.file for thread in report.threads for frame in thread.frames}
    edited = sorted(file for file in files if os.path.isfile(file) and os.path.getmtime(file) > since)

    def marked(thread: ReportedThread) -> ReportedThread:
        frames = [dataclasses.replace(each, is_edited=True) if each.file in edited else each for each in thread.frames]
        return dataclasses.replace(thread, frames=frames)

    warnings = [f"{file} has changed since {event}, so its lines may have moved, and are not shown" for file in edited]
    return dataclasses.replace(
        report, threads=list(map(marked, report.threads)), warnings=[*report.warnings, *warnings]
    )


def _report(
    reason: Reason, detail: str, core: Core, process: StoppedProcess, debugger: Launch, options: ReadOptions
) -> StackReport:
    dump = core.dump
    warnings = [*dump.warnings, *filter(None, [process.python.warning])]
    try:
        threads, unreadable = _read(core, process, debugger, options)
    except DebuggerError as error:
        problem = "gdb is not installed" if error.kind is FailureKind.NOT_INSTALLED else str(error)
        warnings.append(
            f"there are no native frames, since {problem}; `devenv up` or your system's packages have a gdb"
        )
        threads, unreadable = reading.python_only(process, dump.threads, options), []
        threads = [
            dataclasses.replace(each, is_at_fault=bool(dump.fault and dump.fault.tid == each.id)) for each in threads
        ]
    # A missing library matters in a core even if no frame is seen in it: the frames before it may be missing too.
    warnings += dump.unreadable(dump.binaries if reason == "core" else unreadable, is_core=reason == "core")
    return StackReport(reason, detail, in_order(threads), warnings)


def _read(
    core: Core, process: StoppedProcess, debugger: Launch, options: ReadOptions
) -> tuple[list[ReportedThread], Collection[Path]]:
    # The set-up loads the printers, which only values need.
    setup = debugger.setup if options.with_locals else [each for each in debugger.setup if not each.may_fail]
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        target_options = TargetOptions(
            debugger.debugger_command,
            debugger.cwd,
            Path(scratch),
            lambda: _COMMAND_SECONDS,
            setup,
            skip_python_symbols=True,
            is_interactive=True,
        )
        with open_target(core, target_options, lambda event: None) as target:
            reader = StackReader(target, process, options)
            return reader.threads(_culprit(target, core.dump)), reader.unreadable


def _culprit(target: Target, dump: Dump) -> Culprit | None:
    for thread in target.threads():
        if dump.fault and thread.tid == dump.fault.tid:
            return Culprit(thread, sanitizers.faulty_level(target, target.frames(thread.id, reading.DEEPEST)))
    return None
