"""A model for each `type` of launch entry, with the keys that decide what runs and under which debugger."""

import contextlib
import io
import shlex
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from devenv import textfile
from devenv.config.debuggers import CUDA_GDB, DEBUGGERS, DEBUGPY, GDB, LLDB, MIXED, MSDEBUG
from devenv.errors import UsageError
from devenv.launch.entry import SetupCommand
from devenv.launch.starts import DebuggerStart
from devenv.launch.tools import DEVENV, debugpy_adapter, find_lldb

# The one `MIMode` of cppdbg's that devenv can check.
_SUPPORTED_MI_MODE = "gdb"


def _split_words(value: object) -> object:
    """Arguments come as a list, or as one string with a shell's quoting."""
    return shlex.split(value) if isinstance(value, str) else value


def _env_as_table(value: object) -> object:
    """Environment variables come as a table, as a list of name and value, or as a list of NAME=VALUE."""
    if not isinstance(value, list):
        return value
    table = {}
    for item in value:
        if isinstance(item, dict):
            table[item.get("name")] = item.get("value")
        else:
            name, _, text = str(item).partition("=")
            table[name] = text
    return table


_Words = Annotated[list[str], BeforeValidator(_split_words)]
# A value of None unsets the variable.
_Env = Annotated[dict[str, str | None], BeforeValidator(_env_as_table)]


def _require_one_subject(program: object, module: object, code: object) -> None:
    if sum(map(bool, (program, module, code))) != 1:
        raise ValueError("it must have exactly one of `program`, `module` and `code`")


