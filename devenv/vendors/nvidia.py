"""NVIDIA GPUs, under cuda-gdb."""

import ctypes.util
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv import process
from devenv.config.debuggers import CUDA_GDB
from devenv.target.values import Stop
from devenv.vendors import device_files
from devenv.vendors.finding import Finding

NAME = "nvidia"
DEBUGGER = CUDA_GDB.name
DEVICE = "NVIDIA GPU"
NO_KERNEL_IMAGE = 209
# The names of CUDA's launch errors, for releases of cuda-gdb that give only the number.
LAUNCH_ERRORS = {
    1: "cudaErrorInvalidValue",
    9: "cudaErrorInvalidConfiguration",
    98: "cudaErrorInvalidDeviceFunction",
    NO_KERNEL_IMAGE: "cudaErrorNoKernelImageForDevice",
    222: "cudaErrorUnsupportedPtxVersion",
    701: "cudaErrorLaunchOutOfResources",
}
# The settings that pick CUDA 12. Only the py* builds of cuda-gdb have Python, which the pretty-printers need.
FOR_OLDER_DRIVERS = 'toolchain.python = "3.11"', 'toolchain.conda = ["cuda-nvcc=12.9", "cuda-gdb 12.9.* py*"]'
_OLDEST_DRIVER_FOR_CUDA_13 = 580
_NVIDIA_SMI_SECONDS = 20
_GPU_NODES = "/dev/nvidia[0-9]*"
_GPU_AND_CONTROL_NODES = "/dev/nvidia[0-9c]*"
_FOCUS = re.compile(
    r"Switching focus to CUDA kernel .*?block (?P<blockIdx>\(.*?\)), thread (?P<threadIdx>\(.*?\)), "
    r"device (?P<device>\d+)"
)
_COORDINATES = re.compile(r"\([\d, ]+\)")


def evidence(stop: Stop) -> dict[str, str] | None:
    """The block and thread that cuda-gdb has its focus on, from the stop event or else from what it printed."""
    focus = stop.record.get("CudaFocus")
    if not focus and (printed := _FOCUS.search(stop.console)):
        focus = printed.groupdict()
    if not isinstance(focus, dict) or not _COORDINATES.fullmatch(str(focus.get("threadIdx"))):
        return None
    name = f"{DEVICE} {focus.get('device', '')}".strip()
    return {"kind": "gpu", "name": name, **{key: str(value) for key, value in focus.items()}}


def has_device(machine: Path) -> bool:
    if device_files.find(machine, _GPU_NODES):
        return True
    # WSL has one device node for every kind of GPU, so the driver's library is what tells.
    return bool(device_files.find(machine, "/usr/lib/wsl/lib/libcuda.so*"))


def architectures(environ: Mapping[str, str]) -> list[int]:
    """Each GPU's architecture, as 90 for sm_90. Empty where nvidia-smi is absent or finds none."""
    program = shutil.which("nvidia-smi", path=environ.get("PATH"))
    if program is None:
        return []
    query = process.Command((program, "--query-gpu=compute_cap", "--format=csv,noheader"), env=environ)
    capabilities = re.findall(r"(?m)^(\d+)\.(\d)$", process.ask(query, timeout=_NVIDIA_SMI_SECONDS).output)
    return [int(major + minor) for major, minor in capabilities]


def findings(machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
    if not has_device(machine):
        detail = "there is no NVIDIA GPU, so kernel checks stay unproven"
        fix = "install NVIDIA's driver and run `nvidia-smi`; in a container, pass `--gpus all`"
        yield Finding(name="device", state="warning", detail=detail, fix=fix)
        return
    if device_files.find(machine, _GPU_NODES):
        yield device_files.check_access("device", machine, _GPU_AND_CONTROL_NODES, fix_if_absent="")
    if driver := _check_driver_version(machine):
        yield driver
    if not _has_debug_library(machine):
        detail = "there is no libcudadebugger.so.1, and without it kernels run past their breakpoints"
        fix = "install the driver's whole package; for a container, run `sudo apt install nvidia-container-toolkit`"
        yield Finding(name="debug library", state="fault", detail=detail, fix=fix)


def _check_driver_version(machine: Path) -> Finding | None:
    version = re.search(r"\b(?P<major>\d+)\.\d+(\.\d+)?\b", device_files.read(machine / "proc/driver/nvidia/version"))
    if version is None:
        return None
    if int(version["major"]) >= _OLDEST_DRIVER_FOR_CUDA_13:
        return Finding(name="driver", state="ok", detail=version[0])
    detail = f"{version[0]}, and CUDA 13 needs {_OLDEST_DRIVER_FOR_CUDA_13} or later"
    fix = "update the driver, or set `{}` and `{}`".format(*FOR_OLDER_DRIVERS)
    return Finding(name="driver", state="warning", detail=detail, fix=fix)


def _has_debug_library(machine: Path) -> bool:
    if ctypes.util.find_library("cudadebugger"):
        return True
    return bool(device_files.find(machine, "/usr/lib*/*/libcudadebugger.so.1"))
