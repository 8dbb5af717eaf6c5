"""Finds checks for the libraries that only ctypes or cffi can load: no extension module or program links with them."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from devenv import data, process
from devenv.binaries.elf import Binary
from devenv.build.provenance import Artifact
from devenv.config.model import Check
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import display_path
from devenv.inputs.paths import is_users
from devenv.target.gdb import lookup
from devenv.toolchain import activation

_LIBRARIES_CHECKED = 3
_FUNCTIONS_TRIED = 8


def find(
    plan: Plan,
    environment: Environment,
    artifacts: Mapping[Path, Artifact],
    packages: Collection[str],
    debugger: Sequence[str],
) -> Iterator[tuple[Check, tuple[str, ...]]]:
    """A check of a function's first line in each of the largest such libraries, with the command that enters it."""
    timeout = plan.settings.debug.timeout
    roots = (plan.root, *(project.folder for project in plan.projects))
    for library in _unlinked(artifacts, environment)[:_LIBRARIES_CHECKED]:
        sizes = _candidates(Binary(library))
        for function, frames in lookup.locate_each(debugger, library, sizes, timeout).items():
            file = frames[0].file if len(frames) == 1 else None
            if file is None or not file.is_file() or not is_users(file, *roots):
                continue
            words = (str(data.SCRIPTS / "call_library.py"), str(library), function, str(sizes[function]), *packages)
            # A plug-in may load only into the program that it was made for.
            trial = process.Command((environment.python, *words), plan.root, activation.env_for(plan, environment))
            if process.ask(trial, timeout=timeout).ok:
                yield Check(at=f"{display_path(file, plan.root)}:{frames[0].line}"), ("python", *words)
            break


def _unlinked(artifacts: Mapping[Path, Artifact], environment: Environment) -> list[Path]:
    """The libraries, largest first. Of two with one name, the one that was installed stands for both."""
    libraries = [path for path, each in artifacts.items() if each.sources and not each.module and not each.executable]
    # A build folder's copy of an installed module has no name of its own.
    libraries = [path for path in libraries if not Binary(path).module]
    if not libraries:
        return []
    linking = [path for path, each in artifacts.items() if each.module]
    linking = linking or [path for path, each in artifacts.items() if each.executable]
    needed = b"".join(Binary(path).content(".dynstr") for path in linking)
    libraries.sort(key=lambda path: not path.is_relative_to(environment.builds))
    by_name = {
        path.name: path for path in libraries if os.fsencode(path.name.partition(".so")[0] + ".so") not in needed
    }
    return sorted(by_name.values(), key=lambda path: (-path.stat().st_size, path))


def _candidates(library: Binary) -> dict[str, int]:
    """Some of the functions that it exports, with their sizes. Those with C's names come first, and then large ones."""
    sizes = {name: size for name, size in library.function_symbols.values() if name in library.exports}
    best = sorted(sizes, key=lambda name: (name.startswith("_"), -sizes[name], name))
    return {name: sizes[name] for name in best[:_FUNCTIONS_TRIED]}
