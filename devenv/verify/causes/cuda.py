"""Explains why a CUDA kernel's breakpoint was missed: how its device code was built, or how its launch went."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from devenv import languages
from devenv.binaries import cubin
from devenv.binaries.elf import Binary
from devenv.target.values import FailedCall, Stop
from devenv.vendors import nvidia
from devenv.verify import staleness
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes import native, source_match
from devenv.verify.causes.diagnosis import (
    FUNCTION_NAME_LIMIT,
    NEVER_LOADED,
    NO_CODE_AT_LINE,
    SHADOWED_LIBRARY,
    SOURCE_PATH_MISMATCH,
)
from devenv.verify.observation import Observation
from devenv.verify.report import Cause

_NVRTC_ADVICE = (
    'pass NVRTC the option `-G`, and begin the source text with `#line 1 "{file}"`;'
    ' in CuPy, that is `RawKernel(text, name, options=("-G",))`'
)


class DeviceCodeFinder:
    """Finds the device code that binaries hold for one source file. Each binary is read once."""

    def __init__(self, context: BreakpointContext, file: Path) -> None:
        self.file = file
        self._source = source_match.SourceFile(file, context.root)
        self._context = context
        self._images: dict[Path, list[cubin.DeviceCode]] = {}

    def images_in(self, path: Path) -> list[cubin.DeviceCode]:
        """A binary's images of device code, each with the lines that it has of this file."""
        if path not in self._images:
            binary = Binary(path)
            self._images[path] = cubin.device_code(binary, self.file) if self._is_worth_reading(binary) else []
        return self._images[path]

    def _is_worth_reading(self, binary: Binary) -> bool:
        """Rules out a framework's libraries, which hold gigabytes of device code and none of this file's."""
        if cubin.SECTION not in binary.sections:
            return False
        if self._context.is_own_binary(binary.path) or binary.mentions(self.file.name):
            return True
        return source_match.contains(binary, self._source)

    def first_binary(self, paths: Iterable[Path]) -> Path | None:
        """The first binary that has device code from this file, with or without its lines."""
        return next(filter(self._has_code_from_file, paths), None)

    def _has_code_from_file(self, path: Path) -> bool:
        images = self.images_in(path)
        if not images:
            return False
        if any(image.lines for image in images):
            return True
        binary = Binary(path)
        return bool(self._source.units_in(binary)) or source_match.contains(binary, self._source)


def is_kernel_name(function: str, binaries: Iterable[Path]) -> bool:
    """Whether one of the binaries has a kernel of this name. nvcc gives each kernel a stub with its mangled name."""
    name = re.split("[<(]", function)[0].rpartition("::")[2]
    if not name:
        return False
    stub = re.compile(rf"__device_stub__Z\w*?{len(name)}{re.escape(name)}")
    with_device_code = (binary for binary in map(Binary, binaries) if cubin.SECTION in binary.sections)
    return any(stub.search(symbol) for binary in with_device_code for symbol in binary.functions)


def _workspace_binaries(context: BreakpointContext) -> list[Path]:
    return [*context.build_state.artifacts, *source_match.binaries_in(context.root)]


def explain_not_loaded(context: BreakpointContext, observation: Observation, finder: DeviceCodeFinder) -> Cause | None:
    """Names the library that has the file's device code, if the program itself never loaded it."""
    if observation.bound or finder.first_binary(observation.loaded):
        return None
    binary = finder.first_binary(_workspace_binaries(context))
    if binary is None:
        return None
    detail = f"{context.at} is in {context.display_path(binary)}, which the program never loaded"
    if observation.children and not observation.followed_children:
        fix = "if a child process launches the kernel, pass `--follow-children`"
    else:
        fix = "give a command that loads it"
    return Cause(code=NEVER_LOADED, detail=detail, fix=fix)


def explain_build(context: BreakpointContext, observation: Observation, finder: DeviceCodeFinder) -> Iterator[Cause]:
    """Yields the problems in how the file's device code was built. The binaries tell, with or without a GPU."""
    for cause in native.explain(context, observation).setup_errors:
        if cause.code in (SHADOWED_LIBRARY, SOURCE_PATH_MISMATCH):
            yield cause
    binaries = [*observation.loaded, *_workspace_binaries(context)]
    if binary := finder.first_binary(binaries):
        yield from _check_binary(context, finder, binary)
        return
    # Only code that was compiled at run time, with its lines, can have bound the breakpoint.
    if observation.bound:
        return

    has_nvrtc = any(source_match.library_name(path) == "libnvrtc" for path in observation.loaded)
    likely = _likely_binary(finder, binaries, has_nvrtc=has_nvrtc)
    if likely:
        yield from _check_binary(context, finder, likely)
    absent = f"no library here or in the program has device code for {context.display_path(finder.file)}"
    nvrtc_advice = _NVRTC_ADVICE.format(file=finder.file)
    if has_nvrtc:
        detail = f"{absent}, and the program loaded NVRTC, whose kernels by default have no lines and no file name"
        yield Cause(code="compiled-at-run-time", detail=detail, fix=nvrtc_advice)
    elif likely is None:
        fix = (
            f"build it with `{languages.CUDA.debug_command}`, as `devenv up` does."
            f" If the program compiles it, {nvrtc_advice}"
        )
        yield Cause(code=NEVER_LOADED, detail=absent, fix=fix)


