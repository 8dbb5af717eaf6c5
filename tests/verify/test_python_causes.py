"""Why a line of Python is missed."""

import colorsys
import json
import subprocess
import sys

import pytest

from tests.support import codes, conda_tools

LINE = "pkg/core.py:2"
CALL = "import pkg.core\npkg.core.double(21)\n"


@pytest.fixture
def project(empty):
    empty.env["DEVENV_DEBUG_RUNTIME"] = "system"
    empty.write("pkg/__init__.py", "")
    empty.write("pkg/core.py", "def double(n):\n    return n * 2\n")
    empty.write("main.py", CALL)
    return empty


def entry(project, **keys):
    keys = {
        "name": "mine",
        "type": "debugpy",
        "python": sys.executable,
        "program": "${workspaceFolder}/main.py",
        **keys,
    }
    project.write(".vscode/launch.json", json.dumps({"configurations": [keys]}))
    return ("--launch", "mine")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (CALL, None),
        ("import json\n", "never-loaded"),
        ("import pkg.core\n", "not-reached"),
        ("import absent\n", "program-failed"),
        ("import sys\nsys.path.insert(0, 'installed')\n" + CALL, "shadowed-library"),
        (f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {CALL!r}])\n", None),
    ],
)
def test_the_first_cause(project, script, cause):
    for name in ("__init__.py", "core.py"):
        project.write(f"installed/pkg/{name}", project.read(f"pkg/{name}"))
    project.write("main.py", script)
    assert next(iter(codes(project.check(LINE, "--", sys.executable, "main.py"))), None) == cause


def test_an_entry_that_leaves_children_alone(project):
    project.write("main.py", f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {CALL!r}])\n")
    launch = entry(project, subProcess=False)
    assert codes(project.check(LINE, *launch)) == ["child-process"]
    assert project.check(LINE, *launch, "--follow-children")["verdict"] == "hit"


def test_just_my_code(project):
    project.write("main.py", "import colorsys\ncolorsys.rgb_to_yiq(1, 1, 1)\n")
    at = f"{colorsys.__file__}:{colorsys.rgb_to_yiq.__code__.co_firstlineno + 1}"
    assert codes(project.check(at, *entry(project))) == ["just-my-code"]
    assert project.check(at, *entry(project, justMyCode=False))["verdict"] == "hit"


def test_a_coverage_tracer(project, tmp_path_factory):
    python = conda_tools("python=3.11", folder=project.root) / "bin/python"
    packages = tmp_path_factory.mktemp("coverage")
    install = ["pip", "install", "-q", "--python", python, "--target", packages, "coverage"]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    project.env["PYTHONPATH"] = str(packages)
    check = project.check(LINE, "--", python, "-m", "coverage", "run", "main.py")
    assert codes(check) == ["coverage-tracer"]
    assert "without `coverage run`" in check["causes"][0]["fix"]
    project.write("main.py", "import pkg.core, threading\nthreading.Thread(target=print).start()\n")
    assert codes(project.check(LINE, "--", python, "main.py")) == ["not-reached"]


def test_the_probe_leaves_no_trace_and_keeps_the_users_sitecustomize(project):
    project.write("own/sitecustomize.py", "WORD = 'mine'\n")
    project.env["PYTHONPATH"] = "own"
    project.write("main.py", "import os, sitecustomize\nprint()\n")
    expected = ("--expect", "sitecustomize.WORD='mine'", "--expect", "os.environ['PYTHONPATH']='own'")
    assert project.check("main.py:2", *expected, "--", sys.executable, "main.py")["verdict"] == "hit"


def test_a_condition_that_is_not_python_is_refused(project):
    done = project.devenv("verify", "--break", LINE, "--condition", "(", "--", sys.executable, "main.py", status=2)
    assert "is not Python" in done.stderr
