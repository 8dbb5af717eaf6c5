"""What the watcher of child processes does to a child that has no debugger."""

import os

import psutil
import pytest

from devenv.target import arch, code_search
from tests.support import codes, wait_until

PARENT = """
import ctypes, os, struct, sys
LOAD, JUMP_IF_EQUAL, RETURN, KILL_PROCESS, ALLOW = 0x20, 0x15, 0x06, 0x80000000, 0x7FFF0000
NUMBER, FIRST_ARGUMENT, SECOND_ARGUMENT = 0, 16, 24
PR_SET_PTRACER, PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, FILTER_MODE = 0x59616D61, 38, 22, 2
gdb = os.getppid()
devenv = int(open(f"/proc/{gdb}/stat").read().rpartition(")")[2].split()[1])
rules = [
    (LOAD, 0, 0, NUMBER), (JUMP_IF_EQUAL, 0, 5, int(sys.argv[1])),
    (LOAD, 0, 0, FIRST_ARGUMENT), (JUMP_IF_EQUAL, 0, 3, PR_SET_PTRACER),
    (LOAD, 0, 0, SECOND_ARGUMENT), (JUMP_IF_EQUAL, 0, 1, devenv),
    (RETURN, 0, 0, KILL_PROCESS), (RETURN, 0, 0, ALLOW),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
assert prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert prctl(PR_SET_SECCOMP, FILTER_MODE, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0
if os.fork() == 0:
    os._exit(0)
print("signal", os.wait()[1] & 127)
"""


@pytest.mark.parametrize(("options", "printed"), [(["--follow-children"], "signal 31"), ([], "signal 0")])
def test_a_followed_child_lets_devenvs_debuggers_attach_under_yama(bare, options, printed):
    """Few machines have Yama, so the call is shown by a seccomp filter that kills whoever makes it."""
    bare.write("main.py", PARENT)
    check = bare.check("src/plain.c:6", *options, "--", "python", "main.py", str(arch.current().prctl))
    assert check["output"].strip() == printed


POOL = """
import concurrent.futures, subprocess
def run(n):
    return subprocess.run(["sh", "-c", f"exit {n % 7}"]).returncode
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    assert list(pool.map(run, range(100))) == [n % 7 for n in range(100)]
subprocess.run(["python", "-c", "import plain; plain.scale(21)"])
"""


def test_many_threads_that_start_children_at_once(bare):
    bare.compile("-g")
    bare.write("main.py", POOL)
    follow = ("--follow-children", "--", "python", "main.py")
    assert bare.check("src/plain.c:6", "--expect", "n=21", *follow)["verdict"] == "hit"
    assert codes(bare.check("src/plain.c:6", "--condition", "n == 1", *follow)) == ["not-reached"]


UNDUMPABLE = """
import ctypes, os
PR_SET_DUMPABLE = 4
def in_child(work):
    if os.fork() == 0:
        work()
        os._exit(0)
    assert os.wait()[1] == 0
def hide():
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
def load():
    ctypes.CDLL("libresolv.so.2")
"""


@pytest.fixture
def unprivileged(bare):
    """A workspace whose devenv lacks the capability that lets root trace any process."""
    if os.geteuid() == 0:
        bare.prefix = ("setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace")
    bare.compile("-g")
    return bare


def test_a_child_that_makes_itself_undumpable_runs_as_it_would_alone(unprivileged):
    unprivileged.write(
        "main.py", UNDUMPABLE + "in_child(lambda: (hide(), in_child(load), load()))\nimport plain\nplain.scale(1)"
    )
    assert unprivileged.check("src/plain.c:6", "--follow-children", "--", "python", "main.py")["verdict"] == "hit"


def test_a_child_that_cannot_be_traced_proves_no_miss(unprivileged):
    unprivileged.write("main.py", UNDUMPABLE + "import plain\nhide()\nin_child(lambda: plain.scale(1))")
    check = unprivileged.check("src/plain.c:6", "--follow-children", "--", "python", "main.py")
    assert (check["verdict"], "was not followed" in check["causes"][0]["detail"]) == ("unproven", True)


