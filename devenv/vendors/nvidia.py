"""NVIDIA: cuda-gdb says where its focus is."""

import ctypes.util
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv import process
from devenv.target.values import Stop
from devenv.vendors.finding import Finding
from devenv.vendors.vendor import access, nodes, read

DEBUGGER = "cuda-gdb"
DEVICE = "NVIDIA GPU"
NO_KERNEL_IMAGE = 209
# For releases of cuda-gdb that give only an error's number.
LAUNCH_ERRORS = {
    1: "cudaErrorInvalidValue",
    9: "cudaErrorInvalidConfiguration",
    98: "cudaErrorInvalidDeviceFunction",
    NO_KERNEL_IMAGE: "cudaErrorNoKernelImageForDevice",
    222: "cudaErrorUnsupportedPtxVersion",
    701: "cudaErrorLaunchOutOfResources",
}
# Only the py* builds of cuda-gdb have Python, which the pretty-printers need.
FOR_OLDER_DRIVERS = 'toolchain.python = "3.11"', 'toolchain.conda = ["cuda-nvcc=12.9", "cuda-gdb 12.9.* py*"]'
_FOCUS = re.compile(r"Switching focus to CUDA kernel .*?block (\(.*?\)), thread (\(.*?\)), device (\d+)")


def evidence(stop: Stop) -> dict[str, str] | None:
    focus = stop.record.get("CudaFocus")
    if not focus and (said := _FOCUS.search(stop.console)):
        focus = {"blockIdx": said[1], "threadIdx": said[2], "device": said[3]}
    if not isinstance(focus, dict) or not re.fullmatch(r"\([\d, ]+\)", str(focus.get("threadIdx"))):
        return None
    return {
        "kind": "gpu",
        "name": f"{DEVICE} {focus.get('device', '')}".strip(),
        **{k: str(v) for k, v in focus.items()},
    }


def has_device(machine: Path) -> bool:
    # WSL has one node for every kind of GPU.
    return bool(nodes(machine, "/dev/nvidia[0-9]*") or nodes(machine, "/usr/lib/wsl/lib/libcuda.so*"))


def architectures(environ: Mapping[str, str]) -> list[int]:
    """Each GPU's architecture, as 90 for sm_90. Empty where nvidia-smi is absent or finds none."""
    program = shutil.which("nvidia-smi", path=environ.get("PATH"))
    if program is None:
        return []
    query = process.Command((program, "--query-gpu=compute_cap", "--format=csv,noheader"), env=environ)
    found = re.findall(r"(?m)^(\d+)\.(\d)$", process.ask(query, timeout=20).output)
    return [int(major + minor) for major, minor in found]


def findings(machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
    if not has_device(machine):
        fix = "install NVIDIA's driver and run `nvidia-smi`; in a container, pass `--gpus all`"
        yield Finding(
            name="device", state="warning", detail="there is no NVIDIA GPU, so kernel checks stay unproven", fix=fix
        )
        return
    if nodes(machine, "/dev/nvidia[0-9]*"):
        yield access("device", machine, "/dev/nvidia[0-9c]*", absent="")
    version = re.search(r"\b(\d+)\.\d+(\.\d+)?\b", read(machine / "proc/driver/nvidia/version"))
    if version and int(version[1]) < 580:
        fix = "update the driver, or set `{}` and `{}`".format(*FOR_OLDER_DRIVERS)
        yield Finding(name="driver", state="warning", detail=f"{version[0]}, and CUDA 13 needs 580 or later", fix=fix)
    elif version:
        yield Finding(name="driver", state="ok", detail=version[0])
    if not (ctypes.util.find_library("cudadebugger") or nodes(machine, "/usr/lib*/*/libcudadebugger.so.1")):
        detail = "there is no libcudadebugger.so.1, and without it kernels run past their breakpoints"
        fix = "install the driver's whole package; for a container, run `sudo apt install nvidia-container-toolkit`"
        yield Finding(name="debug library", state="fault", detail=detail, fix=fix)
