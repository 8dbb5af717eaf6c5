"""`build.debug_dependencies`: requirements that are built in debug from their locked sources."""

import re
import shlex
import subprocess

import pytest

from tests.support import PROJECTS, Workspace, codes
from tests.toolchain import index

SOURCES = ".devenv-state/envs/native-debug-local/sources"
RUN = ("--", "python", "main.py")
PLAIN = f"{SOURCES}/plain/plain.c"
IN_PLAIN = f"{PLAIN}:/long total/"
IN_UJSON = f"{SOURCES}/ujson/python/JSONtoObj.c:/PyLong_FromLong\\( \\(long\\) value/"


def app(root, *requirements, main, env=None):
    """A project in plain Python with these requirements."""
    workspace = Workspace(root, env or {})
    project = f"[project]\nname = 'app'\nversion = '1'\ndependencies = {list(requirements)}\n"
    workspace.write("pyproject.toml", f"{project}[tool.setuptools]\npy-modules = []\n")
    workspace.write("main.py", main)
    return workspace


def follow(workspace, advice):
    """Runs the first devenv command that a piece of advice names."""
    return workspace.devenv(*shlex.split(re.search(r"`devenv (.+?)`", advice)[1]))


def write_plain(folder, version):
    """Writes the sources of a package `plain`, whose own build strips it."""
    sources = Workspace(folder)
    sources.write("plain.c", (PROJECTS / "plain.c").read_text())
    extension = "Extension('plain', ['plain.c'], extra_link_args=['-s'])"
    setup = f"setup(name='plain', version='{version}', ext_modules=[{extension}])"
    sources.write("setup.py", f"from setuptools import Extension, setup\n{setup}\n")
    return folder


@pytest.fixture
def plain(tmp_path):
    """A project that requires `plain` and `wheelonly` from an index with a password. `sdist` is the former's file."""
    sdist = index.add_sdist(tmp_path / "index", "plain", "1.0", write_plain(tmp_path / "1.0", "1.0"))
    index.add_sdist(tmp_path / "index", "plain", "2.0", write_plain(tmp_path / "2.0", "2.0"))
    index.add_wheel(tmp_path / "index", "wheelonly", "1.0")
    with index.serving(tmp_path / "index") as host:
        env = {"UV_INDEX": f"http://{index.USER}:{index.PASSWORD}@{host}"}
        main = "import plain\nprint(plain.scale(21))\n"
        workspace = app(tmp_path / "my app", "plain==1.0", "wheelonly", main=main, env=env)
        workspace.sdist = sdist
        yield workspace


def test_the_advice_for_a_wheel_leads_to_a_hit_inside_ujson(tmp_path):
    workspace = app(tmp_path, "ujson==5.10.0", main="import ujson\nprint(ujson.loads('[21]'))\n")
    workspace.devenv("up")
    lock = workspace.read("devenv.toml.lock")
    missed = workspace.check("PyInit_ujson", *RUN)
    assert (missed["verdict"], codes(missed)) == ("missed", ["stripped"])
    assert "--debug-dependency ujson" in workspace.devenv("where", "ujson.loads", status=1).stderr

    follow(workspace, missed["causes"][0]["fix"])
    assert workspace.check(IN_UJSON, "--expect", "value=21", *RUN)["verdict"] == "hit"
    entry = workspace.devenv("where", "ujson.loads").stdout
    assert f"{SOURCES}/ujson/python/JSONtoObj.c" in entry
    step = workspace.check("main.py:2", "--step-in", "JSONToObj", *RUN)
    assert (step["verdict"], step["after_step"]["file"]) == ("hit", f"{SOURCES}/ujson/python/JSONtoObj.c")
    assert "ujson is built in debug" in workspace.devenv("build").stderr
    assert workspace.read("devenv.toml.lock") == lock

    workspace.devenv("up", "--no-debug-dependency", "ujson")
    missed = workspace.check(IN_UJSON, *RUN)
    assert missed["verdict"] == "missed"
    assert "--debug-dependency ujson" in missed["causes"][0]["fix"]


def test_an_edit_is_stale_until_it_is_built_and_is_never_lost(plain):
    plain.write("devenv.toml", "build.debug_dependencies = ['Plain']")
    plain.devenv("up")
    # This leaves a record for the fast path.
    assert plain.devenv("run", *RUN).stderr == ""
    plain.edit(PLAIN, "n * 2", "n * 3")
    assert "the build is out of date" in plain.devenv("run", *RUN).stderr
    assert plain.check(IN_PLAIN, *RUN)["verdict"] == "stale"
    plain.devenv("up")
    assert plain.check(IN_PLAIN, "--expect", "doubled=63", *RUN)["verdict"] == "hit"
    assert "edited-sources/plain-1" in plain.devenv("clean").stderr
    assert "n * 3" in plain.read(".devenv-state/edited-sources/plain-1/plain.c")


