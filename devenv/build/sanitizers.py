"""What `build.sanitize` needs: the compiler's flags, and the libraries that a program gets preloaded."""

import functools
import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from devenv import data, preload, process
from devenv.binaries.elf import is_elf
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError
from devenv.files import symlink_atomic, write_atomic

# `vptr` needs the type information of every C++ library that the code uses, and many are built without it.
_FLAGS = ("-fsanitize=address", "-fsanitize=undefined", "-fno-sanitize=vptr")
# clang would link its runtime statically, and only into programs. Python calls through pointers of other types.
_CLANG_FLAGS = ("-shared-libasan", "-fno-sanitize=function", "-Wno-unused-command-line-argument")
_GCC_RUNTIMES = ("libasan.so",)
_CLANG_RUNTIMES = (f"libclang_rt.asan-{os.uname().machine}.so", "libclang_rt.asan.so")
_DEFAULTS_SOURCE = data.TEMPLATES / "state" / "sanitizer_defaults.c"
_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Compiler:
    """A build's C compiler, and the environment variables to run it under."""

    command: Sequence[str]
    env: Mapping[str, str]

    def ask(self, *args: str | Path) -> process.Completed:
        return process.ask(process.Command((*self.command, *args), env=self.env), timeout=_TIMEOUT_SECONDS)

    @functools.cached_property
    def is_clang(self) -> bool:
        return "__clang__" in self.ask("-dM", "-E", "-x", "c", os.devnull).output

    def find(self, library: str) -> Path | None:
        """The shared library that it would link with under this name. It may be behind a linker script."""
        path = Path(self.ask(f"-print-file-name={library}").tail(1))
        if not path.is_absolute() or not path.is_file():
            return None
        if is_elf(path):
            return path.resolve()
        words = path.read_text(errors="replace").replace("(", " ").replace(")", " ").split()
        return next((Path(word).resolve() for word in words if word.startswith("/") and is_elf(Path(word))), None)


@dataclass(frozen=True)
class Flags:
    """The flags that turn the sanitizers on: for the C, C++ and Fortran compilers, and for nvcc's host code."""

    host: tuple[str, ...] = ()
    nvcc: tuple[str, ...] = ()


def flags(compiler: Compiler) -> Flags:
    """The flags for a build whose C compiler this is."""
    if compiler.is_clang:
        # The loader does not search the folder of clang's runtime, and a build has no preload.
        search_path = ("-Xlinker", "-rpath", "-Xlinker", str(_runtime(compiler).parent))
        # nvcc gives host code to gcc, and gcc's runtime cannot share a process with clang's.
        return Flags(host=(*_FLAGS, *_CLANG_FLAGS, *search_path))
    return Flags(host=_FLAGS, nvcc=tuple(f"-Xcompiler={flag}" for flag in _FLAGS))


def _runtime(compiler: Compiler) -> Path:
    """The path of the compiler's shared AddressSanitizer runtime."""
    for name in _CLANG_RUNTIMES if compiler.is_clang else _GCC_RUNTIMES:
        if found := compiler.find(name):
            return found
    raise ProvisionError(
        f"{shlex.join(compiler.command)} has no shared AddressSanitizer runtime",
        hint="install libasan for gcc or compiler-rt for clang, or use `--runtime local` with the profile's compiler",
    )


def install_libraries(environment: Environment, compiler: Compiler) -> None:
    """Put the libraries to preload in the environment."""
    runtime = _runtime(compiler)
    folder = environment.venv / preload.FOLDER
    write_atomic(folder / preload.DEFAULTS, _compile_defaults(compiler))
    symlink_atomic(folder / preload.RUNTIME, runtime)


def _compile_defaults(compiler: Compiler) -> bytes:
    """The library of default options.

    It also brings in the C++ library. The runtime looks that up once, as it starts, and without it fails at a `throw`.
    """
    needed = ("-Wl,--no-as-needed", "-lstdc++", "-lgcc_s") if compiler.find("libstdc++.so") else ()
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        output = Path(scratch, preload.DEFAULTS)
        result = compiler.ask("-shared", "-fPIC", _DEFAULTS_SOURCE, *needed, "-o", output)
        if not result.ok:
            raise ProvisionError(
                "the library of the sanitizers' default options did not compile",
                excerpt=result.tail(),
                hint="check the compiler with `devenv doctor`",
            )
        return output.read_bytes()
