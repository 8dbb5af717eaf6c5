"""Advice on a line of Python."""

import colorsys
import json
import sys

import pytest

from tests.advice.conftest import CALL, PURE, quoted
from tests.support import codes, conda_tools

THREAD = """
#include <pthread.h>
static void *run(void *callback) { ((void (*)(void)) callback)(); return 0; }
void in_thread(void *callback) { pthread_t thread; pthread_create(&thread, 0, run, callback); pthread_join(thread, 0); }
"""
TRITON_KERNEL = "def scale(n: tl.constexpr):\n    doubled = n * 2\n    tl.static_assert(doubled == 42)\n"


@pytest.fixture
def user(user):
    user.workspace.write("plain.py", PURE)
    user.at = "plain.py:3"
    return user


@pytest.fixture
def python_311(tmp_path):
    return str(conda_tools("python=3.11", folder=tmp_path) / "bin/python")


def test_a_module_that_cython_has_compiled(user, install):
    install("cython")
    user.types("python -m cython -3 plain.py")
    user.workspace.compile(source="plain.c")
    user.types(quoted(user.is_told("compiled-module", detail="plain.so"))[0])
    user.gets_a_hit()


@pytest.mark.slow
@pytest.mark.parametrize("is_compiled", [True, False])
def test_a_copy_that_is_installed(user, is_compiled):
    user.workspace.write("lib/plain.py", PURE)
    user.types("rm plain.py")
    if is_compiled:
        user.workspace.compile(output="installed/plain.so")
    else:
        user.workspace.write("installed/plain.py", PURE)
    user.at = "lib/plain.py:3"
    user.sets("PYTHONPATH=installed")
    user.sets(quoted(user.is_told("shadowed-library", detail="installed/plain."))[0])
    user.gets_a_hit()


@pytest.mark.slow
def test_a_function_that_numba_compiles(user, install):
    install("numba")
    user.workspace.write("plain.py", f"import numba\n@numba.njit\n{PURE}def unused():\n    return 1\n")
    user.passes("--debugger debugpy --timeout 200")
    user.at = "plain.py:8"
    user.is_told("not-reached")
    user.at = "plain.py:5"
    user.sets(quoted(user.is_told("jit-compiled", detail="numba"))[0])
    user.gets_a_hit()


@pytest.mark.slow
def test_functions_that_torchscript_and_triton_compile(user, install):
    install("torch==2.16.0", "triton", "numpy")
    user.passes("--debugger debugpy --timeout 200")
    user.at = "plain.py:5"
    # This release no longer has the decorator under its public name, `torch.jit.script`.
    header = "from torch.jit._script import script\n@script\n"
    user.workspace.write("plain.py", header + PURE.replace("(n)", "(n: int)"))
    user.sets(quoted(user.is_told("jit-compiled", detail="TorchScript"))[0])
    user.gets_a_hit()
    user.workspace.write("plain.py", f"import triton, triton.language as tl\n@triton.jit\n{TRITON_KERNEL}")
    user.workspace.write("main.py", "import plain\nplain.scale[(1,)](21)\n")
    user.expect = "n=21"
    on_device = user.workspace.check(user.at, "--device", *user.options, *user.subject)
    assert (on_device["verdict"], "jit-compiled" in codes(on_device)) == ("unproven", False)
    user.sets(quoted(user.is_told("jit-compiled", "unproven", detail="triton"))[0])
    user.gets_a_hit()


def test_an_import_that_fails_half_way_and_is_hidden(user, install):
    user.workspace.write("plain.py", f"import cowsay\n{PURE}")
    user.workspace.write("main.py", "try:\n    import plain\nexcept ImportError:\n    exit()\nplain.scale(21)\n")
    user.at = "plain.py:4"
    install(*quoted(user.is_told("import-failed", detail="No module named 'cowsay'")))
    user.gets_a_hit()


@pytest.mark.slow
def test_a_thread_that_native_code_has_started(user, python_311):
    user.workspace.write("src/thread.c", THREAD)
    user.workspace.compile("-pthread", source="src/thread.c", output="libthread.so")
    script = """
import ctypes, plain, threading
def callback():
    {}
    plain.scale(21)
threading.Thread(target=print).start()
ctypes.CDLL("./libthread.so").in_thread(ctypes.CFUNCTYPE(None)({}))
"""
    user.workspace.write("main.py", script.format("pass", "callback"))
    user.gets_a_hit()
    user.subject = ("--", python_311, "main.py")
    fix = user.is_told("untraced-thread")
    user.workspace.write("main.py", script.format(quoted(fix)[0], "callback"))
    user.gets_a_hit()
    user.workspace.write("main.py", "import plain, threading\nthreading.Thread(target=print).start()\n")
    assert codes(user.check()) == ["not-reached"]


