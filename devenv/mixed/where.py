"""Where a native function is defined, by what the program itself has registered under its name."""

import ast
import collections
import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from devenv import data, process
from devenv.binaries import wheels
from devenv.binaries.elf import Binary
from devenv.errors import DevenvError, Status
from devenv.log import suppress
from devenv.mixed import index
from devenv.mixed.glue import Glue
from devenv.target import arch

# A lambda, or the body of a Cython function: what glue calls directly, and keeps no pointer to.
_CALLED_BY_GLUE = re.compile(r"^_ZZ.*cl[EI]|__pyx_(pf|f)_")
_RUST_SYMBOL = re.compile(r"^_R|17h[0-9a-f]{16}E$")
_MOST_VISITED = 3000


class NotFound(DevenvError):
    status = Status.CHECK_FAILED


@dataclass(frozen=True)
class Definition:
    file: str
    line: int


def full_name(name: str, file: Path) -> str:
    """What a dotted name means in a Python file, by that file's imports. The file is not run."""
    first, dot, rest = name.partition(".")
    package: list[str] = []
    while (file.parents[len(package)] / "__init__.py").is_file():
        package.insert(0, file.parents[len(package)].name)
    with suppress(SyntaxError, ValueError, OSError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if imported := _imported_as(first, node, package):
                return imported + dot + rest
    return name


def _imported_as(name: str, node: ast.AST, package: list[str]) -> str | None:
    """The full name of what an import statement binds to `name`."""
    if isinstance(node, ast.Import):
        return next((alias.name for alias in node.names if alias.asname == name), None)
    if isinstance(node, ast.ImportFrom):
        parents = package[: len(package) + 1 - node.level] if node.level else []
        for alias in node.names:
            if (alias.asname or alias.name) == name:
                return ".".join(filter(None, (*parents, node.module, alias.name)))
    return None


def find(name: str, python: Sequence[str], imports: Path, variables: Mapping[str, str], glue: Glue) -> Definition:
    """Look a name up in the environment's Python. `imports` is the script that imports the project's extensions."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        result = Path(scratch, "result")
        command: list[str | Path] = [*python, data.SCRIPTS / "where.py", result, name, imports]
        done = process.ask(process.Command(command, env=variables), timeout=300)
        if not done.ok:
            raise DevenvError(f"looking up `{name}` failed", excerpt=done.tail(), hint="run `devenv up`")
        answer = json.loads(result.read_bytes())
    if "python" in answer:
        return Definition(*answer["python"])
    if answer.get("error") == "unknown":
        hint = f"did you mean `{answer['near'][0]}`?" if answer["near"] else "give its module too, as in `shapes.area`"
        raise NotFound(f"`{name}` is neither a Python name nor a registered FFI name", hint=hint)
    addresses = [(Path(file), offset) for file, offset in answer.get("addresses", ())]
    direct = (index.functions(file, glue).get(offset) for file, offset in addresses)
    called = (function for file, offset in addresses for function in _called(file, offset, glue, name))
    if function := next(filter(None, direct), None) or next(called, None):
        return Definition(*function[1:])
    inside = f" It is in {addresses[0][0]}." if addresses else ""
    raise NotFound(
        f"`{name}` leads to no native function that has debug information and source here.{inside}",
        hint=_advice(addresses[0][0] if addresses else None, glue),
    )


def _advice(binary: Path | None, glue: Glue) -> str:
    """The next step for a name that leads into this binary, and to none of its source."""
    if binary and not index.functions(binary, glue) and (package := wheels.distribution_of(binary)):
        return wheels.debug_build_advice(package)
    return "if it is not written in Python, run `devenv up`; a virtual method needs `devenv trace`"


def _called(path: Path, start: int, glue: Glue, name: str) -> list[index.Function]:
    """The user's functions that glue leads to, the likeliest first. `name` is the one that Python knows."""
    binary, own = Binary(path), index.functions(path, glue)
    symbols, base = binary.function_symbols if own else {}, binary.first_address
    if start + base not in symbols:
        return []
    # PyO3's glue passes the next function on as a pointer.
    is_rust = _RUST_SYMBOL.search(symbols[start + base][0]) is not None
    last_part = name.rpartition(".")[2]
    others = []
    for address in _reached(binary, start + base, own, with_pointers=is_rust):
        symbol = symbols[address][0]
        is_namesake = f"{len(last_part)}{last_part}" in symbol
        if is_namesake if is_rust else _CALLED_BY_GLUE.search(symbol):
            return [own[address - base]]
        others.append(own[address - base])
    # `#[pyo3(name = ...)]` gives a function another name.
    return others if is_rust else []


def _reached(binary: Binary, start: int, own: Mapping[int, index.Function], *, with_pointers: bool) -> Iterator[int]:
    """The addresses of the user's functions that the glue at `start` reaches by itself, nearest first."""
    symbols, base = binary.function_symbols, binary.first_address
    waiting, seen = collections.deque([start]), {start}
    while waiting and len(seen) < _MOST_VISITED:
        address = waiting.popleft()
        if address - base in own:
            yield address
            continue
        code = binary.code(address, symbols[address][1])
        for target in arch.call_targets(code, address, with_pointers=with_pointers):
            if target in symbols and target not in seen:
                seen.add(target)
                waiting.append(target)
