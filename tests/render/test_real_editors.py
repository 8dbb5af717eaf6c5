"""Loads the rendered files in the real gdb, lldb, Neovim and Emacs.

nvim-dap and dape are in no conda channel. The tests take the request that each would get, and send it to the real gdb.
"""

import json
import os
import re
import select
import subprocess
import time

import pytest
import tomli_w

from tests.support import Workspace

ODD = ["a b", "\"q\" '$HOME' `x` \\", " one\ntwo\t", "é😀", "", '"quoted"', "]] %s * ;", "Local Variables:", "${file}"]
VARIABLES = {f"ODD{index}": text for index, text in enumerate(ODD)}
SHOW = """\
import json, os, sys, calc
with open("seen.json", "w") as stream:
    json.dump({"args": sys.argv[1:], "env": dict(os.environ)}, stream)
calc.answer(21)
"""
LINE = 16
PRINTED = "std::vector of length 2, capacity 2 = {21, 42}"


def provisioned(folder, editors, conda=()):
    def literal(text):
        return text.replace("${", "${$}{")

    workspace = Workspace.of("calc", folder / "it's a café", env={"OUTER": "from the host", "LC_ALL": "C.UTF-8"})
    env = {name: literal(text) for name, text in VARIABLES.items()} | {"COPY": "${env:OUTER}!"}
    targets = {
        "demo": {"command": ["python", "${workspaceFolder}/show.py", *map(literal, ODD)], "cwd": "src", "env": env},
        "in a shell": {"command": ["sh", "-c", "exec python show.py"]},
        "idle": {"command": ["python", "-c", "import calc"]},
    }
    settings = {"toolchain": {"conda": list(conda)}, "editor": {"use": editors}, "targets": targets}
    workspace.write("devenv.toml", tomli_w.dumps(settings))
    workspace.write("show.py", SHOW)
    workspace.devenv("up", "--no-verify")
    return workspace


@pytest.fixture(scope="module")
def with_gdb(tmp_path_factory):
    return provisioned(tmp_path_factory.mktemp("gdb"), ["terminal", "zed"])


@pytest.fixture(scope="module")
def with_all(tmp_path_factory):
    return provisioned(tmp_path_factory.mktemp("all"), ["terminal", "neovim", "emacs"], ["lldb", "nvim", "emacs"])


def run(workspace, tool, *args, cwd=".."):
    """From another folder than the root, since the files must find that by themselves."""
    command = [workspace.root / ".devenv-state" / tool, *args]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=workspace.root / cwd, env=workspace.environ, timeout=300, **options).stdout


def seen(workspace, folder):
    path = workspace.root / folder / "seen.json"
    found = json.loads(path.read_text())
    path.unlink()
    return found


def assert_demo_ran(workspace):
    found = seen(workspace, "src")
    assert found["args"] == ODD
    wanted = {**VARIABLES, "OUTER": "from the host", "COPY": "from the host!"}
    assert {name: found["env"].get(name) for name in wanted} == wanted
    assert found["env"]["PATH"].startswith(f"{workspace.root}/.devenv-state/bin:")
    assert found["env"]["PATH"].endswith(os.environ["PATH"])


def gdb(workspace, *commands):
    words = (word for command in (f"break scale.cpp:{LINE}", *commands) for word in ("-ex", command))
    return run(workspace, "bin/gdb", "-nx", "-batch", "-x", workspace.root / ".devenv-debug/gdbinit.py", *words)


def lldb(workspace, *commands):
    words = (word for command in (f"b scale.cpp:{LINE}", *commands) for word in ("-o", command))
    # lldb cannot take a quote in the path after `-s`.
    return run(workspace, "toolchain/bin/lldb", "-x", "-b", "-s", "../.devenv-debug/lldbinit", *words, cwd="src")


