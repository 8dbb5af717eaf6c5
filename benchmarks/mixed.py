"""Times `devenv dap` against Seam, on examples/shapes: python -m benchmarks.mixed"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import format_time, medians, print_comparison, print_row, seconds
from tests.adapter.client import Editor
from tests.support import Workspace, conda_tools

LOOP = "import shapes\nfor n in range(99):\n    shapes.area('box', [1, n])  # call\n"
HOT = """
import time
def hot(n):
    if n < 0:
        print(n)  # never
    return n + 1
started = time.perf_counter()
for n in range(10_000_000):
    hot(n)
print(time.perf_counter() - started)
"""
CHILDREN = """
import os, subprocess, time, shapes
if not shapes:
    print()  # never
started = time.perf_counter()
for n in range(50):
    subprocess.run(["true"])
    os.waitpid(os.fork() or os._exit(0), 0)
print(time.perf_counter() - started)
"""
# Seam does not know that a conda prefix holds the C++ library. devenv ignores the key.
SEAM_OPTIONS = {"frameworkPaths": ["/include/c++/"]}
MANY = "import ctypes\nf = ctypes.CDLL('./many.so').f77777\nfor n in range(99):\n    f(n)  # call\n"


def install_seam(workspace: Workspace, folder: Path) -> tuple[Workspace, list[str]]:
    """Installs Seam in `folder`, and returns the workspace and the command that start its adapter."""
    python = workspace.root / ".devenv-state/toolchain/bin/python"
    for command in (["venv", "-p", python, folder], ["pip", "install", "-p", folder, "seam-debugger==0.1.2"]):
        subprocess.run([sys.executable, "-m", "uv", "-q", *map(str, command)], check=True)
    lldb = conda_tools("python=3.13", "lldb=19", folder=folder) / "bin/lldb"
    return Workspace(workspace.root, {"SEAM_LLDB": str(lldb)}), [str(folder / "bin/seam"), "dap"]


def time_session(workspace: Workspace, command: list[str] | None, function: str) -> tuple[float, float]:
    """The time from the adapter's start to the first stop with its stack, and the median of later Step Ins."""
    root, steps = workspace.root, []
    launch = {"program": str(root / "main.py"), "python": str(root / ".devenv-state/bin/python"), "cwd": str(root)}
    started = time.perf_counter()
    with Editor(workspace, command) as editor:
        editor.run("call", **launch, **SEAM_OPTIONS)
        assert editor.stopped() == "call"
        first_stop = time.perf_counter() - started
        for _ in range(6):
            steps.append(seconds(lambda: editor.step("stepIn")))
            assert editor.frames()[0]["name"].startswith(function), editor.frames()
            assert editor.step("continue") == "call"
        editor.call("disconnect")
    return first_stop, statistics.median(steps[1:])


def time_under_adapter(workspace: Workspace, *locations: tuple[str, int]) -> float:
    """The seconds that main.py reports, when it runs with breakpoints that never hit."""
    with Editor(workspace) as editor:
        editor.run("never", *locations)
        assert editor.stopped() == "exited"
        return float(editor.output.text)


def main(folder: Path) -> None:
    shapes = Workspace.of("shapes", folder / "shapes")
    shapes.devenv("up", "--no-verify")
    theirs, seam = install_seam(shapes, folder / "seam")
    shapes.write("main.py", LOOP)
    rounds = [(*time_session(shapes, None, "area"), *time_session(theirs, seam, "area")) for _ in range(6)]
    launch, step, their_launch, their_step = map(statistics.median, zip(*rounds[1:], strict=True))
    print_comparison("Launch to first stop", launch, "Seam", their_launch, "0.4")
    print_comparison("A later Step In", step, "Seam", their_step, "0.5")

    shapes.write("main.py", HOT)
    debugged, plain = medians(lambda: time_under_adapter(shapes), lambda: float(shapes.python(HOT)), runs=5)
    print_comparison("A hot function with an unhit breakpoint", debugged, "no debugger", plain, "1.1")

    shapes.write("main.py", CHILDREN)
    in_cpp = ("src/geometry.cpp", 11)
    debugged, plain = medians(
        lambda: time_under_adapter(shapes, in_cpp), lambda: float(shapes.python(CHILDREN)), runs=5
    )
    print_comparison("100 children that reach no breakpoint", debugged, "no debugger", plain, "")

    shapes.write("many.c", "".join(f"int f{n}(int n) {{\n    return n + {n};\n}}\n" for n in range(100_000)))
    shapes.devenv("run", "gcc", "-g", "-shared", "-fPIC", "many.c", "-o", "many.so")
    shapes.write("main.py", MANY)
    _, step = time_session(shapes, None, "f77777")
    print_row("Step In among 100,000 functions", format_time(step), target="100 ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
