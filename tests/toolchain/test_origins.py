"""Which source, Python and projects devenv reads from a project's files. Nothing is installed here."""

import pytest

from devenv.config.plan import load_plan
from devenv.errors import UsageError
from devenv.toolchain import mirrors
from devenv.toolchain.origins import Origins

APP = "[project]\nname = 'app'\nversion = '1'\n"
REPOSITORY = "https://example.org/dep"


def origins(workspace):
    return Origins(load_plan(workspace.root), "linux-64")


@pytest.mark.parametrize("condition", ["extra = 'cpu'", "group = 'lint'", "marker = \"extra == 'cpu'\""])
@pytest.mark.parametrize(("dev", "applies"), [("['app[all]', { include-group = 'lint' }]", True), ("[]", False)])
def test_a_source_for_an_extra_or_group_that_is_reached_indirectly(empty, condition, dev, applies):
    tables = "[project.optional-dependencies]\ncpu = ['six']\nall = ['app[cpu]']\n"
    tables += f"[dependency-groups]\nlint = ['six']\ndev = {dev}"
    empty.write("pyproject.toml", f"{APP}{tables}\n[tool.uv.sources]\nsix = {{ git = '{REPOSITORY}', {condition} }}")
    assert origins(empty).url_of("six") == (f"git+{REPOSITORY}" if applies else "")


@pytest.mark.parametrize(
    ("repository", "tag", "reference"),
    [(REPOSITORY, "v1", "abc"), (REPOSITORY, "v2", "v2"), (f"{REPOSITORY}-fork", "v1", "v1")],
)
def test_a_locked_commit_counts_only_for_the_source_that_it_was_locked_from(empty, repository, tag, reference):
    empty.write("pyproject.toml", f"{APP}[tool.uv.sources]\ndep = {{ git = '{repository}', tag = '{tag}' }}")
    empty.write("uv.lock", f"[[package]]\nname = 'dep'\nsource.git = '{REPOSITORY}?tag=v1#abc'")
    assert origins(empty).url_of("dep") == f"git+{repository}@{reference}"


def test_pixis_indexes(empty):
    options = "[pypi-options]\nextra-index-urls = ['https://example.org/more']"
    empty.write("pixi.toml", f"{options}\n[pypi-dependencies]\nsix = {{ index = 'https://example.org/own' }}")
    assert origins(empty).index_options == ["--extra-index-url", "https://example.org/more"]
    assert origins(empty).index_of("six")["url"] == "https://example.org/own"


def test_the_index_of_a_folders_own_requirement(empty):
    empty.write("pyproject.toml", f"{APP}dependencies = ['lib']\n[tool.uv.sources]\nlib = {{ path = 'lib' }}")
    index = "[tool.uv.sources]\nsix = { index = 'own' }\n[[tool.uv.index]]\nname = 'own'\nurl = 'https://example.org'"
    empty.write("lib/pyproject.toml", f"[project]\nname = 'lib'\ndependencies = ['six']\n{index}")
    assert origins(empty).with_index(["lib"]) == {"six"}


@pytest.mark.parametrize(
    ("spec", "version", "is_left_out"),
    [
        ("=3", "3.12", False),
        (">=3.13.*", "3.13", False),
        ("=3.11.*", "3.11", False),
        (" 3.11|3.13", "3.12", True),
        ("=3.7", "3.12", True),
    ],
)
def test_condas_ways_to_name_a_python(empty, spec, version, is_left_out):
    empty.write("environment.yml", f"dependencies: ['python{spec}']")
    found = origins(empty)
    assert (found.python, bool(found.statements[0].skipped)) == (version, is_left_out)


def test_a_virtual_workspaces_own_requirements(empty):
    uv = "[tool.uv]\npackage = false\nworkspace.members = ['packages/*', 'odd/**b', '/']"
    empty.write("pyproject.toml", f"{APP}dependencies = ['member', 'idna']\n{uv}")
    empty.write("packages/member/pyproject.toml", "[project]\nname = 'member'")
    assert origins(empty).development() == ("idna",)


@pytest.mark.parametrize(
    ("folder", "count"), [("lib/helper", 1), ("pybind11", 1), ("other/python", 1), ("bindings/python", 2)]
)
def test_a_cmake_project_keeps_its_place_beside_a_package(empty, folder, count):
    empty.write("CMakeLists.txt", "")
    empty.write(f"{folder}/setup.py", "")
    projects = load_plan(empty.root).projects
    assert (projects[0].folder, len(projects)) == (empty.root, count)


def test_bad_input_gives_an_error_or_a_warning_with_no_password(empty):
    empty.write("requirements-dev.txt", "-r https://me:secret@example.org/more.txt")
    assert origins(empty).statements[0].skipped == ["https://***@example.org/more.txt, which is an address"]
    with pytest.raises(UsageError, match="is not an environment marker"):
        origins(empty).holds("os_name ?? 'posix'")


def test_a_missing_folder_of_wheels_is_passed_over_as_pip_does(tmp_path):
    env = {"PIP_FIND_LINKS": f"{tmp_path / 'absent'} {tmp_path}"}
    assert mirrors.pip_settings_for_uv(env)["UV_FIND_LINKS"] == str(tmp_path)
