"""A stop in a CUDA kernel in real VS Code. Without a GPU, it runs against a stand-in."""

import shutil

import pytest

from tests.support import unavailable, wait_until


@pytest.mark.slow
def test_the_gpu_thread_its_stack_and_a_move_to_another(machine, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    from tests.adapter.test_vscode import open_at, toggles_a_breakpoint, type_in_console, vs_code

    chromium = shutil.which("chromium") or unavailable("this test needs Chromium: apt install chromium")
    example = machine.workspace("cuda")
    machine.load_kernels(example, "vector_add.cu")
    example.devenv("up", "--no-verify")
    with vs_code(example, tmp_path, chromium, height=1000) as page:
        open_at(page, "vector_add.cu", "vector_add.cu:6")
        playwright.expect(page.locator(".statusbar")).to_contain_text("Ln 6")
        wait_until(lambda: toggles_a_breakpoint(page), 60)
        page.keyboard.press("F5")
        stack, threads = page.locator(".debug-call-stack .stack-frame"), page.locator(".debug-call-stack")
        playwright.expect(stack).to_contain_text(["add", "last_sum", "demo.py"], timeout=60_000)
        playwright.expect(threads).to_contain_text("GPU block (0,0,0) thread (0,0,0)")
        type_in_console(page, "cuda thread 3\n")
        playwright.expect(threads).to_contain_text("thread (3,0,0)")
        playwright.expect(page.locator(".debug-variables")).to_contain_text("33")
