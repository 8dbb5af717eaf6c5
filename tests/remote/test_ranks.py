"""`--rank`, and the stacks of a job. A few lines of Python are the launcher here; test_cluster.py has real ones."""

import os
import signal

import pytest

from tests.adapter.client import Editor
from tests.support import wait_until

# As torchrun does, it gives each rank RANK and WORLD_SIZE. It also runs the code with the breakpoint itself.
LAUNCHER = """\
import os, subprocess, sys
import plain
plain.scale(1000)
start = lambda rank: subprocess.Popen(sys.argv[1:], env={**os.environ, "RANK": str(rank), "WORLD_SIZE": "3"})
sys.exit(max([each.wait() for each in list(map(start, range(3)))]))
"""
RANK = """\
import os, sys, time, plain
rank = int(os.environ["RANK"])
result = plain.scale(rank)  # calls
if sys.argv[1:] == ["hang"]:
    print("ready", flush=True)
    time.sleep(99) if rank != 1 else os.read(os.pipe()[0], 1)
open(f"done-{rank}", "w").write(os.environ.get("TORCH_NCCL_ENABLE_MONITORING", ""))
sys.exit(int(sys.argv[1:] == ["fail"]))
"""
JOB = ("--", "python", "launch.py", "python", "main.py")
AT = "src/plain.c:/doubled \\+ 1/"


@pytest.fixture
def job(job):
    job.write("launch.py", LAUNCHER)
    job.write("main.py", RANK)
    return job


def finished(job):
    return [path.read_text() for path in sorted(job.root.glob("done-*"))]


@pytest.mark.parametrize(("at", "value"), [(AT, "doubled=4"), ("main.py:4", "result=5")])
def test_verify_stops_only_in_that_rank_and_lets_the_job_end(job, at, value):
    assert job.check(at, "--rank", "2", "--expect", value, *JOB)["verdict"] == "hit"
    assert finished(job) == ["0"] * 3
    assert job.check(at, "--rank", "1", "--expect", value, *JOB)["verdict"] == "wrong-value"


def test_a_job_that_fails_and_a_rank_that_it_lacks(job):
    report = job.report("verify", "--break", AT, "--rank", "0", *JOB, "fail", status=1)
    assert (report["checks"][0]["verdict"], report["ok"]) == ("hit", False)
    assert "ended with status 1" in report["error"]["message"]
    assert "rank 7, only 0, 1, 2" in job.devenv("verify", "--break", AT, "--rank", "7", *JOB, status=2).stderr
    assert "put srun first" in job.devenv("verify", "--break", AT, "--rank", "0", "--", "srun", "true", status=2).stderr


def test_one_devenv_for_each_rank(job):
    each = (job.program, "verify", "--rank", "1", "--break", AT, "--expect", "doubled=2", "--", "python", "main.py")
    done = job.devenv("run", "python", "launch.py", *each)
    assert (done.stdout.count("hit  "), finished(job)) == (1, ["0"] * 3)
    assert done.stderr.count("runs with no debugger") == 2


def test_threads_are_named_by_rank(job):
    with Editor(job) as editor:
        editor.run("calls", program="launch.py", args=["python", "main.py"], rank=1)
        assert editor.stopped() == "calls"
        (thread,) = editor.call("threads")["threads"]
        assert thread["name"].startswith("Main thread of rank 1")
        wait_until(lambda: len(finished(job)) == 2)
        editor.step("stepIn")
        assert editor.frames()[0]["source"]["name"] == "plain.c"
        assert (editor.step("continue"), editor.stop["exitCode"]) == ("exited", 0)
        assert "init_process_group" in editor.adapter.console.text


def assert_the_odd_rank_stands_out(printed):
    headings = [line for line in printed.splitlines() if " of rank" in line]
    assert [line.partition(" of ")[2] for line in headings] == ["rank 1", "ranks 0, 2"], printed


def test_the_stacks_of_a_hung_job(job):
    with job.start("run", *JOB, "hang", start_new_session=True) as launcher:
        try:
            assert "".join(launcher.stdout.readline() for _ in range(3)).count("ready") == 3
            assert_the_odd_rank_stands_out(job.devenv("stack", "--pid", launcher.pid).stdout)
            (thread,) = job.report("stack", "--pid", launcher.pid, "--rank", "2")["threads"]
            assert thread["rank"] == 2
        finally:
            os.killpg(launcher.pid, signal.SIGKILL)
    assert_the_odd_rank_stands_out(job.devenv("stack", "--timeout", "3", *JOB, "hang", status=1).stdout)
    job.env["MASTER_ADDR"] = str(job.root)
    each = (job.program, "stack", "--timeout", "4", "--", "python", "main.py", "hang")
    assert_the_odd_rank_stands_out(job.devenv("run", "python", "launch.py", *each, status=1).stdout)
