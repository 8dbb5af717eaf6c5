"""`--remote` through a real sshd, whose login prints a banner and a greeting."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pexpect
import pytest

from devenv.target.errors import CommandRefused
from tests.remote.conftest import Laptop, laptop
from tests.remote.machines import Network, free_port
from tests.support import wait_until


@pytest.fixture(scope="module")
def up(machine, port, tmp_path_factory):
    """After `up --remote box`. The remote cannot see the workspace's own folder."""
    workspace = laptop(tmp_path_factory.mktemp("up"))
    workspace.there = workspace.there.with_name("the copy")
    machine.sh(f"mount -t tmpfs tmpfs {shlex.quote(str(workspace.root))}")
    workspace.set_remotes(box={"ssh": machine.ssh_arguments(port), "folder": str(workspace.there)})
    workspace.first_up = workspace.devenv("up", "--remote", "box", "--json", "--junit", "junit.xml")
    return workspace


@pytest.fixture
def plain(machine, port, tmp_path):
    """A workspace that needs no `up`."""
    workspace = laptop(tmp_path)
    workspace.env["DEVENV_DEBUG_RUNTIME"] = "system"
    workspace.set_remotes(box={"ssh": machine.ssh_arguments(port), "folder": str(workspace.there)})
    return workspace


def there(workspace, *command, **options):
    return workspace.devenv("run", "--remote", "box", "--", *command, **options)


def test_up_brings_back_the_lock_and_the_reports_and_writes_an_entry(up):
    assert json.loads(up.first_up.stdout)["ok"]
    assert up.read("devenv.toml.lock") == (up.there / "devenv.toml.lock").read_text()
    assert ("<testcase" in up.read("junit.xml"), (up.root / ".devenv-state/envs").exists()) == (True, False)
    (entry,) = (each for each in json.loads(up.read(".vscode/launch.json"))["configurations"] if "remote" in each)
    (task,) = (
        each for each in json.loads(up.read(".vscode/tasks.json"))["tasks"] if each["label"] == entry["preLaunchTask"]
    )
    command = [task["command"].replace("${workspaceFolder}", str(up.root)), *task["args"]]
    assert "up to date" in subprocess.run(command, cwd=up.root, env=up.environ, capture_output=True, text=True).stderr
    python = entry["python"].replace("${workspaceFolder}", str(up.root))
    assert up.proves_a_breakpoint_and_a_step_in("box", python=python) == "login"


def test_an_edit_is_copied_and_a_compiler_error_has_the_local_path(up):
    before = up.read("src/scale.cpp")
    up.write("src/scale.cpp", f'{before}\n#include "{"missing.h"}"\n')
    try:
        assert up.check("src/scale.cpp:12", "--remote", "box", "--", "python", "main.py")["verdict"] == "stale"
        printed = up.devenv("build", "--remote", "box", status=3).stderr
        assert ("scale.cpp" in printed, f"{up.there}/src" in printed) == (True, False)
        assert f"log: {up.there}/.devenv-state/logs/build.log" in printed
    finally:
        up.write("src/scale.cpp", before)
    up.devenv("build", "--remote", "box")
    assert up.report("status", "--remote", "box")["workspace"] == str(up.root)


def test_a_source_that_is_only_there_can_be_opened(up):
    (up.there / "only_there.py").write_text("import calc\ncalc.answer(2)  # calls\n")
    with up.editor("--remote", "box") as editor:
        editor.run(("src/scale.cpp", 12), program="only_there.py")
        editor.stopped()
        source = editor.frames()[-1]["source"]
        assert source["path"] == str(up.there / "only_there.py")
        assert "# calls" in editor.call("source", sourceReference=source["sourceReference"])["content"]


def test_the_other_commands(up):
    up.env["DEVENV_DEBUG_REMOTE"] = "box"
    try:
        crash = up.report("stack", "--", "python", "-c", "import os; os.abort()", status=1)
        assert crash["detail"] == "SIGABRT"
        assert up.report("doctor")["ok"]
        typed = "print 6 * 7\nquit\n"
        stop = ("--debugger", "mixed", "--break", "src/scale.cpp:12", "--", "python", "main.py")
        assert "42" in up.devenv("debug", *stop, input=typed).stdout
        shell = pexpect.spawn(
            up.program, ["shell"], cwd=up.root / "src", env=up.environ, dimensions=(31, 97), timeout=60
        )
        # bash loses a Ctrl+C that comes while it starts a program, so the program itself prints.
        shell.sendline("""sh -c 'echo "$(hostname) $(stty size) $(basename "$PWD")"; exec sleep 99' """)
        shell.expect("login 31 97 src")
        shell.sendintr()
        shell.sendline("exit 5")
        shell.expect(pexpect.EOF)
        assert shell.wait() == 5
    finally:
        del up.env["DEVENV_DEBUG_REMOTE"]


