"""The pins in tests/pins fit the profiles, and a test's `devenv lock` sees nothing else."""

import json

import pytest

from devenv.toolchain import conda, lockfile
from tests import pins
from tests.pins.update import PROJECTS, plans
from tests.support import solve, tools_plan


@pytest.fixture(autouse=True)
def pinned_run(request):
    if request.config.getoption("unpinned"):
        pytest.skip("this run does not use the pins")


def test_every_profile_and_tool_is_solved_from_the_pins(tmp_path):
    records = map(json.loads, pins.CONDA_PACKAGES.read_text().splitlines())
    pinned = {record["sha256"] for record in records if record["name"] not in PROJECTS}
    used = {package.sha256 for plan in plans(tmp_path) for package in solve(plan).packages}
    assert used == pinned, f"some pins are no longer used: {pins.NEXT_STEP}"


def test_a_package_that_is_not_pinned_fails_with_the_next_step(tmp_path):
    with pytest.raises(pytest.fail.Exception, match=r"(?s)ripgrep.*scripts/pin-tests"):
        solve(tools_plan(("ripgrep",), tmp_path))


def test_no_pin_holds_an_address():
    assert "://" not in pins.CONDA_PACKAGES.read_text()


def test_devenv_lock_keeps_to_the_pins(empty):
    assert empty.environ["UV_EXCLUDE_NEWER"] == pins.PYTHON_CUTOFF.read_text().strip()
    empty.write("devenv.toml", "build.command = 'true'\ntoolchain.conda = ['ripgrep']")
    assert "ripgrep" in empty.devenv("lock", status=2).stderr

    # An earlier cut-off shows that uv obeys it: six 1.17.0 came in December 2024.
    empty.env["UV_EXCLUDE_NEWER"] = "2024-11-01T00:00:00Z"
    empty.write("devenv.toml", "build.command = 'true'\ntoolchain.pip = ['six']")
    empty.devenv("lock")
    section = lockfile.read(empty.root / "devenv.toml.lock").section("native-debug", conda.current_platform())
    assert {package.name: package.version for package in section.python.packages}["six"] == "1.16.0"
