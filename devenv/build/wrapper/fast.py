"""Fast builds: one unit's compile, as a group's leader, as another of its members, or alone."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

from devenv.build.wrapper import flags, groups, header
from devenv.files import file_digest, value_digest, write_atomic
from devenv.inputs.stamps import stamp


class FastCompile:
    """`command` has neither the source nor any output. Whatever fails with a shortcut is tried again without it."""

    def __init__(self, command: list[str], launcher: list[str], source: str, output: str, folder: Path) -> None:
        self.command = command
        self.launcher = launcher
        self.source = source
        self.output = output
        self.folder = folder
        self.neighbours = groups.Neighbours(source, output)
        loose = folder / "loose.json"
        self.group = self.neighbours.group(json.loads(loose.read_bytes()) if loose.exists() else [])
        self.group = self.group if source in self.group else []
        self.unity = folder / "unity" / f"{value_digest(self.group)}.cpp"
        self.read: list[str] = []

    @property
    def is_carried(self) -> bool:
        return bool(self.group) and self.source != self.group[0]

    def run(self, depfile: str, target: str) -> int:
        """`read` is then what the object was made from. The build tool is also told what decides the groups."""
        if self.is_carried:
            status = self._empty()
        else:
            status = self._together() if self.group else self._alone(self.source, self.output)
        if status == 0:
            # What is written during a compile would count for ninja as newer than its result.
            read = (name for name in self.read if not name.startswith(str(self.folder)))
            used = dict.fromkeys((*read, *self.neighbours.chunk, self.source, self.neighbours.listing))
            escaped = (name.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#") for name in (target, *used))
            write_atomic(Path(depfile), f"{next(escaped)}: {' '.join(escaped)}\n")
        return status

    def _empty(self) -> int:
        empty = self.folder / f"{value_digest(self.command)}.o"
        if not empty.exists():
            if status := subprocess.call([*self.command, "-g0", "-x", "c++", os.devnull, "-o", self.output]):
                return status
            write_atomic(empty, Path(self.output).read_bytes())
        Path(self.output).write_bytes(empty.read_bytes())
        return 0

    def _compile(self, source: str, output: str, *, with_header: bool, quiet: bool) -> int:
        binary, files = None, list[str]()
        if with_header and len(self.neighbours.peers) >= header.FEWEST_UNITS:
            binary, files = header.precompiled(
                self.command, self.output.partition(".dir/")[0], self.neighbours.peers, self.folder / "headers"
            )
        rules = Path(f"{output}.rules")
        options = [*(["-include-pch", binary] if binary else []), source, "-o", output, "-MD", "-MF", str(rules)]
        done = subprocess.run([*self.launcher, *self.command, *options], capture_output=quiet, check=False)
        if done.returncode == 0:
            self.read += [*flags.dependencies(os.fsdecode(rules.read_bytes())), *files]
            os.write(2, done.stderr or b"")
        return done.returncode

    def _alone(self, source: str, output: str) -> int:
        is_shared = len(self.neighbours.peers) >= header.FEWEST_UNITS and not groups.stands_alone(source)
        if is_shared and self._compile(source, output, with_header=True, quiet=True) == 0:
            return 0
        return self._compile(source, output, with_header=False, quiet=False)

    def _together(self) -> int:
        """An edit to a file that has left the group brings its leader here again, with nothing to do."""
        memo = Path(f"{self.output}.group")
        with contextlib.suppress(OSError, ValueError):
            last = json.loads(memo.read_bytes())
            if last["state"] == self._state(last["read"]):
                self.read = last["read"]
                os.utime(self.output)
                return 0
        write_atomic(self.unity, "".join(f'#include "{source}"\n' for source in self.group))
        clashes = self.unity.with_suffix(".clashes")
        if clashes.exists() or self._compile(str(self.unity), self.output, with_header=True, quiet=True):
            parts = [f"{self.output}.{number}.o" for number in range(len(self.group))]
            for source, part in zip(self.group, parts, strict=True):
                if status := self._alone(source, part):
                    return status
            clashes.touch()
            if status := subprocess.call(["ld.lld", "-r", *parts, "-o", self.output]):
                return status
            for part in parts:
                os.unlink(part)
        self.read = [name for name in dict.fromkeys(self.read) if not name.endswith(".pch")]
        write_atomic(memo, json.dumps({"read": self.read, "state": self._state(self.read)}))
        return 0

    def _state(self, read: list[str]) -> str:
        return value_digest([self.command, self.group, list(map(stamp, read)), file_digest(self.output)])
