"""Answers two questions about a breakpoint that an editor has set: why it did not bind, and whether a stop counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from devenv.build.provenance import BuildState
from devenv.config.location import ResolvedLocation
from devenv.launch.entry import Launch
from devenv.target import cython
from devenv.target.values import Stop
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes import native
from devenv.verify.causes.diagnosis import NEVER_LOADED
from devenv.verify.device import DeviceCheck
from devenv.verify.observation import Observation
from devenv.verify.report import Cause


@dataclass(frozen=True)
class _EditorBreakpoint(BreakpointContext):
    location: ResolvedLocation
    launch: Launch
    root: Path
    build_state: BuildState


def explain_unbound(
    location: ResolvedLocation,
    launch: Launch,
    root: Path,
    build_state: BuildState,
    loaded: Iterable[Path],
    *,
    has_ended: bool,
) -> list[Cause]:
    """Why a breakpoint in native code has not bound, the most likely cause first. Empty for a line of Python.

    `loaded` are the libraries that the program has loaded so far.
    """
    if location.file and cython.is_interpreted(location.file):
        return []
    observation = Observation()
    for path in (Path(launch.program), *loaded):
        observation.load(launch.cwd / path)
    diagnosis = native.explain(_EditorBreakpoint(location, launch, root, build_state), observation)
    # Until the program ends, it may still load the library.
    not_executed = [cause for cause in diagnosis.not_executed if has_ended or cause.code != NEVER_LOADED]
    return [*diagnosis.setup_errors, *not_executed]


def accepts_stop(location: ResolvedLocation, launch: Launch, root: Path, build_state: BuildState, stop: Stop) -> bool:
    """Whether a stop counts for the breakpoint. For a kernel's line, a stop on the host does not."""
    return DeviceCheck(_EditorBreakpoint(location, launch, root, build_state)).accept(stop)