def test_a_broad_path_mapping_that_comes_first(user, python):
    outside = user.workspace.root.parent
    for name, text in {"lib/plain.py": PURE, "../site/plain.py": PURE, "../app/main.py": CALL}.items():
        user.workspace.write(name, text)
    broad = {"localRoot": "${workspaceFolder}", "remoteRoot": str(outside / "app")}
    narrow = {"localRoot": "${workspaceFolder}/lib", "remoteRoot": str(outside / "site")}
    entry = {"type": "debugpy", "python": python, "program": str(outside / "app/main.py"), "justMyCode": False}
    entry["env"] = {"PYTHONPATH": str(outside / "site")}
    user.writes_entry(**entry, pathMappings=[broad, narrow])
    user.at = "lib/plain.py:3"
    assert user.is_told("source-path-mismatch").startswith(f"put the mapping of {user.workspace.root}/lib before")
    user.writes_entry(**entry, pathMappings=[narrow, broad])
    user.gets_a_hit()


@pytest.mark.slow
def test_a_path_mapping_that_leads_nowhere(user, python):
    entry = {"type": "debugpy", "python": python, "program": "main.py"}
    user.writes_entry(**entry, pathMappings=[{"localRoot": "${workspaceFolder}", "remoteRoot": "/app"}])
    assert user.is_told("source-path-mismatch") == "remove `pathMappings` from the launch entry"
    user.writes_entry(**entry)
    user.gets_a_hit()


@pytest.mark.slow
def test_just_my_code(user):
    user.workspace.write("main.py", "import colorsys\ncolorsys.rgb_to_yiq(1, 1, 1)\n")
    user.at, user.expect = f"{colorsys.__file__}:{colorsys.rgb_to_yiq.__code__.co_firstlineno + 1}", "r=1"
    entry = {"type": "debugpy", "python": sys.executable, "program": "main.py"}
    user.writes_entry(**entry)
    user.writes_entry(**entry, **json.loads(f"{{{quoted(user.is_told('just-my-code'))[0]}}}"))
    user.gets_a_hit()


@pytest.mark.slow
def test_pytest_cov(user, install, python_311):
    install("pytest-cov", python=python_311)
    user.workspace.write("test_plain.py", "import plain\ndef test_scale():\n    plain.scale(21)\n")
    user.subject = ("--", python_311, "-m", "pytest", "--cov")
    user.subject += tuple(quoted(user.is_told("coverage-tracer")))
    user.gets_a_hit()


@pytest.mark.slow
def test_a_library_of_the_same_name_is_no_compiled_module(user):
    user.workspace.write("src/thread.c", THREAD)
    user.workspace.compile(source="src/thread.c")
    user.workspace.write("main.py", "")
    user.is_told("never-loaded")


@pytest.mark.slow
def test_a_missing_module_of_the_projects_own(user):
    user.workspace.write("pack/__init__.py", "")
    user.workspace.write("pack/fast.py", f"import pack.gone\n{PURE}")
    user.workspace.write(
        "main.py", "try:\n    import pack.fast\nexcept ImportError:\n    exit()\npack.fast.scale(21)\n"
    )
    user.at = "pack/fast.py:4"
    assert user.is_told("import-failed") == "build or restore the module `pack.gone`"
    user.workspace.write("pack/gone.py", "")
    user.gets_a_hit()


@pytest.mark.slow
def test_a_ufunc_that_numba_compiles(user, install):
    install("numba")
    user.workspace.write("plain.py", f"import numba\n@numba.vectorize\n{PURE}")
    user.at, user.options = "plain.py:5", ("--debugger", "debugpy")
    assert "NUMBA_DISABLE_JIT" not in user.is_told("jit-compiled")
    user.options = ()
    user.sets(quoted(user.is_told("no-debug-info"))[0])
    user.sets(quoted(user.is_told("optimized", "wrong-value"))[0])
    user.gets_a_hit()


@pytest.mark.parametrize(
    "mappings", [{"localRoot": ".", "remoteRoot": "/app"}, [{"localRoot": ".", "remoteRoot": None}]]
)
def test_malformed_path_mappings_are_refused(user, mappings):
    user.writes_entry(type="debugpy", program="main.py", pathMappings=mappings)
    assert (
        "`pathMappings` must be" in user.workspace.devenv("verify", "--break", user.at, *user.subject, status=2).stderr
    )
