"""Reads an entry's `envFile`. Each extension has a syntax of its own for it."""

import io
import os
import re
from collections.abc import Mapping

# A value of None unsets the variable.
Variables = Mapping[str, str | None]

_CPPDBG_LINE = re.compile(r"\s*([\w.-]+)\s*=\s*(.*)", re.ASCII)
_PYTHON_LINE = re.compile(r"\s*(_*[A-Za-z]\w*)\s*=(.*)", re.ASCII)
_PYTHON_REFERENCE = re.compile(r"(?<!\\)\$\{([A-Za-z]\w*)\}", re.ASCII)
# The Python extension joins the values of these, where it would replace any other.
_SEARCH_PATHS = ("PATH", "PYTHONPATH")


def dotenv(text: str) -> dict[str, str]:
    """The usual syntax, with `export`, comments after a value, and references to other variables."""
    from dotenv import dotenv_values

    return {name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value is not None}


def cppdbg(text: str) -> Variables:
    """The C/C++ extension's: `NAME=VALUE`, less a quote at either end. It skips a line with `export`."""
    variables = {}
    for line in text.splitlines():
        if match := _CPPDBG_LINE.fullmatch(line):
            name, value = match.groups()
            if value.startswith('"') and value.endswith('"'):
                value = value.replace("\\n", "\n")
            variables[name] = re.sub(r"""\A["']|["']\Z""", "", value)
    return variables


def nsight(text: str) -> Variables:
    """NVIDIA's: `NAME=VALUE`, in which quotes are a part of the value, and `unset NAME`."""
    variables: dict[str, str | None] = {}
    for line in map(str.strip, text.splitlines()):
        name, equals, value = line.partition("=")
        if equals and name and not name.startswith("#"):
            variables[name.strip()] = value.strip()
        elif unset := re.fullmatch(r"unset\s+(\S+)", line):
            variables[unset[1]] = None
    return variables


def python(text: str, own: Variables) -> Variables:
    """The Python extension's. `${NAME}` is an earlier line's variable or one of the entry's `own`, and no other."""
    variables: dict[str, str] = {}
    for line in text.splitlines():
        if match := _PYTHON_LINE.fullmatch(line):
            value = match[2].strip()
            if quoted := re.fullmatch(r"""(["'])(.*)\1""", value):
                value = quoted[2].replace("\\n", "\n")
            value = _PYTHON_REFERENCE.sub(lambda name: variables.get(name[1]) or own.get(name[1]) or "", value)
            variables[match[1]] = value.replace("\\$", "$")
    return variables


def joined_search_paths(from_file: Variables, own: Variables, editors: Variables) -> Variables:
    """The search paths as the Python extension joins them, if the file or the entry sets them."""
    joined = {}
    for name in _SEARCH_PATHS:
        if given := [value for layer in (from_file, own) if (value := layer.get(name))]:
            folders = os.pathsep.join(given).split(os.pathsep)
            inherited = editors.get(name) or ""
            # A folder that comes again would change no search.
            folders += [folder for folder in inherited.split(os.pathsep) if inherited and folder not in folders]
            joined[name] = os.pathsep.join(folders)
    return joined
