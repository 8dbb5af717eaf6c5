"""Replays a recorded `run` or `up` if its inputs are unchanged. Anything unusual is left to the full command."""

import _signal  # type: ignore[import-not-found]
import marshal
import os
import sys

from devenv.fastpath import digests
from devenv.inputs.paths import find_root
from devenv.inputs.stamps import stamp

# `typing` is slow to import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The commands that can be replayed, each with the flags that take no value.
_SWITCHES = {"run": (), "up": ("--locked", "--json")}
_FLAGS_WITH_VALUE = ("--profile", "--runtime", "--remote")
_STDERR = 2


class ReplayableCall:
    """A command line that the fast path understands."""

    def __init__(self, folder: str, args: list[str], flags: dict[str, str], program: list[str]) -> None:
        self.cwd = os.path.realpath(folder)
        self.changes_folder = folder != "."
        # The command's name and all that follows it.
        self.args = args
        self.command = args[0]
        self.flags = flags
        self.program = program
        self.remote = flags.get("--remote", os.environ.get(digests.REMOTE_VARIABLE))
        self.runs_program = self.command == "run"


def parse(args: list[str]) -> ReplayableCall | None:
    """Read devenv's arguments. None unless they are a plain `run` or `up`."""
    folder = "."
    if len(args) > 1 and args[0] == "-C":
        folder, args = args[1], args[2:]
    if not args or args[0] not in _SWITCHES or not os.path.isdir(folder):
        return None
    command, *rest = args
    flags = {}
    while rest and rest[0].startswith("-"):
        flag = rest.pop(0)
        if flag == "--":
            break
        if flag in _SWITCHES[command]:
            flags[flag] = ""
        elif flag in _FLAGS_WITH_VALUE and rest:
            flags[flag] = rest.pop(0)
        else:
            return None
    if command == "run" and not rest:
        return None
    # Under GitHub Actions, `up` also writes annotations and a summary.
    if command == "up" and (rest or os.environ.get("GITHUB_ACTIONS")):
        return None
    try:
        return ReplayableCall(folder, args, flags, rest)
    except OSError:
        return None


def current_record(call: ReplayableCall) -> "dict[str, Any] | None":
    """What the last full run of this call recorded, if all that it depended on is unchanged."""
    try:
        with open(digests.record_path(find_root(call.cwd), call.command), "rb") as stream:
            record: dict[str, Any] = marshal.loads(stream.read())
        if _has_same_choices(record, call.flags) and _has_same_files(record):
            return record
    except (OSError, ValueError, EOFError, TypeError, KeyError):
        return None
    return None


def _has_same_choices(record: "dict[str, Any]", flags: dict[str, str]) -> bool:
    for choice in ("profile", "runtime"):
        asked = flags.get(f"--{choice}") or os.environ.get(f"DEVENV_DEBUG_{choice.upper()}")
        if asked and asked not in record[choice]:
            return False
    return True


def _has_same_files(record: "dict[str, Any]") -> bool:
    if any(stamp(path) != old for path, old in record["stamps"].items()):
        return False
    # Programs write files beside the sources, and most of those mean nothing to a build.
    for folder, (old, listing) in record["listings"].items():
        if stamp(folder) != old and digests.of_listing(folder, record["names"], record["endings"]) != listing:
            return False
    return not record["folders"] or digests.of_trees(record["folders"]) == record["tree"]


def try_replay(call: ReplayableCall, record: "dict[str, Any]") -> None:
    """Become the program, or print the last proof and exit. Returns only if the program cannot be started."""
    if call.runs_program:
        _try_exec(call, record)
    else:
        _print_proof(record, as_json="--json" in call.flags)


def _try_exec(call: ReplayableCall, record: "dict[str, Any]") -> None:
    env = {**os.environ, **record["set"]}
    if call.changes_folder:
        env["PWD"] = call.cwd
    for name in (*record["unset"], digests.RELAY_VARIABLE):
        env.pop(name, None)
    if record["warning"]:
        # The full run says why a program cannot start, and would warn a second time.
        if not _is_executable(call.program[0], call.cwd, env):
            return
        os.write(_STDERR, os.fsencode(record["warning"]))
    started_in = os.getcwd()
    # Python ignores these for itself, and a program would inherit that.
    handlers = {number: _signal.signal(number, _signal.SIG_DFL) for number in (_signal.SIGPIPE, _signal.SIGXFSZ)}
    try:
        os.chdir(call.cwd)
        os.execvpe(call.program[0], call.program, env)
    except (OSError, ValueError):
        # The full run says why.
        os.chdir(started_in)
        for number, handler in handlers.items():
            _signal.signal(number, handler)


def _is_executable(program: str, cwd: str, env: dict[str, str]) -> bool:
    folders = [cwd] if "/" in program else os.get_exec_path(env)
    return any(os.access(os.path.join(folder, program), os.X_OK) for folder in folders)


def _print_proof(record: "dict[str, Any]", *, as_json: bool) -> None:
    if relay := os.environ.get(digests.RELAY_VARIABLE):
        with open(relay, "w") as stream:
            stream.write(record["json"])
    sys.stderr.buffer.write(record["stages"].encode())
    sys.stderr.flush()
    output = record["json"] if as_json else record["text"]
    sys.stdout.buffer.write(output.encode(errors="replace"))
    sys.exit(0)