@pytest.mark.slow
def test_a_name_that_cannot_be_built_is_refused_and_not_remembered(plain):
    def refusal(*args, status=2):
        return plain.devenv("up", *args, status=status).stderr

    assert "did you mean `plain`?" in refusal("--debug-dependency", "plane")
    assert "own projects" in refusal("--debug-dependency", "app")
    assert "wheelonly 1.0 has no sdist" in refusal("--debug-dependency", "wheelonly", status=3)
    assert "--runtime local" in refusal("--debug-dependency", "plain", "--runtime", "system")
    assert "is not built in debug" in refusal("--no-debug-dependency", "plain")
    plain.sdist.write_bytes(plain.sdist.with_name("plain-2.0.tar.gz").read_bytes())
    assert "Hash mismatch" in refusal("--debug-dependency", "plain", status=3)
    assert not (plain.root / SOURCES).exists()
    assert "in debug" not in plain.devenv("up").stderr
    assert plain.devenv("run", *RUN).stdout == "43\n"


@pytest.mark.slow
def test_a_failed_build_gives_no_hit_and_its_advice_works(plain):
    plain.devenv("up", "--debug-dependency", "plain")
    plain.edit(PLAIN, "n * 2", "n * unknown")
    failed = plain.devenv("build", status=3).stderr
    assert "plain could not be built in debug" in failed
    assert "undeclared" in failed
    assert plain.check(IN_PLAIN, *RUN)["verdict"] == "stale"
    follow(plain, failed)
    assert (plain.devenv("run", *RUN).stdout, plain.check(IN_PLAIN, *RUN)["verdict"]) == ("43\n", "missed")
    assert "n * unknown" in plain.read(PLAIN)


@pytest.mark.slow
def test_edits_outlast_a_new_version_and_a_new_toolchain(plain):
    plain.devenv("up", "--debug-dependency", "plain")
    plain.edit(PLAIN, "n * 2", "n * 3")
    plain.edit("pyproject.toml", "plain==1.0", "plain==2.0")
    assert "edited-sources/plain-1" in plain.devenv("build").stderr
    assert plain.check(IN_PLAIN, "--expect", "doubled=42", *RUN)["verdict"] == "hit"
    plain.edit(PLAIN, "n * 2", "n * 4")
    plain.write("devenv.toml", "toolchain.python = '3.11'")
    assert "edited-sources/plain-2" in plain.devenv("build").stderr
    assert "n * 3" in plain.read(".devenv-state/edited-sources/plain-1/plain.c")
    assert "n * 4" in plain.read(".devenv-state/edited-sources/plain-2/plain.c")
    # Sources without edits are simply removed.
    plain.devenv("clean")
    assert not (plain.root / ".devenv-state/edited-sources/plain-3").exists()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["git", "archive"])
def test_sources_may_come_from_an_address(tmp_path, kind):
    sources = write_plain(tmp_path / "sources", "1.0")
    if kind == "git":
        git = ["git", "-C", sources, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "First"]):
            subprocess.run([*git, *words], check=True)
        address = f"git+{sources.as_uri()}"
    else:
        address = index.add_sdist(tmp_path, "plain", "1.0", sources).as_uri()
    workspace = app(tmp_path / "app", f"plain @ {address}", main="import plain\nplain.scale(21)\n")
    workspace.devenv("up", "--debug-dependency", "plain")
    assert workspace.check(IN_PLAIN, "--expect", "doubled=42", *RUN)["verdict"] == "hit"
    workspace.devenv("up", "--no-debug-dependency", "plain")
    assert workspace.check(IN_PLAIN, *RUN)["verdict"] == "missed"


@pytest.mark.slow
def test_a_dependency_is_sanitized_with_the_rest(plain):
    plain.devenv("up", "--profile", "asan-debug", "--debug-dependency", "plain")
    source = PLAIN.replace("native-debug", "asan-debug")
    assert plain.devenv("run", *RUN).stdout == "43\n"
    plain.edit(source, "n * 2", "((long *)malloc(8))[n / 21]")
    plain.devenv("build")
    assert "heap-buffer-overflow" in plain.devenv("run", *RUN, status=None).stderr
