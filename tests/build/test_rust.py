"""Rust through maturin with PyO3, and through cargo with a plain C interface."""

import os

import pytest

from tests.adapter.client import Editor
from tests.support import Workspace, codes

LINE = "src/lib.rs:/Ok.total/"
DEMO = ("--", "python", "demo.py")


@pytest.fixture(scope="module")
def tally(tmp_path_factory):
    """The example, whose profile optimises and strips. Its own checks have hit."""
    workspace = Workspace.of("rust", tmp_path_factory.mktemp("rust"))
    workspace.first_up = workspace.devenv("up")
    return workspace


def test_the_compiler_is_locked_and_the_checks_hit(tally):
    assert "added rust>=1.83, since Cargo.toml asks for it" in tally.first_up.stderr
    assert 'words = Vec(size=3) = {"one", "breakpoint", "hit"}' in tally.first_up.stdout
    assert "2 of 2" in tally.first_up.stdout
    assert not (tally.root / "target").exists()
    assert codes(tally.check(LINE, "--", "python", "-c", "import tally")) == ["not-reached"]
    assert tally.check(LINE, "--expect", "total=17", *DEMO)["verdict"] == "wrong-value"


@pytest.mark.parametrize(("name", "line"), [("tally.total_length", 7), ("tally.Counter.add", 31)])
def test_where_leads_past_the_glue(tally, name, line):
    found = tally.report("where", name)
    assert (found["file"], found["line"]) == ("src/lib.rs", line)


@pytest.mark.parametrize("filters", [["panic"], []])
def test_a_panic_stops_if_asked(tally, filters):
    tally.write("main.py", "import tally\ndef work(people):\n    tally.share(6, people)\nwork(0)\n")
    with Editor(tally) as editor:
        editor.begin()
        editor.call("setExceptionBreakpoints", filters=filters)
        editor.call("configurationDone")
        if filters:
            assert (editor.stopped(), editor.names()) == ("amount / people", ["_native::share", "work", "<module>"])
            assert editor.evaluate("_native::share", "amount") == "6"
            assert editor.evaluate("work", "people") == "0"
            editor.call("continue", threadId=editor.thread)
        assert editor.stopped() == "exited"


def test_a_step_goes_into_a_method_and_back_to_python(tally):
    with Editor(tally) as editor:
        editor.run(("demo.py", 5), program="demo.py")
        assert editor.stopped() == 'seen = counter.add("two words")'
        assert editor.step("stepIn") == "self.seen += words::split(text).len();"
        assert editor.step("stepIn") == "let pieces = text.split_whitespace();"
        editor.step("stepOut")
        assert editor.names() == ["_native::Counter::add", "<module>"]
        editor.step("stepOut")
        assert editor.names() == ["<module>"]


def test_an_edit_to_a_module_is_stale_until_rebuilt_even_if_backdated(tally):
    tally.devenv("build")
    assert "up to date" in tally.devenv("build").stderr
    tally.edit("src/words.rs", "split_whitespace()", "split('e')")
    os.utime(tally.root / "src/words.rs", (1e9, 1e9))
    assert tally.check(LINE, *DEMO)["verdict"] == "stale"
    tally.devenv("build")
    assert tally.check(LINE, "--print", "words", *DEMO)["values"]["words"].startswith('Vec(size=3) = {"on", " br"')

    tally.edit("src/words.rs", "split('e')", "no_such_method()")
    assert "no method named `no_such_method`" in tally.devenv("build", status=3).stderr
    tally.edit("src/words.rs", "no_such_method()", "split_whitespace()")
    tally.devenv("build")


def test_a_crate_that_cargo_lock_lacks_is_refused_with_advice_that_works(tally):
    before = tally.read("Cargo.lock")
    tally.edit("Cargo.toml", "[dependencies]\n", '[dependencies]\nitoa = "1"\n')
    error = tally.devenv("build", status=3).stderr
    assert "Cargo.lock does not pin itoa" in error
    assert tally.read("Cargo.lock") == before
    tally.devenv(*error.split("`")[-2].split()[1:])
    tally.devenv("build")


def test_a_plain_c_interface_that_ctypes_loads(empty):
    empty.write("devenv.toml", "build.command = 'cargo build --release'")
    manifest = "[package]\nname = 'plain'\nversion = '0.1.0'\n[lib]\ncrate-type = ['cdylib']\n"
    empty.write("Cargo.toml", f"{manifest}[profile.release]\nstrip = true\nlto = true\n")
    empty.write("src/lib.rs", '#[no_mangle]\npub extern "C" fn twice(n: i32) -> i32 {\n    n * 2\n}\n')
    call = ("--", "python", "-c", "import ctypes; ctypes.CDLL('target/release/libplain.so').twice(21)")
    assert empty.report("up")["checks"][0]["at"] == "src/lib.rs:3"
    assert empty.check("src/lib.rs:3", "--expect", "n=21", *call)["verdict"] == "hit"
    empty.edit("src/lib.rs", "* 2", "* 3")
    assert empty.check("src/lib.rs:3", *call)["verdict"] == "stale"

    empty.write("build.rs", 'fn main() { println!("cargo:rerun-if-changed={}.txt", "table"); }')
    empty.write("table.txt", "1")
    empty.devenv("build")
    assert empty.check("src/lib.rs:3", *call)["verdict"] == "hit"
    empty.write("table.txt", "2")
    assert empty.check("src/lib.rs:3", *call)["verdict"] == "stale"


def test_a_toolchain_that_cannot_be_locked_is_refused(tmp_path):
    project = Workspace.of("rust", tmp_path)
    project.write("rust-toolchain.toml", "[toolchain]\nchannel = 'nightly'")
    assert "only stable releases can be locked" in project.devenv("lock", status=2).stderr
