"""Writes the shims that come first on a build's PATH: the wrapper under each compiler's name, and an idle `strip`."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from devenv import data, languages
from devenv.build import cuda_home, sanitizers
from devenv.build.journal import Journal
from devenv.build.wrapper import nvcc, rust
from devenv.build.wrapper.config import WrapperConfig
from devenv.config.plan import Plan
from devenv.config.variables import expand
from devenv.config.workspace import Environment, cache_folder
from devenv.files import write_atomic
from devenv.toolchain.activation import prepend

_ALWAYS_WRAPPED = [language for language in languages.LANGUAGES if language.compiler_env]
# The environment variables that choose a compiler, each with the usual one: CC is `cc`.
_DEFAULT_COMPILERS = {language.compiler_env: language.compilers[0] for language in _ALWAYS_WRAPPED}
# conda's tools also go by their names with this prefix.
_TRIPLE = f"{os.uname().machine}-conda-linux-gnu-"
_LAUNCHERS = ("ccache", "sccache")
_STRIP_NAMES = ("strip", "llvm-strip", f"{_TRIPLE}strip")
# Cython also translates plain Python.
_CYTHON_INPUT_SUFFIXES = (*languages.CYTHON.suffixes, *languages.PYTHON.sources)


def install(
    plan: Plan, environment: Environment, env: Mapping[str, str], journal: Journal, files: Iterable[Path]
) -> dict[str, str]:
    """Write the shims, and return `env` changed so that a build goes through them. `files` are the project's."""
    folder = environment.folder / "wrappers"
    remote_cache = expand(plan.settings.build.remote_cache, plan.root, env)
    sanitizing = sanitizers.flags(c_compiler(env)) if plan.settings.build.sanitize else sanitizers.Flags()
    own_flags = {name: list(flags) for name, flags in plan.settings.build.compilers.items()}
    if nvcc.NAME in own_flags:
        own_flags[nvcc.NAME][:0] = sanitizing.nvcc
    config = WrapperConfig(
        compilers=_host_compilers(env) | _vendor_compilers(plan, env),
        # The settings' flags come last, so that they can turn single checks off.
        flags=[*sanitizing.host, *plan.settings.build.cflags],
        own_flags=own_flags,
        ccache=_find_ccache(env),
        fast=plan.settings.build.fast,
        shared_root=str(plan.root) if remote_cache else "",
        wrappers=str(folder),
        journal=str(journal.folder),
        builds=str(environment.builds),
        fixed_folders=fixed_folders(environment, journal.folder),
        cython_sources=[str(file.resolve()) for file in files if file.suffix in _CYTHON_INPUT_SUFFIXES],
    )
    _write_shims(folder, config)

    # The compilers go by name, since build tools split these values at the spaces that a path may hold.
    installed = {variable: name for variable, name in _DEFAULT_COMPILERS.items() if name in config["compilers"]}
    build_env = prepend(env, "PATH", folder) | installed | {"RUSTC_WRAPPER": str(folder / rust.NAME)}
    if real_nvcc := config["compilers"].get(nvcc.NAME):
        home = cuda_home.make(environment.folder / "cuda", Path(real_nvcc[0]), folder / nvcc.NAME)
        build_env = prepend(build_env, "PATH", home / "bin")
        build_env |= {"CUDA_HOME": str(home), "CUDA_PATH": str(home), "CUDACXX": str(home / "bin/nvcc")}
    return _with_ccache_settings(build_env, remote_cache)


def c_compiler(env: Mapping[str, str]) -> sanitizers.Compiler:
    """The real C compiler of a build with these environment variables."""
    name = _DEFAULT_COMPILERS[languages.C.compiler_env]
    return sanitizers.Compiler(_host_compilers(env).get(name, [name]), env)


def fixed_folders(environment: Environment, journal: Path) -> list[str]:
    """The folders whose files are not inputs of a build: the locked toolchain, which never changes, and the journal."""
    return [str(environment.toolchain), str(environment.toolchain.resolve()), str(journal)]


def _write_shims(folder: Path, config: WrapperConfig) -> None:
    config_path = folder / "config.json"
    write_atomic(config_path, json.dumps(config))
    for name in (*config["compilers"], rust.NAME):
        script = data.Script(
            "state/compiler.sh.j2", python=sys.executable, home=data.PACKAGE.parent, config=config_path, name=name
        )
        script.write(folder / name)
    for name in _STRIP_NAMES:
        data.Script("state/strip.sh").write(folder / name)


def _find_ccache(env: Mapping[str, str]) -> str:
    """The path of ccache. Empty if there is none, or if the user has turned it off."""
    if env.get("CCACHE_DISABLE"):
        return ""
    return shutil.which("ccache", path=env["PATH"]) or ""


def _with_ccache_settings(env: Mapping[str, str], remote_cache: str) -> dict[str, str]:
    result = {
        "CCACHE_DIR": str(cache_folder() / "ccache"),
        **env,
        # A project's own ccache would stand in front of the wrapper and hide compiles from it.
        "CCACHE_DISABLE": "1",
        # With other values, a cached object could name another checkout's sources.
        "CCACHE_HASHDIR": "1",
        "CCACHE_BASEDIR": "",
    }
    if remote_cache:
        # Another machine has the same compiler with another date.
        result |= {"CCACHE_REMOTE_STORAGE": remote_cache, "CCACHE_COMPILERCHECK": "content"}
    return result


def _host_compilers(env: Mapping[str, str]) -> dict[str, list[str]]:
    """The real command behind each installed compiler's name. `cc` and `c++` follow CC and CXX."""
    names = [name for language in _ALWAYS_WRAPPED for name in language.compilers]
    commands = {name: [name] for name in (*names, *(_TRIPLE + name for name in names))}
    for variable, name in _DEFAULT_COMPILERS.items():
        if chosen := [word for word in shlex.split(env.get(variable, "")) if Path(word).name not in _LAUNCHERS]:
            commands[name] = chosen
    found = {}
    for name, (program, *args) in commands.items():
        if path := shutil.which(program, path=env["PATH"]):
            found[name] = [path, *args]
    return found


def _vendor_compilers(plan: Plan, env: Mapping[str, str]) -> dict[str, list[str]]:
    """The real command behind each installed one of `build.compilers`. Most are beside their vendor's debugger."""
    folders = (expand(folder, plan.root, env) for folder in plan.settings.debug.search)
    path = os.pathsep.join((env["PATH"], *folders))
    return {name: [found] for name in plan.settings.build.compilers if (found := shutil.which(name, path=path))}
