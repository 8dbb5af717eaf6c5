"""Verdicts on hand-made builds, with no `up`."""

import json
import os
import signal
from xml.etree import ElementTree

import psutil
import pytest

from tests.support import codes, is_running, wait_until

RUN = ("--", "python", "main.py")
TOTAL = "src/plain.c:/long total/"
PRINT = "main.py:/^print/"
ODD_WORDS = ["a b", "", "it's", '"q"', "$HOME", "`id`", "two\nlines", "é€", "back\\slash", "${file}", "*", "-x"]


@pytest.fixture
def built(bare):
    bare.compile("-O0", "-g")
    return bare


@pytest.mark.parametrize(
    ("at", "options", "verdict"),
    [
        (TOTAL, ["--expect", "doubled=42", "--expect", "n == 21=1", "--then-next", "src/plain.c:7"], "hit"),
        (TOTAL, ["--then-next", "src/plain.c:8"], "moved"),
        (TOTAL, ["--expect", "doubled=43"], "wrong-value"),
        (TOTAL, ["--expect", "absent=/./"], "wrong-value"),
        (TOTAL, ["--condition", "n == 21"], "hit"),
        (TOTAL, ["--condition", "n == 22"], "missed"),
        (TOTAL, ["--condition", "*(int *)0"], "missed"),
        ("src/plain.c:/nothing runs/", ["--expect", "doubled=0"], "moved"),
        ("src/plain.c:/-total/", [], "missed"),
        ("scale", ["--expect", "n=/^2\\d$/"], "hit"),
        ("no_such_function", [], "missed"),
        (PRINT, ["--expect", "result=43"], "hit"),
        (PRINT, ["--expect", "result=44"], "wrong-value"),
        (PRINT, ["--expect", "absent=/./"], "wrong-value"),
        (PRINT, ["--condition", "result == 0"], "missed"),
        ("main.py:2", ["--then-next", PRINT], "hit"),
    ],
)
def test_the_verdict_follows_what_happened(built, at, options, verdict):
    assert built.check(at, *options, *RUN)["verdict"] == verdict


def test_a_hit_shows_its_line_stack_and_values_and_writes_nothing(built):
    before = sorted(built.root.rglob("*"))
    check = built.check(TOTAL, "--print", "n * 2", *RUN)
    assert check["stop"] == {"file": "src/plain.c", "line": 6, "function": "scale"}
    assert (check["values"], check["locals"]) == ({"n * 2": "42"}, {"n": "21", "doubled": "42"})
    assert check["stack"][1]["function"] == "py_scale"
    shown = built.devenv("verify", "--break", TOTAL, *RUN).stdout
    assert all(text in shown for text in ("long total = doubled + 1;", "doubled = 42", "py_scale", "Proven"))
    assert "\x1b" not in shown
    assert sorted(built.root.rglob("*")) == before


@pytest.mark.parametrize("at", [TOTAL, "PyInit_plain"])
def test_without_debug_information_nothing_is_a_hit(bare, at):
    bare.compile("-O0")
    assert bare.check(at, *RUN)["verdict"] == "missed"


def test_a_source_newer_than_a_binary_built_by_hand_is_stale(built):
    os.utime(built.root / "plain.so", (1e9, 1e9))
    assert built.check("src/plain.c:/nothing runs/", *RUN)["verdict"] == "stale"


def test_a_file_of_the_same_name_in_another_folder_is_no_hit(built):
    built.write("other/src/plain.c", built.read("src/plain.c"))
    assert built.check("other/src/plain.c:6", *RUN)["verdict"] == "missed"


def test_a_program_cannot_print_its_way_to_a_hit(built):
    frame = f'frame={{addr="0x1",func="scale",fullname="{built.root}/src/plain.c",line="6"}}'
    built.write("main.py", f"""print('*stopped,reason="breakpoint-hit",bkptno="1",thread-id="1",{frame}')""")
    assert built.check(TOTAL, *RUN)["verdict"] == "missed"


