"""Makes `name == "text"` compare text in a C or C++ expression.

gdb would compare two addresses, or call an `operator==` that the program may not have.
"""

import re

from devenv import data
from devenv.log import suppress
from devenv.target.errors import CommandRefused
from devenv.target.gdb.mi import MiConnection

_LITERAL = r'"(?:[^"\\]|\\.)*"'
_NAME = r"[A-Za-z_]\w*"
_OPERAND = rf"\**(?:{_NAME}|\(\*{_NAME}\))(?:(?:\.|->|::){_NAME}|\[[^\][]*\]|\(\))*"
# A literal that is in no comparison is matched too, so that nothing inside it is.
_COMPARISON = re.compile(
    rf"(?<![\w.>)\]$%])(?P<left>{_OPERAND})\s*(?P<operator>[=!]=)\s*(?P<literal>{_LITERAL})"
    rf"|(?P<first>{_LITERAL})(?:\s*(?P<reversed>[=!]=)\s*(?P<right>{_OPERAND})(?![\w(]))?"
)


def _replacement(found: re.Match[str]) -> str:
    operator = found["operator"] or found["reversed"]
    if not operator:
        return found[0]
    return f"($_devenv_is({found['left'] or found['right']}, {found['literal'] or found['first']}) {operator} 1)"


class TextComparison:
    """Rewrites the expressions for one gdb, which is given the function that they call when one first needs it."""

    def __init__(self, gdb: MiConnection) -> None:
        self._gdb = gdb
        self._is_loaded = False

    def rewrite(self, expression: str) -> str:
        """Under a gdb that has no Python, the expression stays as it is."""
        rewritten = _COMPARISON.sub(_replacement, expression)
        if rewritten != expression and not self._is_loaded:
            with suppress(CommandRefused):
                script = str(data.SCRIPTS / "gdb_text_comparison.py")
                self._gdb.send(f"python exec(open({script!r}).read(), {{'__doc__': ''}})")
                self._is_loaded = True
        return rewritten if self._is_loaded else expression
