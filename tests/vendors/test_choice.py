"""Which profile `gpu-debug` picks."""

import pytest

from devenv.config.plan import load_plan
from tests.support import Workspace

EXAMPLES = {
    "cuda": "cuda-debug",
    "opencl": "oneapi-debug",
    "sycl": "oneapi-debug",
    "dpex": "dpex-debug",
    "rocm": "rocm-debug",
    "ascend": "ascend-debug",
}


@pytest.mark.parametrize(("example", "profile"), EXAMPLES.items())
def test_each_example_gets_its_vendor_and_its_entries(tmp_path, example, profile):
    workspace = Workspace.of(example, tmp_path)
    assert workspace.report("status", "--profile", "gpu-debug")["profile"] == profile
    plan = load_plan(tmp_path)
    assert " since " in plan.choice
    assert any("dpcpp" in spec for spec in plan.settings.toolchain.conda) == (example == "sycl")
    workspace.devenv("render")
    assert f"bin/{plan.settings.debug.native}" in workspace.read(".vscode/launch.json")


def test_the_project_comes_before_the_hardware_and_with_neither_it_lists_the_choices(empty):
    for name in ("one", "two"):
        empty.write(f"{name}.yaml", f"detect: {{files: ['*.{name}'], devices: [{empty.root}/dev/{name}]}}")
    empty.edit("two.yaml", "detect", "debug: {vendor: amd}\ndetect")
    empty.write("choose.yaml", "candidates: [one.yaml, two.yaml]")
    assert "two.yaml" in empty.devenv("status", "--profile", "choose.yaml", status=2).stderr
    empty.write("dev/two", "")
    assert "picks two.yaml, since this machine has" in load_plan(empty.root, "choose.yaml").choice
    empty.write("a.one", "")
    empty.write("third_party/a.two", "")
    assert "picks one.yaml, since the project has a.one" in load_plan(empty.root, "choose.yaml").choice
    empty.write("a.two", "")
    assert "picks two.yaml" in load_plan(empty.root, "choose.yaml").choice
