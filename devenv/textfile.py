"""Reads text files as people save them, and writes them back in the same form."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from devenv.errors import UsageError

MIB = 1 << 20
SIZE_LIMIT = MIB
NESTING_LIMIT = 100
# A string, a comment or a punctuation mark. A string that is not closed matches too, so that it is read only once.
_TOML_TOKEN = re.compile(
    r'"{3}(?:[^"\\]+|\\[\s\S]|"(?!""))*"{0,5}|"(?:[^"\\\n]+|\\.)*"?'
    r"|'{3}(?:[^']+|'(?!''))*'{0,5}|'[^'\n]*'?"
    r"|#.*|[][{}.,=\n]"
)
# UTF-32's come before UTF-16's, since one of them begins with one of those.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@dataclass(frozen=True)
class TextFile:
    """A file's text, with the encoding and the byte order mark that it was saved with."""

    text: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """New content for the file, in the form that it had."""
        return self.mark + text.encode(self.encoding)


def read(path: Path, limit: int = SIZE_LIMIT) -> TextFile:
    """Read a user's file of at most `limit` bytes. It is UTF-8, unless a byte order mark says otherwise."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", hint="check that it is a readable file") from None
    if len(data) > limit:
        raise UsageError(f"{path} is larger than {limit // MIB} MiB", hint="check that it is the right file")
    mark, encoding = _mark_and_encoding(data)
    try:
        text = data[len(mark) :].decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: this is not {encoding.upper()} text", hint="save it as UTF-8") from None
    if "\0" in text:
        raise UsageError(f"{path} holds NUL bytes: is it UTF-16 with no byte order mark?", hint="save it as UTF-8")
    return TextFile(text, encoding, mark)


def read_lossy(path: Path) -> str:
    """Read a log of any size, with a replacement for each byte that is not text."""
    data = path.read_bytes()
    mark, encoding = _mark_and_encoding(data)
    return data[len(mark) :].decode(encoding, errors="replace")


def _mark_and_encoding(data: bytes) -> tuple[bytes, str]:
    mark = next((mark for mark in _BYTE_ORDER_MARKS if data.startswith(mark)), b"")
    return mark, _BYTE_ORDER_MARKS.get(mark, "utf-8")


def too_deep(path: Path, line: int | None = None) -> UsageError:
    """The error for a file that is past the limit of nesting."""
    where = f"{path}:{line}" if line else path
    return UsageError(
        f"{where}: values are nested more than {NESTING_LIMIT} levels deep",
        hint="close any bracket that was left open, or use fewer levels",
    )


def is_too_deep(value: object) -> bool:
    """Whether lists and dictionaries are nested past the limit. The outermost one is the first level."""
    level = [value]
    for _ in range(NESTING_LIMIT):
        inner: list[object] = []
        for item in level:
            if isinstance(item, dict):
                inner += item.values()
            elif isinstance(item, list):
                inner += item
        if not inner:
            return False
        level = inner
    return any(isinstance(item, dict | list) for item in level)


def _check_toml_nesting(text: str, path: Path) -> None:
    """Refuses what tomli must not see: it recurses on brackets, and takes quadratic time on a key's dots."""
    brackets = dots = 0
    for token in _TOML_TOKEN.finditer(text):
        symbol = token[0]
        if symbol in ("[", "{"):
            brackets += 1
        elif symbol in ("]", "}"):
            brackets -= 1
        elif symbol == ".":
            dots += 1
        elif symbol in (",", "=", "\n"):
            dots = 0
        if brackets > NESTING_LIMIT or dots > NESTING_LIMIT:
            raise too_deep(path, text.count("\n", 0, token.start()) + 1)


def read_toml(path: Path, limit: int = SIZE_LIMIT) -> dict[str, Any]:
    """A TOML file's values. Decimals stay text, so that `python = 3.10` is not read as 3.1."""
    text = read(path, limit).text.replace("\r\n", "\n").replace("\r", "\n")
    _check_toml_nesting(text, path)
    try:
        values = tomli.loads(text, parse_float=str)
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}", hint="fix that line") from None
    if is_too_deep(values):
        raise too_deep(path)
    return values
