"""Real VS Code, as code-server in Chromium. DEVENV_TEST_SCREENSHOT names a file for a picture of the C++ stop."""

import contextlib
import json
import os
import re
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from devenv.process import kill_family
from tests.remote.machines import free_port, is_listening
from tests.support import Workspace, conda_tools, wait_until

SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "extensions.ignoreRecommendations": True,
    "editor.minimap.enabled": False,
    "chat.disableAIFeatures": True,
    # Otherwise a terminal's text is not in the page.
    "terminal.integrated.gpuAcceleration": "off",
}


@contextlib.contextmanager
def vs_code(workspace, home, chromium, height=640):
    """A browser page with VS Code open on the workspace, and devenv's extension installed."""
    tools = conda_tools("code-server", folder=home) / "bin"
    Workspace(home).write("data/User/settings.json", json.dumps(SETTINGS))
    # Only Node goes on PATH, since the prefix has a Python too.
    (home / "node").mkdir()
    (home / "node/node").symlink_to(tools / "node")
    # Without VSCODE_CLI, a login shell would replace the environment variables.
    env = workspace.environ | {
        "EXTENSIONS_GALLERY": "{}",
        "VSCODE_CLI": "1",
        "PATH": f"{home}/node:{workspace.environ['PATH']}",
    }
    command = [tools / "code-server", "--config", home / "config.yaml", "--user-data-dir", home / "data"]
    command += ["--extensions-dir", home / "extensions"]
    install = ["--install-extension", ".devenv-state/devenv-debug.vsix"]
    subprocess.run([*command, *install], cwd=workspace.root, env=env, check=True)
    port = free_port()
    command += ["--bind-addr", f"127.0.0.1:{port}", "--auth", "none", "--disable-telemetry", "--disable-update-check"]
    server = subprocess.Popen([*command, "--disable-workspace-trust"], env=env, start_new_session=True)
    try:
        wait_until(lambda: is_listening(port))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            page = browser.new_page(viewport={"width": 1100, "height": height})
            expect.set_options(timeout=40_000)
            page.goto(f"http://127.0.0.1:{port}/?folder={workspace.root}")
            try:
                yield page
            finally:
                page.screenshot(path=home / "last.png")
    finally:
        kill_family(server.pid)
        server.wait()


def open_at(page, name, location):
    expect(page.locator(".explorer-folders-view")).to_contain_text("demo.py")
    page.keyboard.press("Control+p")
    page.locator(".quick-input-box input").fill(location)
    expect(page.locator(".quick-input-list .monaco-list-row").first).to_contain_text(name)
    page.keyboard.press("Enter")
    expect(page.locator(".tab.active")).to_contain_text(name)


def toggles_a_breakpoint(page):
    page.keyboard.press("F9")
    page.wait_for_timeout(2000)
    return page.locator(".codicon-debug-breakpoint").count()


@pytest.fixture
def shapes(tmp_path):
    workspace = Workspace.of("shapes", tmp_path / "shapes")
    workspace.devenv("up", "--no-verify")
    return workspace


@pytest.mark.slow
def test_a_child_process_gets_a_session_of_its_own(shapes, tmp_path, chromium):
    shapes.write("child.py", shapes.read("demo.py"))
    shapes.write(
        "demo.py", "import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'])\nprint('parent done')\n"
    )
    with vs_code(shapes, tmp_path, chromium) as page:
        open_at(page, "__init__.py", "src/shapes/__init__.py:5")
        expect(page.locator(".statusbar")).to_contain_text("Ln 5")
        wait_until(lambda: toggles_a_breakpoint(page), 60)
        page.keyboard.press("F5")
        sessions, stack = page.locator(".debug-call-stack .session"), page.locator(".debug-call-stack .stack-frame")
        expect(sessions).to_contain_text(["Python + native", "Child process"])
        expect(stack).to_contain_text(["__init__.py", "child.py"])
        page.keyboard.press("F11")
        expect(page.locator(".tab.active")).to_contain_text("geometry.cpp")
        page.keyboard.press("F5")
        expect(page.locator(".debug-toolbar")).to_be_hidden()


