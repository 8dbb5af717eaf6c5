"""The `system` runtime, which uses the machine's own tools."""

import subprocess

import uv

from tests.support import Workspace


def test_up_builds_over_the_active_interpreter_and_lists_what_it_lacks(tmp_path, toolchain):
    active = tmp_path / "active"
    subprocess.run([toolchain / "bin/python", "-m", "venv", "--without-pip", active], check=True)
    env = {
        "DEVENV_DEBUG_RUNTIME": None,
        "DOCKER_HOST": f"unix://{tmp_path}/absent",
        "PATH": f"{active}/bin:{toolchain}/bin:/usr/bin:/bin",
    }
    calc = Workspace.of("calc", tmp_path / "calc", env=env)
    assert "setuptools>=70" in calc.report("up", "--runtime", "system", status=3)["error"]["excerpt"]

    subprocess.run([uv.find_uv_bin(), "pip", "install", "-q", "-p", active, "setuptools", "six"], check=True)
    before = set(active.rglob("*.dist-info"))
    done = calc.devenv("up", "--runtime", "system")
    assert "Proven: 2 of 2" in done.stdout
    assert "lacks packages: pip, pytest" in done.stderr
    assert calc.python("import six, calc; print(six.__file__)").startswith(str(active))
    assert set(active.rglob("*.dist-info")) == before
    assert not (calc.root / "devenv.toml.lock").exists()

    # Both environments build into the source tree, so a switch rebuilds unless they made the same library.
    calc.env["LDFLAGS"] = "-Wl,--build-id=0x01"
    calc.devenv("build", "--runtime", "system")
    calc.devenv("up", "--runtime", "local", "--no-verify")
    assert calc.report("status")["runtime"] == "local"
    assert "is not the one that was built here" in calc.devenv("build", "--runtime", "system").stderr
    assert calc.report("verify", "--runtime", "system")["ok"]
