"""The `pipeTransport` of a cppdbg entry: a program such as `docker exec` or `ssh`, behind which gdb runs."""

import re

from pydantic import BaseModel, ConfigDict, model_validator

from devenv.launch import quoting

DEBUGGER_COMMAND = "debuggerCommand"
_PIECE = re.compile(r'(?P<slashes>\\*)"|(?P<gap>[ \t]+)|.', re.DOTALL)


class PipeTransport(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    pipeProgram: str
    pipeArgs: list[str] = []
    pipeCwd: str = ""
    pipeEnv: dict[str, str] = {}
    debuggerPath: str = ""
    quoteArgs: bool = True

    @model_validator(mode="before")
    @classmethod
    def _on_linux(cls, keys: object) -> object:
        if isinstance(keys, dict) and isinstance(keys.get("linux"), dict):
            return keys | keys["linux"]
        return keys

    def command(self) -> tuple[str, ...]:
        """The pipe's whole command. The extension joins its arguments into one line, which .NET splits again."""
        join = quoting.cppdbg_line if self.quoteArgs else " ".join
        debugger = f"{self.debuggerPath or '/usr/bin/gdb'} --interpreter=mi"
        line, placeholder = join(self.pipeArgs), f"${{{DEBUGGER_COMMAND}}}"
        line = line.replace(placeholder, debugger) if placeholder in line else f"{line} {join([debugger])}"
        return (self.pipeProgram, *_split_as_dotnet(line))


def _split_as_dotnet(line: str) -> list[str]:
    """Only double quotes group words, and a backslash is special only before one."""
    words: list[str] = []
    is_quoted = is_in_word = False
    for piece in _PIECE.finditer(line):
        text = piece[0]
        if piece["gap"] and not is_quoted:
            is_in_word = False
            continue
        if piece["slashes"] is not None:
            pairs, is_escaped = divmod(len(piece["slashes"]), 2)
            text = "\\" * pairs + '"' * is_escaped
            is_quoted ^= not is_escaped
        if not is_in_word:
            words.append("")
        words[-1] += text
        is_in_word = True
    return words
