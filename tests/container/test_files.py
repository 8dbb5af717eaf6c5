"""What needs no engine."""

import importlib.metadata
import json
import re
import socket
import subprocess
import tempfile

import pytest
import yaml
from packaging.requirements import Requirement

from devenv.config.plan import load_plan
from devenv.runtimes.container.image import Image
from devenv.toolchain.lock_policy import LockPolicy
from devenv.toolchain.locking import as_locked, changes
from tests.cli.test_errors import without_roots_privileges
from tests.support import REPOSITORY, Workspace, conda_tools

HERE = ".devcontainer/native-debug"


def test_nothing_of_the_host_enters_a_file_that_is_committed(calc):
    calc.env |= dict.fromkeys(
        ("HTTPS_PROXY", "PIP_INDEX_URL", "DEVENV_DEBUG_BASE_IMAGE", "DEVENV_DEBUG_NETWORK"), "s3cret"
    )
    calc.devenv("init", "--ci", "github")
    files = [path for path in calc.root.rglob("*") if path.is_file()]
    assert [
        path for path in files if any(text.encode() in path.read_bytes() for text in ("s3cret", str(calc.root)))
    ] == []
    configuration = json.loads(calc.read(f"{HERE}/devcontainer.json"))
    assert " HTTPS_PROXY=${localEnv:HTTPS_PROXY} " in configuration["build"]["args"]["ftp_proxy"]
    # Under its own name, a proxy that the host lacks would erase the engine's.
    assert "HTTPS_PROXY" not in {**configuration["build"]["args"], **configuration["remoteEnv"]}
    assert (configuration["capAdd"], configuration["waitFor"]) == (["SYS_PTRACE"], "postCreateCommand")


def for_engine(workspace, folder, **environ):
    """A dev container's configuration, with the host's environment variables filled in as its specification says."""
    text = workspace.read(f".devcontainer/{folder}/devcontainer.json")
    return json.loads(re.sub(r"\$\{localEnv:(\w+):?(.*?)\}", lambda found: environ.get(found[1], found[2]), text))


def devices(configuration):
    return [word.removeprefix("--device=") for word in configuration["runArgs"] if word.startswith("--device=")]


def test_a_second_dev_container_has_all_of_a_device(empty):
    empty.devenv("render", "--profile", "rocm-debug")
    assert devices(for_engine(empty, "rocm-debug")) == ["/dev/null"]
    assert devices(for_engine(empty, "rocm-debug.with-devices")) == ["/dev/dri", "/dev/kfd"]

    empty.devenv("render", "--profile", "ascend-debug")
    ascend = for_engine(empty, "ascend-debug.with-devices", DEVENV_DEBUG_DEVICE="/dev/davinci3")
    nodes = ("davinci3", "davinci_manager", "devmm_svm", "hisi_hdc", "drv_debug")
    assert devices(ascend) == [f"/dev/{node}" for node in nodes]
    assert "type=bind,source=/usr/local/dcmi,target=/usr/local/dcmi,readonly" in ascend["mounts"]
    assert "dcmi" not in str(for_engine(empty, "ascend-debug"))
    assert "ascend.mindstudio-debug-vscode-plugin" in ascend["customizations"]["vscode"]["extensions"]
    assert "::/workspaces:" in empty.read(f".devcontainer/ascend-debug.with-devices/{ascend['build']['dockerfile']}")


def test_the_second_dev_container_follows_the_settings_and_spares_the_users_file(empty):
    second = empty.root / f"{HERE}.with-devices/devcontainer.json"
    empty.write("devenv.toml", "container.mounts = ['/data']")
    empty.devenv("render")
    assert "/data" in second.read_text()
    empty.write("devenv.toml", "container.gpus = true")
    empty.devenv("render")
    assert not second.exists()
    cdi = "nvidia.com/gpu=all"
    assert devices(for_engine(empty, "native-debug", DEVENV_DEBUG_DEVICE=cdi)) == [cdi]
    empty.write("devenv.toml", "container.mounts = ['/data']")
    second.write_text("{}")
    empty.devenv("render")
    assert second.read_text() == "{}"


def test_the_build_names_no_network_unless_the_host_does(empty):
    empty.devenv("render")
    assert for_engine(empty, "native-debug")["build"]["options"] == ["--network="]
    assert for_engine(empty, "native-debug", DEVENV_DEBUG_NETWORK="host")["build"]["options"] == ["--network=host"]


def test_the_tag_follows_the_images_inputs_and_not_the_project(calc, monkeypatch):
    def tag():
        return Image(load_plan(calc.root)).tag

    first = tag()
    calc.edit("src/scale.cpp", "+ 1", "+ 2")
    calc.write("devenv.toml", "targets.a.command = 'python main.py'")
    assert tag() == first
    calc.write("devenv.toml", "container.apt = ['strace']")
    second = tag()
    monkeypatch.setenv("DEVENV_DEBUG_BASE_IMAGE", "another")
    assert len({first, second, tag()}) == 3


@pytest.mark.parametrize("name", [".devcontainer/devcontainer.json", f"{HERE}/devcontainer.json", f"{HERE}/Dockerfile"])
def test_a_file_of_the_users_is_left_alone(calc, name):
    calc.write(name, "{}")
    calc.devenv("render")
    calc.devenv("render", "--check")
    assert calc.read(name) == "{}"
    assert (calc.root / HERE / "prepare.sh").exists() == (HERE not in name)


