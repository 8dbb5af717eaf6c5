"""Many checks in one run, and odd text on its way to the program."""

import json
import random

import pytest
import tomli_w

PIECES = ["'", '"', "$", "`", "\n", "é", "€", " ", "\\", "${file}", "$(id)", "*", "a", "%", "{}", "\t", ";", "#"]
RECORD = "json.dump([sys.argv[1:], os.environ['ODD'], os.getcwd()], open(sys.path[0] + '/seen', 'w'))"


def odd(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(PIECES, k=chance.randrange(1, 9))) for _ in range(count)]


@pytest.mark.parametrize(("at", "name"), [("src/plain.c:6", "n"), ("main.py:4", "n")])
def test_checks_share_a_run_and_each_keeps_its_own_verdict(bare, at, name):
    bare.compile("-O0", "-g")
    bare.write("main.py", "import plain\nopen('runs', 'a').write('x')\nfor n in range(9):\n    plain.scale(n)\n")
    checks = [{"at": at, "condition": f"{name} == {n}", "expect": {name: n}} for n in (5, 2, 2)]
    checks.append({"at": at, "expect": {name: 0}})
    settings = {"targets": {"a": {"command": "python main.py"}}, "checks": checks}
    bare.write("devenv.toml", tomli_w.dumps(settings))
    assert (bare.report("verify")["ok"], bare.read("runs")) == (True, "x")
    checks += [{"at": at, "condition": f"{name} == 99"}, {"at": at, "expect": {name: 1}}]
    bare.write("devenv.toml", tomli_w.dumps(settings))
    verdicts = [check["verdict"] for check in bare.report("verify", status=1)["checks"]]
    assert verdicts == [*["hit"] * 4, "missed", "wrong-value"]


def assert_text_arrives(workspace, seed, *command):
    *args, variable, folder = odd(seed, 8)
    (workspace.root / f"in {folder}").mkdir(exist_ok=True)
    workspace.write("odd.py", f"import json, os, sys\n{RECORD}\nimport plain\nplain.scale(1)\n")
    workspace.env["ODD"] = variable
    workspace.devenv(*command, "--", "python", workspace.root / "odd.py", *args, cwd=f"in {folder}", status=None)
    assert json.loads(workspace.read("seen")) == [args, variable, str(workspace.root / f"in {folder}")]
    (workspace.root / "seen").unlink()


@pytest.mark.parametrize("seed", range(2))
def test_odd_text_reaches_the_program_under_each_debugger(bare, debugger, seed):
    bare.compile("-O0", "-g")
    bare.write("devenv.toml", "")
    assert_text_arrives(bare, seed, "verify", "--break", "src/plain.c:6", "--debugger", debugger)
    assert_text_arrives(
        bare, seed, "verify", "--break", "odd.py:4", "--debugger", "debugpy" if debugger == "lldb" else "mixed"
    )
    assert_text_arrives(bare, seed, "run")
