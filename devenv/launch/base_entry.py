"""The keys that every type of launch entry has, and what each type must say of itself."""

import shlex
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

from devenv import textfile
from devenv.errors import UsageError
from devenv.launch import env_files
from devenv.launch.env_files import Variables
from devenv.launch.starts import DebuggerStart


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


Words = Annotated[list[str], BeforeValidator(_split_words)]
# A value of None unsets the variable.
Env = Annotated[dict[str, str | None], BeforeValidator(_env_as_table)]


@dataclass(frozen=True)
class ProcessPicker:
    """How the `attach` entries of one type let the user choose a process."""

    key: str
    commands: tuple[str, ...]
    # The extension also opens its list when the key is empty.
    opens_unasked: bool = False
    needs_program: bool = False


class JsonObject(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow", defer_build=True)


class BaseEntry(JsonObject):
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
