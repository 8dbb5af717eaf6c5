import fcntl
import json
import os
import select
import shlex
import signal
import struct
import subprocess
import termios
from xml.etree import ElementTree

import pytest

from devenv.target.gdb import mi
from tests.adapter.client import Editor
from tests.container.conftest import USER, container_of, give_away, users_workspace
from tests.mi import session
from tests.support import Workspace, codes, wait_until
from tests.toolchain import index
from tests.vendors.test_cuda import KERNEL_VERDICT
from tests.verify.test_batch import assert_text_arrives

PASSWORD = "mirror-pass-51c9"
PACKAGES = """
import importlib.metadata as m, os, sys
print(sorted((d.name, d.version) for d in m.distributions()), sorted(os.listdir(sys.base_prefix + "/conda-meta")))
"""


@pytest.fixture(scope="module")
def up(client, tmp_path_factory):
    with users_workspace("shapes", tmp_path_factory.mktemp("container")) as workspace:
        # The pins' mirror takes any password.
        if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
            workspace.env["CONDA_CHANNEL_ALIAS"] = alias.replace("://", f"://reader:{PASSWORD}@")
        workspace.first = workspace.devenv("up", "--json")
        yield workspace


def copy_lock(source, destination):
    """Copies the lock, with the `uv.toml` that it was made from."""
    for file in (*source.root.glob("uv.toml"), source.root / "devenv.toml.lock"):
        destination.write(file.name, file.read_text())


def commands_inside(client, workspace):
    return [process[-1] for process in client.top(container_of(client, workspace))["Processes"]]


def test_auto_proves_the_example_in_a_container_as_the_hosts_user(client, up):
    report = json.loads(up.first.stdout)
    assert (report["ok"], report["runtime"], len(report["checks"])) == (True, "container", 2)
    assert "since a container engine answers" in up.first.stderr
    assert up.python("import getpass, os, sys; getpass.getuser(); print(os.getuid(), sys.base_prefix[:12])") == (
        f"{USER} /opt/devenv/"
    )
    assert {path.lstat().st_uid for path in up.root.rglob("*")} == {USER}
    host = client.inspect_container(container_of(client, up))["HostConfig"]
    assert (host["CapAdd"], host["Privileged"], host["PortBindings"] or {}) == (["SYS_PTRACE"], False, {})
    assert up.check("src/geometry.cpp:/throw/")["verdict"] == "missed"
    assert all(stage["current"] for stage in up.report("status")["stages"].values())
    up.devenv("render", "--check")


def test_a_mirrors_password_reaches_the_container_and_stays_out_of_the_image_and_the_workspace(client, up):
    if not up.env.get("CONDA_CHANNEL_ALIAS"):
        pytest.skip("this run uses no mirror")
    assert PASSWORD in up.python("import os; print(os.environ['CONDA_CHANNEL_ALIAS'])")
    image = client.inspect_container(container_of(client, up))["Image"]
    assert PASSWORD not in json.dumps([client.history(image), client.inspect_image(image)])
    up.devenv("run", "--", "grep", "-rlF", PASSWORD, "/opt/devenv", ".devcontainer", "devenv.toml.lock", status=1)


def test_the_hosts_pip_conf_and_netrc_are_followed_inside(up, tmp_path):
    index.add_wheel(tmp_path, "only_on_our_index", "1.0")
    settings, lock = up.read("devenv.toml"), up.read("devenv.toml.lock")
    with index.serving(tmp_path) as address:
        (tmp_path / "only-on-our-index").symlink_to("only_on_our_index")
        files = Workspace(tmp_path)
        pip_conf = files.write("pip.conf", f"[global]\nextra-index-url = http://{address}\n")
        netrc = files.write("netrc", f"machine 127.0.0.1 login {index.USER} password {index.PASSWORD}\n")
        up.write("devenv.toml", f"toolchain.pip = ['only-on-our-index']\n{settings}")
        try:
            assert "only-on-our-index" in up.devenv("lock", status=3).stderr
            configured = {"PIP_CONFIG_FILE": str(pip_conf), "NETRC": str(netrc)}
            Workspace(up.root, up.env | configured, prefix=up.prefix).devenv("up", "--no-verify")
            assert up.python("import only_on_our_index as package; print(package.ORIGIN)") == "our index"
            up.devenv("run", "--", "grep", "-rlF", index.PASSWORD, ".", status=1)
        finally:
            up.write("devenv.toml", settings)
            up.write("devenv.toml.lock", lock)
            up.devenv("up", "--no-verify")


