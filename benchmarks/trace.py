"""Times `trace` of one call into a debug build of numpy: python -m benchmarks.trace [FOLDER]

The build takes minutes. It stays in FOLDER, if one is given, for the next run.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import medians, print_comparison, seconds
from tests.support import Workspace
from tests.test_real_packages import unpack

SDIST = "numpy-2.5.5"
PROGRAM = "import numpy\nnumpy.ones(3).sum()\n"


def main(folder: Path) -> None:
    numpy = Workspace(folder / SDIST) if (folder / SDIST).exists() else unpack(SDIST, folder)
    numpy.devenv("up", "--no-verify")
    numpy.write("scratch/call.py", PROGRAM)

    def trace() -> None:
        traced = numpy.devenv("trace", "--skip-imports", "--", "python", "scratch/call.py")
        assert "call.py:2" in traced.stdout, traced.stdout

    ours, plain = medians(
        lambda: seconds(trace), lambda: seconds(lambda: numpy.devenv("run", "python", "scratch/call.py")), runs=5
    )
    print_comparison("`trace --skip-imports` of one numpy call", ours, "`run`", plain, "3")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
