"""Whether a program ran old code: by the recorded inputs of devenv's own builds, or else by the binaries."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.inputs.paths import is_users, is_within
from devenv.verify import foreign
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/bin")


def of_program(trial: Trial, loaded: Iterable[Path], binary: Path | None, file: Path) -> list[Cause]:
    """For a stop in `file`, in the code of `binary`. Any other binary of the project's in the process counts too."""
    if changed := trial.provenance.of_every_program:
        return [Cause(code="stale-binary", detail=f"{changed} after it was installed", fix="run `devenv build`")]
    if binary and (found := list(of_binary(trial, binary, file))):
        return found
    for other in loaded:
        if other != binary and _is_the_projects(trial, other) and (found := list(of_binary(trial, other, None))):
            return found
    return []


def _is_the_projects(trial: Trial, path: Path) -> bool:
    if path.suffix == ".py":
        return False
    if any(path.name == artifact.name for artifact in trial.provenance.artifacts) or is_users(path, trial.root):
        return True
    # An installed copy of a build by other means names the project's folder in its debug information.
    return not any(is_within(path, folder) for folder in _SYSTEM) and Binary(path).mentions_folder(trial.root)


def of_binary(trial: Trial, binary: Path, file: Path | None) -> Iterator[Cause]:
    """`file` is a source that the binary is known to hold."""
    standing, name = trial.provenance, trial.shown(binary)
    fix = "run `devenv build`" if trial.is_managed else "rebuild it, or run `devenv up`"
    ours = standing.artifact(binary)
    recorded = ours.sources if ours else {}
    changed = [path for path, digest in recorded.items() if path in standing.edited or not digest]
    # A build that failed half way may have replaced the binary.
    if not changed and (ours or binary in standing.artifacts) and standing.of_every_binary:
        detail = f"{name} is out of date: {standing.of_every_binary}"
        yield Cause(code="stale-binary", detail=detail, fix=fix)
        return
    if not changed and (file or not (ours and standing.is_complete)):
        changed = foreign.newer_sources(Binary(binary), file, trial.root, known=recorded)
    if changed:
        names = ", ".join(map(trial.shown, changed[:3]))
        yield Cause(code="stale-binary", detail=f"{names} changed after {name} was built", fix=fix)
