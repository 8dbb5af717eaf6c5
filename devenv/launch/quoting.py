"""The shell line that an editor's extension makes of an entry's `args`, and how to write words that survive it.

Microsoft's C/C++ extension and NVIDIA's give gdb one line, which gdb hands to the user's shell. Neither escapes it.
"""

import re
from collections.abc import Iterable

from devenv.config.variables import is_editors

# The C/C++ extension puts a word with one of these in double quotes, unless it begins with one.
_CPPDBG_SEPARATORS = re.compile(r"[ \t()]")
_PLAIN = r"[^\s\"'\\$`*?\[\]{}~#;&|<>()]"
_LITERAL_PIECE = re.compile(
    rf"""(?P<plain>{_PLAIN}+)|'(?P<single>[^']*)'|"(?P<double>(?:[^"\\$`]|\\.)*)"|\\(?P<escaped>.)|(?P<gap>[ \t]+)"""
)
_SPECIAL_IN_QUOTES = re.compile(r'\$\{([^{}]*)\}|["\\$`\n]')
# A command to gdb is one line. A shell starts with a space, a tab and a line break in IFS.
_LINE_BREAK = "${IFS#??}"


def cppdbg_line(args: Iterable[str]) -> str:
    """The line that the C/C++ extension makes of a list of arguments."""
    return " ".join(f'"{word}"' if _cppdbg_quotes(word) else word for word in args)


def _cppdbg_quotes(word: str) -> bool:
    return not word or (not word.startswith('"') and bool(_CPPDBG_SEPARATORS.search(word)))


def nsight_line(args: str | Iterable[str]) -> str:
    """The line that NVIDIA's extension makes of `args`."""
    return args if isinstance(args, str) else " ".join(f'"{word}"' for word in args)


def literal_words(line: str) -> list[str] | None:
    """The words that a shell makes of a line. None if it would do more than split it and remove quotes."""
    words: list[str] = []
    position, is_in_word = 0, False
    while position < len(line):
        piece = _LITERAL_PIECE.match(line, position)
        if piece is None:
            return None
        position, text = piece.end(), piece[piece.lastgroup or 0]
        if piece.lastgroup == "gap":
            is_in_word = False
            continue
        if piece.lastgroup == "double":
            text = re.sub(r'\\(["\\$`])', r"\1", text)
        if not is_in_word:
            words.append("")
        words[-1] += text
        is_in_word = True
    return words


def for_cppdbg(words: Iterable[str]) -> list[str]:
    """The `args` from which the C/C++ extension and the shell make these words."""
    return [word if literal_words(cppdbg_line([word])) == [word] else _double_quoted(word) for word in words]


def for_nsight(words: Iterable[str]) -> str:
    """The `args` for NVIDIA's extension. It is one string, since some releases join a list with semicolons."""
    return " ".join(word if re.fullmatch(f"{_PLAIN}+", word) else _double_quoted(word) for word in words)


def _double_quoted(word: str) -> str:
    """A word in a shell's double quotes. Its `${...}` variables stay as they are, for the editor to fill in."""

    def escape(match: re.Match[str]) -> str:
        name = match[1]
        if name is None:
            return _LINE_BREAK if match[0] == "\n" else f"\\{match[0]}"
        if name == "$":
            # The empty quotes keep the editor from taking what follows for a variable.
            return '\\$""'
        return match[0] if is_editors(name) else f"\\${{{_SPECIAL_IN_QUOTES.sub(escape, name)}}}"

    return f'"{_SPECIAL_IN_QUOTES.sub(escape, word)}"'
