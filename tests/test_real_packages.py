"""Packages from the index, unpacked from their sdists, with no settings."""

import html
import io
import json
import os
import re
import tarfile
import urllib.parse
import urllib.request

import pytest
from pip._internal.models.index import PyPI

from tests.support import Workspace, codes

TRIANGULATE = (
    "import numpy as np, mapbox_earcut as m;"
    "m.triangulate_float32(np.array([[0,0],[1,0],[1,1]],'f4'), np.array([3],'u4'))"
)
# Each row has the sdist, a line, and a call that reaches the line. The import alone does not reach it.
QUICKEST = ("markupsafe-3.0.2", "src/markupsafe/_speedups.c:154", "import markupsafe; markupsafe.escape('<a>')")
SLOW = [
    ("ujson-5.10.0", "lib/ultrajsondec.c:798", "import ujson; ujson.loads('[1]')"),
    ("kiwisolver-1.4.8", "py/src/solver.cpp:214", "import kiwisolver; kiwisolver.Solver().updateVariables()"),
    ("msgpack-1.1.0", "msgpack/_packer.pyx:276", "import msgpack; msgpack.packb([1])"),
    ("mapbox_earcut-1.0.3", "src/main.cpp:72", TRIANGULATE),
    ("mapbox_earcut-2.0.0", "src/main.cpp:67", TRIANGULATE),
    ("contourpy-1.3.2", "src/util.cpp:22", "import contourpy; contourpy.max_threads()"),
]
# The packages that need Rust, C libraries, an opt-in switch or a new folder, or whose .py files are compiled.
WITH_MORE_NEEDS = (
    *("pydantic_core-2.50.4", "rpds_py-2026.9.1", "orjson-3.13.0", "bcrypt-5.0.0"),
    *("pyyaml-6.0.3", "lxml-6.1.3", "pillow-13.0.0", "h5py-3.16.0", "protobuf-7.36.2"),
    *("aiohttp-3.14.5", "sqlalchemy-2.1.9", "charset_normalizer-3.5.2"),
)
# The first function that each call enters, not counting its binding's glue code.
ENTERED = {
    "markupsafe": "escape_unicode",
    "ujson": "JSONToObj",
    "kiwisolver": "Solver_updateVariables",
    "msgpack": "pack",
    "mapbox_earcut": "triangulate",
    "contourpy": "get_max_threads",
}


def unpack(sdist, folder):
    """Downloads an sdist from the index, and returns it as a workspace."""
    index = os.environ.get("PIP_INDEX_URL", PyPI.simple_url).rstrip("/")
    with urllib.request.urlopen(f"{index}/{sdist.rpartition('-')[0].replace('_', '-')}/") as page:
        link = re.search(rf'href="([^"]*/{re.escape(sdist)}\.tar\.gz)', page.read().decode())[1]
    with urllib.request.urlopen(urllib.parse.urljoin(page.url, html.unescape(link))) as download:
        content = io.BytesIO(download.read())
    with tarfile.open(fileobj=content) as archive:
        archive.extractall(folder, filter="data")
    return Workspace(folder / sdist)


@pytest.mark.parametrize(
    ("sdist", "line", "call"),
    [pytest.param(*QUICKEST, id=QUICKEST[0]), *(pytest.param(*row, id=row[0], marks=pytest.mark.slow) for row in SLOW)],
)
def test_up_then_a_hit_and_a_miss(tmp_path, sdist, line, call):
    workspace = unpack(sdist, tmp_path)
    before = workspace.files()
    assert workspace.report("up")["ok"]
    after = workspace.files()
    assert [name for name in before if before[name] != after.get(name)] == []
    assert workspace.check(line, "--", "python", "-c", call)["verdict"] == "hit"
    setup, _, last = call.partition(";")
    workspace.write("step.py", f"{setup}\n{last.strip()}\n")
    traced = workspace.report("trace", "python", "step.py")["calls"]
    assert any(ENTERED[sdist.partition("-")[0]] in found["native"]["function"] for found in traced), traced
    if sdist.startswith("mapbox"):
        assert workspace.report("where", "mapbox_earcut.triangulate_float32")["file"] == "src/main.cpp"
    assert codes(workspace.check(line, "--", "python", "-c", setup)) == ["not-reached"]


@pytest.mark.slow
@pytest.mark.parametrize("sdist", WITH_MORE_NEEDS)
def test_up_proves_a_native_line_that_a_program_without_the_package_misses(tmp_path, sdist):
    workspace = unpack(sdist, tmp_path)
    before = workspace.files()
    done = workspace.devenv("up", "--json")
    report = json.loads(done.stdout)
    assert report["ok"]
    assert "do not all import" not in done.stderr
    assert "not locked" not in done.stderr
    native = next(check for check in report["checks"] if check["debugger"] == "gdb")
    assert workspace.check(native["at"], "--", "python", "-c", "pass")["verdict"] == "missed"
    assert "up to date" in workspace.devenv("build").stderr
    assert workspace.files().get("Cargo.lock") == before.get("Cargo.lock")
