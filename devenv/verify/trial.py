"""A check with its places found and its launch entry read."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.build.provenance import Standing
from devenv.config.location import ResolvedLocation
from devenv.config.model import Check
from devenv.files import display_path
from devenv.launch.entry import Launch
from devenv.verify.observation import Request


@functools.cache
def _mentions(program: Path, name: str) -> bool:
    return Binary(program).mentions(name)


@dataclass(frozen=True)
class Trial:
    check: Check
    place: ResolvedLocation
    next_place: ResolvedLocation | None
    launch: Launch
    timeout: float
    root: Path
    provenance: Standing
    vendor: str | None = None
    more_expectations: tuple[tuple[str, str], ...] = ()

    @property
    def expectations(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((*self.check.expect.items(), *self.more_expectations)))

    @property
    def at(self) -> str:
        return f"{self.shown(self.place.file)}:{self.place.line}" if self.place.file else self.place.function

    @property
    def is_managed(self) -> bool:
        """Whether devenv has built anything here, so that its own commands are the fix."""
        return bool(self.provenance.artifacts)

    @property
    def request(self) -> Request:
        check, place = self.check, self.place
        return Request(
            place.file,
            place.line,
            place.function,
            self.timeout,
            check.condition,
            tuple(dict.fromkeys((*check.expect, *check.print))),
            bool(self.next_place),
            check.follow_children,
            is_lean=self._is_lean,
            step_into=bool(check.step_in),
        )

    @functools.cached_property
    def _is_lean(self) -> bool:
        """A cast, or one of Python's own names, may need a type that only the interpreter describes."""
        texts = (*self.check.expect, *self.check.print, self.check.condition or "")
        if (
            self.place.file is None
            or self.next_place
            or any("(" in text or "Py" in text or "->" in text for text in texts)
        ):
            return False
        program = shutil.which(self.launch.program, path=self.launch.env.get("PATH"))
        return not (program and _mentions(Path(program).resolve(), self.place.file.name))

    def shown(self, path: Path) -> str:
        return display_path(path, self.root)