def test_arguments_input_and_output_stay_as_they_are(plain, machine):
    words = ["$(touch hacked)", "a b", "'", "--remote", "", "é\n", str(plain.there)]
    assert there(plain, "printf", "%s|", *words).stdout == "".join(f"{word}|" for word in words)
    noise = os.urandom(3 << 20)
    done = subprocess.run(
        [plain.program, "run", "--remote=box", "cat"],
        cwd=plain.root,
        env=plain.environ,
        input=noise,
        capture_output=True,
    )
    assert (done.stdout == noise, done.returncode) == (True, 0)
    assert there(plain, "sh", "-c", "pwd; exit 7", status=7).stdout == f"{plain.there}\n"
    assert not list(machine.folder.glob("box/home/hacked"))
    # Here `--remote` is the program's own.
    assert plain.devenv("run", "echo", "--remote", "box").stdout == "--remote box\n"


def test_a_report_stays_json_with_a_quote_in_the_path(plain):
    plain.root = plain.root.rename(plain.root.with_name('the "laptop"'))
    report = plain.report("verify", "--remote", "box", "--break", f"{plain.root}/none.py:1", "--", "true", status=2)
    assert f"{plain.root}/none.py" in report["error"]["message"]


def test_a_stop_in_a_file_that_was_edited_there_is_stale(plain):
    plain.write("own.py", "print(1)\n")
    run = ("own.py:1", "--remote", "box", "--runtime", "system", "--", sys.executable, "own.py")
    assert plain.check(*run)["verdict"] == "hit"
    Laptop(plain.there).write("own.py", "print(2)\n")
    assert plain.check(*run)["verdict"] == "stale"


def test_an_entry_that_was_not_copied_is_explained(plain):
    plain.write("own.py", "print(1)\n")
    entry = {"name": "mine", "type": "debugpy", "request": "launch", "program": "own.py"}
    plain.write(".vscode/launch.json", json.dumps({"configurations": [entry]}))
    run = ("own.py:1", "--remote", "box", "--runtime", "system")
    assert "is not copied" in plain.devenv("verify", "--break", *run, "--launch", "mine", status=2).stderr
    assert plain.check(*run, "--", sys.executable, "own.py")["verdict"] == "hit"


def test_nothing_is_copied_while_git_cannot_tell_what_is_ignored(plain):
    plain.write(".git/HEAD", "damaged")
    assert "make `git status` work" in there(plain, "true", status=2).stderr
    assert not (plain.there / "main.py").exists()


def test_only_what_devenv_copied_is_deleted_or_overwritten(plain):
    for name in ("gone/deep.txt", "edited.txt", "same.txt", "edited and gone.txt"):
        plain.write(name, "ours")
    plain.write("tool.sh", "#!/bin/sh\necho ran").chmod(0o755)
    (plain.root / "link").symlink_to("tool.sh")
    copy = Laptop(plain.there)
    copy.write("same.txt", "ours")
    copy.write("results.csv", "theirs")
    assert there(plain, "./link").stdout == "ran\n"

    copy.write("edited.txt", "theirs")
    copy.write("edited and gone.txt", "theirs")
    (copy.root / "main.py").unlink()
    shutil.rmtree(plain.root / "gone")
    for name in ("same.txt", "edited and gone.txt"):
        (plain.root / name).unlink()
    assert "box runs its own edits of edited.txt" in there(plain, "true").stderr
    assert (copy.read("main.py"), (copy.root / "gone").exists()) == (plain.read("main.py"), False)

    plain.write("edited.txt", "ours again")
    plain.write("results.csv", "ours")
    assert "edited.txt, results.csv" in there(plain, "touch", "ran", status=2).stderr
    theirs = ("edited.txt", "results.csv", "edited and gone.txt")
    assert [copy.read(name) for name in (*theirs, "same.txt")] == ["theirs"] * 3 + ["ours"]
    assert not (copy.root / "ran").exists()
    for name in theirs[:2]:
        (copy.root / name).rename(copy.root / f"{name}.kept")
    assert there(plain, "cat", "edited.txt").stdout == "ours again"


