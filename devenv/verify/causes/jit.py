"""The causes for a Python function that a just-in-time compiler runs in its own way."""

from collections.abc import Iterable
from typing import NamedTuple

from devenv.target.values import Stop
from devenv.vendors.source import kernel_at
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes.diagnosis import set_env_advice
from devenv.verify.observation import CodeReader
from devenv.verify.report import Cause


class _Compiler(NamedTuple):
    name: str
    # The module or package that reads a function's code in order to compile it.
    reader: str
    # The environment variable, and its value, with which Python runs the function itself, if there is one.
    switch: str = ""
    value: str = ""


# The first that fits counts.
_COMPILERS = (
    _Compiler("numba", "numba.cuda", "NUMBA_ENABLE_CUDASIM", "1"),
    _Compiler("numba", "numba.np.ufunc"),
    _Compiler("numba", "numba.core.dispatcher", "NUMBA_DISABLE_JIT", "1"),
    _Compiler("Triton", "triton.runtime.jit", "TRITON_INTERPRET", "1"),
    _Compiler("TorchScript", "torch.jit.frontend", "PYTORCH_JIT", "0"),
)


def explain(context: BreakpointContext, readers: Iterable[CodeReader]) -> Cause | None:
    location = context.location
    modules = {each.module for each in readers if each.file == location.file and location.line in each.lines}
    for compiler in _COMPILERS:
        if not any(f"{module}.".startswith(f"{compiler.reader}.") for module in modules):
            continue
        if context.launch.env.get(compiler.switch) == compiler.value:
            # Its interpreter reads the code too.
            return None
        detail = f"{compiler.name} compiles the function that holds {context.at}, so Python never runs its lines"
        fix = "call the function itself, without the decorator or the call that compiles it"
        if compiler.switch:
            fix = set_env_advice(context.launch, {compiler.switch: compiler.value})
        return Cause(code="jit-compiled", detail=detail, fix=fix)
    return None


def explain_optimized(context: BreakpointContext, stop: Stop) -> Cause | None:
    """The cause for a value that the compiler of a Python function has optimized out."""
    top = stop.stack[0]
    if not (top.file and top.line) or not any("optimized out" in value.text for value in stop.values.values()):
        return None
    kernel = kernel_at(top.file, top.line)
    if kernel is None:
        return None
    missing = {name: value for name, value in kernel.language.unoptimized_env if context.launch.env.get(name) != value}
    if not missing:
        return None
    detail = f"{kernel.language.name} optimized `{kernel.name}`, so some of its variables are gone"
    return Cause(code="optimized", detail=detail, fix=set_env_advice(context.launch, missing))
