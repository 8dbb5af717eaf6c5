"""Fast builds: which sources are compiled together as a unity group, worked out from CMake's list of commands.

The first source of a group, its leader, compiles them all into its object file, and the others get empty ones. So the
project's build files need no change, and every compile reaches the same answer on its own.
"""

import json
import os
import re
from pathlib import Path

from devenv import languages
from devenv.build.wrapper import cython

_GROUP_SIZE = 8
# CMake puts the objects of a target under `CMakeFiles/TARGET.dir/`.
_TARGET_FOLDER_END = ".dir/"
_MACRO = re.compile(rb"(?m)^[ \t]*#[ \t]*(define|undef)\b")
_INCLUDE = re.compile(rb"(?m)^[ \t]*#[ \t]*include\b")


def target_of(output: str) -> str:
    """What identifies the CMake target that an object belongs to."""
    return output.partition(_TARGET_FOLDER_END)[0]


def must_compile_alone(source: str) -> bool:
    """Whether a source can neither join a group nor use the precompiled header."""
    try:
        text = Path(source).read_bytes()
    except OSError:
        return True
    if cython.has_banner(text):
        return True
    # A macro that comes before an include is meant for that header, which another source may have included already.
    macro = _MACRO.search(text)
    return bool(macro and _INCLUDE.search(text, macro.end()))


class Neighbours:
    """The sources that CMake compiles in the same way as a given one."""

    def __init__(self, source: str, output: str) -> None:
        self.listing = os.path.abspath("compile_commands.json")
        # The sources of the same target with the same flags, this one included.
        self.peers: list[str] = []
        # The peers that may form a group with this one: a few that are next to it in its folder.
        self.chunk: list[str] = []
        if not source.endswith(languages.COMMON_CPP_SUFFIXES) or not os.path.exists(self.listing):
            return
        self.peers = _peers(self.listing, output)
        in_folder = [peer for peer in self.peers if os.path.dirname(peer) == os.path.dirname(source)]
        if source in in_folder:
            start = in_folder.index(source) // _GROUP_SIZE * _GROUP_SIZE
            self.chunk = in_folder[start : start + _GROUP_SIZE]

    def group(self, ungrouped: list[str]) -> list[str]:
        """The members of the chunk's group, or none if fewer than two remain without the `ungrouped` sources.

        A source that leaves its group stays in the chunk, so that no other group changes.
        """
        members = [source for source in self.chunk if source not in ungrouped and not must_compile_alone(source)]
        return members if len(members) > 1 else []


def _peers(listing: str, output: str) -> list[str]:
    """The real paths, in order, of the C++ sources that have the same target and flags as the one behind `output`."""
    by_target_and_flags: dict[str, list[str]] = {}
    own: list[str] = []
    for entry in json.loads(Path(listing).read_bytes()):
        source, entry_output = entry["file"], os.path.join(entry["directory"], entry.get("output", ""))
        if not source.endswith(languages.COMMON_CPP_SUFFIXES) or _TARGET_FOLDER_END not in entry_output:
            continue
        command_before_files = entry.get("command", "").rpartition(" -o ")[0]
        alike = by_target_and_flags.setdefault(target_of(entry_output) + command_before_files, [])
        alike.append(source)
        if os.path.normpath(entry_output) == output:
            own = alike
    return sorted(map(os.path.realpath, own))