def test_a_lock_that_came_back_can_be_reverted_and_deleted(plain):
    lock = plain.root / "devenv.toml.lock"
    for undo, left in ((lock.unlink, None), (lambda: lock.write_text("# old"), "# old")):
        if left:
            undo()
        there(plain, "sh", "-c", f"printf '# new' > {lock.name}")
        assert lock.read_text() == "# new"
        undo()
        there(plain, "true")
        assert [each.read_text() if each.exists() else None for each in (lock, plain.there / lock.name)] == [left] * 2


def test_links_and_private_files(plain, machine, tmp_path):
    plain.write("data/table", "ours")
    plain.write("token", "").chmod(0o600)
    plain.write(".devenv-copied", "This came back with the whole folder.")
    for command in ("init", "add"):
        subprocess.run(["git", command, "."], cwd=plain.root, check=True)
    # git still lists data/table.
    (plain.root / "data").symlink_to((plain.root / "data").rename(tmp_path / "scratch"))
    machine.sh(f"mount -t tmpfs tmpfs {tmp_path}/scratch; printf theirs > {tmp_path}/scratch/table")
    (tmp_path / "link").symlink_to(plain.root)
    plain.env["PWD"] = f"{tmp_path}/link/src"
    printed = there(plain, "sh", "-c", 'stat -c "%a %n" "$0"; cat ../data/table', f"{tmp_path}/link/token", cwd="src")
    assert printed.stdout == f"600 {plain.there}/token\ntheirs"


def test_another_workspace_does_not_replace_a_copy_that_is_in_use(plain, tmp_path):
    other = Laptop(shutil.copytree(plain.root, tmp_path / "other"), plain.env)
    other.write("main.py", "other")
    with plain.start("run", "--remote", "box", "sh", "-c", "echo ready; cat", stdin=subprocess.PIPE) as started:
        assert started.stdout.readline() == "ready\n"
        assert "in use by a command from" in there(other, "true", status=2).stderr
        assert there(plain, "cat", "main.py").stdout == plain.read("main.py")
        started.communicate(timeout=60)
    done = there(other, "cat", "main.py")
    assert (done.stdout, "replaces the copy of" in done.stderr) == ("other", True)


def test_a_clone_of_the_disk_is_not_taken_for_a_shared_one(plain, machine, port, tmp_path):
    plain.set_remotes(box={"ssh": machine.ssh_arguments(port)})
    settings = shlex.quote(str(plain.root / "devenv.toml"))
    clone = tmp_path / "disk"
    clone.mkdir()
    # Each new tmpfs numbers its inodes from the start.
    mount = f"mount -t tmpfs tmpfs {clone}; cp {settings} {clone}; cd {clone}"
    machine.sh(mount)
    plain.prefix = ("unshare", "--mount", "sh", "-ec", f'{mount}; exec "$@"', "sh")
    assert "does not share" in there(plain, "true", status=2).stderr


def test_git_decides_what_is_copied(plain):
    plain.write(".gitignore", "data/\n")
    plain.write("data/large.bin", "")
    plain.write(".hidden/setting", "")
    plain.write("built.so", "")
    plain.edit("pyproject.toml", "[build-system]", "[tool.setuptools_scm]\n[build-system]")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for command in ("init -q", "add main.py", "commit -qm First", "tag v1.2"):
        subprocess.run(["git", *identity, *command.split()], cwd=plain.root, check=True)
    assert there(plain, "git", "describe", "--tags", "--dirty").stdout == "v1.2\n"
    assert [(plain.there / name).exists() for name in ("data", "built.so", ".git/config", ".hidden")] == [0, 0, 0, 1]
    assert "warning" not in there(plain, "true").stderr.replace("Warning", "")


