"""The project's own sources, pins and environment files decide what is locked."""

import pytest

from devenv.toolchain import conda, lockfile
from tests.support import Workspace
from tests.toolchain import index

BUILD_SYSTEM = "[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n"
ORIGIN = "import six; print(getattr(six, 'ORIGIN', 'PyPI'))"


def package(workspace, name, more="", folder="."):
    metadata = f"[project]\nname = '{name}'\nversion = '1.0'\ndescription = ''\n"
    workspace.write(f"{folder}/pyproject.toml", BUILD_SYSTEM + metadata + more)
    workspace.write(f"{folder}/{name}.py", "ORIGIN = 'our folder'\n")


def section(workspace):
    return lockfile.read(workspace.root / "devenv.toml.lock").section("native-debug", conda.current_platform())


def versions(workspace):
    return {each.name: each.version for each in section(workspace).python.packages}


@pytest.fixture
def app(tmp_path):
    return Workspace(tmp_path / "app")


@pytest.fixture
def address(tmp_path):
    """An index with a `six` of its own, which is older than PyPI's."""
    index.add_wheel(tmp_path / "index", "six", "1.0")
    with index.serving(tmp_path / "index") as host:
        yield host


@pytest.mark.parametrize(
    "source",
    [
        "[tool.uv.sources]\nsix = { path = 'libs/six' }",
        "[tool.uv.sources]\nsix = { workspace = true }\n[tool.uv.workspace]\nmembers = ['libs/*']",
    ],
    ids=["path", "workspace"],
)
def test_a_source_wins_over_the_index_and_makes_the_lock_stale(app, source):
    package(app, "app", "dependencies = ['six']\n")
    package(app, "six", folder="libs/six")
    app.devenv("up")
    assert app.python(ORIGIN) == "PyPI"

    package(app, "app", f"dependencies = ['six']\n{source}\n")
    assert "the uv settings of pyproject.toml changed" in app.devenv("up", "--locked", status=2).stderr
    assert "took the source of six from" in app.devenv("up").stderr
    assert app.python(ORIGIN) == "our folder"
    assert str(app.root) not in app.read("devenv.toml.lock")


def test_an_explicit_index_with_a_login_in_netrc(app, address, tmp_path):
    settings = (
        f"[tool.uv.sources]\nsix = {{ index = 'ours' }}\n[[tool.uv.index]]\nname = 'ours'\nurl = 'http://{address}'"
    )
    package(app, "app", f"dependencies = ['six']\n{settings}\nexplicit = true\n")
    app.devenv("up", status=3)
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login {index.USER} password {index.PASSWORD}\n")
    app.env["NETRC"] = str(tmp_path / "netrc")
    app.devenv("up")
    assert app.python(ORIGIN) == "our index"
    assert address not in app.read("devenv.toml.lock")


def test_pip_conf_is_followed_and_its_password_is_written_nowhere(app, address, tmp_path):
    package(app, "app", "dependencies = ['six']\n")
    (tmp_path / "pip.conf").write_text(f"[global]\nextra-index-url = http://{index.USER}:{index.PASSWORD}@{address}\n")
    app.env["PIP_CONFIG_FILE"] = str(tmp_path / "pip.conf")
    assert index.PASSWORD not in app.devenv("--verbose", "up").stderr
    assert app.python(ORIGIN) == "our index"
    files = (path for path in app.root.rglob("*") if path.is_file() and not path.is_symlink())
    assert [path for path in files if index.PASSWORD.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(("file", "table"), [("uv.lock", "package"), ("pylock.toml", "packages")])
def test_versions_come_from_the_projects_own_lock(app, file, table):
    package(app, "app", "dependencies = ['six']\n")
    app.write(file, f"[[{table}]]\nname = 'six'\nversion = '1.15.0'\nsource.registry = 'any'\n")
    assert f"took 1 pinned version from {file}" in app.devenv("lock").stderr
    assert versions(app)["six"] == "1.15.0"

    app.edit(file, "1.15.0", "1.16.0")
    assert f"{file} changed" in app.devenv("build", "--locked", status=2).stderr
    app.devenv("lock")
    assert versions(app)["six"] == "1.16.0"


def test_a_package_with_other_files_than_the_projects_lock_has_is_refused(app):
    package(app, "app", "dependencies = ['six']\n")
    pin = "[[package]]\nname = 'six'\nversion = '1.16.0'\nsource.registry = 'any'"
    app.write("uv.lock", f"{pin}\nsdist.hash = 'sha256:{'0' * 64}'\n")
    assert "other files for six 1.16.0" in app.devenv("lock", status=2).stderr


def test_python_groups_and_requirements_for_development(app):
    package(app, "app", "[dependency-groups]\ndev = ['six']\ndocs = ['idna']\n")
    app.write(".python-version", "3.11\n")
    app.write("requirements-dev.txt", "-r more.txt\n")
    app.write("more.txt", "wcwidth==0.2.6  # pinned\n")
    said = app.devenv("lock").stderr
    assert "took Python 3.11 from .python-version" in said
    assert "took 1 requirement from the group dev of pyproject.toml" in said
    assert section(app).conda.version_of("python").startswith("3.11.")
    assert ("six" in versions(app), "idna" in versions(app), versions(app)["wcwidth"]) == (True, False, "0.2.6")

    app.write("more.txt", "wcwidth==0.2.5\n")
    assert "requirements-dev.txt changed" in app.devenv("build", "--locked", status=2).stderr
    # TOML 1.1 lets an inline table span lines.
    app.write("devenv.toml", "toolchain = {\n  from_project = false,\n  python = '3.11',\n}")
    app.devenv("lock")
    assert versions(app).keys().isdisjoint(("six", "wcwidth"))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("environment.yml", "dependencies: [zlib, yaml=99, no-such-package, compilers, {pip: [six==1.15.0]}]"),
        (
            "pixi.toml",
            "dependencies = { zlib = '*', yaml = '99.*', no-such-package = '*' }\npypi-dependencies.six = '==1.15.0'",
        ),
    ],
    ids=["conda", "pixi"],
)
def test_conda_files(app, file, text):
    package(app, "app")
    app.write(file, text)
    said = app.devenv("lock").stderr
    assert f"took 3 conda packages and 1 requirement from {file}" in said
    assert "left out no-such-package" in said
    assert "left out yaml" in said
    assert section(app).conda.version_of("zlib")
    # The toolchain has another version of it, for gdb.
    assert versions(app)["six"] == "1.15.0"
    app.edit(file, "zlib", "make")
    assert "`zlib` was removed" in app.devenv("build", "--locked", status=2).stderr


def test_an_unknown_platform_is_refused(app):
    package(app, "app")
    assert "linux-aarch64" in app.devenv("lock", "--platform", "linux-arm64", status=2).stderr


@pytest.mark.slow
def test_lock_for_another_platform(app):
    """The other platform's conda index is a stand-in, since the pins have only this machine's."""
    package(app, "app", "dependencies = ['six; platform_machine == \"aarch64\"']\n")
    app.devenv("lock", "--platform", "linux-aarch64", "--platform", "linux-64")
    sections = lockfile.read(app.root / "devenv.toml.lock").profiles["native-debug"]
    for platform, locked in sections.items():
        assert {each.subdir for each in locked.conda.packages} == {platform, "noarch"}
        assert any(each.name == "six" for each in locked.python.packages) == (platform == "linux-aarch64")
    assert len(sections) == 2