def test_a_file_name_that_the_c_library_also_has_does_not_get_every_child_a_debugger(bare):
    source = bare.write("mine/malloc.c", "int one(void) { return 1; }\n")
    bare.compile("-g", source="mine/malloc.c", output="mine.so")
    # The real one's debug information may not be installed.
    bare.write("malloc/malloc.c", "int two(void) { return 2; }\n")
    bare.compile("-g", source="malloc/malloc.c", output="libc.so.6")
    assert code_search.may_hold(bare.root / "mine.so", source, "")
    assert not code_search.may_hold(bare.root / "libc.so.6", source, "")
    assert code_search.may_hold(bare.root / "libc.so.6", bare.root / "malloc/malloc.c", "")


JOB_CONTROL = """
import os, plain, signal, sys
signal.signal(signal.SIGCONT, lambda *_: print("continued"))
def run(work):
    if (child := os.fork()) == 0:
        work()
        os._exit(7)
    status = os.waitpid(child, os.WUNTRACED | os.WCONTINUED)[1]
    print(os.WEXITSTATUS(status) if os.WIFEXITED(status) else "stopped", flush=True)
run(lambda: None)
run(lambda: plain.scale(1))
run(lambda: os.execvp("python", ["python", "-c", "import plain; plain.scale(2); exit(8)"]))
run(lambda: os.kill(os.getpid(), signal.SIGSTOP))
"""


def test_a_parent_sees_no_stop_but_its_childs_own(bare, tmp_path):
    bare.compile("-g")
    bare.write("main.py", JOB_CONTROL)
    bare.env["DEVENV_DEBUG_TRANSCRIPT"] = str(tmp_path / "transcript")
    check = bare.check("src/plain.c:6", "--condition", "n == 0", "--follow-children", "--", "python", "main.py")
    assert check["output"].split() == ["7", "7", "8", "stopped"]
    # Only the two that reach the line get a debugger.
    assert (tmp_path / "transcript").read_text().count("-target-attach") == 2


@pytest.mark.parametrize("depth", [1, 3])
def test_a_fork_stops_the_first_time_that_it_reaches_an_inherited_breakpoint(bare, depth):
    bare.compile("-g")
    forks = f"for _ in range({depth}):\n    if os.fork():\n        os.wait()\n        os._exit(0)\n"
    bare.write("main.py", f"import os, plain\n{forks}plain.scale(5)\nplain.scale(6)\n")
    check = bare.check("src/plain.c:6", "--print", "n", "--follow-children", "--", "python", "main.py")
    assert (check["verdict"], check["values"]) == ("hit", {"n": "5"})


def test_a_child_whose_main_thread_has_ended_is_not_harmed(bare):
    bare.compile("-g")
    bare.write(
        "child.py",
        "import ctypes, os, threading, time\n"
        "threading.Thread(target=lambda: (time.sleep(0.5), __import__('plain'), os._exit(5))).start()\n"
        "ctypes.CDLL('libgcc_s.so.1')\n"
        "ctypes.CDLL(None).pthread_exit(0)\n",
    )
    bare.write("main.py", "import subprocess\nprint(subprocess.call(['python', 'child.py']))\n")
    assert bare.check("src/plain.c:6", "--follow-children", "--", "python", "main.py")["output"].strip() == "5"


STORM = """
import os, subprocess, time
for _ in range(3):
    if os.fork() == 0:
        import plain
        os.setsid()
        while True:
            subprocess.Popen(["sleep", "600"], start_new_session=True)
            time.sleep(0.05)
time.sleep(600)
"""


def test_children_in_sessions_of_their_own_end_with_a_check_that_times_out(bare):
    bare.compile("-g")
    bare.write("main.py", STORM)
    check = bare.check("src/plain.c:6", "--follow-children", "--timeout", "5", "--", "python", "main.py")
    assert codes(check)[0] == "timeout"
    wait_until(lambda: not [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(bare.root)], 15)
