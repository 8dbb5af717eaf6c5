"""Real torchrun, with two ranks on the CPU."""

import os

import pytest

from tests.adapter.client import Editor
from tests.printers.test_arrays import install

TRAIN = """\
import torch, torch.distributed as distributed, plain
distributed.init_process_group("gloo")
rank = distributed.get_rank()
own = plain.scale(rank + 10)  # calls
total = torch.tensor(own)
distributed.all_reduce(total)
open(f"total-{rank}", "w").write(str(total.item()))
distributed.destroy_process_group()
"""
TORCHRUN = ("torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "main.py")


@pytest.mark.slow
def test_one_rank_stops_and_the_job_ends(job, toolchain):
    install(job, toolchain, "torch==2.16.0")
    packages = (job.root / "packages").rename(job.root / "site-packages")
    job.write("main.py", TRAIN)
    # torchrun's store listens on every address, so the job gets a network of its own.
    job.prefix = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up; exec "$@"', "sh")
    job.env |= {"PYTHONPATH": str(packages), "GLOO_SOCKET_IFNAME": "lo"}

    def totals():
        return [(path.read_text(), os.unlink(path))[0] for path in sorted(job.root.glob("total-*"))]

    at, command = "src/plain.c:/doubled \\+ 1/", ("--rank", "1", "--", "python", "-m", *TORCHRUN)
    assert job.check(at, "--expect", "doubled=22", *command)["verdict"] == "hit"
    assert totals() == ["44", "44"]
    assert job.check(at, "--expect", "doubled=20", *command)["verdict"] == "wrong-value"
    totals()
    with Editor(job) as editor:
        editor.run("calls", program="", module=TORCHRUN[0], args=list(TORCHRUN[1:]), rank=1)
        assert (editor.stopped(), editor.evaluate("<module>", "rank")) == ("calls", "1")
        editor.step("stepIn")
        assert editor.frames()[0]["source"]["path"] == str(job.root / "src/plain.c")
        assert (editor.step("continue"), editor.stop["exitCode"]) == ("exited", 0)
    assert totals() == ["44", "44"]
