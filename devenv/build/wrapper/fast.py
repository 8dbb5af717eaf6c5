"""Fast builds: compiles one source as the leader of a unity group, as another of its members, or alone."""

import json
import os
import subprocess
from pathlib import Path

from devenv.build.wrapper import flags, pch, records, unity
from devenv.files import file_digest, value_digest, write_atomic
from devenv.inputs.stamps import stamp

_STDERR = 2


class FastCompile:
    """One compile in a fast build. If it fails in a group or with the precompiled header, it is tried again without.

    `command` has neither the source nor any output. `folder` is the part of the journal that fast builds keep.
    """

    def __init__(self, command: list[str], launcher: list[str], source: str, output: str, folder: Path) -> None:
        self.command = command
        self.launcher = launcher
        self.source = source
        self.output = output
        self.folder = folder
        self.neighbours = unity.Neighbours(source, output)
        # The sources that the user is working on. `Journal` takes them out of their groups.
        ungrouped = folder / records.UNGROUPED
        group = self.neighbours.group(json.loads(ungrouped.read_bytes()) if ungrouped.exists() else [])
        # Empty if the source is compiled alone.
        self.group = group if source in group else []
        self.unity_file = folder / "unity" / f"{value_digest(self.group)}.cpp"
        # After `run`: what the object was made from.
        self.files_read: list[str] = []

    def run(self, depfile: str, target: str) -> int:
        """Make the object, write the build tool's rule for `target` to `depfile`, and return the exit status."""
        if not self.group:
            status = self._compile_alone(self.source, self.output)
        elif self.source == self.group[0]:
            status = self._compile_group()
        else:
            status = self._write_empty_object()
        if status == 0:
            # What is written during a compile would count for ninja as newer than its result.
            files = [name for name in self.files_read if not name.startswith(str(self.folder))]
            # The build tool is also told of the files that decide the groups.
            files += [*self.neighbours.chunk, self.source, self.neighbours.listing]
            write_atomic(Path(depfile), flags.dependency_rule(target, list(dict.fromkeys(files))))
        return status

    def _write_empty_object(self) -> int:
        """Give a member an object with no code, since its code is in the leader's. One compile serves all members."""
        empty = self.folder / f"{value_digest(self.command)}.o"
        if not empty.exists():
            if status := subprocess.call([*self.command, "-g0", "-x", "c++", os.devnull, "-o", self.output]):
                return status
            write_atomic(empty, Path(self.output).read_bytes())
        Path(self.output).write_bytes(empty.read_bytes())
        return 0

    def _header_pays_off(self) -> bool:
        return len(self.neighbours.peers) >= pch.MIN_SOURCES

    def _compile(self, source: str, output: str, *, is_trial: bool) -> int:
        """Run the compiler. A trial uses the precompiled header if there is one, and prints nothing if it fails."""
        options: list[str] = []
        header_files: list[str] = []
        if is_trial and self._header_pays_off():
            target = unity.target_of(self.output)
            folder = self.folder / records.PRECOMPILED_HEADERS
            header, header_files = pch.ensure(self.command, target, self.neighbours.peers, folder)
            if header:
                options += ["-include-pch", header]
        depfile = Path(f"{output}.rules")
        options += [source, "-o", output, "-MD", "-MF", str(depfile)]
        done = subprocess.run([*self.launcher, *self.command, *options], capture_output=is_trial, check=False)
        if done.returncode == 0:
            self.files_read += [*flags.dependencies(os.fsdecode(depfile.read_bytes())), *header_files]
            os.write(_STDERR, done.stderr or b"")
        return done.returncode

    def _compile_alone(self, source: str, output: str) -> int:
        can_use_header = self._header_pays_off() and not unity.must_compile_alone(source)
        if can_use_header and self._compile(source, output, is_trial=True) == 0:
            return 0
        return self._compile(source, output, is_trial=False)

    def _compile_group(self) -> int:
        """Compile every member into the leader's object, unless none has changed.

        The build tool also asks for that after an edit to a source that has left the group.
        """
        memo = Path(f"{self.output}.group")
        if self._reuse_object(memo):
            return 0
        write_atomic(self.unity_file, "".join(f'#include "{source}"\n' for source in self.group))
        # This marks a group whose members compile only apart, as when two define the same static name.
        clash_marker = self.unity_file.with_suffix(".clashes")
        if clash_marker.exists() or self._compile(str(self.unity_file), self.output, is_trial=True) != 0:
            status = self._compile_apart_and_merge(clash_marker)
            if status != 0:
                return status
        self.files_read = [name for name in dict.fromkeys(self.files_read) if not name.endswith(".pch")]
        write_atomic(memo, json.dumps({"read": self.files_read, "state": self._fingerprint(self.files_read)}))
        return 0

    def _reuse_object(self, memo: Path) -> bool:
        """Mark the group's object as new if it and its inputs are as `memo` has them, and return whether they are."""
        try:
            last = json.loads(memo.read_bytes())
            if last["state"] != self._fingerprint(last["read"]):
                return False
            os.utime(self.output)
        except (OSError, ValueError):
            return False
        self.files_read = last["read"]
        return True

    def _compile_apart_and_merge(self, clash_marker: Path) -> int:
        parts = [f"{self.output}.{number}.o" for number in range(len(self.group))]
        for source, part in zip(self.group, parts, strict=True):
            if status := self._compile_alone(source, part):
                return status
        # Only now is it known that the members clash, and not that one has an error.
        clash_marker.touch()
        if status := subprocess.call(["ld.lld", "-r", *parts, "-o", self.output]):
            return status
        for part in parts:
            os.unlink(part)
        return 0

    def _fingerprint(self, files_read: list[str]) -> str:
        stamps = [stamp(file) for file in files_read]
        return value_digest([self.command, self.group, stamps, file_digest(self.output)])
