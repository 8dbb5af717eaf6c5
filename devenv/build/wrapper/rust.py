"""Runs rustc for cargo with debug flags, and records in the journal what each of the project's crates was made from."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from devenv import languages
from devenv.build.wrapper import flags, reads, records
from devenv.build.wrapper.config import WrapperConfig
from devenv.files import file_digest
from devenv.inputs.paths import is_within

NAME = "rustc-wrapper"
# Options that strip, move debug information elsewhere, or rewrite the paths in it. Link-time optimisation must be
# off in every crate or in none.
_DROPPED = re.compile(
    r"-C(strip|lto|linker-plugin-lto|split-debuginfo)(=.*)?|--remap-path-(prefix|scope)=.*"
    r"|-Clink-args?=(-Wl,)?(-s|-S|--strip-all|--strip-debug)"
)
_OPTIMISATION = re.compile(r"-O|-g|-C(opt-level|debuginfo)=.*")
_DEBUG_FLAGS = ("-Copt-level=0", "-Cdebuginfo=2")
_LONG_OPTIONS = ("--crate-name", "--crate-type", "--out-dir", "--remap-path-prefix", "--remap-path-scope", "--print")
_NOT_CODE = (".d", ".rmeta")
_LINKED_INTO_OTHERS = (".rlib", ".a")


def _joined(args: Sequence[str]) -> Iterator[str]:
    """The arguments, with each option that is looked at here joined to its value, and each `@FILE` expanded."""
    remaining = iter(args)
    for arg in remaining:
        if arg.startswith("@") and os.path.isfile(arg[1:]):
            yield from _joined(os.fsdecode(Path(arg[1:]).read_bytes()).splitlines())
        elif arg in ("-C", "--codegen"):
            yield f"-C{next(remaining, '')}"
        elif arg in _LONG_OPTIONS:
            yield f"{arg}={next(remaining, '')}"
        else:
            yield arg


def _value(option: str, args: Sequence[str]) -> str:
    return next((arg.removeprefix(f"{option}=") for arg in reversed(args) if arg.startswith(f"{option}=")), "")


def is_downloaded(path: str) -> bool:
    """Whether a file is in cargo's cache of crates, where `Cargo.lock` decides its content."""
    home = os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo")
    return is_within(os.path.realpath(path), os.path.realpath(home))


def run(config: WrapperConfig, command: Sequence[str]) -> int:
    """Run rustc, which is the first word of `command`, and return its exit status."""
    compiler, args = command[0], list(_joined(command[1:]))
    root = next((arg for arg in args if arg.endswith(languages.RUST.sources) and not arg.startswith("-")), None)
    if root is None or _value("--print", args):
        os.execvp(compiler, list(command))
    args = [arg for arg in args if not _DROPPED.fullmatch(arg)]
    if is_downloaded(root):
        os.execvp(compiler, [compiler, *args])
    args = [*(arg for arg in args if not _OPTIMISATION.fullmatch(arg)), *_DEBUG_FLAGS]

    name = _value("--crate-name", args) + _value("-Cextra-filename", args)
    dependency_file = os.path.abspath(os.path.join(_value("--out-dir", args), f"{name}.d"))
    # The command counts as failed until it has succeeded, which also covers one that is killed.
    failure = records.path_of(config["journal"], records.FAILURES, dependency_file)
    records.write(failure, {"output": dependency_file, "sources": [os.path.realpath(root)]})
    started = failure.stat().st_mtime_ns
    # cargo shares out its jobs through descriptors that rustc must inherit.
    status = subprocess.call([compiler, *args], close_fds=False)
    # A build script may compile a file only to see whether that works, and then names no crate of its package.
    is_probe = "OUT_DIR" in os.environ and "CARGO_CRATE_NAME" not in os.environ
    if status == 0 and os.path.isfile(dependency_file) and not is_probe:
        _record(config, [compiler, *args], root, dependency_file, started)
    if status == 0 or is_probe:
        failure.unlink(missing_ok=True)
    return status


def read_dependency_file(path: Path | str) -> tuple[list[str], list[str]]:
    """The outputs and the inputs in a `.d` file of rustc's or cargo's."""
    lines = os.fsdecode(Path(path).read_bytes()).splitlines()
    rules = [line for line in lines if ": " in line and not line.startswith("#")]
    return [rule.partition(": ")[0] for rule in rules], list(dict.fromkeys(flags.dependencies("\n".join(rules))))


def _record(config: WrapperConfig, command: list[str], root: str, dependency_file: str, started: int) -> None:
    outputs, inputs = read_dependency_file(dependency_file)
    if folder := os.environ.get("CARGO_MANIFEST_DIR"):
        inputs.append(os.path.join(folder, "Cargo.toml"))
    depends = reads.hashes(inputs, config["fixed_folders"], started)
    made = [os.path.abspath(output) for output in outputs if not output.endswith(_NOT_CODE)]
    for output in made:
        unit = {
            "source": os.path.realpath(root),
            "directory": os.getcwd(),
            "arguments": command,
            "output": output,
            "output_digest": file_digest(output),
            "depends": depends,
            "is_complete": True,
            "is_shared": all(each.endswith(_LINKED_INTO_OTHERS) for each in made),
        }
        records.write(records.path_of(config["journal"], records.UNITS, output), unit)
        # A back end installs a copy of what is in its build folder. Elsewhere, the program may load this very file.
        is_in_build_folder = is_within(os.path.realpath(output), os.path.realpath(config["builds"]))
        if output.endswith(".so") and not is_in_build_folder and _value("--crate-type", command) != "proc-macro":
            records.write_link(config["journal"], output, [], os.getcwd(), config["fixed_folders"], config["builds"])
