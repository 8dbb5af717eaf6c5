"""Real Slurm with two offline nodes, and Open MPI, behind a real sshd."""

import contextlib
import os
import signal

import pytest
import tomli_w
from playwright.sync_api import expect

from tests.adapter.test_vscode import open_at, start_entry, toggles_a_breakpoint, vs_code
from tests.remote.conftest import laptop
from tests.remote.machines import Network
from tests.remote.test_ranks import assert_the_odd_rank_stands_out
from tests.support import Workspace, wait_until

pytestmark = pytest.mark.slow

HOSTS = {"login": "10.9.0.1", "n1": "10.9.0.11", "n2": "10.9.0.12"}
SETTINGS = """\
ClusterName=test
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket={0}/munge.sock
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool-%n
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/%n.pid
TmpFS={0}/tmp-%n
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
KillWait=5
NodeName=n[1-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""
# Each rank adds its own result to the others', so none ends unless all do.
MPI = """\
import ctypes, socket, calc
mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
symbol = lambda name: ctypes.byref(ctypes.c_char.in_dll(mpi, f"ompi_mpi_{name}"))
world, kind, add = map(symbol, ("comm_world", "int", "op_sum"))
rank, total = ctypes.c_int(), ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
own = ctypes.c_int(calc.answer(rank.value))
mpi.MPI_Allreduce(ctypes.byref(own), ctypes.byref(total), 1, kind, add, world)
open(f"total-{rank.value}", "w").write(f"{total.value} on {socket.gethostname()}")
mpi.MPI_Finalize()
"""
MPI_SETTINGS = "pml = ob1\nbtl = self,tcp\nbtl_tcp_if_include = 10.9.0.0/24\nrmaps_base_oversubscribe = 1\n"
AT = "src/scale.cpp:12"


@pytest.fixture(scope="module")
def login(machine, port):
    """The words that enter the cluster's network. sshd stays outside it, where packages can be downloaded."""
    folder = machine.folder / "slurm"
    machine.install("slurmd slurmctld slurm-client munge openmpi-bin libpmix-dev")
    machine.sh(f"mkdir -p {folder}/state {folder}/tmp-n1 {folder}/tmp-n2; mungekey --keyfile {folder}/munge.key")
    (folder / "slurm.conf").write_text(SETTINGS.format(folder))
    (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{ip} {host}\n" for host, ip in HOSTS.items()))
    (folder / "mpi.conf").write_text(MPI_SETTINGS)
    machine.sh(f"cp {folder}/slurm.conf /etc/slurm; mount --bind {folder}/hosts /etc/hosts")
    machine.sh(f"cp {folder}/mpi.conf /etc/openmpi/openmpi-mca-params.conf")
    enter = {host: machine.network(host) for host in HOSTS}
    machine.sh(f"ip -n login link add br0 up type bridge; ip -n login address add {HOSTS['login']}/24 dev br0")
    files = f"--key-file {folder}/munge.key --socket {folder}/munge.sock --pid-file {folder}/munge.pid"
    machine.daemon("munge", f"munged --force --foreground {files}")
    wait_until((folder / "munge.sock").exists)
    machine.daemon("slurmctld", f"{enter['login']} slurmctld -D")
    for node in ("n1", "n2"):
        machine.sh(f"ip -n login link add {node} up master br0 type veth peer eth0 netns {node}")
        machine.sh(f"ip -n {node} address add {HOSTS[node]}/24 dev eth0; ip -n {node} link set eth0 up")
        machine.daemon(node, f"{enter[node]} unshare --uts sh -c 'hostname {node}; exec slurmd -D'")
    wait_until(lambda: machine.sh(f"{enter['login']} sinfo -h -o '%D %t'", check=False) == "2 idle")
    return enter["login"].split()


@pytest.fixture(scope="module")
def cluster(machine, port, login, tmp_path_factory):
    workspace = laptop(tmp_path_factory.mktemp("cluster"))
    workspace.there = workspace.there.with_name("copy")
    workspace.write("mpi.py", MPI)
    host = {"ssh": machine.ssh_arguments(port), "folder": str(workspace.there)}
    mpirun = ["mpirun", "--allow-run-as-root", "-n", "2"]
    launchers = {
        "node": ["srun", "-w", "n2"],
        "ranks": ["srun", "--mpi=pmix", "-N2", "-n3"],
        "brief": ["srun", "--time=1"],
        "mpi": mpirun,
        "login": [],
    }
    workspace.set_remotes(**{name: {**host, "launcher": [*login, *words]} for name, words in launchers.items()})
    workspace.devenv("up", "--remote", "node")
    workspace.jobs = lambda: machine.sh(f"{' '.join(login)} squeue -h -o %t").split()
    return workspace


def totals(cluster):
    """What each rank has written since the last call."""
    files = sorted(cluster.there.glob("total-*"))
    found = [file.read_text() for file in files]
    for file in files:
        file.unlink()
    return found


def nothing_is_left(cluster, machine):
    with contextlib.suppress(AssertionError):
        wait_until(lambda: not cluster.jobs() and not machine.leftovers(), 30)
    assert (cluster.jobs(), machine.leftovers()) == ([], [])


def test_a_breakpoint_and_a_step_in_on_a_compute_node(cluster, machine):
    assert cluster.proves_a_breakpoint_and_a_step_in("node") == "n2"
    nothing_is_left(cluster, machine)


def test_f5_on_the_login_node_stops_on_a_compute_node(cluster, machine, login, tmp_path):
    here = laptop(tmp_path)
    here.set_remotes(node={"launcher": ["srun", "-w", "n1"]})
    here.devenv("up", "--no-verify")
    here.prefix = (*machine.enter, f"--wdns={here.root}", *login)
    assert here.proves_a_breakpoint_and_a_step_in("node") == "n1"


def test_the_entry_for_a_remote_in_vs_code(machine, port, login, tmp_path, chromium):
    shapes = Workspace.of("shapes", tmp_path / "shapes")
    node = {
        "ssh": machine.ssh_arguments(port),
        "folder": str(tmp_path / "copy"),
        "launcher": [*login, "srun", "-w", "n2"],
    }
    shapes.write("devenv.toml", shapes.read("devenv.toml") + tomli_w.dumps({"remotes": {"cluster": node}}))
    shapes.devenv("up", "--remote", "cluster", "--no-verify")
    (tmp_path / "editor").mkdir()
    with vs_code(shapes, tmp_path / "editor", chromium) as page:
        open_at(page, "__init__.py", "src/shapes/__init__.py:5")
        expect(page.locator(".statusbar")).to_contain_text("Ln 5")
        wait_until(lambda: toggles_a_breakpoint(page), 60)
        start_entry(page, "demo (Python + native, on cluster)")
        stack = page.locator(".debug-call-stack .stack-frame")
        expect(stack).to_contain_text(["describe", "<module>"])
        assert machine.sh(f"{' '.join(login)} squeue -h -o %N") == "n2"
        page.keyboard.press("F11")
        expect(page.locator(".tab.active")).to_contain_text("geometry.cpp")
        expect(page.locator(".monaco-breadcrumbs")).not_to_contain_text("copy")
        page.keyboard.press("F5")
        expect(page.locator(".debug-toolbar")).to_be_hidden()


@pytest.mark.parametrize(
    ("remote", "wanted"), [("ranks", ["9 on n1", "9 on n1", "9 on n2"]), ("mpi", ["4 on login"] * 2)]
)
def test_one_rank_of_an_mpi_job(cluster, machine, remote, wanted):
    rank = len(wanted) - 1
    job = ("--remote", remote, "--rank", rank, "--", "python", "mpi.py")
    assert cluster.check(AT, "--expect", f"n={rank}", *job)["verdict"] == "hit"
    assert totals(cluster) == wanted
    assert cluster.check(AT, "--expect", "n=0", *job)["verdict"] == "wrong-value"
    totals(cluster)
    with cluster.editor("--remote", remote, "--rank", str(rank)) as editor:
        editor.run(("src/calc/__init__.py", 5), program=str(cluster.root / "mpi.py"), rank=rank)
        editor.stopped()
        assert editor.evaluate("answer", "n") == str(rank)
        assert editor.call("threads")["threads"][0]["name"] == f"Main thread of rank {rank}"
        editor.step("stepIn")
        assert editor.frames()[0]["source"]["path"] == str(cluster.root / "src/module.c")
        assert (editor.step("continue"), editor.stop["exitCode"]) == ("exited", 0)
    assert totals(cluster) == wanted
    nothing_is_left(cluster, machine)


def test_mpirun_as_the_command(cluster):
    job = ("--remote", "login", "--rank", "1", "--", "mpirun", "--allow-run-as-root", "-n", "2", "python", "mpi.py")
    assert cluster.check(AT, "--expect", "n=1", *job)["verdict"] == "hit"
    assert totals(cluster) == ["4 on login"] * 2
    assert cluster.check("src/calc/__init__.py:5", "--step-in", "src/module.c:6", *job)["causes"] == []
    assert totals(cluster) == ["4 on login"] * 2


def test_the_stacks_of_a_hung_job_on_two_nodes(cluster, machine, login):
    cluster.write(
        "hang.py", "import os, time\ntime.sleep(300) if os.environ['SLURM_PROCID'] != '1' else os.read(os.pipe()[0], 1)"
    )
    hang = ("python", "hang.py")
    printed = cluster.devenv("stack", "--remote", "ranks", "--timeout", "5", "--", *hang, status=1).stdout
    assert_the_odd_rank_stands_out(printed)
    srun = ("srun", "-N2", "-n3", *hang)
    assert_the_odd_rank_stands_out(
        cluster.devenv("stack", "--remote", "login", "--timeout", "5", "--", *srun, status=1).stdout
    )
    nothing_is_left(cluster, machine)

    cluster.write("stacks.sh", f"{' '.join(srun)} &\nsleep 4\ndevenv stack --pid $!\nkill $!")
    assert_the_odd_rank_stands_out(cluster.devenv("run", "--remote", "login", "sh", "stacks.sh").stdout)
    nothing_is_left(cluster, machine)


@pytest.mark.parametrize("fault", ["Ctrl+C", "Ctrl+C in the queue", "dropped"])
def test_a_fault_leaves_no_job(cluster, machine, port, login, fault):
    with contextlib.closing(Network(port)) as network:
        settings = cluster.read("devenv.toml")
        cluster.write("devenv.toml", settings.replace(f"-p{port}", f"-p{network.port}"))
        is_queued = "queue" in fault
        if is_queued:
            machine.sh(f"{' '.join(login)} salloc --no-shell --exclusive -w n2")
        with cluster.start(
            "run", "--remote", "node", "sh", "-c", "echo ready >&2; sleep 300", start_new_session=True
        ) as started:
            awaited = "to start the job" if is_queued else "ready"
            assert any(awaited in line for line in started.stderr)
            cluster.write("devenv.toml", settings)
            assert sorted(cluster.jobs()) == (["PD", "R"] if is_queued else ["R"])
            if fault == "dropped":
                network.close()
            else:
                os.killpg(started.pid, signal.SIGINT)
            assert started.wait(60) == (3 if fault == "dropped" else 130)
    if is_queued:
        assert cluster.jobs() == ["R"]
        machine.sh(f"{' '.join(login)} scancel --user=root")
    nothing_is_left(cluster, machine)


def test_a_time_limit_at_a_breakpoint(cluster, machine):
    with cluster.editor("--remote", "brief") as editor:
        editor.run(("src/scale.cpp", 12))
        editor.stopped()
        editor.adapter.inbox.deadline.extend(180)
        editor.event("terminated")
        wait_until(lambda: "time limit" in editor.adapter.console.text, 30)
    nothing_is_left(cluster, machine)
