"""Ascend: finds the object file of the kernel that a program launches, which msdebug must be told."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from devenv import records
from devenv.binaries.elf import Binary
from devenv.config.variables import WORKSPACE
from devenv.errors import DevenvError, ProvisionError, Status
from devenv.files import display_path, symlink_atomic
from devenv.launch.entry import Launch
from devenv.runtimes.choice import KernelPaths, Session
from devenv.state import folder as state_folder
from devenv.toolchain import venv
from devenv.vendors import ascend, kernel_objects
from devenv.verify import check_loop
from devenv.verify.observation import Request


class Undecided(DevenvError):
    """The kernel's name fits no object, or several."""

    status = Status.CHECK_FAILED


def folders(session: Session, variables: dict[str, str]) -> list[Path]:
    """The workspace with its builds, and the operator packages that CANN is told of."""
    custom = variables.get("ASCEND_CUSTOM_OPP_PATH", "").split(os.pathsep)
    named = (*custom, variables.get("ASCEND_OPP_PATH", ""))
    return [session.root, *(Path(name) for name in named if name)]


def launched(session: Session, launch: Launch, timeout: float) -> list[str]:
    session.progress.start("kernel", "running the program once, to see which kernels it launches")
    seen = check_loop.observe(launch, Request(None, 0, "", timeout))
    if seen.failure:
        raise ProvisionError(
            seen.failure, hint="run `source /usr/local/Ascend/ascend-toolkit/set_env.sh`, or pass `--log FILE`"
        )
    return ascend.launched(seen.transcript)


def holders(names: Sequence[str], searched: Sequence[Path]) -> dict[str, list[Path]]:
    objects = kernel_objects.search(searched)
    return {name: kernel_objects.candidates(name, objects) for name in names}


def undecided(found: dict[str, list[Path]], searched: Sequence[Path]) -> Undecided:
    lines = ["\n  ".join((f"{name}:", *(map(str, paths) if paths else ["none"]))) for name, paths in found.items()]
    return Undecided(
        f"the name does not decide which object holds the kernel, among those in {', '.join(map(str, searched))}",
        excerpt="\n".join(lines),
        hint=f"give `--search` the folder of your SoC's objects, or set {ascend.OBJECT_VARIABLE} to one of them",
    )


def with_object(session: Session, launch: Launch, file: Path | None, target: str | None, timeout: float) -> Launch:
    """The launch, with the object that holds `file`. A value of the user's own is left alone."""
    remembered = session.kernel_paths.get(target or "")
    if ascend.OBJECT_VARIABLE in launch.env and not remembered:
        return launch
    plain = {name: value for name, value in launch.env.items() if name != ascend.OBJECT_VARIABLE}
    launch = dataclasses.replace(launch, env=plain)
    try:
        names = launched(session, launch, timeout)
    except ProvisionError:
        return launch
    searched = folders(session, plain)
    found = holders(names, searched)
    if not any(found.values()):
        # No kernel ran, or it is linked into the program and needs no object.
        return launch
    with_file = {
        name: paths for name, paths in found.items() if file and any(Binary(p).mentions(file.name) for p in paths)
    }
    paths = {path for each in (with_file or found).values() for path in each}
    if len(paths) != 1:
        raise undecided(with_file or found, searched)
    (path,) = paths
    session.progress.done("kernel", f"{ascend.OBJECT_VARIABLE}={display_path(path, session.root)}")
    if target and venv.recorded(session):
        _remember(session, target, path)
    return dataclasses.replace(launch, env={**plain, ascend.OBJECT_VARIABLE: str(path)})


def _remember(session: Session, target: str, path: Path) -> None:
    """A launch entry holds no path of this machine, so an object elsewhere gets a link."""
    from devenv.render import stage as rendering

    if not path.is_relative_to(session.root):
        link = session.environment.state / "kernels" / path.name
        state_folder.require_free(session.root, ["kernels", f"kernels/{path.name}"])
        link.parent.mkdir(exist_ok=True)
        symlink_atomic(link, path)
        path = link
    paths = {**session.kernel_paths, target: f"{WORKSPACE}/{path.relative_to(session.root)}"}
    records.save(KernelPaths(targets=paths), session.environment.record("kernels"))
    rendering.render(session.settled())
