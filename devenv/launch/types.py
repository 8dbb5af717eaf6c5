"""The kinds of launch entry, each with the keys that decide what runs and under which debugger."""

import contextlib
import glob
import io
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from devenv import data, textfile
from devenv.errors import UsageError
from devenv.launch.entry import GDB_FAMILY, SetupCommand

_MAIN = "import sys; sys.path.append(sys.argv.pop(1)); from devenv.entry import main; main()"
DEVENV = (sys.executable, "-I", "-c", _MAIN, str(data.PACKAGE.parent))


def _pairs(value: object) -> object:
    """Variables come as a table, as a list of name and value, or as a list of NAME=VALUE."""
    if not isinstance(value, list):
        return value
    pairs = ((v.get("name"), v.get("value")) if isinstance(v, dict) else str(v).partition("=")[::2] for v in value)
    return dict(pairs)


Words = Annotated[list[str], BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)]
Variables = Annotated[dict[str, str | None], BeforeValidator(_pairs)]


def find_lldb(path: str | None) -> str:
    """Distributions put a version after its name."""
    folders = (path or os.defpath).split(os.pathsep)
    numbered = [found for folder in folders for found in glob.glob(f"{glob.escape(folder)}/lldb-dap-[0-9]*")]
    return shutil.which("lldb-dap", path=path) or max(numbered, key=os.path.basename, default="lldb-dap")


