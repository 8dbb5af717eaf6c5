"""The table of launch entries' types, and the models of those that debug Python."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import ValidationError

from devenv.config.debuggers import DEBUGPY, MIXED
from devenv.errors import UsageError
from devenv.launch import env_files, quoting
from devenv.launch.base_entry import BaseEntry, Env, Words
from devenv.launch.env_files import Variables
from devenv.launch.native_entries import CodeLldbEntry, CppdbgEntry, LldbEntry, MsdebugEntry, NsightEntry
from devenv.launch.starts import DebuggerStart
from devenv.launch.tools import DEVENV, debugpy_adapter


def _require_one_subject(program: object, module: object, code: object) -> None:
    if sum(map(bool, (program, module, code))) != 1:
        raise ValueError("it must have exactly one of `program`, `module` and `code`")


def _are_path_mappings(value: object) -> bool:
    keys = ("localRoot", "remoteRoot")
    return isinstance(value, list) and all(
        isinstance(each, dict) and all(isinstance(each.get(key), str) for key in keys) for each in value
    )


class DebugpyEntry(BaseEntry):
    """An entry of the Python extension. The keys that are not listed here go to debugpy as they are."""

    # As a list, it is the interpreter and its flags.
    python: str | list[str] = "python"
    env: Env = {}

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
        if not _are_path_mappings(options.get("pathMappings", [])):
            raise ValueError("`pathMappings` must be a list of objects, each with a `localRoot` and a `remoteRoot`")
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

    args: Words = []
    program: str = ""
    module: str = ""
    code: str = ""
    python: str = "python"
    pythonArgs: list[str] = []
    env: Env = {}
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
