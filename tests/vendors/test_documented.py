"""For hardware that the tests lack. These lines and files follow the vendors' documentation; no device made them."""

import pytest
from pygdbmi.gdbmiparser import parse_response

from devenv.config.model import Settings
from devenv.target.values import Frame, Stop
from devenv.vendors import VENDORS, ascend
from devenv.verify.device import evidence

HIT = 'reason="breakpoint-hit",bkptno="1"'


def stop(record=HIT, console=""):
    return Stop([Frame("add")], record=parse_response(f"*stopped,{record}")["payload"], console=console)


@pytest.mark.parametrize(
    ("device_stop", "facts"),
    [
        (
            stop(f'CudaFocus={{device="0",sm="1",blockIdx="(0,0,0)",threadIdx="(3,0,0)"}},{HIT}'),
            {"vendor": "nvidia", "threadIdx": "(3,0,0)"},
        ),
        (
            stop(console="Thread 2.2 hit Breakpoint 1, with SIMD lanes [0-7], add"),
            {"vendor": "intel", "lanes": "[0-7]"},
        ),
        (stop(f'{HIT},execution-mask="0xff",hit-lanes-mask="0x9"'), {"vendor": "intel", "lanes": "[0, 3]"}),
        (stop(console='Thread 5 "a" hit Breakpoint 1, with lanes [0-63], add'), {"vendor": "amd", "lanes": "[0-63]"}),
        (stop(console="[Switching to thread 5, lane 0 (AMDGPU Lane 1:2:1:1/0 (0,0,0)[0,0,0])]"), {"vendor": "amd"}),
        (stop(console="12:00:01 [Switching to focus on Kernel Add_1, CoreId 8, Type aiv]"), {"kernel": "Add_1"}),
        (
            stop(console="[Switching to focus on Kernel A, CoreId 0, Type aiv, Thread (1, 0, 0)]"),
            {"thread": "(1, 0, 0)"},
        ),
        (stop(console="[Switching to focus on CoreId 3, Type aic]"), {"vendor": "ascend", "core": "3", "type": "aic"}),
    ],
)
def test_the_evidence_of_a_device_stop(device_stop, facts):
    assert facts.items() <= evidence(device_stop).items()


@pytest.mark.parametrize(
    "console", ["", 'Thread 1 "python" hit Breakpoint 1, add', "[Launch of Kernel Add on Device 0]"]
)
def test_a_stop_without_evidence_is_on_the_host(console):
    assert evidence(stop(console=console)) is None


@pytest.mark.parametrize("vendor", VENDORS.values(), ids=VENDORS)
def test_the_settings_accept_each_vendor_and_its_debugger(vendor):
    debug = Settings.model_validate({"debug": {"vendor": vendor.NAME, "native": vendor.DEBUGGER}}).debug
    assert (debug.vendor, debug.native) == (vendor.NAME, vendor.DEBUGGER)


def test_launches_among_noise():
    noise = "Process 7 stopped and restarted: thread 1 received signal: SIGCHLD\n"
    lines = (f"{noise}[2026-01-01 10:00:00] [Launch of Kernel {name} on Device 0]\r\n" for name in "ABA")
    assert ascend.launched("".join(lines)) == ["A", "B"]


@pytest.mark.parametrize(
    ("vendor", "files", "switch", "on"),
    [
        ("ascend", ["dev/davinci0", "dev/drv_debug"], "proc/debug_switch", "debug_switch_status = 1"),
        ("intel", ["dev/dri/renderD128"], "sys/class/drm/card0/device/enable_eudebug", "1"),
        ("intel", ["dev/dri/renderD128"], "sys/class/drm/card0/prelim_enable_eu_debug", "1"),
    ],
)
def test_doctor_gives_the_command_for_a_switch_and_leaves_it_alone(empty, vendor, files, switch, on):
    def faults():
        found = VENDORS[vendor].findings(empty.root, {"ASCEND_TOOLKIT_HOME": "/cann"})
        return [finding.fix for finding in found if finding.state == "fault"]

    for name in (*files, "sys/class/drm/card0/device/vendor"):
        empty.write(name, "0x8086")
    empty.write(switch, off := on.replace("1", "0"))
    (fix,) = faults()
    assert ("echo 1 | sudo tee" in fix, switch in fix, empty.read(switch)) == (True, True, off)
    empty.write(switch, on)
    assert faults() == []


@pytest.mark.parametrize(
    ("vendor", "node", "missing"), [("amd", "dev/kfd", "renderD"), ("ascend", "dev/davinci0", "drv_debug")]
)
def test_a_device_without_its_other_node_is_a_fault(empty, vendor, node, missing):
    assert all(finding.state != "fault" for finding in VENDORS[vendor].findings(empty.root, {}))
    empty.write(node, "")
    assert any(f.state == "fault" and missing in f.detail for f in VENDORS[vendor].findings(empty.root, {}))
