"""What is particular to breakpoints on an NVIDIA GPU."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from devenv.target.values import Stop
from devenv.vendors import nvidia, source
from devenv.vendors.kernel_languages import CUDA
from devenv.verify.accelerators.base import Accelerator
from devenv.verify.causes import cuda, running
from devenv.verify.causes.diagnosis import Outcome
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial


class NvidiaGpu(Accelerator):
    """An NVIDIA GPU. Its code is embedded in host binaries, where it can be read with or without a GPU."""

    has_separate_debug_info = True

    @cached_property
    def _device_code(self) -> cuda.DeviceCodeFinder | None:
        """Finds the device code of the breakpoint's file. None for a breakpoint on a function."""
        file = self.context.location.file
        return cuda.DeviceCodeFinder(self.context, file) if file else None

    @property
    def _is_in_compiled_file(self) -> bool:
        """Whether the breakpoint's file is one that nvcc compiles. No binary holds the code of a Python kernel."""
        file = self.context.location.file
        return file is not None and file.suffix != ".py"

    def has_code_at_line(self, binaries: Sequence[Path]) -> bool:
        if self._device_code is None:
            return False
        line = self.context.location.line
        return any(line in image.lines for path in binaries for image in self._device_code.images_in(path))

    def has_kernel_named(self, function: str, binaries: Sequence[Path]) -> bool:
        return cuda.is_kernel_name(function, filter(self.context.is_own_binary, binaries))

    def is_host_stub(self, stop: Stop) -> bool:
        """Recognises the function that nvcc leaves on the host, under the kernel's name and on its lines."""
        top = stop.stack[0]
        if "__device_stub_" in top.function or any(name.startswith("__cuda_") for name in stop.names):
            return True
        # The stub of a template, or of a kernel with no parameters, has no such mark. A breakpoint on a line is known
        # to be a kernel's from its own source. For one on a function, the source at the stop must tell.
        if self.context.location.file or self.context.wants_device is False:
            return False
        if top.file is None or not top.file.is_file():
            return False
        kernel = source.kernel_at(top.file, top.line)
        return kernel is not None and kernel.language is CUDA

    def binary_at(self, stop: Stop, file: Path, loaded: Sequence[Path]) -> Path | None:
        """The library that embeds the device code. That code is loaded from memory, and is as old as the library."""
        if not file.is_file():
            return None
        return cuda.DeviceCodeFinder(self.context, file).first_binary(loaded)

    def explain_stop_without_lines(self, stop: Stop) -> Cause | None:
        return cuda.explain_stop_without_lines(stop)

    def explain_miss(self, trial: Trial, observation: Observation) -> Outcome | None:
        """Problems in the build, then what kept the kernel from running. Each code is given once."""
        causes: list[Cause] = []
        if self._device_code and self._is_in_compiled_file:
            causes += cuda.explain_build(trial, observation, self._device_code)
        if observation.device_fault:
            causes += running.explain_early_end(trial, observation)
        elif failed_launch := cuda.explain_failed_launch(observation.failed_calls, trial.launch.env):
            causes += [failed_launch, *running.explain_early_end(trial, observation)]
        if not causes:
            return None
        first_by_code: dict[str, Cause] = {}
        for cause in causes:
            first_by_code.setdefault(cause.code, cause)
        return Outcome("missed", list(first_by_code.values()))

    def explain_not_loaded(self, observation: Observation) -> Cause | None:
        if self._device_code is None:
            return None
        return cuda.explain_not_loaded(self.context, observation, self._device_code)

    def has_confirmed_debug_info(self) -> bool:
        return self._is_in_compiled_file

    def is_present(self) -> bool:
        return super().is_present() or bool(nvidia.architectures(self.context.launch.env))
