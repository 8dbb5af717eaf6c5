"""Causes that the debugger itself has warned of."""

from collections.abc import Iterable

from devenv.binaries.elf import Binary
from devenv.target.values import DebuggerWarning, Stop, WarningKind
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes import build_advice, source_match
from devenv.verify.causes.diagnosis import debugger_command_advice
from devenv.verify.causes.source_match import SourceFile
from devenv.verify.report import Cause

# A name that shows in a value which the printers of a library would have hidden, with that library.
_SIGNS_OF_RAW_VALUES = {"_M_": "libstdc++"}


def explain_unreadable(context: BreakpointContext, warnings: Iterable[DebuggerWarning]) -> Cause | None:
    """The cause for debug information that the debugger cannot read, in a binary that may hold the breakpoint."""
    for warning in warnings:
        binary = Binary(warning.file.resolve())
        if warning.kind is not WarningKind.UNREADABLE_DEBUG_INFO or not _may_hold(context, binary):
            continue
        return unreadable(context, binary, warning.text)
    return None


def unreadable(context: BreakpointContext, binary: Binary, evidence: str) -> Cause:
    name = context.display_path(binary.path)
    detail = f"{context.launch.debugger} cannot read the debug information of {name}: {evidence}"
    fix = build_advice.change_flags(context, binary, "with `-gdwarf-4 -gz=none`, which older debuggers read too")
    return Cause(code="unreadable-debug-info", detail=detail, fix=fix)


def _may_hold(context: BreakpointContext, binary: Binary) -> bool:
    if context.location.file is None:
        return binary.defines(context.location.function.partition("(")[0].rpartition("::")[2])
    source = SourceFile(context.location.file, context.root)
    return source.file in source.units_in(binary) or source_match.contains(binary, source)


def explain_declined_printer(
    context: BreakpointContext, warnings: Iterable[DebuggerWarning], stop: Stop, wrong_values: Iterable[str]
) -> Cause | None:
    """The cause for a value that is shown raw, since the debugger has declined the script with its printer."""
    raw = [text for text in wrong_values if text.startswith(("{", "0x", "@0x"))]
    libraries = {library for sign, library in _SIGNS_OF_RAW_VALUES.items() if any(sign in text for text in raw)}
    for warning in warnings:
        if warning.kind is not WarningKind.DECLINED_SCRIPT or not raw:
            continue
        script = warning.file
        is_of_this_binary = stop.binary is not None and script.name.startswith(stop.binary.name)
        if is_of_this_binary or context.is_own_binary(script) or source_match.library_name(script) in libraries:
            name = context.display_path(script)
            detail = f"{context.launch.debugger} declined to load {name}, which is outside its `auto-load safe-path`"
            fix = debugger_command_advice(context.launch, f"add-auto-load-safe-path {script.parent}")
            return Cause(code="printer-not-loaded", detail=detail, fix=f"if you trust that script, {fix}")
    return None