def test_the_packages_inside_are_the_local_ones(up, tmp_path):
    local = Workspace.of("shapes", tmp_path / "local")
    copy_lock(up, local)
    local.devenv("build", "--locked")
    assert local.python(PACKAGES) == up.python(PACKAGES)
    assert "pybind11" in up.python(PACKAGES)


def test_an_edit_rebuilds_one_unit_and_no_image(client, up):
    container = container_of(client, up)
    up.edit("src/geometry.cpp", "a shape needs", "each shape needs")
    assert up.check("src/geometry.cpp:/return result/")["verdict"] == "stale"
    progress = up.devenv("up", "--locked", "--no-verify").stderr
    assert "compiled 1 of 2" in progress
    assert "building on" not in progress
    assert container_of(client, up) == container


def test_with_nothing_changed_the_host_goes_straight_to_the_container(up):
    up.devenv("up")
    quick = Workspace(up.root, up.env | {"PYTHONPROFILEIMPORTTIME": "1"}, prefix=up.prefix)
    for command in (["up"], ["run", "true"]):
        assert "docker" in quick.devenv(*command).stderr
        assert "docker" not in quick.devenv(*command).stderr
    assert "nothing has changed" in quick.devenv("up").stderr
    up.edit("demo.py", "3, 4", "3, 5")
    up.devenv("up", status=1)
    up.edit("demo.py", "3, 5", "3, 4")


def test_verbose_reaches_the_container_for_that_command_only(up):
    # Only the devenv inside becomes the program.
    assert "becoming true" in up.devenv("--verbose", "run", "true").stderr
    assert "becoming true" not in up.devenv("run", "true").stderr


