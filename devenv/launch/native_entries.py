"""A model for each type of launch entry that starts a native debugger."""

import shlex
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Annotated

from pydantic import AfterValidator, Field

from devenv.config.debuggers import CUDA_GDB, DEBUGGERS, GDB, LLDB, MSDEBUG
from devenv.config.variables import WORKSPACE
from devenv.errors import UsageError
from devenv.launch import env_files, quoting
from devenv.launch.base_entry import BaseEntry, Env, JsonObject, ProcessPicker, Words
from devenv.launch.entry import SetupCommand
from devenv.launch.env_files import Variables
from devenv.launch.pipe_transport import PipeTransport
from devenv.launch.starts import DebuggerStart
from devenv.launch.tools import find_lldb

# The one `MIMode` of cppdbg's that devenv can check.
_SUPPORTED_MI_MODE = "gdb"


class _CppdbgCommand(JsonObject):
    text: str
    ignoreFailures: bool = False

    def as_setup(self) -> SetupCommand:
        return SetupCommand(self.text.strip(), self.ignoreFailures)


class _CppdbgSourceFolder(JsonObject):
    editorPath: str


class _CppdbgSymbolChoice(JsonObject):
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
    environment: Env = {}
    MIMode: str = _SUPPORTED_MI_MODE
    miDebuggerPath: str = GDB.name
    miDebuggerArgs: Words = []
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
    environment: Env = {}
    debuggerPath: str = ""
    miDebuggerPath: str = ""
    miDebuggerArgs: Words = []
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
    args: Words = []
    env: Env = {}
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


def _split_at_spaces(args: list[str]) -> list[str]:
    """Ascend's extension joins the arguments with spaces, and no quote in them counts as one."""
    return " ".join(args).split()


class MsdebugEntry(BaseEntry):
    """An entry for Ascend's debugger. The editor drives msdebug-mi, and a check uses the msdebug beside that."""

    unsupported_keys = ("environmentScripts",)

    target: str
    args: Annotated[Words, AfterValidator(_split_at_spaces)] = Field([], alias="targetArgs")
    environment: Env = {}
    msdebugMiPath: str = "msdebug-mi"

    def own_env(self) -> Mapping[str, str | None]:
        return self.environment

    def debugger_start(self, adapter_python: str, path: str | None) -> DebuggerStart:
        command = (self.msdebugMiPath.removesuffix("-mi"),)
        return DebuggerStart(debugger=MSDEBUG.name, command=command, program=self.target)
