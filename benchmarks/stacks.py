"""Times `stack --pid` against pystack, and against itself with ten times the threads: python -m benchmarks.stacks"""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import medians, print_comparison, seconds
from tests.support import Workspace

PYSTACK = Path(sys.executable).with_name("pystack")
THREADS = 30
PROGRAM = """\
import calc, sys, threading
def descend(depth):
    return threading.Event().wait() if depth == 0 else list(map(descend, [depth - 1]))
for number in range(int(sys.argv[1])):
    threading.Thread(target=descend, args=(number % 5,), daemon=True).start()
print(flush=True)
input()
"""


@contextlib.contextmanager
def waiting(workspace: Workspace, threads: int) -> Iterator[int]:
    with workspace.start("run", "python", "-c", PROGRAM, str(threads), stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process.pid
        process.kill()


def main(folder: Path) -> None:
    calc = Workspace.of("calc", folder)
    calc.devenv("up", "--no-verify")

    def ours(pid: int) -> float:
        return seconds(lambda: calc.devenv("stack", "--pid", pid))

    def theirs(pid: int) -> float:
        return seconds(
            lambda: subprocess.run([PYSTACK, "remote", "--native", str(pid)], check=True, capture_output=True)
        )

    with waiting(calc, THREADS) as few, waiting(calc, 10 * THREADS) as many:
        assert "native" in calc.devenv("stack", "--pid", few).stdout
        base, peer, more = medians(lambda: ours(few), lambda: theirs(few), lambda: ours(many), runs=9)
    print_comparison(f"`stack --pid`, {THREADS} threads", base, "`pystack remote --native`", peer, "2")
    print_comparison(f"`stack --pid`, {10 * THREADS} threads", more, f"{THREADS} threads", base, "10")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve())