def test_f5_and_f11_go_from_python_into_cpp_and_back(shapes, tmp_path, chromium):
    with vs_code(shapes, tmp_path, chromium) as page:
        open_at(page, "__init__.py", "src/shapes/__init__.py:5")
        expect(page.locator(".statusbar")).to_contain_text("Ln 5")
        # F9 does nothing until the extension has registered breakpoints for Python files.
        wait_until(lambda: toggles_a_breakpoint(page), 60)
        page.keyboard.press("F5")
        stack, variables = page.locator(".debug-call-stack .stack-frame"), page.locator(".debug-variables")
        expect(stack).to_contain_text(["describe", "<module>"])
        expect(variables).to_contain_text("'triangle'")

        page.keyboard.press("F11")
        expect(stack).to_contain_text(["geometry.cpp", "__init__.py", "demo.py"])
        expect(page.locator(".tab.active")).to_contain_text("geometry.cpp")
        expect(page.locator(".debug-top-stack-frame-line").first).to_be_visible()
        expect(page.locator(".statusbar")).to_contain_text("Ln 6")
        expect(variables).to_contain_text("std::vector of length 2")
        if picture := os.environ.get("DEVENV_TEST_SCREENSHOT"):
            page.keyboard.press("Control+j")
            page.wait_for_timeout(1000)
            page.screenshot(path=picture)

        page.keyboard.press("Shift+F11")
        expect(stack).to_have_count(2)
        expect(page.locator(".tab.active")).to_contain_text("__init__.py")
        expect(page.locator(".statusbar")).to_contain_text("Ln 5")

        page.keyboard.press("Shift+F5")
        page.keyboard.press("Control+p")
        page.locator(".quick-input-box input").fill(":5:13")
        page.keyboard.press("Enter")
        page.keyboard.press("F12")
        expect(page.locator(".tab.active")).to_contain_text("geometry.cpp")
        expect(page.locator(".statusbar")).to_contain_text("Ln 5")


@pytest.mark.slow
def test_a_compile_error_the_first_output_and_set_value(shapes, tmp_path, chromium):
    shapes.edit("src/geometry.cpp", "box / 2", "absent / 2")
    with vs_code(shapes, tmp_path, chromium) as page:
        open_at(page, "geometry.cpp", "src/geometry.cpp:11")
        wait_until(lambda: toggles_a_breakpoint(page), 60)
        page.keyboard.press("F5")
        page.get_by_role("button", name="Show Errors").click(timeout=120_000)
        expect(page.locator(".markers-panel")).to_contain_text(re.compile(r"geometry.cpp.*absent.*Ln 10"))
        page.screenshot(path=tmp_path / "error.png")

        shapes.edit("src/geometry.cpp", "absent / 2", "box / 2")
        page.keyboard.press("F5")
        result = page.locator(".debug-variables .monaco-list-row", has_text="result")
        expect(result).to_be_visible(timeout=120_000)
        result.locator(".value").dblclick()
        page.locator(".debug-variables input").fill("1234")
        page.keyboard.press("Enter")
        expect(result).to_contain_text("1234")
        page.keyboard.press("F5")
        terminal = page.locator(".terminal-wrapper.active .xterm-rows")
        expect(terminal).to_contain_text("1234")
        expect(terminal).to_be_visible()
        expect(terminal).not_to_contain_text("/bin/sh")


# As ipykernel runs a cell: under the name of a file that does not exist.
CELL = """
import linecache
name, text = "/tmp/ipykernel_0/1234.py", "def cell(n):\\n    return describe('box', n, 4)\\n"
linecache.cache[name] = (len(text), None, text.splitlines(True), name)
exec(compile(text, name, "exec"))
for n in range(5):
    cell(n)
"""


def run_command(page, name):
    page.keyboard.press("F1")
    page.locator(".quick-input-box input").fill(f">{name}")
    expect(page.locator(".quick-input-list .monaco-list-row").first).to_contain_text(name.partition(": ")[2])
    page.keyboard.press("Enter")


def type_in_console(page, text):
    run_command(page, "Debug Console: Focus on Debug Console View")
    page.locator(".repl-input-wrapper .view-lines").click()
    page.keyboard.type(text, delay=100)


def choose_from_menu(page, row, item):
    row.click(button="right")
    entry = page.locator(".monaco-menu .action-label", has_text=item).first
    entry.hover()
    # A menu ignores clicks at first.
    page.wait_for_timeout(500)
    entry.click()


