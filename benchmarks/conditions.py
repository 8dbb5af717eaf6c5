"""Times false conditions in hot loops: python -m benchmarks.conditions"""

import tempfile
from pathlib import Path

from benchmarks.measure import medians, print_comparison
from tests.adapter.client import Editor
from tests.support import Workspace

# Each program prints the seconds of its own work, so that no debugger's start counts.
PYTHON_LOOP = """
import time
def hot(n):
    return n + 1  # hot
started = time.perf_counter()
for n in range(200_000):
    hot(n)
print(time.perf_counter() - started)
"""
C_LOOP = """
int spin(int count) {
    int total = 0;
    for (int n = 0; n < count; ++n) {
        total += n;  // hot
    }
    return total;
}
"""
CALLS_C = """
import ctypes, time
spin = ctypes.CDLL('./spin.so').spin
started = time.perf_counter()
spin(20_000)
print(time.perf_counter() - started)
"""
FALSE = "n < 0"


def under_adapter(workspace: Workspace, file: str, command: list[str] | None = None) -> float:
    with Editor(workspace, command) as editor:
        launch = {"program": str(workspace.root / "main.py"), "console": "internalConsole"}
        launched = editor.adapter.begin("launch", launch)
        editor.set(file, "hot", condition=FALSE)
        editor.call("configurationDone")
        editor.adapter.reply(launched)
        assert editor.stopped() == "exited"
        editor.event("terminated")
        return float(editor.output.text)


def under_gdb(workspace: Workspace) -> float:
    commands = ("set breakpoint pending on", f"break spin.c:5 if {FALSE}", "run main.py > seconds")
    arguments = [word for command in commands for word in ("-ex", command)]
    workspace.devenv("run", "--", "gdb", "-nx", "-batch", *arguments, "python")
    return float(workspace.read("seconds"))


def main(folder: Path) -> None:
    workspace = Workspace.of("calc", folder / "calc")
    workspace.write("devenv.toml", "toolchain.pip = ['numpy']")
    workspace.devenv("up", "--no-verify")

    workspace.write("main.py", PYTHON_LOOP)
    debugpy = [str(workspace.root / ".devenv-state/bin/python"), "-m", "debugpy.adapter"]
    ours, theirs = medians(
        lambda: under_adapter(workspace, "main.py"), lambda: under_adapter(workspace, "main.py", debugpy), runs=5
    )
    print_comparison("A false condition, 200,000 times in Python", ours, "debugpy", theirs, "0.5")

    workspace.write("spin.c", C_LOOP)
    workspace.devenv("run", "gcc", "-g", "-shared", "-fPIC", "spin.c", "-o", "spin.so")
    workspace.write("main.py", CALLS_C)
    ours, theirs = medians(lambda: under_adapter(workspace, "spin.c"), lambda: under_gdb(workspace), runs=5)
    print_comparison("A false condition, 20,000 times in C", ours, "gdb", theirs, "1.1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
