"""What the debug adapter and the prompt need from the rest of devenv."""

from pathlib import Path
from typing import Any, Protocol

from devenv.launch.entry import Launch
from devenv.mixed.breakpoints import Breakpoint
from devenv.mixed.glue import Glue
from devenv.target.values import Stop


class Workspace(Protocol):
    """The workspace and its environment, as `commands/dap.py` provides them."""

    glue: Glue
    # Whether the editor's terminals are on this machine.
    has_terminals: bool

    @property
    def has_rust(self) -> bool: ...

    def launch(self, arguments: dict[str, Any]) -> Launch: ...

    def debugger_only(self, name: str) -> Launch:
        """A launch for the gdb of this name, or else the host's, with no program."""

    def warning(self) -> str | None: ...

    def why_unbound(self, launch: Launch, point: Breakpoint, loaded: list[Path], *, has_ended: bool) -> str | None: ...

    def accepts_stop(self, launch: Launch, point: Breakpoint, stop: Stop) -> bool: ...
