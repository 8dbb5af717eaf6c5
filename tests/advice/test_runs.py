"""Advice on how the program ran, and on the check itself."""

import shlex

import pytest

from tests.advice.conftest import CALL, DEBUG, quoted

CHILD = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {CALL!r}], check=True)\n"


@pytest.fixture
def user(user):
    user.workspace.compile(*DEBUG)
    return user


@pytest.mark.slow
def test_pytest_xdist_in_addopts(user, install):
    install("pytest-xdist")
    user.workspace.write("pytest.ini", "[pytest]\naddopts = -n 2\n")
    user.workspace.write("test_plain.py", "import plain\ndef test_a(): pass\ndef test_b(): plain.scale(21)\n")
    user.subject = ("--", "python", "-m", "pytest", "-q")
    fix = user.is_told("child-process")
    assert "follow-fork-mode" not in fix
    user.subject += (quoted(fix)[0],)
    user.gets_a_hit()


@pytest.mark.slow
def test_one_child_in_an_editor(user, python):
    user.workspace.write("main.py", CHILD)
    entry = {"type": "cppdbg", "program": python, "args": ["main.py"]}
    user.writes_entry(**entry)
    option, command = quoted(user.is_told("child-process"))
    user.writes_entry(**entry, setupCommands=[{"text": command}])
    user.gets_a_hit()
    user.writes_entry(**entry)
    user.passes(option)
    user.gets_a_hit()


@pytest.mark.slow
def test_a_second_child_in_an_editor(user, python):
    user.workspace.write("main.py", f"import os\nos.system('true')\n{CHILD}")
    user.writes_entry(type="cppdbg", program=python, args=["main.py"])
    user.writes_entry(type=quoted(user.is_told("child-process"))[1].strip('"'), python=python, program="main.py")
    user.gets_a_hit()


def test_an_entry_whose_program_is_a_script(user, python):
    user.workspace.write("main.py", f"#!{python}\n{CALL}").chmod(0o755)
    user.writes_entry(type="cppdbg", program="${workspaceFolder}/main.py")
    assert "the script's interpreter" in user.is_told("program-not-binary", "unproven")
    user.writes_entry(type="cppdbg", program=python, args=["main.py"])
    user.gets_a_hit()


@pytest.mark.slow
def test_a_crash_before_the_line(user):
    user.workspace.write("main.py", f"import ctypes\nctypes.string_at(0)\n{CALL}")
    _, *arguments = shlex.split(quoted(user.is_told("program-failed"))[0])
    assert "main.py:2" in user.workspace.devenv(*arguments, status=1).stdout
    user.workspace.edit("main.py", "ctypes.string_at(0)", "")
    user.gets_a_hit()


@pytest.mark.slow
def test_a_slow_program(user):
    user.workspace.write("main.py", f"import time\ntime.sleep(6)\n{CALL}")
    user.passes("--timeout 5")
    user.passes(quoted(user.is_told("timeout"))[0])
    user.gets_a_hit()


@pytest.mark.slow
def test_a_condition_that_is_never_true(user):
    user.passes("--condition 'n == 20'")
    user.options = tuple(shlex.split(quoted(user.is_told("not-reached"))[0]))
    assert user.check()["values"]["n == 20"] == "0"
    user.gets_a_hit()


@pytest.mark.slow
def test_a_condition_that_is_refused(user):
    user.passes("--condition 'absent == 21'")
    user.is_told("breakpoint-refused", detail="absent")
    user.options = ("--condition", "n == 21")
    user.gets_a_hit()


@pytest.mark.slow
def test_lines_without_code(user):
    user.at = "src/plain.c:5"
    user.passes(quoted(user.is_told("no-code-at-line", "moved"))[0])
    user.gets_a_hit()
    user.workspace.write("src/plain.c", user.workspace.read("src/plain.c") + "#if 0\nint absent;\n#endif\n")
    user.workspace.compile(*DEBUG)
    user.at, user.expect = "src/plain.c:/absent/", "1=1"
    user.passes(quoted(user.is_told("no-code-at-line"))[-1])
    user.gets_a_hit()


@pytest.mark.slow
def test_wrong_expectations(user):
    user.expect = "dubled=43"
    user.expect = f"{quoted(user.is_told('value-unreadable', 'wrong-value'))[0]}=43"
    user.is_told("value-differs", "wrong-value", detail="`doubled` is 42")
    user.expect = "doubled=42"
    user.options = ("--then-next", "src/plain.c:10")
    user.options = ("--then-next", *quoted(user.is_told("step-elsewhere", "moved")))
    user.gets_a_hit()


@pytest.mark.slow
def test_a_set_up_command_that_fails(user, python):
    entry = {"type": "cppdbg", "program": python, "args": ["main.py"]}
    user.writes_entry(**entry, setupCommands=[{"text": "nonsense"}])
    assert "remove that command" in user.is_told("debugger-broken", "unproven", detail="nonsense")
    user.writes_entry(**entry, miDebuggerPath="/absent/gdb")
    assert "correct the path /absent/gdb" in user.is_told("debugger-broken", "unproven")
    user.writes_entry(**entry)
    user.gets_a_hit()
