"""The machine's side of a launch: the workspace's folder, the environment, and the values of `${...}` variables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from devenv.config.variables import expand


@dataclass(frozen=True)
class LaunchContext:
    """What turns a portable entry or target into a `Launch` on this machine."""

    root: Path
    # The editor's environment.
    environ: Mapping[str, str]
    # The interpreter that runs debugpy's adapter.
    adapter_python: str
    # Maps folders that entries name to those that are used instead.
    moved: Mapping[str, str] = field(default_factory=dict)
    # The values of more `${...}` variables. With these, a variable that is still unknown is an error.
    editor: Mapping[str, str] | None = None

    def expand(self, text: str) -> str:
        """The text with its `${...}` variables filled in."""
        for old, new in self.moved.items():
            text = text.replace(old, new)
        return expand(text, self.root, self.environ, self.editor, strict=self.editor is not None)
