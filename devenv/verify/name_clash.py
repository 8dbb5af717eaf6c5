"""Tells the function that a check asks for from another library's function of the same name."""

import re
from functools import cached_property
from pathlib import Path

from devenv import languages
from devenv.binaries.elf import Binary
from devenv.inputs.paths import is_users
from devenv.target.values import Stop
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes import source_match
from devenv.verify.device import evidence
from devenv.verify.source_search import project_files

_NATIVE_SUFFIXES = (*languages.SYMBOL_TABLE_SUFFIXES, *languages.HEADER_SUFFIXES)


class NameClash:
    """Decides whose function a breakpoint's name means: the project's if it has one, and otherwise any library's."""

    def __init__(self, context: BreakpointContext) -> None:
        self._context = context
        without_parameters = context.location.function.partition("(")[0]
        without_template_arguments = re.sub(r"<.*>", "", without_parameters)
        *self._scopes, self._name = without_template_arguments.split("::")

    def is_in_other_library(self, stop: Stop) -> bool:
        """Whether a stop is outside the project, though the project has a function of that name."""
        if not self._name:
            return False
        file = stop.stack[0].file
        # A system library's relative path, such as libc's `stdlib/random.c`, is taken to start in the workspace.
        if file and file.is_file() and (is_users(file, self._context.root) or file in self._compiled_sources):
            return False
        # Device code is loaded from memory, so without its lines nothing tells whose it is.
        if file is None and evidence(stop):
            return False
        if stop.binary and self._context.is_own_binary(stop.binary):
            return False
        return self._project_has_function

    @cached_property
    def _compiled_sources(self) -> set[Path]:
        """The sources of devenv's own build, which may lie outside the workspace. Libraries' headers are left out."""
        sources = set()
        for artifact in self._context.build_state.artifacts.values():
            for path in artifact.sources:
                is_header = path.suffix.startswith(".h")
                if not is_header or is_users(path, self._context.root):
                    sources.add(path.resolve())
        return sources

    @cached_property
    def _project_has_function(self) -> bool:
        if self._context.launch.tool.is_python_only:
            return self._is_in_python_sources()
        # A macro may define it, and an optimiser may remove it, so neither the sources nor the symbols suffice alone.
        return self._is_in_native_sources() or self._is_exported()

    def _is_in_python_sources(self) -> bool:
        definition = re.compile(rf"\bdef {re.escape(self._name)}\(")
        modules = (path for path in project_files(self._context.root) if path.suffix == ".py" and path.is_file())
        return any(definition.search(path.read_text(errors="replace")) for path in modules)

    def _is_in_native_sources(self) -> bool:
        for path in self._compiled_sources or project_files(self._context.root):
            if path.suffix not in _NATIVE_SUFFIXES or not path.is_file():
                continue
            source = source_match.SourceFile(path, self._context.root)
            if all(word in source.text for word in (*self._scopes, self._name)) and self._name in source.functions:
                return True
        return False

    def _is_exported(self) -> bool:
        # A name with a scope is mangled in the list of exports.
        if self._scopes:
            return False
        binaries = self._context.build_state.artifacts or source_match.binaries_in(self._context.root)
        return any(self._name in Binary(path).exports for path in binaries)