@pytest.mark.slow
def test_entries_hit_counts_watches_completions_targets_and_cells(shapes, tmp_path, chromium):
    shapes.write("demo.py", "from shapes import describe" + CELL)
    with vs_code(shapes, tmp_path, chromium, height=1000) as page:
        open_at(page, "__init__.py", "src/shapes/__init__.py:5")
        wait_until(lambda: toggles_a_breakpoint(page), 60)
        page.keyboard.press("Control+Shift+d")
        chosen = page.locator(".start-debug-action-item select")
        expect(chosen).to_have_value("demo (Python + native)")
        listed = chosen.locator("option").all_inner_texts()
        assert max(at for at, name in enumerate(listed) if "Python + native" in name) < listed.index("demo (native)")

        choose_from_menu(
            page, page.locator(".debug-breakpoints .monaco-list-row", has_text="__init__"), "Edit Condition"
        )
        page.locator(".breakpoint-widget select").first.select_option(label="Hit Count")
        page.locator(".breakpoint-widget .inputContainer").click()
        page.keyboard.type("3\n")
        page.keyboard.press("F5")
        variables = page.locator(".debug-variables .monaco-list-row")
        sides = variables.filter(has_text="sides")
        expect(sides).to_contain_text("(2, 4)", timeout=60_000)
        choose_from_menu(page, sides, "Add to Watch")
        expect(page.locator(".debug-watch")).to_contain_text("(2, 4)")

        page.locator(".editor-instance .view-line", has_text="area(shape").get_by_text("shape").hover(
            position={"x": 12, "y": 8}
        )
        expect(page.locator(".debug-hover-widget")).to_contain_text("'box'")

        type_in_console(page, "shape.up")
        expect(page.locator(".suggest-widget.visible")).to_contain_text("upper")
        page.screenshot(path=tmp_path / "completion.png")
        page.keyboard.press("Escape")

        stack = page.locator(".debug-call-stack .stack-frame")
        stack.filter(has_text="1234.py").click()
        expect(page.locator(".editor-instance .view-lines")).to_contain_text(re.compile(r"def\scell"))
        page.screenshot(path=tmp_path / "cell.png")

        stack.first.click()
        run_command(page, "Debug: Step Into Target")
        expect(page.locator(".quick-input-list")).to_contain_text("area(shape, sides)")
        page.keyboard.press("Enter")
        expect(stack.first).to_contain_text("geometry.cpp")

        page.keyboard.press("F10")
        expect(page.locator(".statusbar")).to_contain_text("Ln 9")
        page.keyboard.press("F10")
        box = variables.filter(has_text=re.compile("^box"))
        expect(box).to_contain_text(re.compile(r"=\s*8$"))
        choose_from_menu(page, box, "Break on Value Read")
        expect(page.locator(".debug-breakpoints")).to_contain_text("box")
        page.keyboard.press("F5")
        expect(page.locator(".repl")).to_contain_text("`box` is 8")
        page.screenshot(path=tmp_path / "watchpoint.png")

        run_command(page, "Debug: Add Function Breakpoint")
        page.locator(".debug-breakpoints input[type=text]").fill("cell")
        page.keyboard.press("Enter")
        expect(page.locator(".debug-breakpoints")).to_contain_text("cell")
        page.keyboard.press("F5")
        expect(page.locator(".sidebar")).to_contain_text("Paused on function breakpoint")
        expect(stack.first).to_contain_text("cell")


def start_entry(page, name):
    run_command(page, "Debug: Select and Start Debugging")
    page.locator(".quick-input-list .monaco-list-row", has_text="(Python + native)").first.wait_for()
    page.keyboard.type(name, delay=30)
    expect(page.locator(".quick-input-list .monaco-list-row").first).to_contain_text(name)
    page.keyboard.press("Enter")


@pytest.mark.slow
def test_the_entries_for_a_process_and_a_core_file(shapes, tmp_path, chromium):
    shapes.write(
        "serve.py", "import shapes, time\nwhile True:\n    time.sleep(0.2)\n    shapes.describe('box', 3, 4)\n"
    )
    gdb = ("gdb", "-batch", "-readnever", "-ex", "run", "-ex", "gcore the.core", "--args", ".devenv-state/bin/python")
    shapes.write("crash.py", "import os\ndef give_up():\n    os.abort()\ngive_up()\n")
    shapes.devenv("run", *gdb, "crash.py")
    with shapes.start("run", "python", "serve.py") as served, vs_code(shapes, tmp_path, chromium, 1000) as page:
        try:
            open_at(page, "__init__.py", "src/shapes/__init__.py:5")
            expect(page.locator(".statusbar")).to_contain_text("Ln 5")
            wait_until(lambda: toggles_a_breakpoint(page), 60)
            start_entry(page, "attach to a process or Jupyter kernel (Python + native)")
            page.locator(".quick-input-list .monaco-list-row", has_text="serve.py").click()
            stack = page.locator(".debug-call-stack .stack-frame")
            expect(stack).to_contain_text(["describe", "serve.py"])
            page.keyboard.press("Shift+F5")
            expect(page.locator(".debug-toolbar")).to_be_hidden()
            assert served.poll() is None

            start_entry(page, "open a core file")
            expect(page.locator(".quick-input-title")).to_contain_text("Open a core file")
            page.locator(".quick-input-list .monaco-list-row", has_text="the.core").click()
            expect(stack).to_contain_text(["give_up", "<module>"])
        finally:
            served.kill()
