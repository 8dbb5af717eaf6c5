"""Puts the compiler wrapper, and tools that would undo it, first on a build's PATH."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from devenv import data
from devenv.build import cuda_home
from devenv.build.journal import Journal
from devenv.build.wrapper.config import WrapperConfig
from devenv.config.plan import Plan
from devenv.config.variables import expand
from devenv.config.workspace import Environment, cache_folder
from devenv.files import write_atomic
from devenv.toolchain.activation import prepend

_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_TRIPLE = f"{os.uname().machine}-conda-linux-gnu-"
_LAUNCHERS = ("ccache", "sccache")


def install(
    plan: Plan,
    environment: Environment,
    variables: Mapping[str, str],
    journal: Journal,
    files: Iterable[Path],
) -> dict[str, str]:
    """Write the shims, and return `variables` changed so that a build goes through them."""
    folder = environment.folder / "wrappers"
    path = variables["PATH"]
    remote = expand(plan.settings.build.remote_cache, plan.root, variables)
    config = WrapperConfig(
        compilers=_compilers(variables) | _vendors_compilers(plan, variables),
        flags=list(plan.settings.build.cflags),
        own_flags={name: list(own) for name, own in plan.settings.build.compilers.items()},
        ccache="" if variables.get("CCACHE_DISABLE") else shutil.which("ccache", path=path) or "",
        fast=plan.settings.build.fast,
        shared_root=str(plan.root) if remote else "",
        wrappers=str(folder),
        journal=str(journal.folder),
        builds=str(environment.builds),
        fixed_folders=fixed_folders(environment, journal.folder),
        cython_sources=[str(file.resolve()) for file in files if file.suffix in (".pyx", ".pxd", ".pxi", ".py")],
    )
    write_atomic(folder / "config.json", json.dumps(config))
    for name in config["compilers"]:
        script = data.fill(
            "state/compiler.sh.j2",
            python=sys.executable,
            home=data.PACKAGE.parent,
            config=folder / "config.json",
            name=name,
        )
        write_atomic(folder / name, script, executable=True)
    for name in ("strip", "llvm-strip", f"{_TRIPLE}strip"):
        write_atomic(folder / name, data.fill("state/strip.sh"), executable=True)
    variables = prepend(variables, "PATH", folder)
    if nvcc := config["compilers"].get("nvcc"):
        home = cuda_home.make(environment.folder / "cuda", Path(nvcc[0]), folder / "nvcc")
        named = {"CUDA_HOME": str(home), "CUDA_PATH": str(home), "CUDACXX": str(home / "bin/nvcc")}
        variables = prepend(variables, "PATH", home / "bin") | named
    return {
        "CCACHE_DIR": str(cache_folder() / "ccache"),
        **variables,
        # By name, since build tools split these at the spaces that a path may hold.
        "CC": "cc",
        "CXX": "c++",
        # A project's own ccache would stand in front of the wrapper and hide compiles from it.
        "CCACHE_DISABLE": "1",
        # With these, a cached object could name another checkout's sources.
        "CCACHE_HASHDIR": "1",
        "CCACHE_BASEDIR": "",
        # Another machine has the same compiler under another date.
        **({"CCACHE_REMOTE_STORAGE": remote, "CCACHE_COMPILERCHECK": "content"} if remote else {}),
    }


def fixed_folders(environment: Environment, journal: Path) -> list[str]:
    """The folders whose files are no inputs of a build: the locked toolchain, which never changes, and the journal."""
    return [str(environment.toolchain), str(environment.toolchain.resolve()), str(journal)]


def _vendors_compilers(plan: Plan, variables: Mapping[str, str]) -> dict[str, list[str]]:
    """A vendor's compilers are mostly beside its debugger."""
    folders = (expand(folder, plan.root, variables) for folder in plan.settings.debug.search)
    path = os.pathsep.join((variables["PATH"], *folders))
    return {name: [found] for name in plan.settings.build.compilers if (found := shutil.which(name, path=path))}


def _compilers(variables: Mapping[str, str]) -> dict[str, list[str]]:
    """The real command behind each compiler's name. `cc` and `c++` follow CC and CXX."""
    commands = {name: [name] for name in (*_COMPILERS, *(_TRIPLE + name for name in _COMPILERS))}
    for name, variable in (("cc", "CC"), ("c++", "CXX")):
        words = [word for word in shlex.split(variables.get(variable, "")) if Path(word).name not in _LAUNCHERS]
        commands[name] = words or [name]
    found = {name: shutil.which(command[0], path=variables["PATH"]) for name, command in commands.items()}
    return {name: [path, *commands[name][1:]] for name, path in found.items() if path}
