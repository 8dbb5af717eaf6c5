"""Reads a compiler's command line, and takes from it whatever defeats a debugger."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cp", ".CPP", ".cu", ".hip", ".asc", ".s", ".S")
_DROPPED = re.compile(
    r"-s|-O(\d|s|z|g|fast)?|-g(gdb)?[01]|-gline-tables-only|-gsplit-dwarf(=.*)?|-gtoggle"
    r"|-flto(=.*)?|-f(no-)?fat-lto-objects|-fuse-linker-plugin|-fwhole-program(-vtables)?|-fomit-frame-pointer"
    r"|-f(debug|file)-prefix-map=.*|-f(debug|file)-compilation-dir=.*|(-Wp,)?-D_FORTIFY_SOURCE(=.*)?"
)
_LINKER_STRIPS = {
    "-s",
    "-S",
    "-x",
    "--strip-all",
    "-strip-all",
    "--strip-debug",
    "-strip-debug",
    "--discard-all",
}
_TAKES_A_VALUE = {
    *(
        "-o",
        "-x",
        "-I",
        "-D",
        "-U",
        "-L",
        "-l",
        "-B",
        "-MF",
        "-MT",
        "-MQ",
        "-include",
        "-imacros",
        "-isystem",
    ),
    *("-iquote", "-idirafter", "-isysroot", "-Xlinker", "-Xclang", "-Xassembler", "-Xpreprocessor", "-mllvm"),
}
# The linker's options whose value is no file that it reads.
_NO_INPUT = ("--dependency-file", "-Map", "--out-implib", "-soname", "-h", "-rpath", "-rpath-link", "-z", "-u", "-e")
_QUERIES = ("--version", "-dump", "-print-", "--print-", "--help", "-Wl,--version", "-Wl,-v")


def read_response_files(args: Sequence[str]) -> list[str]:
    expanded = []
    for arg in args:
        if arg.startswith("@") and os.path.isfile(arg[1:]):
            with open(arg[1:], errors="surrogateescape") as stream:
                expanded += read_response_files(shlex.split(stream.read()))
        else:
            expanded.append(arg)
    return expanded


def _options(args: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each argument alone, or with the value that belongs to it."""
    remaining = iter(args)
    for arg in remaining:
        value = next(remaining, None) if arg in _TAKES_A_VALUE else None
        yield (arg,) if value is None else (arg, value)


def for_debugging(args: Sequence[str], debug_flags: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for option in _options(args):
        if _DROPPED.fullmatch(option[0]) or (option[0] == "-Xlinker" and option[-1] in _LINKER_STRIPS):
            continue
        if option[0].startswith("-Wl,"):
            parts = [part for part in option[0].split(",")[1:] if part not in _LINKER_STRIPS]
            kept += [",".join(["-Wl", *parts])] if parts else []
        else:
            kept += option
    return [*kept, *debug_flags]


def sources(args: Sequence[str]) -> list[str]:
    inputs = (option[0] for option in _options(args) if not option[0].startswith("-"))
    return [name for name in inputs if name.endswith(SOURCE_SUFFIXES)]


def headers(args: Sequence[str]) -> list[str]:
    inputs = (option[0] for option in _options(args) if not option[0].startswith("-"))
    return [name for name in inputs if name.endswith((".h", ".hh", ".hpp", ".hxx"))]


def value_of(flag: str, args: Sequence[str]) -> str | None:
    """The last value of a flag, whether it is joined to the flag or follows it."""
    values = [option[-1].removeprefix(flag) for option in _options(args) if option[0].startswith(flag)]
    return values[-1] if values else None


def values_of(names: tuple[str, ...], args: Sequence[str]) -> list[str]:
    return [option[-1].removeprefix(name) for option in _options(args) for name in names if option[0].startswith(name)]


def linker_words(args: Sequence[str]) -> list[str]:
    """A link's arguments, with those that the compiler only hands on written as the linker gets them."""
    words: list[str] = []
    for option in _options(args):
        if option[0].startswith(("-Wl,", "-Xlinker=")):
            words += re.split(r"[,=]", option[0])[1:]
        else:
            words += option[1].split("=") if option[0] == "-Xlinker" and option[1:] else option
    return words


def linker_files(words: Sequence[str]) -> list[str]:
    """The objects, libraries and scripts among `linker_words`."""
    named = (option[0] for option in _options(["-o" if word in _NO_INPUT else word for word in words]))
    return [name for name in named if not name.startswith("-") and not name.endswith(SOURCE_SUFFIXES)]


def without_outputs(args: Sequence[str]) -> list[str]:
    kept = (option for option in _options(args) if not option[0].startswith(("-o", "-M", "-Wp,-M")))
    return [arg for option in kept for arg in option]


def is_query(args: Sequence[str]) -> bool:
    """A question about the compiler itself, which must reach it unchanged."""
    has_input = any(not option[0].startswith("-") for option in _options(args))
    return not has_input or any(arg.startswith(_QUERIES) for arg in args)


def makes_code(args: Sequence[str]) -> bool:
    return {"-E", "-S", "-M", "-MM", "-fsyntax-only", "--dryrun", "-dryrun"}.isdisjoint(
        option[0] for option in _options(args)
    )


def dependencies(rules: str) -> list[str]:
    """The files that Make rules, as a compiler writes them, depend on."""
    found = []
    for rule in rules.replace("\\\n", " ").splitlines():
        words = re.findall(r"(?:\\[ #]|\S)+", rule.partition(": ")[2])
        found += [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]
    return found
