"""The launches that every editor but VS Code renders. Their text still holds `${...}` variables."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from devenv import log
from devenv.config.debuggers import DEBUGPY, MIXED
from devenv.config.plan import Plan
from devenv.config.workspace import STATE
from devenv.launch import requests
from devenv.launch.debugger_setup import DebuggerSetup, as_gdb_arguments
from devenv.launch.make import entry_name
from devenv.launch.runs import NativeRun, PythonRun, TargetResolver, editor_targets
from devenv.launch.tools import Tools
from devenv.render.editors.dialect import Inexpressible

# The path of devenv's own script from the workspace's root.
DEVENV = f"{STATE}/bin/devenv"

_Launch = TypeVar("_Launch")
_Rendered = TypeVar("_Rendered")


@dataclass(frozen=True)
class GdbLaunch:
    """A target under the profile's gdb."""

    target: str
    run: NativeRun
    setup: DebuggerSetup

    @property
    def name(self) -> str:
        return entry_name(self.target, self.setup.gdb)

    @property
    def gdb(self) -> str:
        """The path of that gdb."""
        return self.setup.tools.debugger(self.setup.gdb)

    @property
    def dap_arguments(self) -> list[str]:
        """The arguments that make gdb a debug adapter. It ignores set-up commands in a request, so they go here."""
        return ["-i=dap", *as_gdb_arguments(self.setup.gdb_commands)]

    @property
    def request(self) -> dict[str, Any]:
        return requests.for_native(self.run)


@dataclass(frozen=True)
class DebugpyLaunch:
    """A target under debugpy."""

    target: str
    run: PythonRun

    @property
    def name(self) -> str:
        return entry_name(self.target, DEBUGPY.name)

    @property
    def request(self) -> dict[str, Any]:
        return requests.for_debugpy(self.run)


@dataclass(frozen=True)
class MixedLaunch:
    """A target under `devenv dap`."""

    target: str
    run: PythonRun

    @property
    def name(self) -> str:
        return entry_name(self.target, MIXED.name)

    @property
    def request(self) -> dict[str, Any]:
        return requests.for_mixed(self.run)


EditorLaunch = GdbLaunch | DebugpyLaunch | MixedLaunch


def debugger_setup(plan: Plan) -> DebuggerSetup:
    """The set-up with the paths of the state folder, which editors' files name."""
    return DebuggerSetup(plan.settings.debug, Tools())


def under_gdb(plan: Plan, packages: Collection[str]) -> list[GdbLaunch]:
    """A launch for each target."""
    resolver = TargetResolver.for_plan(plan, Tools())
    setup = debugger_setup(plan)
    return [GdbLaunch(name, resolver.native(target), setup) for name, target in editor_targets(plan, packages).items()]


def under_debugpy(plan: Plan, packages: Collection[str]) -> list[DebugpyLaunch]:
    """A launch for each target that runs Python."""
    resolver = TargetResolver.for_plan(plan, Tools())
    runs = {name: resolver.python(target) for name, target in editor_targets(plan, packages).items()}
    return [DebugpyLaunch(name, run) for name, run in runs.items() if run is not None]


def under_every_debugger(plan: Plan, packages: Collection[str]) -> list[EditorLaunch]:
    """Every launch, in the order in which an editor should list them."""
    setup = debugger_setup(plan)
    native = under_gdb(plan, packages)
    python = under_debugpy(plan, packages)
    mixed = [MixedLaunch(launch.target, launch.run) for launch in python]
    if setup.mixed_comes_first:
        return [*mixed, *native, *python]
    return [*native, *python, *mixed]


def expressible(render: Callable[[_Launch], _Rendered], launches: Iterable[_Launch]) -> list[_Rendered]:
    """Renders each launch, and leaves out those that the editor cannot express."""
    rendered = []
    for launch in launches:
        with log.suppress(Inexpressible):
            rendered.append(render(launch))
    return rendered
