"""Attaching to a real Jupyter kernel, with the entry that `up` writes."""

import subprocess

import pytest

from tests.adapter.client import Editor
from tests.support import Workspace

NOTEBOOK = """\
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel()
print(manager.provisioner.pid, flush=True)
for cell in sys.stdin:
    outputs = []
    client.execute_interactive(cell, output_hook=outputs.append)
    print(*(each["content"]["data"]["text/plain"] for each in outputs if "data" in each["content"]), flush=True)
manager.shutdown_kernel()
"""


@pytest.mark.slow
def test_stepping_from_a_cell_into_cpp(tmp_path):
    shapes = Workspace.of("shapes", tmp_path / "shapes")
    shapes.write("devenv.toml", f"{shapes.read('devenv.toml')}\n[toolchain]\npip = ['ipykernel']\n")
    shapes.devenv("up", "--no-verify")
    with shapes.start("run", "python", "-c", NOTEBOOK, stdin=subprocess.PIPE, stderr=None) as notebook:

        def run(cell):
            print(cell, file=notebook.stdin, flush=True)

        pid = int(notebook.stdout.readline())
        run("import shapes; kept = 17")
        notebook.stdout.readline()
        kernels = [each["pid"] for each in shapes.report("processes")["processes"] if each["is_jupyter_kernel"]]
        assert pid in kernels
        with Editor(shapes) as editor:
            editor.attach(("src/shapes/__init__.py", 5), processId=pid)
            run("shapes.describe('triangle', 3, 4)")
            editor.stopped()
            assert editor.names()[:2] == ["describe", "<module>"]
            cell = editor.frames()[1]["source"]
            assert "triangle" in editor.call("source", sourceReference=cell["sourceReference"])["content"]
            assert editor.evaluate("<module>", "kept + 1") == "18"
            editor.step("stepIn")
            assert editor.frames()[0]["source"]["name"] == "geometry.cpp"
        assert "6" in notebook.stdout.readline()
        run("kept")
        assert notebook.communicate()[0] == "17\n"
