"""What explaining a breakpoint needs to know, whether a check or an editor has set it."""

from pathlib import Path

from devenv.build.provenance import BuildState
from devenv.config.location import ResolvedLocation
from devenv.files import display_path
from devenv.inputs.paths import is_users
from devenv.launch.entry import Launch


class BreakpointContext:
    """A breakpoint's location, with the program and the workspace that it is set in.

    `Trial` implements it for a check, and `editor_breakpoints` for a breakpoint that comes with no check.
    """

    location: ResolvedLocation
    launch: Launch
    root: Path
    build_state: BuildState

    @property
    def condition(self) -> str | None:
        return None

    @property
    def wants_device(self) -> bool | None:
        """True if only a stop on a device counts, False if only one on the host does, and None if the code decides."""
        return None

    @property
    def default_vendor(self) -> str | None:
        """The vendor to assume where neither the code nor the debugger tells."""
        return None

    @property
    def at(self) -> str:
        """The location as reports show it: FILE:LINE, or a function's name."""
        if self.location.file:
            return f"{self.display_path(self.location.file)}:{self.location.line}"
        return self.location.function

    @property
    def is_managed(self) -> bool:
        """Whether devenv has built anything here, so that its own commands are the fix."""
        return bool(self.build_state.artifacts)

    def display_path(self, path: Path) -> str:
        return display_path(path, self.root)

    def is_own_binary(self, path: Path) -> bool:
        """Whether devenv built this binary, or it is among the user's files."""
        return path in self.build_state.artifacts or is_users(path, self.root)
