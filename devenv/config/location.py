"""Parses and resolves a breakpoint's location: FILE:LINE, FILE:/REGEX/ or FUNCTION."""

import re
from dataclasses import dataclass
from pathlib import Path

from devenv import languages
from devenv.errors import UsageError

_AT_PATTERN = re.compile(r"(.+?):/(.+)/", re.DOTALL)
_AT_LINE = re.compile(r"(.+):(\d+)", re.DOTALL)
# These suffixes could as well end a dotted function name, such as `Counter.inc`.
_AMBIGUOUS_SUFFIXES = {".asc", ".C", ".cl", ".cp", ".f", ".hip", ".inc", ".s", ".S"}
_FILE_SUFFIXES = tuple({suffix for row in languages.LANGUAGES for suffix in row.suffixes} - _AMBIGUOUS_SUFFIXES)
_MATCHES_LISTED = 8
FORMS = "FILE:LINE, FILE:/REGEX/ or FUNCTION"


@dataclass(frozen=True)
class ResolvedLocation:
    """A resolved location: a line of a file that exists, by its real path, or a function."""

    file: Path | None = None
    line: int = 0
    function: str = ""


@dataclass(frozen=True)
class Location:
    """A location as the user wrote it: a file with a line or a pattern, or a function."""

    file: str = ""
    line: int = 0
    pattern: str = ""
    function: str = ""

    @classmethod
    def parse(cls, text: str) -> "Location":
        """Parse one of the three forms. Raises ValueError, which each caller puts in its own context."""
        if match := _AT_PATTERN.fullmatch(text):
            check_regex(match[2])
            return cls(file=match[1], pattern=match[2])
        if match := _AT_LINE.fullmatch(text):
            if int(match[2]) == 0:
                raise ValueError("lines count from 1")
            return cls(file=match[1], line=int(match[2]))
        if not is_function_name(text):
            raise ValueError(f"`{text}` is not {FORMS}")
        return cls(function=text.strip())

    def resolve(self, *folders: Path) -> ResolvedLocation:
        """Find the file in the first of `folders` that has it, and the line in the file."""
        if self.function:
            return ResolvedLocation(function=self.function)
        path = next((folder / self.file for folder in folders if (folder / self.file).is_file()), None)
        if path is None:
            raise UsageError(f"there is no file {self.file} in {folders[0]}", hint="give its path from that folder")
        lines = source_lines(path)
        if self.line > len(lines):
            raise UsageError(
                f"{self.file} has {len(lines)} lines, so there is no line {self.line}",
                hint="name the line by its text, as FILE:/REGEX/, and it survives edits",
            )
        return ResolvedLocation(path.resolve(), self.line or self._matching_line(lines))

    def _matching_line(self, lines: list[str]) -> int:
        found = [number for number, line in enumerate(lines, 1) if re.search(self.pattern, line)]
        if not found:
            raise UsageError(
                f"no line of {self.file} matches /{self.pattern}/",
                hint="it is a regular expression: put a backslash before ( ) [ ] + * and ?",
            )
        if len(found) > 1:
            raise UsageError(
                f"/{self.pattern}/ matches lines {', '.join(map(str, found[:_MATCHES_LISTED]))} of {self.file}",
                hint="make it match one line, or give the line's number",
            )
        return found[0]


def is_function_name(text: str) -> bool:
    # C++'s `operator/` has a slash, and is no path.
    is_file = ("/" in text or text.endswith(_FILE_SUFFIXES)) and "operator" not in text
    has_single_colon = ":" in text.replace("::", "")
    return bool(text.strip()) and text.isprintable() and not is_file and not has_single_colon


def source_lines(path: Path) -> list[str]:
    """A file's lines as compilers count them: a form feed starts no new one."""
    return [line.decode(errors="replace") for line in path.read_bytes().splitlines()]


def check_regex(pattern: str) -> None:
    """Raise ValueError unless this is a regular expression."""
    try:
        re.compile(pattern)
    except (re.error, RecursionError) as error:
        raise ValueError(f"/{pattern}/ is not a regular expression: {error}") from None


def as_regex(expected: str) -> str | None:
    """The pattern of an expected value that is written /REGEX/."""
    if expected.startswith("/") and expected.endswith("/"):
        return expected[1:-1] or None
    return None
