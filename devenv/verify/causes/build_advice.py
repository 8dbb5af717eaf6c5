"""How to get a debug build of a binary, in the terms of the language and the tool that built it."""

import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field

from devenv import languages
from devenv.binaries import wheels
from devenv.binaries.elf import Binary
from devenv.config.project import Project
from devenv.inputs.paths import is_users
from devenv.launch.entry import Launch
from devenv.target import startup
from devenv.verify.breakpoint_context import BreakpointContext

_BAZEL_FILES = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")
_BUILD_FILES = ("setup.py", "setup.cfg", "pyproject.toml", "CMakeLists.txt", "meson.build", "Makefile", "Cargo.toml")
# A line that is indented is most likely a default, under an `if`.
_FORCED_BUILD_TYPE = re.compile(r'(?mi)^set\(CMAKE_BUILD_TYPE +"?(?:Rel|Min)\w+"?\)')
# These change the profile that installers build with, whichever tool calls cargo.
_CARGO_SETTINGS = {
    "CARGO_PROFILE_RELEASE_DEBUG": "true",
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
    "CARGO_PROFILE_RELEASE_STRIP": "false",
}


@dataclass(frozen=True)
class _DebugInstall:
    """What an installer must be given for a back end to build in debug."""

    env: Mapping[str, str] = field(default_factory=dict)
    config_settings: tuple[str, ...] = ()
    # Its editable install goes on using the tools that built it.
    needs_build_tools: bool = False


_BY_BACKEND = {
    "scikit_build_core": _DebugInstall(config_settings=("cmake.build-type=Debug", "install.strip=false")),
    "mesonpy": _DebugInstall(config_settings=("setup-args=-Dbuildtype=debug",), needs_build_tools=True),
}


def for_wheel(context: BreakpointContext, binary: Binary) -> str | None:
    """How to get a debug build of a binary that came with a requirement. None for any other."""
    file = context.location.file
    # The user's own project may have been installed from a wheel too.
    if binary.path in context.build_state.artifacts or (file and is_users(file, context.root)):
        return None
    name = wheels.distribution_of(binary.path)
    return wheels.debug_build_advice(name) if name else None


def change_flags(context: BreakpointContext, binary: Binary, how: str) -> str:
    """The advice to build in another way. `how` follows the word "build", as in "without `-s`"."""
    if advice := for_wheel(context, binary):
        return advice
    if binary.path in context.build_state.intact:
        # Building again would give the same.
        return f"the project's build overrides devenv's flags, or calls its compiler by path: make it build {how}"
    if binary.path in context.build_state.artifacts:
        return "run `devenv build`, since something else has replaced devenv's build of it"
    return _or_devenv_up(context, f"rebuild it {how}")


def debug_build(context: BreakpointContext, binary: Binary, *, harmful_flags: tuple[str, ...] = ()) -> str:
    """The advice for a binary that is no debug build. `harmful_flags` would undo it, if a build file has them."""
    language = _language(context)
    flags = language.debug_flags or languages.C.debug_flags
    how = f"with `{flags}` after every other -O or -g flag, and do not strip it"
    if language is languages.CYTHON:
        how += f"; {_LINE_DIRECTIVES}"
    if for_wheel(context, binary) or binary.path in context.build_state.artifacts:
        return change_flags(context, binary, how)
    project = Project.read(context.root)
    advice = _with_own_tool(context, binary, project, language) or f"rebuild it {how}"
    if removal := _remove_flag(project, harmful_flags):
        advice = f"{removal}, and {advice}"
    return _or_devenv_up(context, advice)


_LINE_DIRECTIVES = "translate it with `cython --line-directives`, or `cythonize(..., emit_linenums=True, force=True)`"


def line_directives(context: BreakpointContext, binary: Binary) -> str:
    """The advice for a Cython module whose debug information has only the lines of the generated C."""
    return for_wheel(context, binary) or _or_devenv_up(context, f"{_LINE_DIRECTIVES}, and compile it again")


def _or_devenv_up(context: BreakpointContext, advice: str) -> str:
    return advice if context.is_managed else f"{advice}; or run `devenv up`"