def test_a_shared_folder_is_not_copied_and_another_one_is_not_taken_for_it(plain, machine, port):
    plain.set_remotes(box={"ssh": machine.ssh_arguments(port)})
    before = plain.files()
    assert (there(plain, "pwd").stdout, plain.files()) == (f"{plain.root}\n", before)
    machine.sh(f"mount -t tmpfs tmpfs {shlex.quote(str(plain.root))}")
    assert "set `folder`" in there(plain, "pwd", status=2).stderr

    # A host that the settings do not name gets a folder in its home.
    ssh = shlex.join([shutil.which("ssh"), *machine.ssh_arguments(port)[:-1]])
    Laptop(plain.there).write("ssh", f'#!/bin/sh\nexec {ssh} "$@"\n').chmod(0o755)
    plain.env["PATH"] = f"{plain.there}:{os.environ['PATH']}"
    assert "/home/devenv-workspaces/my laptop-" in plain.devenv("run", "--remote", "127.0.0.1", "pwd").stdout
    plain.env["HOME"] = str(plain.root)
    assert plain.devenv("run", "--remote", "127.0.0.1", "ls").stdout == ""


@pytest.mark.parametrize("fault", ["Ctrl+C", "killed", "dropped", "silent"])
def test_a_fault_leaves_no_process_behind(plain, machine, port, fault):
    with contextlib.closing(Network(port)) as network:
        plain.set_remotes(box={"ssh": machine.ssh_arguments(network.port), "folder": str(plain.there)})
        plain.env["DEVENV_DEBUG_REMOTE_TIMEOUT"] = "5"
        plain.devenv("status")
        assert network.connections == 0
        program = "setsid sleep 987 & echo ready; sleep 987"
        with plain.start("run", "--remote", "box", "sh", "-c", program, start_new_session=True) as started:
            assert started.stdout.readline() == "ready\n"
            assert any("sleep 987" in line for line in machine.commands())
            if fault == "Ctrl+C":
                os.killpg(started.pid, signal.SIGINT)
            elif fault == "killed":
                started.kill()
            elif fault == "dropped":
                network.close()
            else:
                network.is_cut = True
            printed = started.communicate(timeout=60)[1]
        assert started.returncode == {"Ctrl+C": 130, "killed": -9}.get(fault, 3)
        assert ("the connection to box was lost" in printed) == (fault in ("dropped", "silent"))
        wait_until(lambda: not [line for line in machine.commands() if "sleep 987" in line or "devenv" in line], 20)
        assert network.connections == 1


def test_a_host_that_cannot_be_reached_is_explained_in_the_editor_too(plain, machine):
    plain.set_remotes(box={"ssh": machine.ssh_arguments(free_port())})
    printed = there(plain, "true", status=3).stderr
    assert ("Connection refused" in printed, "cannot reach box" in printed) == (True, True)
    with plain.editor("--remote", "box") as editor, pytest.raises(CommandRefused, match=r"(?s)refused.*cannot reach"):
        editor.call("initialize")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"ssh": "-oProxyCommand=touch hacked"}, "does not begin with `-`"),
        ({"host": "login"}, "`host` is not a setting"),
        ({"folder": "/x"}, "needs `ssh` or `kubernetes`"),
        ({"ssh": "a", "kubernetes": {"pod": "b"}}, "both"),
        ({"kubernetes": {"name": "b"}}, 'pod = "dev-0"'),
        ({"launcher": [1]}, "must be text"),
        ({"ssh": [], "launcher": ["env"]}, "must name a host"),
    ],
)
def test_wrong_settings(tmp_path, table, words):
    workspace = laptop(tmp_path)
    workspace.set_remotes(box=table)
    for command in (["status"], ["run", "--remote", "box", "true"]):
        assert words in workspace.devenv(*command, status=2).stderr


def test_a_program_under_a_launcher_here_ignores_no_signal(tmp_path):
    workspace = laptop(tmp_path)
    workspace.env["DEVENV_DEBUG_RUNTIME"] = "system"
    workspace.set_remotes(box={"launcher": ["env"]})
    ignored = ("grep", "SigIgn", "/proc/self/status")
    launched, plain = (
        int(done.stdout.split()[1], 16) for done in (there(workspace, *ignored), workspace.devenv("run", *ignored))
    )
    # Tests that a shell has put in the background ignore some signals from the start.
    assert launched & ~plain == 0


def test_clean(up):
    up.devenv("clean", "--remote", "box")
    assert ((up.there / ".devenv-state").exists(), (up.there / "main.py").exists()) == (False, True)
