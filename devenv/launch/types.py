"""A model for each `type` of launch entry, with the keys that decide what runs and under which debugger."""

import contextlib
import shlex
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Annotated, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from devenv import textfile
from devenv.config.debuggers import CUDA_GDB, DEBUGGERS, DEBUGPY, GDB, LLDB, MIXED, MSDEBUG
from devenv.config.variables import WORKSPACE
from devenv.errors import UsageError
from devenv.launch import env_files, quoting
from devenv.launch.entry import SetupCommand
from devenv.launch.env_files import Variables
from devenv.launch.pipe_transport import PipeTransport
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


@dataclass(frozen=True)
class ProcessPicker:
    """How the `attach` entries of one type let the user choose a process."""

    key: str
    commands: tuple[str, ...]
    # The extension also opens its list when the key is empty.
    opens_unasked: bool = False
    needs_program: bool = False


class _JsonObject(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow", defer_build=True)


class BaseEntry(_JsonObject):
    """The keys that every type of entry has."""

    # Keys that make the program run where we cannot watch it, or not at all.
    unsupported_keys: ClassVar[tuple[str, ...]] = ()
    # None if devenv cannot check this type's `attach` entries.
    process_picker: ClassVar[ProcessPicker | None] = None

    name: str
    # It is a string only in a type that has a `shell_line` for it.
    args: str | list[str] = []
    cwd: str = ""
    envFile: str = ""

    @abstractmethod
    def own_env(self) -> Mapping[str, str | None]:
        """The environment variables that the entry itself sets."""

    @abstractmethod
    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        """How to start the entry's debugger. `path` is the editor's PATH."""

    def from_file(self, root: Path) -> dict[str, str]:
        """The environment variables in the entry's `envFile`, if that has the usual syntax."""
        return env_files.dotenv(self._env_file_text(root)) if self.envFile else {}

    def added_env(self, root: Path, editors: Variables) -> Variables:
        """What the entry and its `envFile` add to the editor's environment variables."""
        return {**self.from_file(root), **self.own_env()}

    def shell_line(self) -> str | None:
        """The arguments as the extension gives them to a shell. None if the program gets them as they are."""
        return None

    def require_accepted(self, root: Path) -> None:
        """Raise if the extension would turn the entry down before it starts a debugger."""

    def _env_file_text(self, root: Path) -> str:
        if not self.envFile:
            return ""
        path = root / self.envFile
        if not path.is_file():
            raise UsageError(f"its `envFile`, {path}, does not exist", hint="make it, or remove the key")
        return textfile.read(path).text


class _CppdbgCommand(_JsonObject):
    text: str
    ignoreFailures: bool = False

    def as_setup(self) -> SetupCommand:
        return SetupCommand(self.text.strip(), self.ignoreFailures)


class _CppdbgSourceFolder(_JsonObject):
    editorPath: str


class _CppdbgSymbolChoice(_JsonObject):
    loadAll: bool = True
    exceptionList: str = ""


class CppdbgEntry(BaseEntry):
    """An entry of Microsoft's C/C++ extension."""

    unsupported_keys = (
        "miDebuggerServerAddress",
        "debugServerPath",
        "coreDumpPath",
        "customLaunchSetupCommands",
        "postRemoteConnectCommands",
        "deploySteps",
    )
    process_picker = ProcessPicker("processId", ("pickProcess",), opens_unasked=True, needs_program=True)

    program: str
    # The extension takes no string here.
    args: list[str] = []
    pipeTransport: PipeTransport | None = None
    symbolLoadInfo: _CppdbgSymbolChoice | None = None
    environment: _Env = {}
    MIMode: str = _SUPPORTED_MI_MODE
    miDebuggerPath: str = GDB.name
    miDebuggerArgs: _Words = []
    setupCommands: list[_CppdbgCommand] = []
    sourceFileMap: dict[str, str | _CppdbgSourceFolder] = {}

    def own_env(self) -> Mapping[str, str | None]:
        return self.environment

    def added_env(self, root: Path, editors: Variables) -> Variables:
        return {**self.environment, **env_files.cppdbg(self._env_file_text(root))}

    def shell_line(self) -> str:
        return quoting.cppdbg_line(self.args)

    def require_accepted(self, root: Path) -> None:
        if not self.cwd:
            raise UsageError("the C/C++ extension refuses an entry with no `cwd`", hint=f'add `"cwd": "{WORKSPACE}"`')
        if not self.pipeTransport and "/" not in self.program and not (root / self.program).is_file():
            message = f"the C/C++ extension does not look for its `program`, {self.program}, on PATH"
            raise UsageError(message, hint="write its whole path")

    @property
    def source_folders(self) -> dict[str, str]:
        """This machine's folder for each one that the debugger knows."""
        return {key: value if isinstance(value, str) else value.editorPath for key, value in self.sourceFileMap.items()}

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        if self.symbolLoadInfo and (not self.symbolLoadInfo.loadAll or self.symbolLoadInfo.exceptionList):
            message = "devenv cannot check an entry whose `symbolLoadInfo` leaves libraries out"
            raise UsageError(message, hint="check a copy of the entry without that key")
        if self.MIMode != _SUPPORTED_MI_MODE:
            raise ValueError(f"`MIMode` is {self.MIMode}, and devenv drives lldb only in an entry of type lldb-dap")
        setup = [SetupCommand(f"{GDB.source_map_command} {shlex.join(pair)}") for pair in self.source_folders.items()]
        setup += [command.as_setup() for command in self.setupCommands if command.text.strip()]
        pipe = self.pipeTransport
        # A vendor's gdb is known by its file's name. Any other program is taken for plain gdb.
        named = DEBUGGERS.get(PurePath(pipe.debuggerPath if pipe else self.miDebuggerPath).name, GDB)
        return DebuggerStart(
            debugger=named.name if named.speaks_mi else GDB.name,
            command=pipe.command() if pipe else (self.miDebuggerPath, *self.miDebuggerArgs),
            program=self.program,
            setup=tuple(setup),
        )


class NsightEntry(BaseEntry):
    """An entry of NVIDIA's extension, for cuda-gdb."""

    process_picker = ProcessPicker("processId", ("cuda.pickProcess",))

    program: str
    args: str | list[str] = []
    environment: _Env = {}
    debuggerPath: str = ""
    miDebuggerPath: str = ""
    miDebuggerArgs: _Words = []
    initCommands: list[str] = []
    setupCommands: list[_CppdbgCommand] = []

    def own_env(self) -> Mapping[str, str | None]:
        return self.environment

    def added_env(self, root: Path, editors: Variables) -> Variables:
        return {**self.environment, **env_files.nsight(self._env_file_text(root))}

    def shell_line(self) -> str:
        return quoting.nsight_line(self.args)

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        debugger = self.miDebuggerPath or self.debuggerPath or CUDA_GDB.name
        if not debugger.endswith(CUDA_GDB.name):
            hint = "give the path of cuda-gdb, or use the type cppdbg"
            raise UsageError(f"NVIDIA's extension refuses {debugger}, which is not named cuda-gdb", hint=hint)
        return DebuggerStart(
            debugger=CUDA_GDB.name,
            command=(debugger, *self.miDebuggerArgs),
            program=self.program,
            # NVIDIA's extension ends the session when one of `initCommands` fails.
            setup=(*map(SetupCommand, self.initCommands), *(command.as_setup() for command in self.setupCommands)),
        )


class LldbEntry(BaseEntry):
    """An entry of the lldb-dap extension."""

    unsupported_keys = ("launchCommands", "targetCreateCommands", "processCreateCommands", "cargo")
    process_picker = ProcessPicker("pid", ("pickProcess", "PickProcess", "pickMyProcess"))

    program: str
    args: _Words = []
    env: _Env = {}
    debugAdapterExecutable: str = ""
    initCommands: list[str] = []
    preRunCommands: list[str] = []
    postRunCommands: list[str] = []
    sourceMap: list[tuple[str, str]] | dict[str, str | None] = []
    disableASLR: bool = True

    def own_env(self) -> Mapping[str, str | None]:
        return self.env

    def added_env(self, root: Path, editors: Variables) -> Variables:
        """This extension knows no `envFile`."""
        return self.env

    def _for_lldb_dap(self, commands: list[str]) -> list[str]:
        return commands

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        source_map = [[built_in, local] for built_in, local in dict(self.sourceMap).items() if local]
        options = {"sourceMap": source_map, "disableASLR": self.disableASLR}
        options["preRunCommands"] = self._for_lldb_dap(self.preRunCommands)
        if self.postRunCommands:
            options["postRunCommands"] = self._for_lldb_dap(self.postRunCommands)
        return DebuggerStart(
            debugger=LLDB.name,
            command=(self.debugAdapterExecutable or find_lldb(path),),
            program=self.program,
            setup=tuple(map(SetupCommand, self._for_lldb_dap(self.initCommands))),
            options=options,
        )


class CodeLldbEntry(LldbEntry):
    """An entry of CodeLLDB, whose keys are like lldb-dap's. It is checked through lldb-dap."""

    process_picker = ProcessPicker("pid", ("pickMyProcess", "pickProcess"))

    def added_env(self, root: Path, editors: Variables) -> Variables:
        return {**self.from_file(root), **self.env}

    def _for_lldb_dap(self, commands: list[str]) -> list[str]:
        """CodeLLDB ends the session when a command fails, which lldb-dap does for one that begins with `!`."""
        return [text.removeprefix("nofail ") if text.startswith("nofail ") else f"!{text}" for text in commands]


class MsdebugEntry(BaseEntry):
    """An entry for Ascend's debugger. The editor drives msdebug-mi, and a check uses the msdebug beside that."""

    unsupported_keys = ("environmentScripts",)

    target: str
    args: _Words = Field([], alias="targetArgs")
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

    def added_env(self, root: Path, editors: Variables) -> Variables:
        """This extension goes on without a file that is missing."""
        text = self._env_file_text(root) if (root / self.envFile).is_file() else ""
        from_file = env_files.python(text, self.env)
        return {**from_file, **self.env, **env_files.joined_search_paths(from_file, self.env, editors)}

    def shell_line(self) -> str | None:
        """A string is for the terminal's shell, and a check has no terminal."""
        if not isinstance(self.args, str):
            return None
        if (self.model_extra or {}).get("console") == "internalConsole":
            raise UsageError("debugpy refuses a string as `args` in the `internalConsole`", hint="make it a list")
        if quoting.literal_words(self.args) is None:
            raise UsageError("devenv cannot check `args` that the terminal's shell expands", hint="make it a list")
        return self.args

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

    args: _Words = []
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
    "lldb": CodeLldbEntry,
    "msdebug-mi": MsdebugEntry,
    "debugpy": DebugpyEntry,
    "python": DebugpyEntry,
}
