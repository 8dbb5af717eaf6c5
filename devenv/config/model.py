"""The schema of devenv.toml and of a profile, which have the same keys. docs/settings.md describes each key."""

import re
import shlex
from typing import Annotated, Any, Literal

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from devenv.config import remotes
from devenv.config.location import Location, as_regex, check_regex

Runtime = Literal["auto", "container", "local", "system"]
EditorName = Literal["vscode", "clion", "pycharm", "zed", "neovim", "emacs", "terminal"]
NativeDebugger = Literal["gdb", "lldb", "cuda-gdb", "gdb-oneapi", "rocgdb", "msdebug"]
DebuggerName = Literal[NativeDebugger, "debugpy", "mixed"]

_SECONDS_IN_A_DAY = 86_400


def _scalar_as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _matching(pattern: str, meaning: str) -> AfterValidator:
    """A validator that requires the whole text to match. `meaning` says in the error what was expected."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"`{text}` is not {meaning}")
        return text

    return AfterValidator(check)


def _check_requirement(text: str) -> str:
    try:
        Requirement(text)
    except InvalidRequirement:
        raise ValueError(f"`{text}` is not a requirement such as `numpy>=2`") from None
    return text


def _check_location(text: str) -> str:
    Location.parse(text)
    return text


def _check_expected_value(text: str) -> str:
    check_regex(as_regex(text) or "")
    return text


def _check_pattern(text: str) -> str:
    check_regex(text)
    return text


def _check_remote(table: dict[str, Any]) -> dict[str, Any]:
    remotes.parse("", table)
    return table


def _split_words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _as_shell_command(value: object) -> object:
    return ("sh", "-c", value) if isinstance(value, str) else value


def _as_list(value: object) -> object:
    return (value,) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_scalar_as_text), AfterValidator(_without_nul)]
Texts = tuple[Text, ...]
Name = Annotated[Text, _matching(r"\w[\w .+-]*", "a name of letters, digits, spaces and . + - _")]
RemoteName = Annotated[str, _matching(r"\w[\w.@-]*", "a name of letters, digits and . @ - _")]
EnvName = Annotated[str, _matching(r"[A-Za-z_][A-Za-z0-9_]*", "an environment variable's name")]
Env = dict[EnvName, Text]
PythonVersion = Annotated[
    Text,
    _matching(
        r"3\.(\d+(\.\d+)?|(1[3-9]|[2-9]\d)(\.\d+)?t)", 'a Python version such as "3.12", or "3.14t" from 3.13 on'
    ),
]
CondaSpec = Annotated[Text, _matching(r"[A-Za-z0-9_][\w.-]*([ =<>!~\[].*)?", "a conda package such as `zlib>=1.3`")]
PackageName = Annotated[Text, _matching(r"[A-Za-z0-9][\w.-]*", "a package's name, without a version")]
Channel = Annotated[Text, _matching(r"\w[\w./-]*", "a channel's name; its address comes from `channel_alias`")]
Version = Annotated[Text, _matching(r"\d+(\.\d+)*", 'a version such as "12.4"')]
GlibcVersion = Annotated[Text, _matching(r"2\.(2[89]|[3-9]\d)", 'a version of glibc from "2.28" on')]
Regex = Annotated[Text, AfterValidator(_check_pattern)]
LocationText = Annotated[Text, AfterValidator(_check_location)]
Seconds = Annotated[float, Field(gt=0, le=_SECONDS_IN_A_DAY)]


class SettingsTable(BaseModel):
    """A table of settings. It is immutable, and refuses a key that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Toolchain(SettingsTable):
    """`[toolchain]`: the packages to lock and install."""

    python: PythonVersion | None = None
    channels: tuple[Channel, ...] = ()
    conda: tuple[CondaSpec, ...] = ()
    pip: tuple[Annotated[Text, AfterValidator(_check_requirement)], ...] = ()
    extras: Texts = ()
    groups: Texts = ()
    libraries: tuple[CondaSpec, ...] | None = None
    from_project: bool = True
    glibc: GlibcVersion | None = None
    cuda: Version | None = None
    env: Env = {}


