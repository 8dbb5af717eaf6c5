"""Why an editor's breakpoint did not bind, and which stops count for it."""

import sys

import pytest

from devenv.build.provenance import BuildState
from devenv.config.location import ResolvedLocation
from devenv.launch.entry import Launch
from devenv.target.values import Frame, Stop
from devenv.verify import editor_breakpoints

ON_GPU = {"CudaFocus": {"device": "0", "blockIdx": "(0,0,0)", "threadIdx": "(3,0,0)"}}


def breakpoint_at(workspace, file, line):
    launch = Launch(
        name="test",
        debugger="gdb",
        debugger_command=("gdb",),
        program=sys.executable,
        args=(),
        cwd=workspace.root,
        env={},
    )
    return ResolvedLocation(workspace.root / file, line, ""), launch, workspace.root, BuildState()


def unbound_codes(workspace, file, *, loaded=(), has_ended):
    causes = editor_breakpoints.explain_unbound(*breakpoint_at(workspace, file, 6), loaded, has_ended=has_ended)
    return [cause.code for cause in causes]


def test_a_library_is_never_loaded_only_once_the_program_has_ended(bare):
    bare.compile("-O0", "-g")
    assert unbound_codes(bare, "src/plain.c", has_ended=False) == []
    assert unbound_codes(bare, "src/plain.c", has_ended=True) == ["never-loaded"]
    assert unbound_codes(bare, "main.py", has_ended=True) == []


def test_a_bad_build_is_reported_while_the_program_runs(bare):
    bare.compile("-O0")
    assert unbound_codes(bare, "src/plain.c", loaded=[bare.root / "plain.so"], has_ended=False) == ["no-debug-info"]


@pytest.mark.parametrize(("line", "record", "counts"), [(2, {}, False), (2, ON_GPU, True), (5, {}, True)])
def test_a_kernels_line_accepts_only_a_stop_on_the_device(empty, line, record, counts):
    file = empty.write("a.cu", "__global__ void add() {\n    inside();\n}\nvoid host() {\n    outside();\n}\n")
    stop = Stop([Frame("function", file, line)], record=record)
    assert editor_breakpoints.accepts_stop(*breakpoint_at(empty, "a.cu", line), stop) == counts