class _JsonObject(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow", defer_build=True)


class BaseEntry(_JsonObject):
    """The keys that every type of entry has."""

    # Keys that make the program run where we cannot watch it, or not at all.
    unsupported_keys: ClassVar[tuple[str, ...]] = ()

    name: str
    args: _Words = []
    cwd: str = ""
    envFile: str = ""

    @abstractmethod
    def own_env(self) -> Mapping[str, str | None]:
        """The environment variables that the entry itself sets."""

    @abstractmethod
    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        """How to start the entry's debugger. `path` is the editor's PATH."""

    def from_file(self, root: Path) -> dict[str, str]:
        """The environment variables in the entry's `envFile`."""
        if not self.envFile:
            return {}
        from dotenv import dotenv_values

        path = root / self.envFile
        if not path.is_file():
            raise UsageError(f"its `envFile`, {path}, does not exist", hint="make it, or remove the key")
        values = dotenv_values(stream=io.StringIO(textfile.read(path).text))
        return {name: value for name, value in values.items() if value is not None}


class _CppdbgCommand(_JsonObject):
    text: str
    ignoreFailures: bool = False


class _CppdbgSourceFolder(_JsonObject):
    editorPath: str


class CppdbgEntry(BaseEntry):
    """An entry of Microsoft's C/C++ extension."""

    unsupported_keys = (
        "pipeTransport",
        "miDebuggerServerAddress",
        "debugServerPath",
        "coreDumpPath",
        "customLaunchSetupCommands",
    )

    program: str
    environment: _Env = {}
    MIMode: str = _SUPPORTED_MI_MODE
    miDebuggerPath: str = GDB.name
    miDebuggerArgs: _Words = []
    setupCommands: list[_CppdbgCommand] = []
    sourceFileMap: dict[str, str | _CppdbgSourceFolder] = {}

    def own_env(self) -> Mapping[str, str | None]:
        return self.environment

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        if self.MIMode != _SUPPORTED_MI_MODE:
            raise ValueError(f"`MIMode` is {self.MIMode}, and devenv drives lldb only in an entry of type lldb-dap")
        setup = []
        for built_in, local in self.sourceFileMap.items():
            folder = local if isinstance(local, str) else local.editorPath
            setup.append(SetupCommand(f"{GDB.source_map_command} {shlex.join((built_in, folder))}"))
        setup += [SetupCommand(command.text, command.ignoreFailures) for command in self.setupCommands]
        # A vendor's gdb is known by its file's name. Any other program is taken for plain gdb.
        named = DEBUGGERS.get(PurePath(self.miDebuggerPath).name, GDB)
        return DebuggerStart(
            debugger=named.name if named.speaks_mi else GDB.name,
            command=(self.miDebuggerPath, *self.miDebuggerArgs),
            program=self.program,
            setup=tuple(setup),
        )


class NsightEntry(BaseEntry):
    """An entry of NVIDIA's extension, for cuda-gdb."""

    program: str
    environment: _Env = {}
    debuggerPath: str = ""
    miDebuggerPath: str = CUDA_GDB.name
    miDebuggerArgs: _Words = []
    initCommands: list[str] = []

    def own_env(self) -> Mapping[str, str | None]:
        return self.environment

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        return DebuggerStart(
            debugger=CUDA_GDB.name,
            command=(self.debuggerPath or self.miDebuggerPath, *self.miDebuggerArgs),
            program=self.program,
            # NVIDIA's extension ends the session when one of these fails.
            setup=tuple(map(SetupCommand, self.initCommands)),
        )


class LldbEntry(BaseEntry):
    """An entry of the lldb-dap extension, or of CodeLLDB, whose keys are alike. Both are checked through lldb-dap."""

    unsupported_keys = ("launchCommands", "targetCreateCommands", "processCreateCommands", "cargo")

    program: str
    env: _Env = {}
    debugAdapterExecutable: str = ""
    initCommands: list[str] = []
    preRunCommands: list[str] = []
    sourceMap: list[tuple[str, str]] | dict[str, str | None] = []
    disableASLR: bool = True

    def own_env(self) -> Mapping[str, str | None]:
        return self.env

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        source_map = [[built_in, local] for built_in, local in dict(self.sourceMap).items() if local]
        return DebuggerStart(
            debugger=LLDB.name,
            command=(self.debugAdapterExecutable or find_lldb(path),),
            program=self.program,
            setup=tuple(map(SetupCommand, self.initCommands)),
            options={"preRunCommands": self.preRunCommands, "sourceMap": source_map, "disableASLR": self.disableASLR},
        )


def _split_at_spaces(args: list[str]) -> list[str]:
    """Ascend's extension joins the arguments with spaces, and no quote in them counts as one."""
    return " ".join(args).split()


class MsdebugEntry(BaseEntry):
    """An entry for Ascend's debugger. The editor drives msdebug-mi, and a check uses the msdebug beside that."""

    unsupported_keys = ("environmentScripts",)

    target: str
    args: Annotated[_Words, AfterValidator(_split_at_spaces)] = Field([], alias="targetArgs")
    environment: _Env = {}
    msdebugMiPath: str = "msdebug-mi"

    def own_env(self) -> Mapping[str, str | None]:
        return self.environment

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        command = (self.msdebugMiPath.removesuffix("-mi"),)
        return DebuggerStart(debugger=MSDEBUG.name, command=command, program=self.target)


class DebugpyEntry(BaseEntry):
    """An entry of the Python extension. The keys that are not listed here go to debugpy as they are."""

    # As a list, it is the interpreter and its flags.
    python: str | list[str] = "python"
    env: _Env = {}

    def own_env(self) -> Mapping[str, str | None]:
        return self.env

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        options = dict(self.model_extra or {})
        _require_one_subject(options.get("program"), options.get("module"), options.get("code"))
        python, *flags = [self.python] if isinstance(self.python, str) else self.python
        if flags:
            options["pythonArgs"] = [*flags, *options.get("pythonArgs", ())]
        return DebuggerStart(
            debugger=DEBUGPY.name,
            command=debugpy_adapter(adapter_python),
            program=python,
            options=options,
        )


class MixedEntry(BaseEntry):
    """An entry for devenv's own adapter, and also that adapter's launch request."""

    program: str = ""
    module: str = ""
    code: str = ""
    python: str = "python"
    pythonArgs: list[str] = []
    env: _Env = {}
    debugger: str | None = None

    def own_env(self) -> Mapping[str, str | None]:
        return self.env

    def command(self) -> list[str]:
        """The program's command line. A `program` that is no `.py` file runs by itself, unless `python` is given."""
        _require_one_subject(self.program, self.module, self.code)
        if self.module:
            subject = ["-m", self.module]
        elif self.code:
            subject = ["-c", self.code]
        elif self.program.endswith(".py") or "python" in self.model_fields_set:
            subject = [self.program]
        else:
            return [self.program, *self.args]
        return [self.python, *self.pythonArgs, *subject, *self.args]

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        return DebuggerStart(
            debugger=MIXED.name,
            command=(*DEVENV, "dap"),
            program=self.command()[0],
            options=self.model_dump(exclude_unset=True, exclude={"name", "env", "envFile", "args", "cwd"}),
        )


@contextlib.contextmanager
def as_usage_errors(subject: str) -> Iterator[None]:
    """Reports any problem with an entry as a `UsageError` that begins with `subject`."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").lower()
        raise UsageError(f"{subject}: `{first['loc'][0]}`: {problem}", hint="fix that key") from None
    except ValueError as error:
        raise UsageError(f"{subject}: {error}", hint="fix the entry") from None
    except UsageError as error:
        raise UsageError(f"{subject}: {error.message}", hint=error.hint) from None


# By the entry's `type`.
ENTRY_TYPES: dict[str, type[BaseEntry]] = {
    "devenv": MixedEntry,
    "cppdbg": CppdbgEntry,
    "cuda-gdb": NsightEntry,
    "lldb-dap": LldbEntry,
    "lldb": LldbEntry,
    "msdebug-mi": MsdebugEntry,
    "debugpy": DebugpyEntry,
    "python": DebugpyEntry,
}
