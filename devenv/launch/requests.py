"""The arguments of the DAP `launch` request, for each debug adapter that several editors can start."""

from typing import Any

from devenv.launch.runs import NativeRun, PythonRun

# The `type` by which VS Code knows each of these adapters.
DEBUGPY_TYPE = "debugpy"
MIXED_TYPE = "devenv"
# A container's seccomp profile forbids turning off address randomisation, and lldb then does not start.
LLDB_OPTIONS = {"disableASLR": False}


def for_native(run: NativeRun) -> dict[str, Any]:
    """The request for gdb's own adapter. lldb-dap takes the same keys."""
    return {"request": "launch", "program": run.program, "args": list(run.args), "cwd": run.cwd, "env": dict(run.env)}


def for_debugpy(run: PythonRun) -> dict[str, Any]:
    """The request for debugpy."""
    return {**_python_keys(run), "justMyCode": False}


def for_mixed(run: PythonRun) -> dict[str, Any]:
    """The request for `devenv dap`."""
    return _python_keys(run)


def _python_keys(run: PythonRun) -> dict[str, Any]:
    keys: dict[str, Any] = {"request": "launch", "python": run.interpreter}
    if run.flags:
        keys["pythonArgs"] = list(run.flags)
    return keys | {
        run.kind: run.subject,
        "args": list(run.args),
        "cwd": run.cwd,
        "env": dict(run.env),
        "console": "integratedTerminal",
    }
