"""The shell line that an editor's extension makes of an entry's `args`, and how to write words that survive it.

Microsoft's C/C++ extension and NVIDIA's give gdb one line, which gdb hands to the user's shell. Neither escapes it.
"""

import re
from collections.abc import Iterable, Mapping

from devenv.config.variables import is_editors

# The C/C++ extension puts a word with one of these in double quotes, unless it begins with one.
_CPPDBG_SEPARATORS = re.compile(r"[ \t()]")
_PLAIN = r"[^\s\"'\\$`*?\[\]{}~#;&|<>()]"
_LITERAL_PIECE = re.compile(
    rf"""(?P<plain>{_PLAIN}+)|'(?P<single>[^']*)'|"(?P<double>(?:[^"\\$`]|\\.)*)"|\\(?P<escaped>.)|(?P<gap>[ \t]+)"""
)
# The editor fills a variable in without quoting it. So its value travels in an environment variable of this prefix.
CARRIER_PREFIX = "DEVENV_ARG_"
_CARRIER = re.compile(rf'"\$({CARRIER_PREFIX}\d+)"')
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


def literal_words(line: str, env: Mapping[str, str | None] | None = None) -> list[str] | None:
    """The words that a shell makes of a line. None if it would do more than split it and remove quotes.

    The variables that devenv writes to carry a value are taken from `env`.
    """
    words: list[str] = []
    position, is_in_word = 0, False
    while position < len(line):
        piece = _CARRIER.match(line, position) if env else None
        piece = piece or _LITERAL_PIECE.match(line, position)
        if piece is None:
            return None
        position, text = piece.end(), piece[piece.lastgroup or 0]
        if piece.lastgroup == "gap":
            is_in_word = False
            continue
        if env and piece.re is _CARRIER:
            text = env.get(piece[1]) or ""
        elif piece.lastgroup == "double":
            text = re.sub(r'\\(["\\$`])', r"\1", text)
        if not is_in_word:
            words.append("")
        words[-1] += text
        is_in_word = True
    return words


class ArgumentWriter:
    """Writes an entry's `args` so that the program gets the words. The entry must also set the variables in `env`."""

    def __init__(self) -> None:
        self._carriers: dict[str, str] = {}

    @property
    def env(self) -> dict[str, str]:
        return {name: variable for variable, name in self._carriers.items()}

    def for_cppdbg(self, words: Iterable[str]) -> list[str]:
        return [word if literal_words(cppdbg_line([word])) == [word] else self._quoted(word) for word in words]

    def for_nsight(self, words: Iterable[str]) -> str:
        """It is one string, since some releases of NVIDIA's extension join a list with semicolons."""
        return " ".join(word if re.fullmatch(f"{_PLAIN}+", word) else self._quoted(word) for word in words)

    def _quoted(self, word: str) -> str:
        quoted = f'"{_SPECIAL_IN_QUOTES.sub(self._escape, word)}"'
        # A variable at either end of the word leaves a pair of quotes with nothing in it.
        quoted = quoted.removeprefix('""') if quoted.startswith('"""$') else quoted
        return re.sub(rf'({_CARRIER.pattern})""$', r"\1", quoted)

    def _escape(self, match: re.Match[str]) -> str:
        """What stands for a special character or a `${...}` inside double quotes."""
        name = match[1]
        if name is None:
            return _LINE_BREAK if match[0] == "\n" else f"\\{match[0]}"
        if name == "$":
            # The empty quotes keep the editor from taking what follows for a variable.
            return '\\$""'
        if not is_editors(name):
            return f"\\${{{_SPECIAL_IN_QUOTES.sub(self._escape, name)}}}"
        carrier = self._carriers.setdefault(match[0], f"{CARRIER_PREFIX}{len(self._carriers) + 1}")
        return f'""${carrier}""'
