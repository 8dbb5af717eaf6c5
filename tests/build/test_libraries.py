"""A project's C libraries come from the lock, and the host's stay out of the build."""

from pathlib import Path

import pytest

from tests import pins
from tests.support import PROJECTS, Workspace, unavailable

SETUP = """from setuptools import Extension, setup
setup(name={name!r}, ext_modules=[Extension('plain', ['plain.c'], {more})])
"""


def project(root, name, header, more=""):
    workspace = Workspace(root)
    workspace.write("setup.py", SETUP.format(name=name, more=more))
    workspace.write("plain.c", f"#include <{header}>\n{(PROJECTS / 'plain.c').read_text()}")
    return workspace


def test_libraries_come_from_condas_package_of_the_project_unless_the_settings_name_them(tmp_path):
    workspace = project(tmp_path, "pyyaml", "yaml.h", "libraries=['yaml']")
    assert "added the libraries yaml, since conda's own package of pyyaml" in workspace.devenv("up").stderr
    workspace.write("devenv.toml", "toolchain.libraries = []")
    assert "yaml.h: No such file" in workspace.devenv("up", status=3).stderr


@pytest.mark.slow
def test_the_hint_for_a_missing_header_names_its_package(tmp_path):
    """The pins' mirror cannot show a package's files, so it uses the real channel."""
    workspace = project(tmp_path, "unknown-to-conda", "yaml.h", "libraries=['yaml']")
    workspace.env["CONDA_CHANNEL_ALIAS"] = pins.real_alias()
    hint = workspace.devenv("up", status=3).stderr.partition("hint:")[2]
    workspace.write("devenv.toml", hint.split("`")[3])
    assert workspace.report("up")["ok"]


def test_the_hosts_headers_and_programs_are_hidden_unless_allowed(tmp_path):
    header = Path("/usr/include/linux/version.h")
    if not header.is_file():
        unavailable(f"there is no {header}")
    workspace = project(
        tmp_path / "project", "leaky", "version.h", "extra_compile_args=['-idirafter/usr/include/linux']"
    )
    program = Workspace(tmp_path).write("bin/widget-config", "#!/bin/sh\necho from the host\n")
    program.chmod(0o755)
    workspace.env["PATH"] = f"{program.parent}:{workspace.environ['PATH']}"
    probe = f"import os; os.system('widget-config'); print('finds header', os.path.isfile('{header}'))\n"
    workspace.write("setup.py", probe + workspace.read("setup.py"))

    assert "build.host_libraries = true" in workspace.devenv("up", status=3).stderr
    log = workspace.read(".devenv-state/logs/build.log")
    assert ("finds header False" in log, "devenv hides it" in log, "from the host" in log) == (True, True, False)

    workspace.write("devenv.toml", "build.host_libraries = true")
    assert "not locked" not in workspace.devenv("up").stderr
    log = workspace.read(".devenv-state/logs/build.log")
    assert ("finds header True" in log, "from the host" in log) == (True, True)

    # A lock of the first release has no `project` tables, and its builds saw the host.
    (workspace.root / "devenv.toml").unlink()
    tables = workspace.read("devenv.toml.lock").split("\n\n")
    workspace.write(
        "devenv.toml.lock", "\n\n".join(each for each in tables if ".project" not in each.partition("\n")[0])
    )
    warned = workspace.devenv("build", "--clean", "--locked").stderr
    assert f"files of this machine that are not locked: {header}" in " ".join(warned.split())