def test_run_keeps_streams_folder_arguments_and_status(up):
    code = "import os, sys; sys.stdout.buffer.write(sys.stdin.buffer.read())\n"
    code += "print(os.getcwd(), sys.argv[1:], file=sys.stderr); exit(7)"
    data = os.urandom(3_000_000)
    words = ["a b", "$HOME", "two\nlines", "é", "-C"]
    command = [*up.prefix, up.program, "-C", "src", "run", "python", "-c", code, *words]
    done = subprocess.run(command, cwd=up.root, env=up.environ, input=data, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (7, f"{up.root}/src {words}\n")
    assert done.stdout == data


def test_odd_text_reaches_the_program_inside(up):
    inside = Workspace(up.root, dict(up.env), prefix=up.prefix)
    settings = up.read("devenv.toml")
    up.write("devenv.toml", f"container.pass_env = ['ODD']\n{settings}")
    for command in (["run"], ["run"], ["verify", "--break", "odd.py:4", "--debugger", "mixed"]):
        assert_text_arrives(inside, 0, *command)
    up.write("devenv.toml", settings)
    give_away(up.root)


def test_reports_reach_the_hosts_files(up):
    home = up.root.parent / "home"
    ci = Workspace(up.root, up.env | {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": f"{home}/md"}, prefix=up.prefix)
    done = ci.devenv("verify", "--break", "demo.py:3", "--expect", "1=2", "--junit", home / "r.xml", status=1)
    assert done.stderr.count("::error file=demo.py,line=3,") == 1
    assert ElementTree.parse(home / "r.xml").find("testsuite").get("failures") == "1"
    assert "| wrong-value |" in (home / "md").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_behind(client, up, number):
    devenv = up.start("run", "--", "sh", "-c", "sleep 601 & echo started; sleep 602")
    assert devenv.stdout.readline() == "started\n"
    wait_until(lambda: {"sleep 601", "sleep 602"} <= set(commands_inside(client, up)))
    devenv.send_signal(number)
    devenv.communicate(timeout=60)
    assert devenv.returncode == (-number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not any("sleep 60" in command for command in commands_inside(client, up)), 20)


def test_a_terminal_keeps_its_size_and_its_ctrl_c(client, up):
    master, slave = os.openpty()
    seen = b""

    def resize(rows, columns):
        fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def shows(text):
        nonlocal seen
        seen += os.read(master, 4096) if select.select([master], [], [], 0.1)[0] else b""
        return text in seen

    resize(31, 97)
    before = termios.tcgetattr(slave)
    script = "stty size; trap 'stty size' WINCH; read line; echo got $line; while :; do sleep 0.1; done"
    own = {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
    devenv = up.start("run", "--", "sh", "-c", script, stdin=slave, stdout=slave, stderr=slave, **own)
    wait_until(lambda: shows(b"31 97"))
    os.write(master, b"typed\r")
    wait_until(lambda: shows(b"got typed"))
    resize(40, 120)
    wait_until(lambda: shows(b"40 120"))
    os.write(master, b"\x03")
    assert devenv.wait(60) == 130
    assert termios.tcgetattr(slave) == before
    assert not any("stty" in command for command in commands_inside(client, up))


@pytest.mark.parametrize(("line", "reason"), [(11, "breakpoint-hit"), (7, "exited-normally")])
def test_the_hosts_launch_entry_stops_inside(up, line, reason):
    entries = json.loads(up.read(".vscode/launch.json").replace("${workspaceFolder}", str(up.root)))["configurations"]
    entry = next(entry for entry in entries if entry["name"] == "demo (native, in the container)")
    pipe = entry["pipeTransport"]
    # As an editor starts it: the debugger's command line is one argument, and the terminal's variables are absent.
    start = shlex.join([*up.prefix, pipe["pipeProgram"], *pipe["pipeArgs"], f"{pipe['debuggerPath']} --interpreter=mi"])
    command = ["sh", "-c", f"cd {shlex.quote(pipe['pipeCwd'])} && exec {start}"]
    with session(command, {"PATH": os.defpath, "HOME": up.env["HOME"]}, 120) as (gdb, stops):
        for step in entry["setupCommands"]:
            gdb.send(step["text"])
        gdb.send(f"-environment-cd {mi.quote(entry['cwd'])}")
        gdb.send(f"-file-exec-and-symbols {mi.quote(entry['program'])}")
        gdb.send(f"-exec-arguments {shlex.join(entry['args'])}")
        gdb.send(f"-break-insert -f --source {mi.quote(up.root / 'src/geometry.cpp')} --line {line}")
        gdb.send("-exec-run")
        assert stops.take()["reason"] == reason
        if line == 11:
            assert gdb.send("-data-evaluate-expression sides")["value"].endswith("= {3, 4}")


def test_step_in_from_an_editor_on_the_host(up):
    with Editor(up) as editor:
        editor.begin(program="demo.py")
        editor.set("src/shapes/__init__.py", 5)
        editor.call("configurationDone")
        editor.stopped()
        editor.step("stepIn")
        assert (editor.names(), editor.evaluate("describe", "sides[1]")) == (["area", "describe", "<module>"], "4")
        assert (editor.step("continue"), editor.output.text) == ("exited", "triangle: 6\n")


def test_a_stopped_or_deleted_container_comes_back(client, up):
    client.stop(container_of(client, up))
    assert not up.report("status")["stages"]["container"]["current"]
    assert up.python("print(1)") == "1"
    client.remove_container(container_of(client, up), force=True)
    assert up.python("import shapes; print(shapes.area('box', [2, 3]))") == "6.0"


def test_a_docker_context_is_honoured(up):
    env = up.env | {"DOCKER_HOST": None}
    create = ["docker", "context", "create", "ours", "--docker", f"host={os.environ['DOCKER_HOST']}"]
    chosen = Workspace(up.root, env | {"DOCKER_CONTEXT": "ours"}, prefix=up.prefix)
    assert "no Docker context `ours`" in chosen.devenv("run", "true", status=3).stderr
    subprocess.run([*up.prefix, *create], env=Workspace(up.root, env).environ, check=True, capture_output=True)
    assert chosen.python("print(1)") == "1"


def test_a_moved_checkout_and_a_switch_are_rebuilt_and_clean_spares_others(client, up, tmp_path):
    with users_workspace("calc", tmp_path) as calc:
        calc.write("devenv.toml.lock", up.read("devenv.toml.lock"))
        give_away(calc.root)
        calc.devenv("up", "--runtime", "container", "--no-verify")
        old = container_of(client, calc)
        calc.root = calc.root.rename(tmp_path / "moved")
        assert "devenv up" in calc.devenv("run", "true", status=2).stderr
        assert calc.report("up")["ok"]
        assert not client.containers(all=True, filters={"id": old})

        (library,) = calc.root.glob("src/calc/*.so")
        library.write_bytes(b"another environment's")
        assert "is not the one that was built here" in calc.devenv("build").stderr

        tag = calc.report("status")["stages"]["image"]["detail"]
        theirs = client.create_container(tag, ["sleep", "600"], name=f"devenv-theirs-{os.getpid()}")["Id"]
        try:
            client.start(theirs)
            assert "removed container" in calc.devenv("down").stderr
            assert not client.containers(all=True, filters={"label": f"devenv-debug.workspace={calc.root}"})
            assert "removed image" in calc.devenv("clean").stderr
            assert client.inspect_container(theirs)["State"]["Running"]
            assert up.python("print(1)") == "1"
        finally:
            client.remove_container(theirs, force=True)


def test_a_failed_image_build_says_why(client, tmp_path):
    with users_workspace("calc", tmp_path) as calc:
        calc.write("devenv.toml", "container.apt = ['no-such-package']")
        error = calc.report("up", "--runtime", "container", status=3)["error"]
        assert "no-such-package" in error["excerpt"]
        assert "no-such-package" in calc.read(error["log"])


@pytest.mark.slow
def test_the_cuda_example_gives_the_same_verdicts_in_a_container(client, tmp_path):
    with users_workspace("cuda", tmp_path) as cuda:
        report = cuda.report("up", "--runtime", "container")
        assert [(check["debugger"], check["verdict"]) for check in report["checks"]] == [
            ("cuda-gdb", "hit"),
            ("cuda-gdb", KERNEL_VERDICT),
        ]
        build = (
            "nvcc -g -shared -Xcompiler -fPIC -I$(python -c 'import sysconfig as s; print(s.get_path(\"include\"))')"
        )
        cuda.devenv("run", "--", "sh", "-c", f"{build} vector_add.cu -o vector_add.so")
        without = cuda.check("vector_add.cu:6", "--", "python", "-S", "demo.py")
        assert without["verdict"] == "missed"
        assert "no-device-debug-info" in codes(without)


@pytest.mark.slow
def test_podman_runs_and_verifies_the_same_image(client, up, tmp_path, podman):
    tag = up.report("status")["stages"]["image"]["detail"]
    address, other = podman
    list(other.load_image(client.get_image(tag)))
    shapes = Workspace.of("shapes", tmp_path / "shapes", env={"DOCKER_HOST": address, "DEVENV_DEBUG_RUNTIME": None})
    copy_lock(up, shapes)
    try:
        done = shapes.devenv("up", "--runtime", "container", "--json")
        assert json.loads(done.stdout)["ok"]
        assert "building on" not in done.stderr
        assert shapes.check("src/geometry.cpp:/throw/")["verdict"] == "missed"
        assert shapes.devenv("run", "sh", "-c", "cat; exit 5", input="typed", status=5).stdout == "typed"
    finally:
        assert "removed container" in shapes.devenv("clean").stderr
