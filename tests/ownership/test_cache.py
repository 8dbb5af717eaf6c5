import os

import pytest

from devenv.config.plan import load_plan
from devenv.toolchain import conda
from tests.ownership.planting import Planted, as_first_release_left_it
from tests.support import Silent, Workspace, solve

USED, UNUSED, HALF_MADE = (f"toolchains/{digit * 16}" for digit in "abc")


@pytest.fixture
def user(tmp_path, scratch):
    return Workspace(tmp_path, {"DEVENV_DEBUG_CACHE": str(scratch)})


def pruned(workspace, *flags):
    return [part["name"] for part in workspace.report("cache", "--prune", *flags)["removed"]]


@pytest.fixture(scope="module")
def one_package(tmp_path_factory):
    """The lock of a toolchain that is quick to download."""
    lock = solve(load_plan(tmp_path_factory.mktemp("plan")))
    return lock.model_copy(update={"packages": tuple(p for p in lock.packages if p.name == "libzlib")})


def plant_others(planted, cache):
    planted.files(cache, "toolchains/arm-gcc/bin/gcc", f"toolchains/{'d' * 16}/bin/gcc", "toolchains/arm-gcc.lock")
    planted.files(cache, "conda/envs/mine/python", "conda/numpy-2.0-0/info/index.json", "conda.lock", "uv.lock")
    planted.files(
        cache, "uv/thesis-v2/a", "ccache/ccache.conf", "ccache/a/notes", "repodata/repomd.xml", "functions/f.py"
    )


def test_prune_leaves_a_folder_that_devenv_never_used(user, scratch):
    planted = Planted()
    plant_others(planted, scratch)
    planted.files(scratch, "uv/CACHEDIR.TAG", "uv/wheels-v5/a", "ccache/0/stats")
    assert user.report("cache")["parts"] == []
    assert pruned(user) == []
    assert "toolchains/arm-gcc" in user.devenv("cache", "--prune", "--all").stderr
    assert (planted.changed(), planted.others_in(scratch)) == ([], [])


def test_only_toolchains_that_no_workspace_uses_are_pruned(user, scratch):
    for name in (USED, UNUSED, HALF_MADE):
        user.write(f"scratch/{name}/file", "content")
        user.write(f"scratch/{name}.lock", "")
    for name in (USED, UNUSED):
        user.write(f"scratch/{name}/.devenv-complete", "")
    link = user.write("project/.devenv-state/envs/a/other", "").with_name("toolchain")
    link.symlink_to(scratch / USED)
    (scratch / f"{USED}.users").mkdir()
    (scratch / f"{USED}.users/a").symlink_to(link)
    parts = user.report("cache")["parts"]
    assert [(part["bytes"], part["workspaces"]) for part in parts] == [(7, [f"{user.root}/project"]), (7, []), (7, [])]
    assert pruned(user) == [UNUSED, HALF_MADE]
    assert [path.parent for path in scratch.glob("toolchains/*/file")] == [scratch / USED]


@pytest.mark.parametrize("first_release", [False, True])
def test_what_the_real_tools_stored_is_pruned_from_among_the_users_files(
    small, scratch, one_package, monkeypatch, first_release
):
    planted = Planted()
    plant_others(planted, scratch)
    monkeypatch.setenv("DEVENV_DEBUG_CACHE", str(scratch))
    small.env["DEVENV_DEBUG_CACHE"] = str(scratch)
    conda.ensure(one_package, conda.current_platform(), Silent())
    small.write("devenv.toml", "build.command = 'cc -c twice.c -o twice.o'")
    small.devenv("build")
    if first_release:
        as_first_release_left_it(scratch)
    toolchain, *others = pruned(small, "--all")
    assert others == ["conda", "uv", "ccache"]
    assert planted.changed() == []
    # ccache picks its folders by hash and by pid. One that also holds a file of the user's is left whole.
    left = [name for name in planted.others_in(scratch) if not name.startswith("ccache/a/")]
    assert left == [".devenv-adopted", f"{toolchain}.lock"]


@pytest.mark.parametrize("first_release", [False, True])
def test_a_uv_cache_that_the_user_had_first_is_used_and_never_pruned(small, scratch, first_release):
    planted = Planted()
    planted.files(scratch, "uv/CACHEDIR.TAG", "uv/wheels-v5/pypi/mine")
    os.utime(scratch / "uv/CACHEDIR.TAG", (1, 1))
    del planted.states[scratch / "uv/CACHEDIR.TAG"]
    small.env["DEVENV_DEBUG_CACHE"] = str(scratch)
    small.devenv("build")
    Workspace(scratch).write(f"{UNUSED}/.devenv-complete", "")
    if first_release:
        as_first_release_left_it(scratch)
    assert "uv" not in pruned(small, "--all")
    assert not (scratch / UNUSED).exists()
    assert planted.changed() == []
