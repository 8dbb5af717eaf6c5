"""Intel: gdb-oneapi names SIMD lanes, and the OpenCL CPU device gives its kernels a variable of its own."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv.target.values import Stop
from devenv.vendors.finding import Finding
from devenv.vendors.vendor import access, nodes, read

DEBUGGER = "gdb-oneapi"
DEVICE = "Intel GPU or OpenCL CPU device"
CPU_RUNTIME = "libintelocl"
GPU_RUNTIMES = ("libze_intel_gpu", "libigdrcl")
_WORK_ITEM = "__ocl_dbg_gid0"
_LANES = re.compile(r"hit (?:Temporary b|B)reakpoint [\d.]+, with SIMD lanes? (\[[\d\s,-]+\]|\d+)")
_SWITCHES = ("/sys/class/drm/card*/prelim_enable_eu_debug", "/sys/class/drm/card*/device/enable_eudebug")


def evidence(stop: Stop) -> dict[str, str] | None:
    masks: dict[str, str] = {
        key: str(stop.record[key]) for key in ("execution-mask", "hit-lanes-mask") if key in stop.record
    }
    said = _LANES.search(stop.console)
    if said or masks:
        mask = int(masks.get("hit-lanes-mask") or masks.get("execution-mask") or "0", 0)
        lanes = said[1] if said else str([lane for lane in range(mask.bit_length()) if mask >> lane & 1])
        return {"kind": "gpu", "name": "Intel GPU", "lanes": lanes, **masks}
    runner = next((frame.function for frame in stop.stack if "Kernel::RunGroup" in frame.function), None)
    if sign := _WORK_ITEM if _WORK_ITEM in stop.names else runner:
        return {"kind": "cpu", "name": "OpenCL CPU device", "evidence": sign}
    return None


def has_device(machine: Path) -> bool:
    return any(read(vendor) == "0x8086" for vendor in nodes(machine, "/sys/class/drm/card*/device/vendor"))


def findings(machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
    if not has_device(machine):
        yield Finding(
            name="device", state="ok", detail="there is no Intel GPU, so kernels run on the OpenCL CPU device"
        )
        return
    yield access("device", machine, "/dev/dri/renderD*", absent="start the container with `--device /dev/dri`")
    switches = [switch for pattern in _SWITCHES for switch in nodes(machine, pattern)]
    if not switches:
        fix = "install Intel's GPU kernel driver with debug support, or set ONEAPI_DEVICE_SELECTOR=opencl:cpu"
        yield Finding(
            name="debug switch", state="warning", detail="the GPU's kernel driver has no debug support", fix=fix
        )
    for switch in switches:
        if read(switch) == "1":
            yield Finding(name="debug switch", state="ok", detail=f"{switch} is 1")
        else:
            yield Finding(
                name="debug switch", state="fault", detail=f"{switch} is not 1", fix=f"run `echo 1 | sudo tee {switch}`"
            )
