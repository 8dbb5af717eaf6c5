"""Runs expressions and statements in a frame of the program."""

from __future__ import annotations

import ctypes
import sys
from types import CodeType, FrameType


def names_of(frame: FrameType) -> dict[str, object]:
    """The frame's globals and locals in one dict. A comprehension or a lambda sees only the globals of an `eval`."""
    names = frame.f_locals
    return frame.f_globals if names is frame.f_globals else {**frame.f_globals, **names}


def _store_locals(frame: FrameType) -> None:
    """Before 3.13, `f_locals` is a copy."""
    if sys.version_info < (3, 13):
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)


def value_of(text: str, frame: FrameType) -> object:
    return eval(compile(text.strip(), "<expression>", "eval"), names_of(frame))


def evaluate(text: str, frame: FrameType) -> object:
    """An expression's value. A statement is run, and may assign to the frame's variables."""
    try:
        code = compile(text.strip(), "<expression>", "eval")
    except SyntaxError:
        exec(compile(text.strip(), "<statement>", "exec"), frame.f_globals, frame.f_locals)
        _store_locals(frame)
        return None
    return eval(code, names_of(frame))


def set_local(frame: FrameType, name: str, value: object) -> None:
    frame.f_locals[name] = value
    _store_locals(frame)


def assign(target: str, value: object, frame: FrameType) -> None:
    """Assign to a variable, an attribute or an item. A name that is only a global stays one."""
    target = target.strip()
    code = frame.f_code
    if not target.isidentifier():
        exec(compile(f"({target}) = __value__", "<statement>", "exec"), {**names_of(frame), "__value__": value})
    elif target in frame.f_locals or target in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
        set_local(frame, target, value)
    elif target in frame.f_globals:
        frame.f_globals[target] = value
    else:
        raise NameError(f"name {target!r} is not defined")


class Condition:
    """A breakpoint's condition. It is compiled once, since a hot loop may test it millions of times."""

    def __init__(self, text: str) -> None:
        self._code = compile(text.strip(), "<expression>", "eval")
        self._has_inner_scope = any(isinstance(constant, CodeType) for constant in self._code.co_consts)
        # With `:=` it would change a variable.
        self._needs_copy = self._has_inner_scope or ":=" in text

    def holds(self, frame: FrameType) -> bool:
        if self._needs_copy:
            return bool(eval(self._code, dict(names_of(frame))))
        return bool(eval(self._code, frame.f_globals, frame.f_locals))
