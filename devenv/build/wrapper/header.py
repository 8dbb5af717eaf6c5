"""Fast builds: a precompiled header of what a target's units commonly include."""

import collections
import fcntl
import functools
import json
import os
import re
import subprocess
from pathlib import Path

from devenv.build.wrapper import flags, groups
from devenv.files import value_digest, write_atomic
from devenv.inputs.stamps import stamp

# Fewer units do not repay the header's own compile.
FEWEST_UNITS = 16
_COMMON_FROM = 0.1
_DIRECTIVE = re.compile(r"""(?m)^[ \t]*#[ \t]*(if|endif|pragma once|include[ \t]*([<"])(.+?)[>"])""")
_BLANKS_AND_COMMENTS = re.compile(r"(?:\s+|//.*|/\*[\s\S]*?\*/)*")
_GUARD = re.compile(r"#\s*(?:ifndef (\w+)\s+#\s*define \1\b|(pragma once))")


@functools.cache
def _scan(file: str, folders: tuple[str, ...]) -> tuple[bool, list[str]]:
    """Whether a file may be included twice, and what it includes whatever the macros are."""
    text = Path(file).read_text(errors="replace")
    preamble = _BLANKS_AND_COMMENTS.match(text)
    guard = _GUARD.match(text, preamble.end() if preamble else 0)
    depth, found = -1 if guard and guard[1] else 0, []
    for directive, opening, name in _DIRECTIVE.findall(text):
        depth += {"if": 1, "endif": -1}.get(directive, 0)
        if name and depth <= 0:
            places = (os.path.join(folder, name) for folder in (*[os.path.dirname(file)] * (opening == '"'), *folders))
            path = next(filter(os.path.isfile, places), None)
            found += [os.path.normpath(path)] if path else [f"<{name}>"] * (opening == "<" and name != "cassert")
    return bool(guard), found


def common_includes(sources: list[str], args: list[str]) -> list[str]:
    """Those that a unit names itself, so that each can stand alone, and that a tenth of the units reach."""
    folders = tuple(map(os.path.abspath, flags.values_of(("-I", "-isystem", "-iquote"), args)))
    named: dict[str, None] = {}
    reached: collections.Counter[str] = collections.Counter()
    for source in (source for source in sources if not groups.stands_alone(source)):
        waiting = list(_scan(source, folders)[1])
        named |= dict.fromkeys(waiting)
        seen = set(waiting)
        while waiting:
            new = set(_scan(file, folders)[1]) - seen if (file := waiting.pop())[0] != "<" else set()
            seen |= new
            waiting += new
        reached.update(seen)
    common = (name for name in named if reached[name] >= max(2, _COMMON_FROM * len(sources)))
    return [name if name[0] == "<" else f'"{name}"' for name in common if name[0] == "<" or _scan(name, folders)[0]]


def _stamps(files: list[str]) -> list[str]:
    return list(map(stamp, files))


def precompiled(command: list[str], target: str, peers: list[str], folder: Path) -> tuple[str | None, list[str]]:
    """The header for a target and a command that has no input or output, and its files. None if it does not compile."""
    text = folder / f"{value_digest([command, target])}.hpp"
    binary, record, rules = (text.with_suffix(suffix) for suffix in (".pch", ".json", ".d"))
    folder.mkdir(parents=True, exist_ok=True)
    with open(text.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        last = json.loads(record.read_bytes()) if record.exists() else None
        if last is None or last["stamps"] != _stamps(last["files"]):
            includes = common_includes(peers, command)
            write_atomic(text, "".join(f"#include {name}\n" for name in includes))
            options = ["-x", "c++-header", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
            options += [str(text), "-o", str(binary), "-MD", "-MF", str(rules)]
            works = subprocess.run([*command, *options], capture_output=True, check=False).returncode == 0
            files = flags.dependencies(rules.read_text()) if works else [name[1:-1] for name in includes]
            last = {"works": works, "files": files, "stamps": _stamps(files)}
            write_atomic(record, json.dumps(last))
    return (str(binary), last["files"]) if last["works"] else (None, [])
