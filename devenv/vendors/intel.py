"""Intel GPUs under gdb-oneapi, and Intel's OpenCL CPU device under any native debugger."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv.config.debuggers import GDB_ONEAPI
from devenv.target.values import Stop
from devenv.vendors import device_files
from devenv.vendors.finding import Finding

NAME = "intel"
DEBUGGER = GDB_ONEAPI.name
DEVICE = "Intel GPU or OpenCL CPU device"
# Libraries, by their names up to the first dot. A program calls an API library, which loads a device's runtime.
API_LIBRARIES = ("libOpenCL", "libsycl", "libze_loader")
CPU_RUNTIME = "libintelocl"
GPU_RUNTIMES = ("libze_intel_gpu", "libigdrcl")
_PCI_VENDOR_ID = "0x8086"
_WORK_ITEM_VARIABLE = "__ocl_dbg_gid0"
_WORK_GROUP_RUNNER = "Kernel::RunGroup"
_HIT_LANES = re.compile(r"hit (?:Temporary b|B)reakpoint [\d.]+, with SIMD lanes? (\[[\d\s,-]+\]|\d+)")
_LANE_MASKS: tuple[str, ...] = ("execution-mask", "hit-lanes-mask")
_DEBUG_SWITCHES = ("/sys/class/drm/card*/prelim_enable_eu_debug", "/sys/class/drm/card*/device/enable_eudebug")


def evidence(stop: Stop) -> dict[str, str] | None:
    return _gpu_evidence(stop) or _cpu_device_evidence(stop)


def _gpu_evidence(stop: Stop) -> dict[str, str] | None:
    """The SIMD lanes that stopped, which gdb-oneapi prints, or gives as bit masks."""
    masks = {key: str(stop.record[key]) for key in _LANE_MASKS if key in stop.record}
    if printed := _HIT_LANES.search(stop.console):
        lanes = printed[1]
    elif masks:
        mask = int(masks.get("hit-lanes-mask") or masks.get("execution-mask") or "0", base=0)
        lanes = str([lane for lane in range(mask.bit_length()) if mask & (1 << lane)])
    else:
        return None
    return {"kind": "gpu", "name": "Intel GPU", "lanes": lanes, **masks}


def _cpu_device_evidence(stop: Stop) -> dict[str, str] | None:
    """The variable that the OpenCL CPU device adds to each kernel, or else its function that calls kernels."""
    facts = {"kind": "cpu", "name": "OpenCL CPU device"}
    if _WORK_ITEM_VARIABLE in stop.names:
        return {**facts, "evidence": _WORK_ITEM_VARIABLE}
    for frame in stop.stack:
        if _WORK_GROUP_RUNNER in frame.function:
            return {**facts, "evidence": frame.function}
    return None


def has_device(machine: Path) -> bool:
    """Whether the machine has an Intel GPU. The OpenCL CPU device needs no hardware of its own."""
    vendor_ids = device_files.find(machine, "/sys/class/drm/card*/device/vendor")
    return any(device_files.read(path) == _PCI_VENDOR_ID for path in vendor_ids)


def findings(machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
    if not has_device(machine):
        detail = "there is no Intel GPU, so kernels run on the OpenCL CPU device"
        yield Finding(name="device", state="ok", detail=detail)
        return
    fix = "start the container with `--device /dev/dri`"
    yield device_files.check_access("device", machine, "/dev/dri/renderD*", fix_if_absent=fix)
    yield from _check_debug_switches(machine)


def _check_debug_switches(machine: Path) -> Iterator[Finding]:
    switches = [switch for pattern in _DEBUG_SWITCHES for switch in device_files.find(machine, pattern)]
    if not switches:
        detail = "the GPU's kernel driver has no debug support"
        fix = "install Intel's GPU kernel driver with debug support, or set ONEAPI_DEVICE_SELECTOR=opencl:cpu"
        yield Finding(name="debug switch", state="warning", detail=detail, fix=fix)
    for switch in switches:
        if device_files.read(switch) == "1":
            yield Finding(name="debug switch", state="ok", detail=f"{switch} is 1")
        else:
            fix = f"run `echo 1 | sudo tee {switch}`"
            yield Finding(name="debug switch", state="fault", detail=f"{switch} is not 1", fix=fix)
