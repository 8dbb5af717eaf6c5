"""Evaluates an expression without running any of the program's code, for hovers and completions."""

from __future__ import annotations

import _ast
import builtins
from types import FrameType, FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodDescriptorType

from .expressions import names_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PLAIN = (int, float, complex, str, bytes, bool, type(None), slice)
# Reading an attribute through one of these runs no Python.
_PASSIVE_DESCRIPTORS = (GetSetDescriptorType, MemberDescriptorType, MethodDescriptorType, FunctionType, staticmethod)
_OPERATIONS = (_ast.BinOp, _ast.UnaryOp, _ast.BoolOp, _ast.Compare, _ast.Slice, _ast.Tuple)


class WouldRunCode(Exception):
    """The expression could change the program."""

    def __init__(self) -> None:
        super().__init__("a hover does not run the program's code; use the debug console or a watch")


def evaluate(text: str, frame: FrameType) -> object:
    try:
        tree: Any = compile(text.strip(), "<expression>", "eval", _ast.PyCF_ONLY_AST)
    except SyntaxError:
        raise WouldRunCode from None
    names = {**vars(builtins), **names_of(frame)}
    return _value(tree.body, names)


def _value(node: Any, names: dict[str, object]) -> object:
    """Check each operand, and only then let Python evaluate the node."""
    if isinstance(node, _ast.Attribute):
        is_passive = _is_stored(_value(node.value, names), node.attr)
    elif isinstance(node, _ast.Subscript):
        is_passive = _is_plain(_value(node.slice, names)) and _has_plain_items(_value(node.value, names))
    elif isinstance(node, _OPERATIONS):
        is_passive = all(_is_plain(_value(operand, names)) for operand in _operands(node))
    else:
        is_passive = isinstance(node, (_ast.Name, _ast.Constant))
    if not is_passive:
        raise WouldRunCode
    if isinstance(node, _ast.Slice):
        return slice(*(part and _value(part, names) for part in (node.lower, node.upper, node.step)))
    tree: Any = _ast.Expression(node)
    return eval(compile(tree, "<expression>", "eval"), names)


def _operands(node: Any) -> list[Any]:
    fields = [getattr(node, name) for name in node._fields]
    parts = [part for field in fields for part in (field if isinstance(field, list) else [field])]
    return [part for part in parts if isinstance(part, _ast.expr)]


def _is_plain(value: Any) -> bool:
    return type(value) in _PLAIN or (type(value) is tuple and all(map(_is_plain, value)))


def _has_plain_items(container: object) -> bool:
    """Whether indexing it is native code that adds no item, as a `defaultdict` would."""
    kind = type(container)
    return not isinstance(_declared(kind, "__getitem__"), FunctionType) and _declared(kind, "__missing__") is None


def _declared(kind: type, name: str) -> object:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)


def _is_stored(owner: object, name: str) -> bool:
    """Whether an attribute is data or a method, and not the result of a property or of `__getattr__`."""
    kind = type(owner)
    if isinstance(_declared(kind, "__getattribute__"), FunctionType):
        return False
    member = _declared(kind, name)
    if member is None and issubclass(kind, type):
        member = _declared(owner, name)  # type: ignore[arg-type]
    if member is None:
        stored = getattr(owner, "__dict__", {}) if _declared(kind, "__dict__") else {}
        return name in stored or (_declared(kind, "__getattr__") is None and "__getattr__" not in stored)
    if isinstance(member, property):
        # pybind11 makes a property of each field.
        return not hasattr(member.fget, "__code__")
    return isinstance(member, _PASSIVE_DESCRIPTORS) or _declared(type(member), "__get__") is None


def names_in(owner: str, frame: FrameType) -> list[str]:
    """The attributes of the expression `owner`, or with none the names that the frame can use."""
    if not owner:
        return sorted(name for name in {*names_of(frame), *vars(builtins)} if type(name) is str)
    value = evaluate(owner, frame)
    listed = type.__dir__(value) if issubclass(type(value), type) else object.__dir__(value)
    return sorted(name for name in listed if type(name) is str)
