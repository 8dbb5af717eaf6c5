"""Finds the object file of the Ascend kernel that a program launches, which msdebug must be told."""

import dataclasses
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.config.plan import load_plan
from devenv.errors import DevenvError, ProvisionError, Status
from devenv.files import display_path
from devenv.launch.entry import Launch
from devenv.progress import Progress
from devenv.render import stage as render_stage
from devenv.state import env_vars
from devenv.toolchain import venv_records
from devenv.vendors import ascend, kernel_objects
from devenv.verify import check_loop
from devenv.verify.launcher import Launcher
from devenv.verify.observation import Request


class NoKernelObjectError(DevenvError):
    """No kernel was launched, or its name matches no object file, or several."""

    status = Status.CHECK_FAILED


def default_folders(root: Path, env: Mapping[str, str]) -> list[Path]:
    """Where to search: the workspace with its builds, and the operator packages that CANN is told of."""
    custom = env.get("ASCEND_CUSTOM_OPP_PATH", "").split(os.pathsep)
    named = (*custom, env.get("ASCEND_OPP_PATH", ""))
    return [root, *(Path(name) for name in named if name)]


def launched_kernels(launch: Launch, timeout: float, progress: Progress) -> list[str]:
    """Run the program once under msdebug, and return the names of the kernels that it launches."""
    progress.start("kernel", "running the program once, to see which kernels it launches")
    observation = check_loop.observe(launch, Request(None, 0, "", timeout))
    if observation.failure:
        hint = "run `source /usr/local/Ascend/ascend-toolkit/set_env.sh`, or pass `--log FILE`"
        raise ProvisionError(observation.failure, hint=hint)
    return ascend.launched(observation.transcript)


def matching_objects(names: Sequence[str], folders: Sequence[Path]) -> dict[str, list[Path]]:
    """The object files in these folders that could hold each kernel."""
    objects = kernel_objects.search(folders)
    return {name: kernel_objects.candidates(name, objects) for name in names}


def no_single_match(matches: Mapping[str, list[Path]], folders: Sequence[Path]) -> NoKernelObjectError:
    """The error for kernels that match no object file, or several."""
    lines = []
    for name, paths in matches.items():
        lines.append(f"{name}:")
        lines += [f"  {path}" for path in paths] or ["  none"]
    return NoKernelObjectError(
        f"no single object file matches this kernel's name, among those in {', '.join(map(str, folders))}",
        excerpt="\n".join(lines),
        hint=f"give `--search` the folder of your SoC's objects, or set {ascend.OBJECT_VARIABLE} to one of them",
    )


def with_object(launcher: Launcher, launch: Launch, file: Path | None, target: str | None, timeout: float) -> Launch:
    """The launch, told which object file holds the kernel of `file`. A value of the user's own is left alone.

    For a target, the editor's entries are told too.
    """
    root, environment, progress = launcher.plan.root, launcher.environment, launcher.progress
    # The launcher's plan has the remembered objects too, and so cannot tell which values are the user's.
    loaded = load_plan(root, launcher.plan.profile)
    if ascend.OBJECT_VARIABLE in launch.env and target not in env_vars.kernel_paths(loaded, environment):
        return launch
    env = {name: value for name, value in launch.env.items() if name != ascend.OBJECT_VARIABLE}
    launch = dataclasses.replace(launch, env=env)
    path = _find_object(launch, file, default_folders(root, env), timeout, progress)
    if path is None:
        return launch
    progress.done("kernel", f"{ascend.OBJECT_VARIABLE}={display_path(path, root)}")
    if target and venv_records.recorded(environment):
        env_vars.remember_kernel_path(loaded, environment, target, path)
        render_stage.render(env_vars.add_to_plan(loaded, environment), environment.kind, progress)
    return dataclasses.replace(launch, env={**env, ascend.OBJECT_VARIABLE: str(path)})


def _find_object(
    launch: Launch, file: Path | None, folders: Sequence[Path], timeout: float, progress: Progress
) -> Path | None:
    """The one object file. None if no kernel ran, or if it is linked into the program and needs no object."""
    try:
        names = launched_kernels(launch, timeout, progress)
    except ProvisionError as error:
        # The run that follows fails in the same way, and reports it.
        logging.getLogger(__name__).debug("cannot list the launched kernels: %s", error)
        return None
    matches = matching_objects(names, folders)
    if not any(matches.values()):
        return None
    if file:
        from_file = {name: paths for name, paths in matches.items() if _any_mentions(paths, file)}
        matches = from_file or matches
    objects = {path for paths in matches.values() for path in paths}
    if len(objects) != 1:
        raise no_single_match(matches, folders)
    return objects.pop()


def _any_mentions(objects: Sequence[Path], file: Path) -> bool:
    return any(Binary(path).mentions(file.name) for path in objects)