def _likely_binary(finder: DeviceCodeFinder, binaries: Sequence[Path], *, has_nvrtc: bool) -> Path | None:
    """The binary most likely to hold the file's device code, where none names the file."""
    # Without -G, device code does not say which files it came from.
    for path in binaries:
        if any(not image.is_debug for image in finder.images_in(path)):
            return path
    if has_nvrtc:
        return None
    return next(filter(finder.images_in, binaries), None)


def _check_binary(context: BreakpointContext, finder: DeviceCodeFinder, binary: Path) -> Iterator[Cause]:
    """Yields what is wrong with a binary's device code: its age, its debug information, or its architecture."""
    images = finder.images_in(binary)
    file_name, binary_name = context.display_path(finder.file), context.display_path(binary)
    yield from staleness.check_binary(context, binary, finder.file)

    with_lines = [image for image in images if image.lines]
    debug_lines = {line for image in with_lines if image.is_debug for line in image.lines}
    if not debug_lines:
        flags = "only -lineinfo" if with_lines else "no -G"
        detail = f"the device code of {file_name} in {binary_name} was compiled with {flags}"
        fix = f"rebuild with `{languages.CUDA.debug_command}`, or run `devenv up --profile cuda-debug`"
        yield Cause(code="no-device-debug-info", detail=detail, fix=fix)
    elif context.location.line not in debug_lines:
        next_line = min((line for line in debug_lines if line > context.location.line), default=None)
        fix = f"pass `--break {file_name}:{next_line}`" if next_line else "`--break` on a statement of a kernel"
        yield Cause(code=NO_CODE_AT_LINE, detail=f"{context.at} has no device code in {binary_name}", fix=fix)

    gpus = nvidia.architectures(context.launch.env)
    relevant = with_lines or images
    if gpus and not any(image.runs_on(gpu) for image in relevant for gpu in gpus):
        targets = ", ".join(sorted({image.target for image in relevant}))
        detail = f"{binary_name} has device code for {targets}, and none that runs on this GPU, sm_{gpus[0]}"
        yield Cause(code="no-code-for-gpu", detail=detail, fix=_architecture_advice(gpus))


def explain_stop_without_lines(stop: Stop) -> Cause:
    """The cause for a stop in a kernel with no debug information, where a breakpoint on its name still stops."""
    function = stop.stack[0].function[:FUNCTION_NAME_LIMIT]
    detail = f"it stopped in `{function}` on the GPU, which has no lines: it was compiled with no -G"
    fix = f"give nvcc the options `{languages.CUDA.debug_flags}`, or NVRTC `-G`"
    return Cause(code="no-device-debug-info", detail=detail, fix=fix)


def _architecture_advice(gpus: Sequence[int]) -> str:
    if not gpus:
        return "rebuild with `nvcc -arch=native`, or with `CMAKE_CUDA_ARCHITECTURES=native`"
    major, minor = divmod(gpus[0], 10)
    return (
        f"rebuild with `nvcc -arch=sm_{gpus[0]}`; for CMake, that is `CMAKE_CUDA_ARCHITECTURES={gpus[0]}`,"
        f" and for PyTorch `TORCH_CUDA_ARCH_LIST={major}.{minor}`"
    )


def explain_failed_launch(failed_calls: Iterable[FailedCall], env: Mapping[str, str]) -> Cause | None:
    """The cause for the first launch that failed. Other calls do not count: frameworks let them fail on purpose."""
    call = next((call for call in failed_calls if "Launch" in call.function), None)
    if call is None:
        return None
    error = call.name or nvidia.LAUNCH_ERRORS.get(call.code, "error")
    detail = f"a kernel launch failed: {call.function} returned {error} ({call.code})"
    if call.meaning:
        detail += f": {call.meaning}"
    if call.code == nvidia.NO_KERNEL_IMAGE:
        return Cause(code="no-code-for-gpu", detail=detail, fix=_architecture_advice(nvidia.architectures(env)))
    fix = (
        "check the launch's grid, block and shared memory sizes."
        " To stop at it, run `devenv debug`, then `set cuda api_failures stop` and `run`"
    )
    return Cause(code="launch-failed", detail=detail, fix=fix)