class Build(SettingsTable):
    """`[build]`: which projects to build, and how."""

    editable: Texts = (".",)
    command: Annotated[Texts, BeforeValidator(_as_shell_command)] = ()
    cmake: bool | None = None
    cflags: Texts = ()
    compilers: dict[Annotated[str, _matching(r"\w[\w.+-]*", "a compiler's name")], Texts] = {}
    cmake_args: Texts = ()
    meson_args: Texts = ()
    config_settings: dict[str, Text] = {}
    env: Env = {}
    watch: Texts = ()
    jobs: Annotated[int, Field(ge=1)] | None = None
    remote_cache: Text = ""
    fast: bool = False
    sanitize: bool = False
    debug_dependencies: tuple[PackageName, ...] = ()
    host_libraries: bool | None = None

    @property
    def keys_outside_digests(self) -> set[str]:
        """The keys that say nothing about the projects' own build, and that the digests in its records leave out."""
        return {"debug_dependencies"} if self.sanitize else {"debug_dependencies", "sanitize"}


class Debug(SettingsTable):
    """`[debug]`: the native debugger and how it is set up."""

    native: NativeDebugger = "gdb"
    vendor: Literal["nvidia", "intel", "amd", "ascend"] | None = None
    search: Texts = ()
    simulators: dict[Name, Env] = {}
    gdb_commands: Texts = ()
    lldb_commands: Texts = ()
    printers: tuple[Annotated[Text, _matching(r"tvm-ffi|.+\.py", "`tvm-ffi` or a Python file")], ...] = ()
    init_functions: Texts = ()
    timeout: Seconds = 120


class Stepping(SettingsTable):
    """`[stepping]`: the code that Step In passes through."""

    glue_paths: Texts = ()
    glue_functions: tuple[Regex, ...] = ()
    passed_functions: tuple[Regex, ...] = ()


class EditorSettings(SettingsTable):
    """`[editor]`: the editors to write files for."""

    use: tuple[EditorName, ...] | None = None
    extensions: Texts = ()


class Container(SettingsTable):
    """`[container]`: the image, and what the container gets from the host."""

    base_image: Annotated[Text, _matching(r"\w[\w./:@-]*", "an image's name")] = "debian:bookworm-slim"
    apt: tuple[Annotated[Text, _matching(r"[a-z0-9][\w.+:=~/-]*", "a Debian package's name")], ...] = ()
    devenv: Text | None = None
    devcontainer: bool = True
    pass_env: tuple[EnvName, ...] = ()
    devices: tuple[Annotated[Text, _matching(r"/dev/[\w./*-]+", "a path under /dev")], ...] = ()
    device_nodes: tuple[Annotated[Text, _matching(r"/dev/[\w./-]+", "a path under /dev, without `*`")], ...] = ()
    groups: tuple[Annotated[Text, _matching(r"[\w.-]+", "a group's name")], ...] = ()
    gpus: bool = False
    mounts: tuple[Annotated[Text, _matching(r"/[^,:]+", "an absolute path")], ...] = ()
    security_opt: Texts = ()
    privileged: bool = False


class TargetSettings(SettingsTable):
    """`[targets.NAME]`: a program to run or debug."""

    command: Annotated[Texts, BeforeValidator(_split_words), Field(min_length=1)]
    cwd: Text = "."
    env: Env = {}


class Check(SettingsTable):
    """`[[checks]]`: a breakpoint that must hit, and what must hold there."""

    at: LocationText
    target: Text | None = None
    expect: dict[str, Annotated[Text, AfterValidator(_check_expected_value)]] = {}
    print: Texts = ()
    debugger: DebuggerName | None = None
    condition: Text | None = None
    then_next: LocationText | None = None
    step_in: LocationText | None = None
    device: bool | None = None
    follow_children: bool = False
    timeout: Seconds | None = None


class Detect(SettingsTable):
    """`[detect]`: the signs that a project or a machine needs this profile."""

    files: Texts = ()
    requirements: Texts = ()
    vendored: Texts = ()
    text: tuple[Regex, ...] = ()
    devices: Texts = ()


class Settings(SettingsTable):
    """The top level of a settings file or a profile."""

    profile: Text | None = None
    extends: Annotated[Texts, BeforeValidator(_as_list)] = ()
    extends_if_detected: Texts = ()
    candidates: Texts = ()
    detect: Detect = Detect()
    description: Text = ""
    warning: Text = ""
    runtime: Runtime = "auto"
    toolchain: Toolchain = Toolchain()
    build: Build = Build()
    debug: Debug = Debug()
    stepping: Stepping = Stepping()
    editor: EditorSettings = EditorSettings()
    container: Container = Container()
    env: Env = {}
    remotes: dict[RemoteName, Annotated[dict[str, Any], AfterValidator(_check_remote)]] = {}
    targets: dict[Name, TargetSettings] = {}
    checks: tuple[Check, ...] = ()