def test_a_git_url_replaces_the_wheel_in_the_image_and_in_ci(calc):
    calc.devenv("render")
    assert len(list(calc.root.glob(f"{HERE}/*.whl"))) == 1
    calc.write("devenv.toml", "container.devenv = 'https://example.org/devenv.git@v1'")
    calc.devenv("init", "--ci", "github")
    assert not list(calc.root.glob(f"{HERE}/*.whl"))
    for name in (f"{HERE}/Dockerfile", ".github/workflows/devenv.yml"):
        assert "git+https://example.org/devenv.git@v1" in calc.read(name)


@pytest.mark.parametrize("setting", ["apt = ['a; rm x']", 'base_image = "a\\nRUN b"', "devenv = 'absent'"])
def test_text_that_would_not_stay_text_in_a_dockerfile_is_refused(calc, setting):
    calc.write("devenv.toml", f"[container]\n{setting}")
    assert f"`container.{setting.split()[0]}" in calc.devenv("render", status=2).stderr


def test_auto_falls_back_to_local_and_says_so(calc, tmp_path):
    calc.env = {"DEVENV_DEBUG_RUNTIME": None, "DOCKER_HOST": f"unix://{tmp_path}/absent"}
    assert "no container engine answers" in calc.devenv("up", "--runtime", "container", status=3).stderr
    assert "runtime local, since no container engine answers" in calc.devenv("up", "--no-verify").stderr


def test_an_engine_that_refuses_us_is_named(calc):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        subprocess.run(["chmod", "0", f"{folder}/socket"], check=True)
        calc.env = {"DEVENV_DEBUG_RUNTIME": "container", "DOCKER_HOST": f"unix://{folder}/socket"}
        assert "refuses this user" in calc.devenv("up", status=3, preexec_fn=without_roots_privileges).stderr


def test_the_github_workflow_passes_actionlint_and_is_never_overwritten(calc, tmp_path):
    lint = [conda_tools("actionlint", folder=tmp_path) / "bin/actionlint", ".github/workflows/devenv.yml"]
    calc.devenv("init", "--ci", "github")
    subprocess.run(lint, cwd=calc.root, check=True)
    calc.edit(lint[1], "runner.arch", "runner.absent")
    calc.devenv("init", "--ci", "github", status=2)
    assert subprocess.run(lint, cwd=calc.root, capture_output=True).returncode == 1


def test_a_project_in_a_subfolder_gets_its_workflows_at_the_top_of_the_checkout(tmp_path):
    top = Workspace(tmp_path / "top")
    project = Workspace.of("calc", top.root / "libs/my calc")
    subprocess.run(["git", "init", "-q", top.root], check=True)
    project.devenv("init", "--ci", "github")
    subprocess.run([conda_tools("actionlint", folder=tmp_path) / "bin/actionlint"], cwd=top.root, check=True)
    text = top.read(".github/workflows/devenv.yml")
    job = yaml.safe_load(text)["jobs"]["breakpoints"]
    assert top.root / job["defaults"]["run"]["working-directory"] == project.root
    assert "hashFiles('libs/my calc/devenv.toml.lock')" in text
    assert job["steps"][-1]["with"]["path"].startswith("libs/my calc/devenv-report.xml\n")
    # The first releases that run on Node 24.
    assert {"actions/cache@v5", "actions/upload-artifact@v6"} <= {step.get("uses") for step in job["steps"]}

    project.devenv("init", "--ci", "gitlab")
    job = yaml.safe_load(top.read(".gitlab-ci.yml"))["devenv"]
    subprocess.run(["sh", "-ec", f"{job['script'][0]} test -f setup.py"], cwd=top.root, check=True)
    assert job["artifacts"]["reports"]["junit"] == "libs/my calc/devenv-report.xml"


@pytest.mark.slow
def test_the_gitlab_jobs_script_is_a_whole_smoke_check(calc, tmp_path, toolchain):
    calc.write(".gitlab-ci.yml", "mine: {script: ['true']}")
    calc.devenv("lock")
    assert "include: .gitlab/devenv.yml" in calc.devenv("init", "--ci", "gitlab").stderr
    job = yaml.safe_load(calc.read(".gitlab/devenv.yml"))["devenv"]
    subprocess.run([toolchain / "bin/python", "-m", "venv", tmp_path / "runner"], check=True)
    env = calc.environ | {"PATH": f"{tmp_path}/runner/bin:/usr/bin:/bin", "CI": "true"}
    done = subprocess.run(
        ["sh", "-ec", "\n".join(job["script"])], cwd=calc.root, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert 'tests="2" failures="0"' in calc.read(job["artifacts"]["reports"]["junit"])
    assert "\x1b" not in done.stdout + done.stderr


def test_the_images_pins_satisfy_our_requirements():
    lines = (REPOSITORY / "templates/container/requirements.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines if line[0] != " ")
    for requirement in map(Requirement, importlib.metadata.requires("devenv-debug")):
        assert requirement.marker or pins[requirement.name] in requirement.specifier


def test_this_repositorys_lock_is_current():
    assert changes(as_locked(load_plan(REPOSITORY), LockPolicy())) == []
