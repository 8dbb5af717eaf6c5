"""`devenv kernel-object`: finds the object file of each Ascend kernel that a program launches."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from devenv import textfile
from devenv.config.debuggers import MSDEBUG
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.progress import Progress
from devenv.vendors import ascend
from devenv.verify import kernel_search
from devenv.verify.launcher import Launcher


class LaunchedKernels(NamedTuple):
    """The names of the kernels that a program launched, and the environment variables that it had."""

    names: list[str]
    env: Mapping[str, str]


def read_log(log: Path) -> LaunchedKernels:
    """The kernels that msdebug's saved output names."""
    return LaunchedKernels(ascend.launched(textfile.read_lossy(log)), os.environ)


def run_program(
    plan: Plan, environment: Environment, progress: Progress, *, cwd: Path, words: list[str] | None, target: str | None
) -> LaunchedKernels:
    """The kernels that a command launches, or else a target."""
    launcher = Launcher(plan, environment, progress)
    if words:
        launch = launcher.for_command(words, cwd, MSDEBUG)
    else:
        launch = launcher.for_target(plan.target_name(target, "--target"), MSDEBUG)
    return LaunchedKernels(kernel_search.launched_kernels(launch, plan.settings.debug.timeout, progress), launch.env)


def show_objects(root: Path, kernels: LaunchedKernels, search: Sequence[Path], show: Callable[[Path], None]) -> None:
    """`show` the object file of each kernel that has exactly one, and then raise if any has not."""
    if not kernels.names:
        raise kernel_search.NoKernelObjectError(
            "the output has no line `[Launch of Kernel … on Device …]`",
            hint="run the program under msdebug with no breakpoint, and check that it reaches the NPU",
        )
    folders = [path.absolute() for path in search] or kernel_search.default_folders(root, kernels.env)
    matches = kernel_search.matching_objects(kernels.names, folders)
    for path in dict.fromkeys(paths[0] for paths in matches.values() if len(paths) == 1):
        show(path)
    if unmatched := {name: paths for name, paths in matches.items() if len(paths) != 1}:
        raise kernel_search.no_single_match(unmatched, folders)
