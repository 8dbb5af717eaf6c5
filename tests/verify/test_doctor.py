"""`devenv doctor`, and a machine that forbids ptrace."""

import platform
import sys

import pytest

from tests.support import codes

# Installs a seccomp filter that fails ptrace with EPERM, and becomes the rest of its arguments.
WITHOUT_PTRACE = f"""
import ctypes, os, struct, sys
ptrace = {117 if platform.machine() == "aarch64" else 101}
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, ptrace), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def findings(workspace, status):
    return {finding["name"]: finding for finding in workspace.report("doctor", status=status)["findings"]}


def test_a_working_machine(bare, debugger):
    found = findings(bare, 0)
    assert {"ptrace", "yama", "seccomp", "engine", "disk", debugger} <= found.keys()
    assert "with Python 3." in found[debugger]["detail"]
    assert not (bare.root / ".devenv-state").exists()


def test_where_ptrace_is_denied(bare, debugger):
    bare.compile("-O0", "-g")
    bare.prefix = (sys.executable, "-c", WITHOUT_PTRACE)
    check = bare.check("src/plain.c:6", "--debugger", debugger, "--", "python", "main.py")
    assert (check["verdict"], codes(check)) == ("unproven", ["ptrace-denied"])
    assert "SYS_PTRACE" in findings(bare, 1)["ptrace"]["fix"]


@pytest.mark.parametrize(
    ("script", "state"), [("echo 'no libfoo' >&2; exit 1", "fault"), ("echo 'GNU gdb 9'", "warning")]
)
def test_a_debugger_that_does_not_start_or_has_no_python(bare, script, state):
    bare.write("bin/gdb", f"#!/bin/sh\n{script}\n").chmod(0o755)
    bare.env["PATH"] = f"{bare.root}/bin:{bare.env['PATH']}"
    assert findings(bare, int(state == "fault"))["gdb"]["state"] == state


def test_an_absent_debugger_is_listed_only_if_the_settings_name_it(bare):
    bare.env["PATH"] = bare.env["PATH"].partition(":")[0]
    assert "lldb" not in findings(bare, 0)
    bare.write("devenv.toml", 'debug.native = "lldb"')
    finding = findings(bare, 1)["lldb"]
    assert (finding["detail"], sorted(finding)) == ("not found", ["detail", "fix", "name", "state"])


def test_an_absent_engine_is_a_fault_only_where_it_is_needed(bare):
    bare.env["DOCKER_HOST"] = f"unix://{bare.root}/absent.sock"
    assert findings(bare, 0)["engine"]["state"] == "warning"
    bare.env["DEVENV_DEBUG_RUNTIME"] = "container"
    assert findings(bare, 1)["engine"]["state"] == "fault"
