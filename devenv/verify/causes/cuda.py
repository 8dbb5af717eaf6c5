"""Why a CUDA kernel's breakpoint was missed: how its device code was built, or how its launch went."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from devenv.binaries import cubin
from devenv.binaries.elf import Binary
from devenv.target.values import FailedCall, Stop
from devenv.vendors import nvidia
from devenv.verify import staleness
from devenv.verify.causes import native, source_match
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

_FOR_NVRTC = (
    'pass NVRTC the option `-G`, and begin the source text with `#line 1 "{file}"`;'
    ' in CuPy, that is `RawKernel(text, name, options=("-G",))`'
)


class DeviceLines:
    """The device code that binaries hold for one source file. Each binary is read once."""

    def __init__(self, trial: Trial, file: Path) -> None:
        self.file = file
        self.source = source_match.Source(file, trial.root)
        self._artifacts = trial.provenance.artifacts
        self._read: dict[Path, list[cubin.DeviceCode]] = {}

    def in_binary(self, path: Path) -> list[cubin.DeviceCode]:
        if path not in self._read:
            binary = Binary(path)
            # A framework's libraries hold gigabytes of device code, and none of it is this file's.
            is_near = cubin.SECTION in binary.sections and self._may_hold(binary)
            self._read[path] = cubin.device_code(binary, self.file) if is_near else []
        return self._read[path]

    def _may_hold(self, binary: Binary) -> bool:
        is_ours = binary.path in self._artifacts or self.source.is_local(binary)
        return is_ours or binary.mentions(self.file.name) or self.source.surely_made(binary)

    def is_in(self, path: Path) -> bool:
        """Whether the binary has device code that was compiled from the file, with or without its lines."""
        code = self.in_binary(path)
        if any(image.lines for image in code):
            return True
        return bool(code) and bool(self.source.units_in(Binary(path)) or self.source.surely_made(Binary(path)))


def is_kernel_name(function: str, binaries: Iterable[Path]) -> bool:
    """Whether one of the binaries has a kernel of this name. nvcc gives each one a stub with its mangled name."""
    name = re.split("[<(]", function)[0].rpartition("::")[2]
    if not name:
        return False
    stub = re.compile(rf"__device_stub__Z\w*?{len(name)}{re.escape(name)}")
    carriers = (binary for binary in map(Binary, binaries) if cubin.SECTION in binary.sections)
    return any(stub.search(symbol) for binary in carriers for symbol in binary.functions)


def not_loaded(trial: Trial, seen: Observation, lines: DeviceLines) -> Cause | None:
    """The program itself never had the library with the file's device code."""
    if seen.bound or any(map(lines.is_in, seen.loaded)):
        return None
    holder = next(filter(lines.is_in, (*trial.provenance.artifacts, *source_match.binaries_in(trial.root))), None)
    if holder is None:
        return None
    detail = f"{trial.at} is in {trial.shown(holder)}, which the program never loaded"
    fix = "give a command that loads it"
    if seen.children:
        fix = "cuda-gdb follows no child, so give the command of the process that launches the kernel"
    return Cause(code="never-loaded", detail=detail, fix=fix)


def of_build(trial: Trial, seen: Observation, lines: DeviceLines) -> Iterator[Cause]:
    """The cubin tells whether the line has device code, with or without a GPU."""
    usual, _ = native.explain(trial, seen)
    yield from (cause for cause in usual if cause.code in ("shadowed-library", "source-path-mismatch"))
    binaries = (*seen.loaded, *trial.provenance.artifacts, *source_match.binaries_in(trial.root))
    if holder := next(filter(lines.is_in, binaries), None):
        yield from _in_binary(trial, lines, holder)
        return
    # Only code that was compiled at run time, with its lines, can have bound the breakpoint.
    if seen.bound:
        return
    has_nvrtc = any(source_match.library_name(path) == "libnvrtc" for path in seen.loaded)
    # Without -G, device code does not say which files it came from.
    unnamed = next((path for path in binaries if any(not code.is_debug for code in lines.in_binary(path))), None)
    other = None if has_nvrtc else next(filter(lines.in_binary, binaries), None)
    if holder := unnamed or other:
        yield from _in_binary(trial, lines, holder)
    absent = f"no library here or in the program has device code for {trial.shown(lines.file)}"
    for_nvrtc = _FOR_NVRTC.format(file=lines.file)
    if has_nvrtc:
        detail = f"{absent}, and the program loaded NVRTC, whose kernels by default have no lines and no file name"
        yield Cause(code="compiled-at-run-time", detail=detail, fix=for_nvrtc)
    elif holder is None:
        fix = f"build it with `nvcc -g -G`, as `devenv up` does. If the program compiles it, {for_nvrtc}"
        yield Cause(code="never-loaded", detail=absent, fix=fix)