def _language(context: BreakpointContext) -> languages.Language:
    suffix = context.location.file.suffix if context.location.file else ""
    return next((language for language in languages.LANGUAGES if suffix in language.suffixes), languages.C)


def _remove_flag(project: Project, flags: tuple[str, ...]) -> str | None:
    if forced := _FORCED_BUILD_TYPE.search(project.text_of("CMakeLists.txt")):
        return f"take `{forced[0]}` out of CMakeLists.txt"
    for name in _BUILD_FILES:
        for flag in flags:
            if re.search(rf"(?m)^[^#\n]*(?<![\w,-]){re.escape(flag)}(?![\w-])", project.text_of(name)):
                return f"take `{flag}` out of {name}"
    return None


def _with_own_tool(
    context: BreakpointContext, binary: Binary, project: Project, language: languages.Language
) -> str | None:
    """The advice in the terms of the project's build tool. None if that is not known."""
    if "bazel-out" in binary.path.parts or (any(map(project.has, _BAZEL_FILES)) and not project.packaged):
        return "give `bazel build` the options `--compilation_mode=dbg --strip=never`"
    if language is languages.RUST and "debug" in binary.path.parts[-3:]:
        # It is from cargo's profile for development, which the project has changed.
        settings = " ".join(f"{name.replace('RELEASE', 'DEV')}={value}" for name, value in _CARGO_SETTINGS.items())
        return f"run `{settings} cargo build`"
    if language is languages.RUST and not project.packaged:
        return "run `cargo build` without `--release`, and load the library in target/debug"
    if install := _debug_install(project, language):
        # If they are set already, the build does not read them, and the compiler's own flags are all that is left.
        if install.env and all(context.launch.env.get(name) == value for name, value in install.env.items()):
            return None
        advice = f"run `{_install_command(project, install, context.launch.program_launch)}`"
        return f"{_LINE_DIRECTIVES}, and {advice}" if language is languages.CYTHON else advice
    if project.has("CMakeLists.txt"):
        return "configure it with `-DCMAKE_BUILD_TYPE=Debug`, build it again, and install it without `--strip`"
    if project.has("meson.build"):
        return "give `meson configure` the options `-Dbuildtype=debug -Dstrip=false`, and build it again"
    return None


def _debug_install(project: Project, language: languages.Language) -> _DebugInstall | None:
    if not project.packaged or project.leaves_native_code_to_cmake or not project.may_build_native_code:
        return None
    if language is languages.RUST:
        return _DebugInstall(_CARGO_SETTINGS)
    if project.backend_module in _BY_BACKEND:
        return _BY_BACKEND[project.backend_module]
    if project.has("CMakeLists.txt"):
        return None
    names = ("FFLAGS",) if language is languages.FORTRAN else ("CFLAGS", "CXXFLAGS")
    return _DebugInstall(dict.fromkeys(names, languages.C.debug_flags))


def _install_command(project: Project, install: _DebugInstall, launch: Launch) -> str:
    """The command that builds the project anew. uv would otherwise use the wheel in its cache."""
    name = project.likely_name
    if project.has("uv.lock") and name:
        words = ["uv", "sync", "--reinstall-package", name]
        if install.needs_build_tools:
            words += ["--no-build-isolation-package", name]
    else:
        words = ["uv", "pip", "install", "--reinstall"] if _runs_in_uv_venv(launch) else ["pip", "install"]
        if install.needs_build_tools:
            words.append("--no-build-isolation")
        words += ["--no-deps", "-e", "."]
    words += [f"-C{setting}" for setting in install.config_settings]
    assignments = [f"{name}={shlex.quote(value)}" for name, value in install.env.items()]
    return " ".join((*assignments, shlex.join(words)))


def _runs_in_uv_venv(launch: Launch) -> bool:
    """Whether the program is in a virtual environment that uv made, which has no pip."""
    program = shutil.which(startup.command(launch)[0], path=launch.env.get("PATH")) or launch.program
    config = (launch.cwd / program).parent.parent / "pyvenv.cfg"
    return config.is_file() and re.search(r"(?m)^uv *=", config.read_text(errors="replace")) is not None
