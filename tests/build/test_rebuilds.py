"""Rebuilds with setuptools: what is compiled again, and what a failed build or a foreign library leads to."""

import os

import pytest

from tests.support import Workspace

ANSWER = "import calc; print(calc.answer(21))"
AT_RETURN = ("src/scale.cpp:/return total/", "--", "python", "main.py")


def library(workspace):
    (path,) = workspace.root.glob("src/calc/*.so")
    return path


def test_setuptools_recompiles_only_what_changed(calc):
    assert "compiled 2 of 2 units" in calc.devenv("build").stderr
    assert "up to date" in calc.devenv("build").stderr
    calc.edit("src/scale.cpp", "doubled + 1", "doubled + 2")
    assert "compiled 1 of 2 units" in calc.devenv("build").stderr
    assert calc.python(ANSWER) == "44"

    # A header that setuptools does not know of, restored with an old date.
    calc.edit("src/scale.h", "FACTOR 2", "FACTOR 3")
    os.utime(calc.root / "src/scale.h", (1e9, 1e9))
    assert "scale.h" in calc.check(*AT_RETURN)["causes"][0]["detail"]
    assert "compiled 1 of 2 units" in calc.devenv("build").stderr
    assert calc.python(ANSWER) == "65"

    calc.edit("src/calc/__init__.py", "return scaled", "return -scaled")
    assert calc.python(ANSWER) == "-65"
    (calc.root / "src/scale.cpp").touch()
    assert calc.check(*AT_RETURN)["verdict"] == "hit"
    assert "compiled 2 of 2 units" in calc.devenv("build", "--clean").stderr


def test_a_failed_build_shows_the_first_error_and_leaves_the_old_binary_stale(calc):
    calc.devenv("build")
    calc.edit("src/scale.cpp", "doubled + 1", "dubled + second_error")
    error = calc.report("up", status=3)["error"]
    assert error["excerpt"].startswith("src/scale.cpp:12:18: error: ")
    assert "second_error" in calc.read(error["log"])
    assert calc.check(*AT_RETURN)["verdict"] == "stale"

    calc.edit("setup.py", '"calc._calc",', '"calc._calc", optional=True, sources=')
    assert "src/scale.cpp:12:18: error" in calc.devenv("build", status=3).stderr


def test_a_foreign_library_is_kept_and_clean_puts_it_back(calc):
    calc.devenv("build")
    built = library(calc)
    built.write_bytes(b"someone's release build")
    assert "not built by devenv" in calc.devenv("build").stderr
    assert calc.python(ANSWER) == "43"
    calc.devenv("clean")
    assert built.read_bytes() == b"someone's release build"
    assert not (calc.root / ".devenv-state").exists()


@pytest.mark.slow
def test_a_moved_checkout_is_rebuilt_and_names_its_own_sources(calc):
    calc.devenv("up", "--no-verify")
    moved = Workspace(calc.root.rename(calc.root.with_name("moved")))
    assert "devenv up" in moved.devenv("run", "--", "true", status=2).stderr
    assert "the checkout was at" in moved.devenv("up", "--no-verify").stderr
    assert moved.check(*AT_RETURN)["verdict"] == "hit"
    moved.devenv("clean")
    assert not list(moved.root.rglob("*.so"))


def test_a_dependency_that_is_built_from_source_stays_optimised(calc, tmp_path):
    dependency = Workspace(tmp_path / "dependency")
    dependency.write("setup.py", "from setuptools import *\nsetup(name='dep', ext_modules=[Extension('dep', ['d.c'])])")
    guard = '#if{} __OPTIMIZE__\n#error "built at the wrong level"\n#endif\n'
    dependency.write("d.c", guard.format("ndef"))
    calc.write("src/module.c", guard.format("def") + calc.read("src/module.c"))
    calc.write("devenv.toml", f"toolchain.pip = ['dep @ {dependency.root.as_uri()}']")
    calc.devenv("build")
    assert calc.python("import importlib.util as u; print(u.find_spec('dep').origin)").endswith(".so")


PROBES = """
import contextlib, tempfile
from distutils.ccompiler import new_compiler

compiler, scratch = new_compiler(), tempfile.mkdtemp(dir=".devenv-state")
with contextlib.suppress(Exception):
    compiler.compile(["probe.c"], scratch)
with contextlib.suppress(Exception):
    compiler.link_executable([], "probe", scratch, libraries=["absent"], extra_preargs=["absent.o"])
"""


def test_probes_that_fail_do_not_fail_a_build_but_an_optional_extensions_link_does(calc):
    calc.write("probe.c", "#include <absent.h>\n")
    calc.edit("setup.py", "\nsetup(", f"{PROBES}\nsetup(")
    assert "probe.c did not build" in calc.devenv("build").stderr
    assert calc.python(ANSWER) == "43"
    calc.edit("setup.py", '"calc._calc",', '"calc._calc", optional=True, libraries=["absent"], sources=')
    assert "-labsent" in calc.devenv("build", status=3).stderr
