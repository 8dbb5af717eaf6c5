"""The launch entries, less what only VS Code reads. Their text still holds VS Code's variables."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from devenv.config.plan import Plan
from devenv.config.workspace import STATE
from devenv.launch.make import Entries, Entry, all_targets, entry_name
from devenv.render.editors.dialect import Inexpressible

# From the workspace's root.
DEVENV = f"{STATE}/bin/devenv"

Launch = TypeVar("Launch")
Said = TypeVar("Said")


@dataclass(frozen=True)
class Native:
    target: str
    name: str
    program: str
    args: list[str]
    cwd: str
    env: dict[str, str]
    gdb: str
    gdb_commands: list[str]

    @property
    def dap_arguments(self) -> list[str]:
        """gdb ignores set-up commands in a launch request, so they go on its command line."""
        return ["-i=dap", *(word for command in self.gdb_commands for word in ("-iex", command))]

    @property
    def request(self) -> Entry:
        return {"request": "launch", "program": self.program, "args": self.args, "cwd": self.cwd, "env": self.env}


@dataclass(frozen=True)
class Python:
    """`request` is debugpy's launch request, or our own adapter's if it `is_mixed`."""

    target: str
    name: str
    request: Entry
    is_mixed: bool = False


def native(plan: Plan, packages: Collection[str]) -> Iterator[Native]:
    entries = Entries(plan)
    for name, target in all_targets(plan, packages).items():
        entry = entries.cppdbg(target, entries.gdb)
        env = {variable["name"]: variable["value"] for variable in entry["environment"]}
        # A command that begins with a dash is for GDB/MI alone.
        commands = [command["text"] for command in entry["setupCommands"] if not command["text"].startswith("-")]
        program, args, cwd = entry["program"], entry["args"], entry["cwd"]
        yield Native(name, entry_name(name, entries.gdb), program, args, cwd, env, entry["miDebuggerPath"], commands)


def python(plan: Plan, packages: Collection[str], debugger: str = "debugpy") -> Iterator[Python]:
    for name, target in all_targets(plan, packages).items():
        if entry := Entries(plan).launch(name, target, debugger):
            request = {key: value for key, value in entry.items() if key not in ("name", "type", "preLaunchTask")}
            yield Python(name, entry["name"], request, debugger == "mixed")


def every(plan: Plan, packages: Collection[str]) -> list[Native | Python]:
    mixed, natives = python(plan, packages, "mixed"), native(plan, packages)
    if Entries(plan).mixed_comes_first:
        return [*mixed, *natives, *python(plan, packages)]
    return [*natives, *python(plan, packages), *mixed]


def expressible(say: Callable[[Launch], Said], launches: Iterable[Launch]) -> list[Said]:
    said = []
    for launch in launches:
        with contextlib.suppress(Inexpressible):
            said.append(say(launch))
    return said
