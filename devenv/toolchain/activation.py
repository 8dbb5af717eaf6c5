"""The environment variables under which programs run, and builds are made, in an environment."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from devenv import preload
from devenv.config.plan import Plan
from devenv.config.variables import expand_all
from devenv.config.workspace import STATE, Environment
from devenv.inputs.host import HIDDEN_VARIABLE
from devenv.toolchain import host_libraries

# The host's values would make a locked build differ from machine to machine. `[build.env]` can set them again.
_DROPPED_FOR_BUILDS = {
    *("CC", "CXX", "FC", "CPP", "LD", "AR", "RANLIB", "STRIP", "LDSHARED"),
    *("CFLAGS", "CXXFLAGS", "FFLAGS", "CPPFLAGS", "LDFLAGS"),
    *(
        "RUSTC",
        "RUSTC_WRAPPER",
        "RUSTFLAGS",
        "CARGO",
        "CARGO_ENCODED_RUSTFLAGS",
        "CARGO_TARGET_DIR",
        "CARGO_BUILD_TARGET",
    ),
    *("CMAKE_ARGS", "CMAKE_GENERATOR", "CMAKE_PREFIX_PATH", "MESON_ARGS", "PKG_CONFIG_PATH"),
    *("CONDA_PREFIX", "CONDA_BUILD_SYSROOT", "PYTHONHOME", "PYTHONPATH"),
}
_DROPPED_FOR_PROGRAMS = {"PYTHONHOME"}
# The mirrors that an image's build uses, and the other indexes that the project's packages may come from.
MIRRORS = ("CONDA_CHANNEL_ALIAS", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
EXTRA_INDEXES = ("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INDEX")
# The build argument that carries the mirrors to an image's build, as `NAME=VALUE` words. They may hold passwords, and
# an engine keeps every argument in the image's history except those for proxies. Nothing there uses FTP.
MIRRORS_ARGUMENT = "ftp_proxy"
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")


def host_env() -> dict[str, str]:
    """devenv's own environment variables, less what an enclosing `devenv shell` added."""
    # A dev container gets an empty value for each of these that its host lacks.
    passed = (*MIRRORS, *EXTRA_INDEXES, *PROXIES)
    env = {name: value for name, value in os.environ.items() if value or not name.startswith(passed)}
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    env["PATH"] = os.pathsep.join(folder for folder in folders if STATE not in Path(folder).parts)
    if STATE in Path(env.get("VIRTUAL_ENV", "")).parts:
        del env["VIRTUAL_ENV"]
    return env


def prepend(env: Mapping[str, str], name: str, *folders: Path) -> dict[str, str]:
    """A copy of `env` with these folders at the front of the search path `name`."""
    entries = [str(folder) for folder in folders]
    if env.get(name):
        entries.append(env[name])
    return {**env, name: os.pathsep.join(entries)}


def _resolve_state_links(environment: Environment, env: Mapping[str, str]) -> dict[str, str]:
    """Rewrite each path through a link of the state folder, so that it leads into this environment.

    The links lead to the current environment, which need not be this one.
    """
    names = "|".join(map(re.escape, environment.links))
    link = re.compile(rf"/{re.escape(STATE)}/({names})(?![\w.-])")

    def destination(found: re.Match[str]) -> str:
        return f"/{environment.links[found[1]].relative_to(environment.root)}"

    return {name: link.sub(destination, value) for name, value in env.items()}


def provisioned(environment: Environment) -> dict[str, str]:
    """The environment variables that provisioning has chosen for builds: opt-in switches, and what hides the host."""
    file = environment.build_variables
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}


def _with_provisioned(environment: Environment, env: Mapping[str, str]) -> dict[str, str]:
    chosen = provisioned(environment)
    if HIDDEN_VARIABLE in chosen:
        env = prepend(env, "PATH", host_libraries.programs_folder(environment))
    return {**env, **chosen}


def env_for(plan: Plan, environment: Environment, *, building: bool = False) -> dict[str, str]:
    """All environment variables for a program in this environment, or with `building` for a build."""
    env = host_env()
    if environment.toolchain.is_symlink():
        prefix = environment.toolchain.resolve()
        dropped = _DROPPED_FOR_BUILDS if building else _DROPPED_FOR_PROGRAMS
        env = {name: value for name, value in env.items() if name not in dropped}
        if building:
            env = _with_provisioned(environment, env)
        env = prepend(env, "PATH", prefix / "bin")
        env = prepend(env, "CMAKE_PREFIX_PATH", prefix)
        env = prepend(env, "PKG_CONFIG_PATH", prefix / "lib/pkgconfig", prefix / "share/pkgconfig")
    env = prepend(env, "PATH", environment.bin)
    env["VIRTUAL_ENV"] = str(environment.venv)
    env |= expand_all(_resolve_state_links(environment, plan.settings.env), plan.root, env)
    if building:
        env |= expand_all(_resolve_state_links(environment, plan.settings.build.env), plan.root, env)
    elif plan.settings.build.sanitize:
        env = preload.add(env, str(environment.venv / preload.FOLDER))
    return env
