"""Parses a compiler's command line, and removes the flags that defeat a debugger."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from devenv import languages
from devenv.inputs import host

# Flags that optimise, strip, move debug information elsewhere, or rewrite the paths in it.
_DROPPED = re.compile(
    r"-s|-O(\d|s|z|g|fast)?|-g(gdb)?[01]|-gline-tables-only|-gsplit-dwarf(=.*)?|-gtoggle"
    r"|-flto(=.*)?|-f(no-)?fat-lto-objects|-fuse-linker-plugin|-fwhole-program(-vtables)?|-fomit-frame-pointer"
    r"|-f(debug|file)-prefix-map=.*|-f(debug|file)-compilation-dir=.*|(-Wp,)?-D_FORTIFY_SOURCE(=.*)?"
)
_LINKER_STRIPS = {"-s", "-S", "-x", "--strip-all", "-strip-all", "--strip-debug", "-strip-debug", "--discard-all"}
# Flags whose value may be the next argument.
_TAKES_A_VALUE = {
    *("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-J", "-MF", "-MT", "-MQ"),
    *("-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot"),
    *("-Xlinker", "-Xclang", "-Xassembler", "-Xpreprocessor", "-mllvm"),
}
# The linker's options whose value is not a file that it reads.
_NO_INPUT = ("--dependency-file", "-Map", "--out-implib", "-soname", "-h", "-rpath", "-rpath-link", "-z", "-u", "-e")
_QUERIES = ("--version", "-dump", "-print-", "--print-", "--help", "-Wl,--version", "-Wl,-v")
_MAKES_NO_CODE = {"-E", "-S", "-M", "-MM", "-fsyntax-only", "--dryrun", "-dryrun"}
_PRECOMPILABLE_SUFFIXES = (*languages.C.headers, *languages.CPP.headers)


def read_response_files(args: Sequence[str]) -> list[str]:
    """The arguments, with each `@FILE` replaced by those in the file."""
    expanded = []
    for arg in args:
        if arg.startswith("@") and os.path.isfile(arg[1:]):
            with open(arg[1:], errors="surrogateescape") as stream:
                expanded += read_response_files(shlex.split(stream.read()))
        else:
            expanded.append(arg)
    return expanded


def _options(args: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each argument alone, or paired with the next one if that is its value."""
    remaining = iter(args)
    for arg in remaining:
        if arg in _TAKES_A_VALUE and (value := next(remaining, None)) is not None:
            yield (arg, value)
        else:
            yield (arg,)


def _input_files(args: Sequence[str]) -> list[str]:
    """The arguments that are neither a flag nor a flag's value."""
    return [option[0] for option in _options(args) if not option[0].startswith("-")]


def for_debugging(args: Sequence[str], debug_flags: Sequence[str]) -> list[str]:
    """The arguments without those that defeat a debugger, followed by `debug_flags`."""
    kept: list[str] = []
    for option in _options(args):
        flag = option[0]
        if _DROPPED.fullmatch(flag) or (flag == "-Xlinker" and option[-1] in _LINKER_STRIPS):
            continue
        if not flag.startswith("-Wl,"):
            kept += option
        elif for_linker := [part for part in flag.split(",")[1:] if part not in _LINKER_STRIPS]:
            kept.append(",".join(["-Wl", *for_linker]))
    return [*kept, *debug_flags]


def without_host_folders(args: Sequence[str]) -> list[str]:
    """The arguments without those that have the compiler search the host's headers or libraries."""
    kept: list[str] = []
    for option in _options(args):
        folders = values_of(("-I", "-isystem", "-idirafter", "-L"), option)
        if not any(host.is_hosts(os.path.normpath(folder)) for folder in folders):
            kept += option
    return kept


def sources(args: Sequence[str]) -> list[str]:
    """The source files that a command compiles."""
    return [name for name in _input_files(args) if name.endswith(languages.SOURCE_SUFFIXES)]


def headers(args: Sequence[str]) -> list[str]:
    """The headers that a command is given as inputs, as it is to precompile them."""
    return [name for name in _input_files(args) if name.endswith(_PRECOMPILABLE_SUFFIXES)]


def values_of(names: tuple[str, ...], args: Sequence[str]) -> list[str]:
    """Every value of these flags, whether it is joined to its flag or follows it."""
    return [option[-1].removeprefix(name) for option in _options(args) for name in names if option[0].startswith(name)]


def value_of(flag: str, args: Sequence[str]) -> str | None:
    """The last value of a flag, or None if it is absent."""
    values = values_of((flag,), args)
    return values[-1] if values else None


def linker_words(args: Sequence[str]) -> list[str]:
    """A link's arguments, with those that the compiler only passes on written as the linker gets them."""
    words: list[str] = []
    for option in _options(args):
        if option[0].startswith(("-Wl,", "-Xlinker=")):
            words += re.split(r"[,=]", option[0])[1:]
        elif option[0] == "-Xlinker" and len(option) > 1:
            words += option[1].split("=")
        else:
            words += option
    return words


def linker_files(words: Sequence[str]) -> list[str]:
    """The objects, libraries and scripts among `linker_words`."""
    # Written as -o, each of these options takes its value along with it.
    words = ["-o" if word in _NO_INPUT else word for word in words]
    return [name for name in _input_files(words) if not name.endswith(languages.SOURCE_SUFFIXES)]


def without_outputs(args: Sequence[str]) -> list[str]:
    """The arguments without those that name the output or ask for a dependency file."""
    kept = (option for option in _options(args) if not option[0].startswith(("-o", "-M", "-Wp,-M")))
    return [arg for option in kept for arg in option]


def is_query(args: Sequence[str]) -> bool:
    """Whether a command asks about the compiler itself, and so must reach it unchanged."""
    return not _input_files(args) or any(arg.startswith(_QUERIES) for arg in args)


def makes_code(args: Sequence[str]) -> bool:
    """Whether a command goes as far as an object or a binary."""
    return _MAKES_NO_CODE.isdisjoint(option[0] for option in _options(args))


def dependencies(rules: str) -> list[str]:
    """The prerequisites in Make rules, as a compiler writes them to a dependency file."""
    found = []
    for rule in rules.replace("\\\n", " ").splitlines():
        words = re.findall(r"(?:\\[ #]|\S)+", rule.partition(": ")[2])
        found += [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]
    return found


def dependency_rule(target: str, prerequisites: Sequence[str]) -> str:
    """The Make rule that `dependencies` would read these prerequisites from."""

    def escaped(name: str) -> str:
        return name.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#")

    return f"{escaped(target)}: {' '.join(map(escaped, prerequisites))}\n"
