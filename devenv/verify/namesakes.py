"""Tells the function that a check asks for from another library's function of the same name."""

import re
from functools import cached_property
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.inputs.paths import is_users
from devenv.target.values import Stop
from devenv.verify.causes import source_match
from devenv.verify.device import evidence
from devenv.verify.source_search import project_files
from devenv.verify.trial import Trial

_NATIVE = (".c", ".cc", ".cpp", ".cxx", ".cu", ".C", ".h", ".hh", ".hpp", ".hxx", ".cuh")


class Namesakes:
    """A name means the project's function if it has one, and otherwise any library's."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        *self.scopes, self.name = re.sub(r"<.*>", "", trial.place.function.partition("(")[0]).split("::")

    def is_namesake(self, stop: Stop) -> bool:
        """Whether a stop is outside the project, though the project has a function of that name."""
        trial, file = self.trial, stop.stack[0].file
        if not self.name or (file and (is_users(file, trial.root) or file in self._compiled)):
            return False
        # Device code is loaded from memory, so without its lines nothing tells whose it is.
        if file is None and evidence(stop):
            return False
        if stop.binary and (stop.binary in trial.provenance.artifacts or is_users(stop.binary, trial.root)):
            return False
        return self._is_the_projects

    @cached_property
    def _compiled(self) -> set[Path]:
        """The sources of devenv's own build, which may lie outside the workspace."""
        sources = (source for artifact in self.trial.provenance.artifacts.values() for source in artifact.sources)
        return {path.resolve() for path in sources if path.suffix[1:2] != "h" or is_users(path, self.trial.root)}

    @cached_property
    def _is_the_projects(self) -> bool:
        trial = self.trial
        if trial.launch.debugger == "debugpy":
            definition = re.compile(rf"\bdef {re.escape(self.name)}\(")
            modules = (path for path in project_files(trial.root) if path.suffix == ".py" and path.is_file())
            return any(definition.search(path.read_text(errors="replace")) for path in modules)
        # A macro may define it, and an optimiser may remove it, so neither the sources nor the symbols suffice alone.
        sources = self._compiled or project_files(trial.root)
        if any(self._defines(path) for path in sources if path.suffix in _NATIVE and path.is_file()):
            return True
        binaries = trial.provenance.artifacts or source_match.binaries_in(trial.root)
        return not self.scopes and any(self.name in Binary(path).exports for path in binaries)

    def _defines(self, path: Path) -> bool:
        source = source_match.Source(path, self.trial.root)
        return all(word in source.text for word in (*self.scopes, self.name)) and self.name in source.all_functions