def _in_binary(trial: Trial, lines: DeviceLines, holder: Path) -> Iterator[Cause]:
    images, name, line = lines.in_binary(holder), trial.shown(lines.file), trial.place.line
    yield from staleness.of_binary(trial, holder, lines.file)
    debug = [code for code in images if code.is_debug and code.lines]
    if not debug:
        how = "only -lineinfo" if any(code.lines for code in images) else "no -G"
        detail = f"the device code of {name} in {trial.shown(holder)} was compiled with {how}"
        fix = "rebuild with `nvcc -g -G`, or run `devenv up --profile cuda-debug`"
        yield Cause(code="no-device-debug-info", detail=detail, fix=fix)
    elif not any(line in code.lines for code in debug):
        later = min((each for code in debug for each in code.lines if each > line), default=None)
        fix = f"pass `--break {name}:{later}`" if later else "`--break` on a statement of a kernel"
        yield Cause(code="no-code-at-line", detail=f"{trial.at} has no device code in {trial.shown(holder)}", fix=fix)
    gpus = nvidia.architectures(trial.launch.env)
    own = [code for code in images if code.lines] or images
    if gpus and not any(code.runs_on(gpu) for code in own for gpu in gpus):
        built = ", ".join(sorted({code.target for code in own}))
        detail = f"{trial.shown(holder)} has device code for {built}, and none that runs on this GPU, sm_{gpus[0]}"
        yield Cause(code="no-code-for-gpu", detail=detail, fix=_for_architecture(gpus))


def without_lines(stop: Stop) -> Cause:
    """A breakpoint on a kernel's name stops there even without debug information."""
    detail = f"it stopped in `{stop.stack[0].function[:80]}` on the GPU, which has no lines: it was compiled with no -G"
    return Cause(code="no-device-debug-info", detail=detail, fix="give nvcc the options `-g -G`, or NVRTC `-G`")


def _for_architecture(gpus: list[int]) -> str:
    if not gpus:
        return "rebuild with `nvcc -arch=native`, or with `CMAKE_CUDA_ARCHITECTURES=native`"
    major, minor = divmod(gpus[0], 10)
    return (
        f"rebuild with `nvcc -arch=sm_{gpus[0]}`; for CMake, that is `CMAKE_CUDA_ARCHITECTURES={gpus[0]}`,"
        f" and for PyTorch `TORCH_CUDA_ARCH_LIST={major}.{minor}`"
    )


def of_launch(trial: Trial, seen: Observation) -> list[Cause]:
    """The first launch that failed. Frameworks make other calls that fail on purpose, so those explain nothing."""
    failed = next((call for call in seen.failed_calls if "Launch" in call.function), None)
    if failed is None:
        return []
    detail = f"a kernel launch failed: {failed.function} returned {_described(failed)}"
    if failed.code == nvidia.NO_KERNEL_IMAGE:
        fix = _for_architecture(nvidia.architectures(trial.launch.env))
        return [Cause(code="no-code-for-gpu", detail=detail, fix=fix)]
    fix = (
        "check the launch's grid, block and shared memory sizes."
        " To stop at it, run `devenv debug`, then `set cuda api_failures stop` and `run`"
    )
    return [Cause(code="launch-failed", detail=detail, fix=fix)]


def _described(failed: FailedCall) -> str:
    name = failed.name or nvidia.LAUNCH_ERRORS.get(failed.code, "error")
    return f"{name} ({failed.code}){f': {failed.meaning}' if failed.meaning else ''}"
