"""The lock: what it pins, when it changes, and what it refuses."""

import re
import subprocess
import tomllib
import zipfile

import pytest

from devenv.errors import ProvisionError
from devenv.toolchain import conda, lockfile, packages
from tests.support import Silent, Workspace

LIST = "import importlib.metadata as m; print(sorted((d.name, d.version) for d in m.distributions()))"


def section(workspace, profile="native-debug"):
    return lockfile.read(workspace.root / "devenv.toml.lock").section(profile, conda.current_platform())


def versions(workspace):
    return {package.name: package.version for package in section(workspace).python.packages}


def release(folder, version):
    """Publish a wheel of `upstream` in a folder that stands for an index."""
    folder.mkdir(exist_ok=True)
    info = f"upstream-{version}.dist-info"
    with zipfile.ZipFile(folder / f"upstream-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: upstream\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def test_a_new_release_changes_nothing_until_an_upgrade(calc, tmp_path):
    release(tmp_path / "index", "1.0")
    calc.env["UV_FIND_LINKS"] = str(tmp_path / "index")
    calc.edit("pyproject.toml", '"1.0"', '"1.0"\ndependencies = ["upstream<9"]')
    calc.devenv("up", "--no-verify")
    lock = calc.read("devenv.toml.lock")
    assert "://" not in lock
    assert str(tmp_path) not in lock
    assert all(package.sha256 for package in (*section(calc).python.packages, *section(calc).conda.packages))

    release(tmp_path / "index", "2.0")
    second = Workspace.of("calc", tmp_path / "second", env=calc.env)
    second.write("pyproject.toml", calc.read("pyproject.toml"))
    second.write("devenv.toml.lock", lock)
    second.devenv("up", "--locked", "--no-verify")
    assert second.read("devenv.toml.lock") == lock
    assert second.python(LIST) == calc.python(LIST)
    assert "('upstream', '1.0')" in second.python(LIST)
    assert len({(w.root / ".devenv-state/toolchain").resolve() for w in (calc, second)}) == 1

    second.write("devenv.toml", "toolchain.pip = ['six']\ntoolchain.conda = ['zlib']")
    refusal = second.devenv("up", "--locked", status=2).stderr
    assert "requirement `six` was added" in refusal
    assert "conda package `zlib` was added" in refusal
    assert second.read("devenv.toml.lock") == lock
    second.devenv("lock")
    assert (versions(second)["upstream"], "six" in versions(second)) == ("1.0", True)
    second.devenv("lock", "--upgrade")
    assert versions(second)["upstream"] == "2.0"


def test_requirements_that_setup_py_computes_are_locked(empty):
    script = "import setuptools\nsetuptools.setup(name='a', install_requires=['six'], extras_require={})"
    empty.write("setup.py", script.format({"x": ["idna; os_name == 'posix'"], "y": ["attrs"]}))
    empty.write("devenv.toml", "toolchain.extras = ['x']")
    empty.devenv("lock")
    assert {"six", "idna", "attrs"} & versions(empty).keys() == {"six", "idna"}
    empty.edit("setup.py", "import setuptools", "import setuptools  # a comment")
    empty.devenv("build", "--locked")
    empty.edit("setup.py", "['six']", "['six>1']")
    assert "`six>1` was added" in empty.devenv("build", "--locked", status=2).stderr


def test_a_git_requirement_is_pinned_to_its_commit(calc, tmp_path):
    upstream = Workspace(tmp_path / "upstream")
    upstream.write("pyproject.toml", "[project]\nname = 'upstream'\nversion = '1'")

    def commit(word):
        upstream.write("upstream.py", f"WORD = {word!r}")
        for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.org commit -qm t"):
            subprocess.run(["git", *command.split()], cwd=upstream.root, check=True)

    commit("first")
    calc.write("devenv.toml", f"toolchain.pip = ['upstream @ git+{upstream.root.as_uri()}']")
    calc.devenv("lock")
    commit("second")
    calc.devenv("clean")
    calc.devenv("build", "--locked")
    assert calc.python("import upstream; print(upstream.WORD)") == "first"


def test_a_python_package_with_another_hash_is_refused(calc):
    calc.devenv("lock")
    calc.devenv("clean")
    lock = calc.read("devenv.toml.lock")
    for digest in next(package.sha256 for package in section(calc).python.packages if package.name == "pip"):
        lock = lock.replace(digest, digest[::-1])
    calc.write("devenv.toml.lock", lock)
    assert re.search("(?i)hash mismatch", calc.devenv("up", "--locked", status=3).stderr)


def test_a_conda_package_with_another_hash_is_refused(calc, tmp_path, monkeypatch):
    calc.devenv("lock")
    package = next(package for package in section(calc).conda.packages if package.name == "ninja")
    monkeypatch.setenv("DEVENV_DEBUG_CACHE", str(tmp_path / "cache"))
    conda.install([package], package.subdir, tmp_path / "good", Silent())
    assert (tmp_path / "good/bin/ninja").exists()
    with pytest.raises(ProvisionError):
        conda.install([package.model_copy(update={"sha256": "0" * 64})], package.subdir, tmp_path / "bad", Silent())
    assert not (tmp_path / "bad/bin/ninja").exists()


def test_another_profile_leaves_the_first_alone(calc):
    calc.devenv("lock")
    first = section(calc)
    calc.write("more.yaml", "extends: native-debug\ntoolchain: {pip: [six]}")
    calc.devenv("lock", "--profile", calc.root / "more.yaml")
    assert section(calc) == first
    assert set(tomllib.loads(calc.read("devenv.toml.lock"))["profiles"]) == {"native-debug", "more.yaml"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("version = 99", "upgrade devenv"), ("<<<<<<< HEAD", "restore it"), ("version = 1\nprofiles = 1", "damaged")],
)
def test_a_lock_that_cannot_be_read_is_left_alone(calc, text, message):
    calc.write("devenv.toml.lock", text)
    assert message in calc.devenv("up", status=2).stderr
    assert calc.read("devenv.toml.lock") == text


@pytest.mark.parametrize(
    ("setting", "status", "named"),
    [("conda = ['gcc=1.0']", 2, "gcc"), ("pip = ['six>900']", 3, "six>900")],
)
def test_what_cannot_be_solved_is_named(calc, setting, status, named):
    calc.write("devenv.toml", f"[toolchain]\n{setting}")
    assert named in calc.report("up", status=status)["error"]["excerpt"]
    assert not (calc.root / "devenv.toml.lock").exists()


def test_uvs_pins_are_read_with_their_hashes_and_without_addresses(tmp_path):
    first, second = "a" * 64, "b" * 64
    text = (
        "--index-url https://example.org/simple\n\n"
        f"six==1.17.0 \\\n    --hash=sha256:{first} \\\n    --hash=sha256:{second}\n"
        "    # from https://example.org/simple\n"
        f"near @ {tmp_path.as_uri()}/my%20folder\n"
        "far @ git+https://example.org/far@0123abc#subdirectory=python\n"
    )
    assert [package.model_dump(exclude_defaults=True) for package in packages.read_pins(text, tmp_path)] == [
        {"name": "six", "version": "1.17.0", "sha256": (first, second)},
        {"name": "near", "source": "${workspaceFolder}/my%20folder"},
        {"name": "far", "source": "git+https://example.org/far@0123abc#subdirectory=python"},
    ]
