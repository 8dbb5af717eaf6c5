"""Has setuptools compile in parallel, and make the folder that an in-place extension goes in.

Its own `parallel` option runs whole extensions at once, even those that share an object file, and each one's sources
one after another.
"""

from __future__ import annotations

import importlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_STANDARD_MODULES = ("setuptools.", "distutils.", "Cython.")
_STILL_TO_TRANSLATE = (".pyx", ".py", ".i")


def _is_standard(method: Any) -> bool:
    """Whether the project has left a method as it is. One of its own may not be safe to run in threads."""
    return bool(getattr(method, "__module__", "").startswith(_STANDARD_MODULES))


def _is_patched(compiler: Any) -> bool:
    """Whether the project has replaced a method of the compiler, as it may for nvcc."""
    return any(map(callable, vars(compiler).values())) or not _is_standard(compiler._compile)


def _are_independent(extensions: list[Any]) -> bool:
    """Whether these extensions can be built at once: no two share an object, and none links with another."""
    sources = [os.fspath(source) for extension in extensions for source in extension.sources]
    objects = {os.path.splitext(os.path.normpath(source))[0] for source in sources}
    if len(objects) < len(sources) or any(source.endswith(_STILL_TO_TRANSLATE) for source in sources):
        return False
    names = {extension.name.rpartition(".")[2] for extension in extensions}
    for extension in extensions:
        linked = {spelling for name in extension.libraries for spelling in (name, f"lib{name}")}
        arguments = " ".join(map(str, (*extension.extra_objects, *extension.extra_link_args)))
        if type(extension).__name__ == "Library" or linked & names or any(f"{name}." in arguments for name in names):
            return False
    return True


def adjust(jobs: int) -> None:
    importlib.import_module("setuptools")
    compiler = importlib.import_module("distutils.ccompiler").CCompiler
    build_ext = importlib.import_module("distutils.command.build_ext").build_ext
    compile_in_turn, build_in_turn, copy = compiler.compile, build_ext.build_extensions, build_ext.copy_file
    slots = threading.Semaphore(jobs)

    def compile_at_once(self: Any, sources: list[str], *args: Any, **options: Any) -> Any:
        def compile_one(source: str) -> Any:
            with slots:
                return compile_in_turn(self, [source], *args, **options)

        if _is_patched(self) or len(set(sources)) < len(sources):
            return compile_in_turn(self, sources, *args, **options)
        with ThreadPoolExecutor(jobs) as pool:
            return [path for objects in pool.map(compile_one, sources) for path in objects]

    def build_at_once(self: Any) -> None:
        self.check_extensions_list(self.extensions)
        is_standard = _is_standard(self.build_extension) and not _is_patched(self.compiler)
        if not self.parallel and is_standard and _are_independent(self.extensions):
            self.parallel = jobs
        build_in_turn(self)

    def copy_into_new_folder(self: Any, infile: str, outfile: str, *args: Any, **options: Any) -> Any:
        os.makedirs(os.path.dirname(outfile) or ".", exist_ok=True)
        return copy(self, infile, outfile, *args, **options)

    compiler.compile = compile_at_once
    build_ext.build_extensions = build_at_once
    build_ext.copy_file = copy_into_new_folder
