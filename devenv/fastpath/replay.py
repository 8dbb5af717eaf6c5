"""Does a command from what its last full run left, if all that it depended on is as it was. Otherwise it returns."""

import _signal  # type: ignore[import-not-found]
import marshal
import os
import sys

from devenv.fastpath import digests as state
from devenv.inputs.stamps import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SWITCHES = {"run": (), "up": ("--locked", "--json")}


def _parse(args: list[str]) -> tuple[str, str, dict[str, str], list[str]] | None:
    """The folder, the command, its flags and its words. Anything unusual is left to the full parser."""
    folder, (name, *rest) = (args[1], args[2:] or [""]) if args[:1] == ["-C"] and args[1:] else (".", args or [""])
    flags = {}
    while name in _SWITCHES and rest and rest[0].startswith("-"):
        flag = rest.pop(0)
        if flag == "--":
            break
        if flag not in _SWITCHES[name] and not (flag in ("--profile", "--runtime") and rest):
            return None
        flags[flag] = "" if flag in _SWITCHES[name] else rest.pop(0)
    return (folder, name, flags, rest) if name in _SWITCHES and bool(rest) == (name == "run") else None


def _load(root: str, kind: str, flags: dict[str, str]) -> "dict[str, Any] | None":
    try:
        with open(state.record_path(root, kind), "rb") as stream:
            record: dict[str, Any] = marshal.loads(stream.read())
        for choice in ("profile", "runtime"):
            asked = flags.get(f"--{choice}") or os.environ.get(f"DEVENV_DEBUG_{choice.upper()}")
            if asked and asked not in record[choice]:
                return None
        if any(stamp(path) != old for path, old in record["stamps"].items()):
            return None
        # Programs write files beside the sources, and most of those mean nothing to a build.
        for folder, (old, listing) in record["listings"].items():
            if stamp(folder) != old and state.listing(folder, record["names"], record["endings"]) != listing:
                return None
    except (OSError, ValueError, EOFError, TypeError, KeyError):
        return None
    return record if not record["folders"] or state.tree(record["folders"]) == record["tree"] else None


def attempt(args: list[str]) -> None:
    parsed = _parse(args)
    if parsed is None or not os.path.isdir(parsed[0]):
        return
    folder, name, flags, words = parsed
    try:
        cwd = os.path.realpath(folder)
    except OSError:
        return
    # There `up` also writes annotations and a summary.
    if name == "up" and os.environ.get("GITHUB_ACTIONS"):
        return
    record = _load(state.find_root(cwd), name, flags)
    if record is None:
        return
    if "container" in record:
        from devenv.runtimes.container import replay as engine

        engine.forward(record, args[2:] if args[0] == "-C" else args, cwd, with_input=name == "run")
    elif name == "run":
        _run(record, words, cwd if folder != "." else None)
    else:
        _show(record, as_json="--json" in flags)


def _run(record: "dict[str, Any]", words: list[str], cwd: str | None) -> None:
    variables = {**os.environ, **record["set"], **({"PWD": cwd} if cwd else {})}
    for name in (*record["unset"], "DEVENV_DEBUG_RELAY"):
        variables.pop(name, None)
    before = os.getcwd()
    if record["warning"]:
        # The full run says why a program cannot start, and would warn a second time.
        folders = [cwd or before] if "/" in words[0] else os.get_exec_path(variables)
        if not any(os.access(os.path.join(folder, words[0]), os.X_OK) for folder in folders):
            return
        os.write(2, os.fsencode(record["warning"]))
    # Python ignores these for itself, and a program would inherit that.
    ignored = {number: _signal.signal(number, _signal.SIG_DFL) for number in (_signal.SIGPIPE, _signal.SIGXFSZ)}
    try:
        os.chdir(cwd or before)
        os.execvpe(words[0], words, variables)
    except (OSError, ValueError):
        # The full run says why.
        os.chdir(before)
        for number, handler in ignored.items():
            _signal.signal(number, handler)


def _show(record: "dict[str, Any]", *, as_json: bool) -> None:
    if relay := os.environ.get("DEVENV_DEBUG_RELAY"):
        with open(relay, "w") as stream:
            stream.write(record["json"])
    sys.stderr.buffer.write(record["stages"].encode())
    sys.stderr.flush()
    sys.stdout.buffer.write(record["json" if as_json else "text"].encode(errors="replace"))
    sys.exit(0)
