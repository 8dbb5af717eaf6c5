"""`verify --launch` on entries that work in pairs: `pythoncpp`, compounds and `attach`."""

import subprocess

import pytest

from tests.launch.support import check, python_of, refusal, write
from tests.support import codes

PYTHON = {"name": "py", "type": "debugpy", "request": "launch", "program": "${workspaceFolder}/main.py"}
OTHER = PYTHON | {"name": "other", "program": "${workspaceFolder}/other.py"}
ATTACH = {
    "name": "native",
    "type": "cppdbg",
    "request": "attach",
    "program": "${command:python.interpreterPath}",
    "processId": "${command:pickProcess}",
}
CODELLDB = {"name": "native", "type": "lldb", "request": "attach", "pid": "${command:pickMyProcess}"}
PAIR = {"name": "pair", "type": "pythoncpp", "request": "launch", "pythonLaunchName": "py", "cppAttachName": "native"}
BOTH = {"name": "both", "configurations": ["py", "native"]}
FAILING = {"setupCommands": [{"text": "no-such-command"}]}


@pytest.fixture
def built(bare):
    bare.compile("-O0", "-g")
    bare.write("other.py", "import plain\n")
    return bare


def test_pythoncpp_attaches_to_the_program_of_its_python_entry(built):
    write(built, PAIR, PYTHON, OTHER, ATTACH | {"processId": ""})
    result = check(built, "pair")
    assert (result["verdict"], result["debugger"], result["launch"]) == ("hit", "gdb", "pair")
    write(built, PAIR | {"pythonLaunchName": "other"}, PYTHON, OTHER, ATTACH)
    assert check(built, "pair")["verdict"] == "missed"


def test_a_failed_set_up_command_ends_both_halves(built):
    write(built, PAIR, PYTHON, ATTACH | FAILING)
    assert codes(check(built, "pair")) == ["debugger-broken"]
    assert "no-such-command" in refusal(built, "pair", at="main.py:3")


@pytest.mark.slow
def test_pythoncpps_defaults_run_the_open_file(built):
    write(built, {"name": "pair", "type": "pythoncpp", "pythonConfig": "default", "cppConfig": "default (gdb) Attach"})
    assert "--file PATH" in refusal(built, "pair")
    assert check(built, "pair", "--file", "main.py")["verdict"] == "hit"
    assert check(built, "pair", "--file", "other.py")["verdict"] == "missed"
    result = built.check("main.py:3", "--expect", "result=43", "--launch", "pair")
    assert (result["verdict"], result["debugger"]) == ("hit", "debugpy")


@pytest.mark.slow
def test_a_compound_is_checked_by_the_member_that_can_stop_there(built, debugger):
    # The program's own stops in Python must not hold the check up.
    built.edit("main.py", "import plain", "import plain; breakpoint()")
    attach = ATTACH if debugger == "gdb" else CODELLDB
    write(built, PYTHON, OTHER, attach, compounds=[BOTH, {"name": "wrong", "configurations": ["other", "native"]}])
    result = check(built, "both")
    assert (result["verdict"], result["debugger"]) == ("hit", debugger)
    assert check(built, "wrong")["verdict"] == "missed"
    built.edit("main.py", "; breakpoint()", "")
    assert built.check("main.py:3", "--launch", "both")["verdict"] == "hit"


@pytest.mark.slow
def test_an_attach_entry_gets_the_program_that_it_pairs_with_or_the_command(built):
    write(built, PYTHON, OTHER, ATTACH)
    assert "`py`, `other` could start it" in refusal(built, "native")
    assert check(built, "native", "--", "python", "main.py")["verdict"] == "hit"
    assert check(built, "native", "--", "python", "other.py")["verdict"] == "missed"
    write(built, PYTHON, OTHER, ATTACH, compounds=[BOTH])
    assert check(built, "native")["verdict"] == "hit"
    write(built, PYTHON, ATTACH)
    built.edit("src/plain.c", "doubled + 1", "doubled + 2")
    assert check(built, "native")["verdict"] == "stale"


@pytest.mark.slow
@pytest.mark.parametrize("debugger", ["lldb"], indirect=True)
def test_a_failed_command_ends_codelldb_and_not_lldb_dap(built, debugger):
    failing = {"initCommands": ["no-such-command"], "pid": "${command:pickProcess}"}
    write(built, PYTHON, CODELLDB | failing)
    (cause,) = check(built, "native")["causes"]
    assert (cause["code"], cause["fix"]) == ("debugger-broken", "fix or remove that command")
    write(built, PYTHON, CODELLDB | failing | {"type": "lldb-dap"})
    assert check(built, "native")["verdict"] == "hit"


@pytest.mark.slow
def test_the_advice_for_a_program_that_is_another_binary_works(built):
    write(built, PYTHON, ATTACH | {"program": "/bin/ls"})
    advised = refusal(built, "native").rpartition("set `program` to ")[2]
    write(built, PYTHON, ATTACH | {"program": advised})
    assert check(built, "native")["verdict"] == "hit"


def test_a_process_that_an_entry_names_is_left_alone(built):
    code = "import plain, time\nwhile True: plain.scale(21); time.sleep(0.1)"
    with subprocess.Popen([python_of(built), "-c", code], cwd=built.root) as running:
        try:
            write(built, PYTHON, ATTACH | {"processId": running.pid})
            assert f"its `processId` is {running.pid}" in refusal(built, "native")
            # This extension replaces the id with that of the program which it has started.
            write(built, PAIR, OTHER | {"name": "py"}, ATTACH | {"processId": running.pid})
            assert check(built, "pair")["verdict"] == "missed"
            assert running.poll() is None
        finally:
            running.kill()


@pytest.mark.parametrize(
    ("name", "entries", "message"),
    [
        ("pair", [PAIR, PYTHON], "it names `native`, and there is no such entry"),
        ("pair", [PAIR, PYTHON, ATTACH | {"request": "launch"}], "does not attach"),
        ("pair", [PAIR | {"pythonLaunchName": "native"}, ATTACH], "no `launch` entry of debugpy's"),
        ("pair", [PAIR | {"cppConfig": "default (win) Attach"}, PYTHON], "starts nothing on Linux"),
        ("pair", [PAIR, PYTHON, ATTACH | {"program": "/absent/python"}], "/absent/python, does not exist"),
        ("both", [PYTHON], "it names `native`"),
        ("both", [PYTHON | {"request": "attach"}, ATTACH], "none of its entries start Python"),
        ("native", [PYTHON, CODELLDB | {"pid": ""}], "it has no `pid`"),
        ("native", [PYTHON, ATTACH | {"processId": "${command:pickMyProcess}"}], "${command:pickProcess}"),
        ("native", [PYTHON, CODELLDB | {"attachCommands": ["process attach"]}], "attachCommands"),
        ("py", [PYTHON | {"request": "attach"}], "`attach` entry of type `debugpy`"),
    ],
)
def test_a_pair_that_would_not_work_says_why(bare, name, entries, message):
    write(bare, *entries, compounds=[BOTH])
    assert message in refusal(bare, name)
