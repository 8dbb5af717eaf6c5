"""Decides whether a program ran old code: by the recorded inputs of devenv's own builds, or else by the binaries."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from devenv import languages
from devenv.binaries.elf import Binary
from devenv.config.workspace import cache_folder
from devenv.fastpath.digests import EDITED_VARIABLE
from devenv.inputs.paths import is_users, is_within
from devenv.target import cython
from devenv.target.values import Stop
from devenv.verify import changed_sources
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.report import Cause

_SYSTEM_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/bin")
_FILES_LISTED = 3


def binaries_naming(file: Path, loaded: Iterable[Path]) -> Iterator[Path]:
    """The loaded binaries that were built from a native source file, or else those that mention a file of its name."""
    if cython.is_interpreted(file):
        return
    by_name = [path for path in loaded if Binary(path).mentions(file.name)]
    if len(by_name) > 1:
        by_name = [path for path in by_name if file in Binary(path).units_naming(file.name)] or by_name
    yield from by_name


def binary_at(stop: Stop, file: Path, loaded: Iterable[Path]) -> Path | None:
    """The binary that the code at a stop in `file` came from."""
    if stop.binary and stop.binary.is_file():
        return stop.binary
    # Device code is loaded from memory, and is as old as the library that carried it.
    return next(binaries_naming(file, loaded), None)


def check_program(context: BreakpointContext, loaded: Iterable[Path], binary: Path | None, file: Path) -> list[Cause]:
    """Checks the binary that holds a stop in `file`, and then every other binary of the project's that was loaded."""
    if (name := context.display_path(file)) in os.environ.get(EDITED_VARIABLE, "").split("\n"):
        detail = f"{name} was edited on the remote, so the stop is not in your version of it"
        return [Cause(code="stale-binary", detail=detail, fix="copy it back here, or delete it there")]
    if change := context.build_state.change_to_every_program:
        return [Cause(code="stale-binary", detail=f"{change} after it was installed", fix="run `devenv build`")]
    if binary and (causes := list(check_binary(context, binary, file))):
        return causes
    for other in loaded:
        if other == binary or not _is_project_binary(context, other):
            continue
        if causes := list(check_binary(context, other, file=None)):
            return causes
    return []


def _is_project_binary(context: BreakpointContext, path: Path) -> bool:
    """Whether a loaded file is a binary that was built from the project, or a copy of one."""
    if path.suffix == ".py":
        return False
    if any(path.name == artifact.name for artifact in context.build_state.artifacts) or is_users(path, context.root):
        return True
    if any(is_within(path, folder) for folder in (*_SYSTEM_FOLDERS, cache_folder() / "toolchains")):
        return False
    # An installed copy of a build by other means names the project's folder in its debug information.
    return Binary(path).mentions_folder(context.root)


def check_binary(context: BreakpointContext, binary: Path, file: Path | None) -> Iterator[Cause]:
    """Yields a cause if the binary is older than its inputs. `file` is a source that it is known to hold."""
    build_state, name = context.build_state, context.display_path(binary)
    fix = "run `devenv build`" if context.is_managed else "rebuild it, or run `devenv up`"
    record = build_state.artifact(binary)
    recorded = record.sources if record else {}
    changed = [path for path, digest in recorded.items() if path in build_state.edited or not digest]
    if not changed:
        # A build that failed half way may have replaced the binary, so that it matches no record.
        is_our_build = record is not None or binary in build_state.artifacts
        if is_our_build and (change := build_state.change_to_every_binary):
            yield Cause(code="stale-binary", detail=f"{name} is out of date: {change}", fix=fix)
            return
        is_fully_recorded = record is not None and build_state.is_complete
        if file or not is_fully_recorded:
            changed = changed_sources.find(Binary(binary), file, context.root, recorded=recorded)
    if changed:
        names = ", ".join(map(context.display_path, changed[:_FILES_LISTED]))
        if not context.is_managed and all(path.suffix in languages.HEADER_SUFFIXES for path in changed):
            fix = "rebuild it from scratch, since setuptools and many Makefiles overlook a header; or run `devenv up`"
        yield Cause(code="stale-binary", detail=f"{names} changed after {name} was built", fix=fix)
