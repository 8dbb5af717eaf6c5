"""conda's mirrors, and the settings that say which system a lock is for. The channel and the wheel are made here."""

import json
import platform

import pytest

from devenv.config.plan import load_plan
from devenv.errors import UsageError
from devenv.toolchain import channels, conda, conda_inputs, solver
from tests.support import Silent
from tests.toolchain import index
from tests.toolchain.test_project_files import package, versions


@pytest.mark.parametrize("file", [".condarc", ".config/conda/.condarc"])
def test_custom_channels_win_over_the_alias(empty, monkeypatch, file):
    monkeypatch.setenv("HOME", str(empty.root))
    assert "mirror.invalid" not in channels.channel("conda-forge").base_url
    empty.write(file, "custom_channels: {conda-forge: 'https://mirror.invalid/cloud'}")
    assert channels.channel("conda-forge").base_url == "https://mirror.invalid/cloud/conda-forge/"


def test_a_package_that_needs_cuda_is_solved_once_the_advice_is_followed(empty, monkeypatch):
    subdir = conda.current_platform()
    record = {"name": "kernels", "version": "1", "build": "0", "build_number": 0, "sha256": "0" * 64}
    record |= {"subdir": subdir, "depends": ["__cuda >=12", f"__archspec 1.* {platform.machine()}"]}
    empty.write(f"channels/ours/{subdir}/repodata.json", json.dumps({"packages": {"kernels-1-0.tar.bz2": record}}))
    empty.write("channels/ours/noarch/repodata.json", '{"packages": {}}')
    monkeypatch.setenv("DEVENV_DEBUG_CHANNELS", f"ours={(empty.root / 'channels/ours').as_uri()}")
    settings = "toolchain.channels = ['ours']\ntoolchain.conda = ['kernels']\n"

    def solve(more):
        empty.write("devenv.toml", settings + more)
        return solver.solve(conda_inputs.wanted(load_plan(empty.root), subdir), subdir, None, Silent())

    with pytest.raises(UsageError) as raised:
        solve("")
    assert solve(raised.value.hint.split("`")[1]).version_of("kernels") == "1"


@pytest.mark.slow
def test_a_wheel_for_a_newer_glibc_needs_the_setting(empty, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    index.add_wheel(folder, "six", "1.0", tag=f"py3-none-manylinux_2_34_{platform.machine()}")
    empty.env |= {"UV_INDEX_OURS_USERNAME": index.USER, "UV_INDEX_OURS_PASSWORD": index.PASSWORD}
    with index.serving(folder) as host:
        source = f"[tool.uv.sources]\nsix.index = 'ours'\n[[tool.uv.index]]\nname = 'ours'\nurl = 'http://{host}'"
        package(empty, "app", f"dependencies = ['six']\n{source}\nexplicit = true\n")
        assert "manylinux_2_34" in empty.devenv("lock", status=None).stderr
        empty.write("devenv.toml", "toolchain.glibc = '2.34'")
        empty.devenv("lock")
    assert versions(empty)["six"] == "1.0"