def over_dap(workspace, adapter, request):
    """`steps` as the adapter prints it at the breakpoint, or None if the program ends without a stop."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    process = subprocess.Popen(adapter, cwd=workspace.root, env=workspace.environ, **pipes)
    deadline = time.monotonic() + 120

    def send(command, **arguments):
        body = json.dumps({"seq": 1, "type": "request", "command": command, "arguments": arguments}).encode()
        process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def read(is_whole):
        data = b""
        while not is_whole(data):
            assert select.select([process.stdout], [], [], max(0, deadline - time.monotonic()))[0]
            byte = process.stdout.read(1)
            assert byte, "the adapter has gone"
            data += byte
        return data

    def wait(*names):
        while True:
            size = int(read(lambda data: data.endswith(b"\r\n\r\n")).split()[-1])
            message = json.loads(read(lambda data, size=size: len(data) == size))
            if message.get("event", message.get("command")) in names:
                return message

    with process:
        try:
            send("initialize", adapterID="gdb")
            wait("initialized")
            send("launch", **request)
            send("setBreakpoints", source={"path": f"{workspace.root}/src/scale.cpp"}, breakpoints=[{"line": LINE}])
            send("configurationDone")
            if wait("stopped", "exited")["event"] == "exited":
                return None
            send("evaluate", expression="output steps", context="repl")
            return wait("evaluate")["body"]["result"].strip()
        finally:
            process.kill()


def test_gdb_stops_in_the_first_target_and_prints_values(with_gdb):
    assert PRINTED in gdb(with_gdb, "run", "print steps")
    assert_demo_ran(with_gdb)


def test_gdb_changes_target(with_gdb):
    assert PRINTED in gdb(with_gdb, "devenv-target in a shell", "run", "print steps")
    found = seen(with_gdb, ".")
    assert (found["args"], found["env"].get("ODD0")) == ([], None)
    missed = gdb(with_gdb, "devenv-target nothing", "devenv-target idle", "run", "print steps")
    assert "choose a target: demo, in a shell, idle" in missed
    assert "exited normally" in missed
    assert PRINTED not in missed


def test_gdb_builds_before_it_runs(with_gdb):
    source = with_gdb.read("src/scale.cpp")
    try:
        with_gdb.edit("src/scale.cpp", "doubled + 1", "doubled + 2")
        assert "$1 = 44" in gdb(with_gdb, "run", "print total")
        seen(with_gdb, "src")
        with_gdb.edit("src/scale.cpp", "doubled + 2", "doubled +")
        assert "`devenv build` failed" in gdb(with_gdb, "run")
        assert not (with_gdb.root / "src/seen.json").exists()
    finally:
        with_gdb.write("src/scale.cpp", source)
        with_gdb.devenv("build")


def test_gdb_keeps_a_hook_of_the_users(with_gdb, tmp_path):
    (tmp_path / "mine.gdb").write_text("define hook-run\necho my hook\\n\nend\n")
    files = ("-x", tmp_path / "mine.gdb", "-x", with_gdb.root / ".devenv-debug/gdbinit.py")
    output = run(
        with_gdb, "bin/gdb", "-nx", "-batch", *files, "-ex", "show user hook-run", "-ex", "show user hook-start"
    )
    assert "my hook" in output
    assert output.count("devenv-build") == 1


def test_gdb_completes_targets_and_writes_no_bytecode(with_gdb):
    assert "devenv-target in a shell\n" in gdb(with_gdb, "complete devenv-target in a")
    assert not (with_gdb.root / ".devenv-debug/__pycache__").exists()


def test_gdb_takes_zeds_scenario(with_gdb):
    def launch(label):
        def fill(match):
            return "$" if match[0] == "$$" else str(with_gdb.root)

        text = re.sub(r"\$\$|\$\{ZED_WORKTREE_ROOT\}", fill, with_gdb.read(".zed/debug.json"))
        (scenario,) = (scenario for scenario in json.loads(text) if scenario["label"] == label)
        return over_dap(with_gdb, [scenario["gdb_path"], *scenario["gdb_args"]], scenario)

    assert launch("devenv: demo (native)") == PRINTED
    assert_demo_ran(with_gdb)
    assert launch("devenv: idle (native)") is None


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "devenv-run"])
def test_lldb_stops_in_each_target_that_reaches_the_line(with_all, command):
    assert "[1] = 42" in lldb(with_all, command, "frame variable steps")
    assert_demo_ran(with_all)
    again = f"b scale.cpp:{LINE}"
    assert "[1] = 42" in lldb(with_all, "devenv-target in a shell", again, command, "frame variable steps")
    assert "ODD0" not in seen(with_all, ".")["env"]
    assert "exited with status = 0" in lldb(with_all, "devenv-target idle", again, command)
    assert not (with_all.root / ".devenv-debug/__pycache__").exists()


NEOVIM = """\
local dap = { adapters = {}, providers = { configs = {} } }
package.loaded.dap = dap
local root, target, answer = unpack(arg)
local result
vim.notify = function(message) result = { error = message } end
vim.cmd.luafile(vim.fn.fnameescape(root .. "/.devenv-debug/nvim.lua"))
local _, provider = next(dap.providers.configs)
assert(#provider(0) == 0, "a buffer outside the workspace is offered configurations")
vim.cmd.edit(vim.fn.fnameescape(root .. "/src/scale.cpp"))
local config = vim.iter(provider(0)):find(function(c) return vim.endswith(c.name, ": " .. target .. " (native)") end)
dap.adapters[config.type](function(adapter)
  adapter.enrich_config(config, function(request)
    result = { adapter = { adapter.command, unpack(adapter.args) }, request = request }
  end)
end, config)
vim.wait(200000, function() return result ~= nil end)
vim.fn.writefile({ vim.json.encode(result) }, answer)
"""

EMACS = """\
(setq enable-local-variables :all)
(defvar dape-configs nil)
(provide 'dape)
(pcase-let ((`(,root ,target ,answer) (prog1 command-line-args-left (setq command-line-args-left nil))))
  (find-file (concat root "/src/scale.cpp"))
  (let* ((entry (copy-tree (alist-get (intern (format "devenv-%s-native" target)) dape-configs)))
         (config (funcall (plist-get entry 'fn) entry))
         (default-directory (plist-get config 'command-cwd))
         (coding-system-for-write 'utf-8))
    (require 'json)
    (write-region
     (json-encode
      (if (zerop (call-process-shell-command (plist-get config 'compile)))
          (list :adapter (vconcat (list (plist-get config 'command)) (plist-get config 'command-args))
                :request (seq-mapcat (lambda (pair) (and (keywordp (car pair)) pair)) (seq-partition config 2)))
        (list :error "`devenv build` failed")))
     nil answer)))
"""
EDITORS = {
    "neovim": ("script.lua", NEOVIM, ["toolchain/bin/nvim", "--clean", "--headless", "-l"]),
    "emacs": ("script.el", EMACS, ["toolchain/bin/emacs", "-Q", "--batch", "-l"]),
}


@pytest.mark.slow
@pytest.mark.parametrize("editor", EDITORS)
def test_the_editor_builds_and_makes_a_request_that_stops(with_all, tmp_path, editor):
    name, script, command = EDITORS[editor]
    (tmp_path / name).write_text(script)

    def ask(target):
        answer = tmp_path / "answer.json"
        answer.unlink(missing_ok=True)
        output = run(with_all, *command, tmp_path / name, with_all.root, target, answer)
        assert answer.exists(), output
        return json.loads(answer.read_text())

    assert over_dap(with_all, **ask("demo")) == PRINTED
    assert_demo_ran(with_all)
    assert over_dap(with_all, **ask("idle")) is None
    source = with_all.read("src/scale.cpp")
    try:
        with_all.edit("src/scale.cpp", "doubled + 1", "doubled +")
        assert "`devenv build` failed" in ask("demo")["error"]
    finally:
        with_all.write("src/scale.cpp", source)
        with_all.devenv("build")
