import os

import pytest

from tests.support import Workspace

SETTINGS = """\
[build]
command = "cc -shared -fPIC twice.c -o libtwice.so"
"""


@pytest.fixture
def small(tmp_path, toolchain):
    """A project that builds one library in its source tree, with the `system` runtime and a cache of its own."""
    path = f"{toolchain / 'bin'}{os.pathsep}{os.environ['PATH']}"
    env = {"DEVENV_DEBUG_RUNTIME": "system", "PATH": path, "DEVENV_DEBUG_CACHE": str(tmp_path / "cache")}
    # These tests need no engine, and must not reach one.
    workspace = Workspace(tmp_path / "small", env | {"DOCKER_HOST": f"unix://{tmp_path}/absent"})
    workspace.write("twice.c", "int twice(int x) {\n  return 2 * x;\n}\n")
    workspace.write("devenv.toml", SETTINGS)
    return workspace


@pytest.fixture
def scratch(tmp_path):
    """A folder of the user's, outside the workspace."""
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"
