import ctypes
import os

import pytest


def without_roots_privileges():
    if os.geteuid() == 0:
        set_secure_bits, no_root = 28, 1
        assert ctypes.CDLL(None).prctl(set_secure_bits, no_root, 0, 0, 0) == 0


def test_an_unwritable_workspace_is_named(calc):
    calc.root.chmod(0o555)
    assert "workspace is not writable" in calc.devenv("up", status=3, preexec_fn=without_roots_privileges).stderr


def test_an_empty_submodule_is_named(calc):
    calc.write(".gitmodules", '[submodule "lib"]\n\tpath = third_party/lib\n\turl = ../lib\n')
    (calc.root / "third_party/lib").mkdir(parents=True)
    calc.edit("src/scale.cpp", "#include <map>", '#include "../third_party/lib/lib.h"')
    error = calc.report("up", status=3)["error"]
    assert "submodule third_party/lib is empty" in error["message"]
    assert "git submodule update" in error["hint"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["up"], "nothing to build"),
        (["up", "--runtime", "lokal"], "no runtime `lokal`"),
        (["up", "--profile", "absent"], "no profile `absent`"),
        (["up", "--lokced"], "--lokced"),
        (["verify"], "no working"),
        (["verify", "--runtime", "system"], "no check to run"),
        (["verify", "--expect", "a=1"], "no --break"),
        (["verify", "--break", "a.c:0"], "count from 1"),
        (["verify", "--break", "f", "--expect", "a"], "not EXPR=VALUE"),
        (["verify", "--break", "f", "--timeout", "0"], "--timeout"),
        (["verify", "--break", "f", "--debugger", "gbd"], "--debugger"),
        (["verify", "--runtime", "system", "--break", "f", "--", "absent"], "no program absent"),
    ],
)
def test_wrong_usage_is_status_2_and_still_one_json_object(empty, args, message):
    report = empty.report(*args, status=2)
    assert (report["ok"], report["checks"]) == (False, [])
    assert message in report["error"]["message"]
    assert report["error"]["hint"]
