"""Times `run` and Step In through a real sshd on this machine: python -m benchmarks.remote. It needs root."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import format_time, medians, print_comparison, print_row, seconds
from tests.adapter.client import Editor
from tests.remote import machines
from tests.remote.conftest import Laptop, laptop

ROUND_TRIP = 0.05
LOOP = "import calc\nwhile True:\n    calc.answer(1)\n"


def compare_run(workspace: Laptop, remote: str, ssh: list[str], work: str) -> None:
    def bare() -> None:
        subprocess.run(["ssh", *ssh, "true"], check=True, capture_output=True)

    ours, theirs = medians(
        lambda: seconds(lambda: workspace.devenv("run", "--remote", remote, "--", "true")),
        lambda: seconds(bare),
        runs=15,
    )
    print_comparison(work, ours, "`ssh HOST true`", theirs, "2")


def step_in(editor: Editor) -> float:
    """From the request until the editor has the new stack."""
    taken = seconds(lambda: editor.step("stepIn"))
    editor.step("continue")
    return taken


def compare_step_in(workspace: Laptop) -> None:
    workspace.devenv("up", "--no-verify")
    with workspace.editor("--remote", "far") as far, workspace.editor() as near:
        for editor in (far, near):
            editor.run(("src/calc/__init__.py", 5))
            editor.stopped()
        there, here = medians(lambda: step_in(far), lambda: step_in(near), runs=15)
    trips = f"+{(there - here) / ROUND_TRIP:.1f} round trips"
    print_row(
        "Step In and its stack, 50 ms away",
        format_time(there),
        peer=f"locally, {format_time(here)}",
        ratio=trips,
        target="+3",
    )


def main(folder: Path) -> None:
    (folder / "machine").mkdir()
    with machines.machine(folder / "machine") as machine:
        port = machine.start_sshd()
        with contextlib.closing(machines.Network(port, ROUND_TRIP)) as network:
            near, far = machine.ssh_arguments(port), machine.ssh_arguments(network.port)
            workspace, copy = laptop(folder), str(folder / "copy")
            workspace.write("main.py", LOOP)
            workspace.set_remotes(near={"ssh": near, "folder": copy}, far={"ssh": far, "folder": copy})
            workspace.devenv("up", "--remote", "near", "--no-verify")
            compare_run(workspace, "near", near, "`run --remote -- true`, loopback")
            compare_run(workspace, "far", far, "`run --remote -- true`, 50 ms away")
            compare_step_in(workspace)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve())
