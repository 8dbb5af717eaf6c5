"""Fortran through Meson and f2py."""

from tests.support import Workspace, codes

LINE = "heat.f90:/scaled . 1/"


def test_up_adds_gfortran_and_an_included_file_is_an_input(tmp_path):
    heat = Workspace.of("fortran", tmp_path)
    assert "added gfortran, since meson.build builds Fortran" in heat.devenv("up").stderr
    assert "up to date" in heat.devenv("build").stderr
    assert heat.check(LINE, "--expect", "scaled=42", "--", "python", "main.py")["verdict"] == "hit"
    assert codes(heat.check(LINE, "--", "python", "-c", "import heat")) == ["not-reached"]
    traced = heat.report("trace", "python", "main.py")["calls"]
    assert [call["native"]["file"] for call in traced] == ["heat.f90"]

    heat.edit("factor.inc", "2", "3")
    assert heat.check(LINE, "--", "python", "main.py")["verdict"] == "stale"
    heat.devenv("build")
    assert heat.check(LINE, "--expect", "scaled=63", "--", "python", "main.py")["verdict"] == "hit"

    heat.edit("heat.f90", "* factor", "* no_such_name")
    assert "has no IMPLICIT type" in heat.devenv("build", status=3).stderr
