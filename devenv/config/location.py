"""Where to stop: FILE:LINE, FILE:/REGEX/ or FUNCTION."""

import re
from dataclasses import dataclass
from pathlib import Path

from devenv.errors import UsageError

_AT_PATTERN = re.compile(r"(.+?):/(.+)/", re.DOTALL)
_AT_LINE = re.compile(r"(.+):(\d+)", re.DOTALL)
_FILE_NAME = re.compile(r".*/.*|.*\.(py|pyx|pxi|c|cc|cpp|cxx|cu|h|hh|hpp)", re.DOTALL)
FORMS = "FILE:LINE, FILE:/REGEX/ or FUNCTION"


@dataclass(frozen=True)
class Place:
    """A line of a file that exists, by its real path, or a function."""

    file: Path | None = None
    line: int = 0
    function: str = ""


@dataclass(frozen=True)
class Location:
    file: str = ""
    line: int = 0
    pattern: str = ""
    function: str = ""

    @classmethod
    def parse(cls, text: str) -> "Location":
        """Raises ValueError, which the settings and the command line each put in context."""
        if match := _AT_PATTERN.fullmatch(text):
            check_regex(match[2])
            return cls(file=match[1], pattern=match[2])
        if match := _AT_LINE.fullmatch(text):
            if int(match[2]) == 0:
                raise ValueError("lines count from 1")
            return cls(file=match[1], line=int(match[2]))
        is_file = _FILE_NAME.fullmatch(text) and "operator" not in text
        if not text.strip() or is_file or ":" in text.replace("::", "") or not text.isprintable():
            raise ValueError(f"`{text}` is not {FORMS}")
        return cls(function=text.strip())

    def resolve(self, *folders: Path) -> Place:
        """Find the file in the first of `folders` that has it, and the line in the file."""
        if self.function:
            return Place(function=self.function)
        path = next((folder / self.file for folder in folders if (folder / self.file).is_file()), None)
        if path is None:
            raise UsageError(f"there is no file {self.file} in {folders[0]}", hint="give its path from that folder")
        lines = source_lines(path)
        if self.line > len(lines):
            raise UsageError(
                f"{self.file} has {len(lines)} lines, so there is no line {self.line}",
                hint="name the line by its text, as FILE:/REGEX/, and it survives edits",
            )
        return Place(path.resolve(), self.line or self._matching_line(lines))

    def _matching_line(self, lines: list[str]) -> int:
        found = [number for number, line in enumerate(lines, 1) if re.search(self.pattern, line)]
        if not found:
            raise UsageError(
                f"no line of {self.file} matches /{self.pattern}/",
                hint="it is a regular expression: put a backslash before ( ) [ ] + * and ?",
            )
        if len(found) > 1:
            raise UsageError(
                f"/{self.pattern}/ matches lines {', '.join(map(str, found[:8]))} of {self.file}",
                hint="make it match one line, or give the line's number",
            )
        return found[0]


def source_lines(path: Path) -> list[str]:
    """Lines as compilers count them: a form feed starts no new one."""
    return [line.decode(errors="replace") for line in path.read_bytes().splitlines()]


def check_regex(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, RecursionError) as error:
        raise ValueError(f"/{pattern}/ is not a regular expression: {error}") from None


def as_regex(expected: str) -> str | None:
    """The pattern of an expected value that is written /REGEX/."""
    return expected[1:-1] if len(expected) > 2 and expected[0] == expected[-1] == "/" else None
