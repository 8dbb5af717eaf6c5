"""Reads a report in compute-sanitizer's documented form. No GPU made this text; tests/gpu runs the real tool."""

from devenv.config.model import Stepping
from devenv.mixed.glue import Glue
from devenv.stacks.compute_sanitizer import first_error

REPORT = """\
COMPUTE-SANITIZER
Invalid __global__ write of size 4 bytes
    at store(float *, int)+0x90 in {root}/kernels.cu:3
    by thread (5,0,0) in block (1,0,0)
    Access to 0x7f0000000094 is out of bounds
        Device Frame: work(float *)+0x40 in {root}/kernels.cu:9
    Saved host backtrace up to driver entry point at kernel launch time
        Host Frame: launch(_object*, _object*) in {root}/kernels.cu:20 [0x9a10] in kernels.so
        Host Frame:  [0x1b29c] in libother.so
        Host Frame: <module> in {root}/main.py:7

ERROR SUMMARY: 1 error
"""


def test_the_first_error_becomes_a_stack(tmp_path):
    report = first_error(REPORT.format(root=tmp_path), Glue(Stepping()))
    (thread,) = report.threads
    assert report.detail == "compute-sanitizer: Invalid __global__ write of size 4 bytes"
    assert (thread.name, "out of bounds" in report.output) == ("GPU block (1,0,0) thread (5,0,0)", True)
    assert [(frame.language, frame.function, frame.line) for frame in thread.frames] == [
        ("gpu", "store(float *, int)", 3),
        ("gpu", "work(float *)", 9),
        ("native", "launch(_object*, _object*)", 20),
        ("python", "<module>", 7),
    ]
    assert first_error("COMPUTE-SANITIZER\nERROR SUMMARY: 0 errors\n", Glue(Stepping())) is None
