"""What devenv's extension does for other extensions' debuggers, in real VS Code."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from tests.adapter.test_vscode import open_at, run_command, toggles_a_breakpoint, vs_code
from tests.support import Workspace, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["add.hip", "add.asc"])
def test_a_vendors_kernel_file_takes_breakpoints(tmp_path, chromium, name):
    shapes = Workspace.of("shapes", tmp_path / "shapes")
    shapes.devenv("up", "--no-verify")
    for file in (name, "add.unknown"):
        shapes.write(file, "int sum = 1;\n")
    with vs_code(shapes, tmp_path, chromium) as page:
        open_at(page, name, name)
        wait_until(lambda: toggles_a_breakpoint(page), 60)
        wait_until(lambda: not toggles_a_breakpoint(page), 60)
        open_at(page, "add.unknown", "add.unknown")
        assert not toggles_a_breakpoint(page)


def test_lldbs_attach_entry_picks_a_process(tmp_path, chromium):
    """The adapter is the locked lldb-dap. A manifest with no picker stands in for LLVM's extension."""
    shapes = Workspace.of("shapes", tmp_path / "shapes")
    shapes.devenv("up", "--no-verify", "--profile", "clang-debug")
    adapter = {"type": "lldb-dap", "label": "LLDB", "program": str(shapes.root / ".devenv-state/bin/lldb-dap")}
    manifest = {"name": "lldb", "publisher": "standin", "version": "1.0.0", "engines": {"vscode": "*"}}
    manifest |= {"extensionKind": ["workspace"], "contributes": {"debuggers": [adapter]}}
    Workspace(tmp_path).write("extensions/standin.lldb-1.0.0/package.json", json.dumps(manifest))
    shapes.write("serve.py", "import shapes, time\nwhile True:\n    time.sleep(0.2)\n    shapes.describe('a', 3, 4)\n")
    with (
        shapes.start("run", "python", "serve.py", stdout=subprocess.DEVNULL) as served,
        vs_code(shapes, tmp_path, chromium, 1000) as page,
    ):
        try:
            open_at(page, "geometry.cpp", "src/geometry.cpp:11")
            wait_until(lambda: toggles_a_breakpoint(page), 60)
            run_command(page, "Debug: Select and Start Debugging")
            rows = page.locator(".quick-input-list .monaco-list-row")
            rows.filter(has_text="Add Configuration").wait_for(state="attached")
            page.keyboard.type("attach to a process", delay=30)
            rows.filter(has_text="kernel (native)").click()
            rows.filter(has_text=str(served.pid)).click()
            expect(page.locator(".debug-call-stack .stack-frame").first).to_contain_text("geometry.cpp")
        finally:
            served.kill()