@pytest.mark.parametrize("at", [TOTAL, "main.py:/^plain/"])
def test_arguments_and_environment_variables_reach_the_program_unchanged(built, at):
    variables = {f"V{index}": word for index, word in enumerate(ODD_WORDS)}
    built.env |= variables
    seen = "json.dump([sys.argv[1:], dict(os.environ)], open('seen', 'w'))"
    built.write("main.py", f"import json, os, plain, sys\n{seen}\nplain.scale(1)\n")
    assert built.check(at, *RUN, *ODD_WORDS)["verdict"] == "hit"
    args, environ = json.loads(built.read("seen"))
    assert args == ODD_WORDS
    assert variables.items() <= environ.items()


@pytest.mark.parametrize("at", [TOTAL, PRINT])
@pytest.mark.parametrize("ending", ["timeout", "interrupt"])
def test_no_process_outlives_a_check(built, at, ending):
    built.write("main.py", "import time\nopen('started', 'w').close()\ntime.sleep(600)\nprint()\n")
    devenv = built.start("verify", "--json", "--timeout", "10" if ending == "timeout" else "600", "--break", at, *RUN)
    wait_until((built.root / "started").exists)
    family = psutil.Process(devenv.pid).children(recursive=True)
    if ending == "interrupt":
        devenv.send_signal(signal.SIGINT)
    report = json.loads(devenv.communicate()[0])
    assert devenv.returncode == (1 if ending == "timeout" else 130)
    assert [codes(check)[0] for check in report["checks"]] == (["timeout"] if ending == "timeout" else [])
    assert len(family) >= 2
    wait_until(lambda: not any(map(is_running, family)), 10)


def test_a_debugger_that_cannot_start_proves_nothing(built):
    built.write("bin/gdb", "#!/bin/sh\necho 'cannot load libfoo'\n").chmod(0o755)
    built.env["PATH"] = f"{built.root}/bin:{built.env['PATH']}"
    check = built.check(TOTAL, *RUN)
    assert (check["verdict"], codes(check)) == ("unproven", ["debugger-broken"])
    assert "libfoo" in check["causes"][0]["detail"]
    built.devenv("verify", "--allow-unproven", "--break", TOTAL, *RUN)


def test_junit_has_a_case_per_check(built):
    built.write("main.py", "print('\\x01<&>')\n" + built.read("main.py"))
    checks = "[[checks]]\nat = 'src/plain.c:6'\n[[checks]]\nat = 'src/plain.c:8'"
    built.write("devenv.toml", f"targets.a.command = 'python main.py'\n{checks}")
    built.devenv("verify", "--junit", "out/report.xml", status=1)
    suite = ElementTree.parse(built.root / "out/report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [case.find("failure") is None for case in suite] == [True, False]


def test_a_condition_need_fit_only_one_function_of_its_line(bare, debugger):
    bare.write("two.cpp", "\nint twice(int n) { return 2 * n; } int main() { return twice(1) + twice(2); }\n")
    bare.devenv("run", "g++", "-g", "two.cpp")
    check = bare.check("two.cpp:2", "--debugger", debugger, "--condition", "n == 2", "--print", "n", "--", "./a.out")
    assert (check["verdict"], check["values"]) == ("hit", {"n": "2"})
    check = bare.check("two.cpp:2", "--debugger", debugger, "--condition", "absent == 2", "--", "./a.out")
    assert codes(check) == ["breakpoint-refused"]


@pytest.mark.slow
@pytest.mark.parametrize("debugger", ["lldb"], indirect=True)
def test_the_stack_is_right_just_after_the_loader_ran(bare, debugger):
    """Under load, lldb keeps the loader's frame in about one run of ten."""
    bare.write("quick.cpp", "\nint main() { return 0; }\n")
    bare.devenv("run", "g++", "-g", "quick.cpp")
    for _ in range(25):
        check = bare.check("quick.cpp:2", "--debugger", debugger, "--", "./a.out")
        assert (check["verdict"], check["stack"][0]["function"]) == ("hit", "main")
