"""A debugger that does not answer."""

import os
import signal

import psutil
import pytest

from devenv.target.errors import DebuggerTimeout
from devenv.target.gdb import mi
from tests.adapter.client import Editor
from tests.support import is_running, wait_until


def test_a_command_is_cancelled_at_its_deadline_and_gdb_goes_on(toolchain):
    seconds = 60
    with mi.connect([str(toolchain / "bin/gdb")], os.environ, lambda: seconds) as gdb:
        gdb.send("python import time")
        seconds = 1
        with pytest.raises(DebuggerTimeout):
            gdb.send("python while True: time.sleep(0.01)")
        seconds = 60
        assert gdb.send("-data-evaluate-expression 1+1") == {"value": "2"}


@pytest.fixture
def stopped(bare):
    """An editor at a stop in C, with the adapter's processes."""
    bare.compile("-g")
    with Editor(bare) as editor:
        editor.run(("src/plain.c", 6))
        editor.stopped()
        editor.family = psutil.Process(editor.process.pid).children(recursive=True)
        yield editor
    wait_until(lambda: not any(map(is_running, editor.family)), 15)
    assert editor.process.returncode == 0


def test_a_native_call_that_does_not_return_is_given_up(stopped):
    with pytest.raises(Exception, match="given up"):
        stopped.evaluate("scale", "(int) sleep(600)")
    assert stopped.evaluate("scale", "n") == "21"
    assert (stopped.step("continue"), stopped.output.text) == ("exited", "43\n")


def test_disconnect_works_while_gdb_is_frozen(stopped):
    (gdb,) = (member for member in stopped.family if member.name() == "gdb")
    frame = stopped.frame("scale")
    gdb.send_signal(signal.SIGSTOP)
    stopped.adapter.send("evaluate", {"expression": "n", "frameId": frame})
    # Far less than the command's own deadline.
    stopped.adapter.inbox.deadline.extend(30)
    stopped.call("disconnect")


def test_the_session_ends_when_gdb_dies_at_a_stop(stopped):
    (gdb,) = (member for member in stopped.family if member.name() == "gdb")
    gdb.kill()
    stopped.event("terminated")
    assert "the debugger ended" in stopped.adapter.console.text