class _Keys(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow", defer_build=True)


class Common(_Keys):
    """`refused` are keys that make the program run where we cannot watch it, or not at all."""

    refused: ClassVar[tuple[str, ...]] = ()

    name: str
    args: Words = []
    cwd: str = ""
    envFile: str = ""

    def variables(self) -> Mapping[str, str | None]:
        raise NotImplementedError

    def from_file(self, root: Path) -> dict[str, str]:
        if not self.envFile:
            return {}
        from dotenv import dotenv_values

        path = root / self.envFile
        if not path.is_file():
            raise UsageError(f"its `envFile`, {path}, does not exist", hint="make it, or remove the key")
        values = dotenv_values(stream=io.StringIO(textfile.read(path).text))
        return {name: value for name, value in values.items() if value is not None}

    def fields(self, adapter_python: str, path: str | None) -> dict[str, Any]:
        """The rest of a `Launch`. `path` is the editor's PATH."""
        raise NotImplementedError


class _Setup(_Keys):
    text: str
    ignoreFailures: bool = False


class _Mapped(_Keys):
    editorPath: str


class Cppdbg(Common):
    refused = (
        "pipeTransport",
        "miDebuggerServerAddress",
        "debugServerPath",
        "coreDumpPath",
        "customLaunchSetupCommands",
    )

    program: str
    environment: Variables = {}
    MIMode: str = "gdb"
    miDebuggerPath: str = "gdb"
    miDebuggerArgs: Words = []
    setupCommands: list[_Setup] = []
    sourceFileMap: dict[str, str | _Mapped] = {}

    def variables(self) -> Mapping[str, str | None]:
        return self.environment

    def fields(self, adapter_python: str, path: str | None) -> dict[str, Any]:
        if self.MIMode != "gdb":
            raise ValueError(f"`MIMode` is {self.MIMode}, and devenv drives lldb only in an entry of type lldb-dap")
        local = {built: to if isinstance(to, str) else to.editorPath for built, to in self.sourceFileMap.items()}
        mapped = (SetupCommand(f"set substitute-path {shlex.join(pair)}") for pair in local.items())
        name = PurePath(self.miDebuggerPath).name
        return {
            "debugger": name if name in GDB_FAMILY else "gdb",
            "debugger_command": (self.miDebuggerPath, *self.miDebuggerArgs),
            "program": self.program,
            "setup": (*mapped, *(SetupCommand(step.text, step.ignoreFailures) for step in self.setupCommands)),
        }


class CudaGdb(Common):
    program: str
    environment: Variables = {}
    debuggerPath: str = ""
    miDebuggerPath: str = "cuda-gdb"
    miDebuggerArgs: Words = []
    initCommands: list[str] = []

    def variables(self) -> Mapping[str, str | None]:
        return self.environment

    def fields(self, adapter_python: str, path: str | None) -> dict[str, Any]:
        return {
            "debugger": "cuda-gdb",
            "debugger_command": (self.debuggerPath or self.miDebuggerPath, *self.miDebuggerArgs),
            "program": self.program,
            # NVIDIA's extension ends the session when one of these fails.
            "setup": tuple(map(SetupCommand, self.initCommands)),
        }


class LldbDap(Common):
    """Also CodeLLDB's entries, whose keys are alike. Both are checked through lldb-dap."""

    refused = ("launchCommands", "targetCreateCommands", "processCreateCommands", "cargo")

    program: str
    env: Variables = {}
    debugAdapterExecutable: str = ""
    initCommands: list[str] = []
    preRunCommands: list[str] = []
    sourceMap: list[tuple[str, str]] | dict[str, str | None] = []
    disableASLR: bool = True

    def variables(self) -> Mapping[str, str | None]:
        return self.env

    def fields(self, adapter_python: str, path: str | None) -> dict[str, Any]:
        pairs = [[built, local] for built, local in dict(self.sourceMap).items() if local]
        return {
            "debugger": "lldb",
            "debugger_command": (self.debugAdapterExecutable or find_lldb(path),),
            "program": self.program,
            "setup": tuple(map(SetupCommand, self.initCommands)),
            "options": {"preRunCommands": self.preRunCommands, "sourceMap": pairs, "disableASLR": self.disableASLR},
        }


class Msdebug(Common):
    """The editor drives msdebug-mi. Its entry is checked at the prompt of the msdebug beside that."""

    refused = ("environmentScripts",)

    target: str
    args: Words = Field([], alias="targetArgs")
    environment: Variables = {}
    msdebugMiPath: str = "msdebug-mi"

    def variables(self) -> Mapping[str, str | None]:
        return self.environment

    def fields(self, adapter_python: str, path: str | None) -> dict[str, Any]:
        return {
            "debugger": "msdebug",
            "debugger_command": (self.msdebugMiPath.removesuffix("-mi"),),
            "program": self.target,
        }


class Debugpy(Common):
    python: str | list[str] = "python"
    env: Variables = {}

    def variables(self) -> Mapping[str, str | None]:
        return self.env

    def fields(self, adapter_python: str, path: str | None) -> dict[str, Any]:
        options = dict(self.model_extra or {})
        if sum(bool(options.get(key)) for key in ("program", "module", "code")) != 1:
            raise ValueError("it must have exactly one of `program`, `module` and `code`")
        python, *flags = [self.python] if isinstance(self.python, str) else self.python
        return {
            "debugger": "debugpy",
            "debugger_command": (adapter_python, "-I", "-m", "debugpy.adapter"),
            "program": python,
            "options": options | ({"pythonArgs": [*flags, *options.get("pythonArgs", ())]} if flags else {}),
        }


class Mixed(Common):
    """Our own adapter's entries, and its launch request."""

    program: str = ""
    module: str = ""
    code: str = ""
    python: str = "python"
    pythonArgs: list[str] = []
    env: Variables = {}
    debugger: str | None = None

    def variables(self) -> Mapping[str, str | None]:
        return self.env

    def command(self) -> list[str]:
        if sum(map(bool, (self.program, self.module, self.code))) != 1:
            raise ValueError("it must have exactly one of `program`, `module` and `code`")
        if self.program and not self.program.endswith(".py") and "python" not in self.model_fields_set:
            return [self.program, *self.args]
        subject = [self.program] if self.program else ["-m", self.module] if self.module else ["-c", self.code]
        return [self.python, *self.pythonArgs, *subject, *self.args]

    def fields(self, adapter_python: str, path: str | None) -> dict[str, Any]:
        return {
            "debugger": "mixed",
            "debugger_command": (*DEVENV, "dap"),
            "program": self.command()[0],
            "options": self.model_dump(exclude_unset=True, exclude={"env", "envFile", "args", "cwd"}),
        }


@contextlib.contextmanager
def faults_as_errors(subject: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        problem = fault["msg"].removeprefix("Value error, ").lower()
        raise UsageError(f"{subject}: `{fault['loc'][0]}`: {problem}", hint="mend that key") from None
    except ValueError as error:
        raise UsageError(f"{subject}: {error}", hint="mend the entry") from None
    except UsageError as error:
        raise UsageError(f"{subject}: {error.message}", hint=error.hint) from None


TYPES: dict[str, type[Common]] = {
    "devenv": Mixed,
    "cppdbg": Cppdbg,
    "cuda-gdb": CudaGdb,
    "lldb-dap": LldbDap,
    "lldb": LldbDap,
    "msdebug-mi": Msdebug,
    "debugpy": Debugpy,
    "python": Debugpy,
}
