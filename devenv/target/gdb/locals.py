"""Lists the variables of a frame in gdb that hold a value."""

import json
import re

from devenv.target import cython, uninitialised
from devenv.target.gdb import mi
from devenv.target.gdb.mi import quote
from devenv.target.values import Frame

# Prints each local's name and line, and whether its type has no constructor.
_DECLARATIONS = """
import gdb, json
def is_plain(kind):
    kind = kind.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return is_plain(kind.target())
    return kind.code not in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION) or here.filename.endswith(".c")
frame = gdb.selected_frame()
block, found, here = frame.block(), {}, frame.find_sal().symtab
while block is not None and block.superblock is not None and not block.is_static:
    for s in block:
        if s.is_variable and s.symtab.filename == here.filename:
            found.setdefault(s.name, (s.line, is_plain(s.type)))
    block = block.superblock
print("declared:" + json.dumps(found))
"""


def initialised_locals(gdb: mi.Connection, options: str, frame: Frame) -> dict[str, str]:
    """The variables that hold a value, each by its name in the source, with gdb's name for it.

    `options` select the frame. MI does not tell where a local is declared, so without Python only arguments count.
    """
    listed = gdb.attempt(f"-stack-list-variables {options} --no-values").get("variables", ())
    names = {source: each["name"] for each in listed if (source := cython.source_name(each["name"]))}
    if frame.file is None:
        return names
    gdb.said.text = ""
    gdb.attempt(f"-interpreter-exec {options} console {quote(f'python exec({_DECLARATIONS!r}, {{}})')}")
    answer = re.search(r"declared:(.*)\s*\Z", gdb.said.text)
    if answer is None:
        arguments = gdb.attempt(f"-stack-list-variables {options} --simple-values").get("variables", ())
        return {each["name"]: each["name"] for each in arguments if each.get("arg")}
    garbage = uninitialised.in_c(frame.file, frame.line, json.loads(answer[1]))
    garbage |= uninitialised.in_cython(frame.file, frame.line, list(names))
    return {source: name for source, name in names.items() if garbage.isdisjoint((source, name))}
