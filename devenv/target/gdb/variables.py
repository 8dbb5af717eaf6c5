"""Variables and expressions under gdb."""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterator

from devenv import data
from devenv.log import suppress
from devenv.target import cython, uninitialised
from devenv.target.errors import CommandRefused
from devenv.target.gdb.focus import Focus
from devenv.target.gdb.mi import Fields, MiConnection, quote
from devenv.target.values import Frame, FrameId, Storage, Value, Variable

_UNREADABLE = ("<optimized out>", "<error", "<unavailable>")
# gdb groups a class's members under children of these names.
_ACCESS_SECTIONS = ("public", "private", "protected")
_MEMBERS_PER_SECTION = 500
# How an array's value and a printer's summary give a length.
_LENGTH = re.compile(r"\[(\d+)\]$|[\w:]+ (?:of length|with) (\d+)")
# gdb's Python gives these an `operator[]`, where the program has none to call.
_INDEXABLE = ("std::vector of", "std::deque with")
_OPERAND = re.compile(r"[\w.\[\]]+")
_NO_LIMITS = ("print elements", "print repeats", "print max-depth", "max-value-size")


class GdbVariables:
    """The `VariableReader` of a target under gdb.

    `before_call` is called ahead of any expression, since one may call a function of the program. `rewrite` is
    applied to each.
    """

    def __init__(
        self,
        gdb: MiConnection,
        focus: Focus,
        call_seconds: float | None,
        before_call: Callable[[], None],
        rewrite: Callable[[str], str],
    ) -> None:
        self._rewrite = rewrite
        self._gdb = gdb
        self._select = focus.select
        self._call_seconds = call_seconds
        self._before_call = before_call
        self._objects: list[str] = []

    def _list(self, frame: FrameId | None, detail: str) -> list[Fields]:
        with suppress(CommandRefused):
            return list(self._gdb.send(f"-stack-list-variables {self._select(frame)} {detail}").get("variables", ()))
        return []

    def names(self, frame: FrameId | None) -> list[str]:
        return list(dict.fromkeys(variable["name"] for variable in self._list(frame, "--no-values")))

    def initialised(self, frame: FrameId | None, source: Frame) -> dict[str, str]:
        names = {shown: name for name in self.names(frame) if (shown := cython.source_name(name))}
        if source.file is None:
            return names
        declarations = self._declarations(frame)
        if declarations is None:
            # Only arguments are sure to hold a value.
            return {each["name"]: each["name"] for each in self._list(frame, "--simple-values") if each.get("arg")}
        garbage = uninitialised.in_c(source.file, source.line, declarations)
        garbage |= uninitialised.in_cython(source.file, source.line, list(names))
        return {shown: name for shown, name in names.items() if garbage.isdisjoint((shown, name))}

    def _declarations(self, frame: FrameId | None) -> dict[str, tuple[int, bool]] | None:
        """None under a gdb that has no Python."""
        script = str(data.SCRIPTS / "gdb_declarations.py")
        with suppress(CommandRefused, ValueError):
            printed = self._gdb.console(f"python import runpy; runpy.run_path({script!r})", self._select(frame))
            return dict(json.loads(printed.strip().rpartition("\n")[2]))
        return None

    def evaluate(self, frame: FrameId | None, expression: str) -> str:
        self._before_call()
        command = f"-data-evaluate-expression {self._select(frame)} {quote(self._rewrite(expression))}"
        return str(self._gdb.send(command, call_seconds=self._call_seconds)["value"])

    def value(self, frame: FrameId | None, expression: str) -> Value:
        try:
            text = self.evaluate(frame, expression)
        except CommandRefused as error:
            return Value(f"<{error}>", readable=False)
        return Value(text, readable=not text.startswith(_UNREADABLE))

    def whole(self, frame: FrameId, expression: str) -> str:
        self._before_call()
        unlimited = "".join(f"with {setting} unlimited -- " for setting in _NO_LIMITS)
        command = f"{unlimited}output {self._rewrite(expression)}"
        return self._gdb.console(command, self._select(frame), call_seconds=self._call_seconds).rstrip("\n")

    def storage(self, frame: FrameId, expression: str) -> Storage:
        address = re.search(r"0x[0-9a-f]+", self._gdb.console(f"output/x &({expression})", self._select(frame)))
        if address is None:
            raise CommandRefused(f"`{expression}` is not in memory")
        return Storage(int(address[0], 16), int(self.evaluate(frame, f"sizeof({expression})")))

    def members(self, frame: FrameId, expression: str) -> list[str]:
        typed = f"print {expression}"
        listed = self._gdb.try_send(f"-complete {self._select(frame)} {quote(typed)}").get("matches", ())
        return [name for match in listed if (name := match.removeprefix(typed)).isidentifier()]

    @contextlib.contextmanager
    def without_calls(self) -> Iterator[None]:
        self._gdb.send("-gdb-set may-call-functions off")
        try:
            yield
        finally:
            self._gdb.send("-gdb-set may-call-functions on")

    def expandable(self, frame: FrameId, name: str, expression: str) -> Variable:
        self._before_call()
        command = f"-var-create {self._select(frame)} - * {quote(self._rewrite(expression))}"
        created = self._gdb.send(command, call_seconds=self._call_seconds)
        self._objects.append(created["name"])
        return self._variable(frame, name, expression, created)

    def release(self) -> None:
        while self._objects:
            self._gdb.try_send(f"-var-delete {self._objects.pop()}")

    def _variable(self, frame: FrameId, name: str, expression: str, fields: Fields) -> Variable:
        value = fields.get("value", "")
        stated = _LENGTH.match(value)
        length = int(stated[1] or stated[2]) if stated else None
        children = functools.partial(self._children, frame, expression, fields) if _has_children(fields) else None
        assign = functools.partial(self._assign, frame, name, expression, fields)
        return Variable(name, value, fields.get("type", ""), children, length, expression, assign)

    def _assign(self, frame: FrameId, name: str, expression: str, fields: Fields, text: str) -> Variable:
        if fields.get("dynamic") == "1":
            # What is typed would replace the pointer or the class that a printer reads, and not what it shows.
            raise CommandRefused("this value is shown by a printer; change one of its items, or use the debug console")
        self._before_call()
        command = f"-var-assign {self._select(frame)} {quote(fields['name'])} {quote(text)}"
        changed = self._gdb.send(command, call_seconds=self._call_seconds)
        return self._variable(frame, name, expression, {**fields, **changed})

    def _children(self, frame: FrameId, expression: str, parent: Fields, start: int, count: int) -> list[Variable]:
        # A map's printer gives its keys and values in turn.
        is_map = parent.get("displayhint") == "map"
        width = 2 if is_map else 1
        span = f"{quote(parent['name'])} {start * width} {(start + count) * width}"
        answer = self._gdb.try_send(f"-var-list-children {self._select(frame)} --all-values {span}")
        listed = answer.get("children", [])
        if is_map:
            pairs = zip(listed[::2], listed[1::2], strict=False)
            return [self._variable(frame, f"[{key.get('value')}]", "", value) for key, value in pairs]
        found = []
        for child in listed:
            if child["exp"] in _ACCESS_SECTIONS and "type" not in child:
                found += self._children(frame, expression, child, 0, _MEMBERS_PER_SECTION)
            else:
                found.append(self._variable(frame, child["exp"], _child_expression(expression, parent, child), child))
        return found


def _child_expression(expression: str, parent: Fields, child: Fields) -> str:
    """An expression for a child, given one for its parent. Most of what a printer shows has none."""
    name = child["exp"]
    if not expression:
        return ""
    operand = expression if _OPERAND.fullmatch(expression) else f"({expression})"
    if parent.get("dynamic") == "1":
        return operand + name if parent.get("value", "").startswith(_INDEXABLE) else ""
    if name.isdigit():
        return f"{operand}[{name}]"
    if name.startswith("*"):
        return f"*{operand}"
    # A base class is named for its type. gdb takes `.` after a pointer too.
    return f"{operand}.{name}" if name.isidentifier() and name != child.get("type") else ""


def _has_children(fields: Fields) -> bool:
    if fields.get("displayhint") == "string":
        return False
    if int(fields.get("numchild", 0)) or fields.get("has_more") == "1":
        return True
    # A child that has a printer is listed without saying whether it has children of its own.
    return fields.get("dynamic") == "1" and "has_more" not in fields
