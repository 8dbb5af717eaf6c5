"""Runs the real compiler with debug flags, and writes down what it compiled from what."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, TypedDict, cast

from devenv.build.wrapper import flags, nvcc, pages, reads, sharing
from devenv.files import file_digest, value_digest, write_atomic
from devenv.inputs.headers import HeaderSearch

# Where CMake, Meson and autoconf try out the compiler.
_PROBE = re.compile(r"/CMakeFiles/(\d[^/]*|CMakeTmp|CMakeScratch|_CMakeLTOTest[^/]*)/|/meson-private/|/conftest\b")


class Config(TypedDict):
    compilers: dict[str, list[str]]
    flags: list[str]
    own_flags: dict[str, list[str]]
    ccache: str
    fast: bool
    shared_root: str
    wrappers: str
    journal: str
    builds: str
    fixed_folders: list[str]
    cython_sources: list[str]


class Invocation:
    def __init__(self, config: Config, name: str, args: list[str]) -> None:
        self.config = config
        self.compiler = config["compilers"][name]
        self.is_vendors = name in config["own_flags"]
        args = nvcc.normalised(args) if name == "nvcc" else args
        # -MMD leaves out what -isystem finds.
        args = ["-MD" if arg == "-MMD" else arg for arg in args]
        self.args = flags.for_debugging(args, config["own_flags"].get(name, config["flags"]))
        self.sources = flags.sources(self.args)
        self.links = "-c" not in self.args
        default = "a.out" if self.links or not self.sources else Path(self.sources[0]).stem + ".o"
        named, headers = flags.value_of("-o", self.args), flags.headers(self.args)
        if headers and not self.sources and (named is None or named.endswith((".gch", ".pch"))):
            # It makes a precompiled header.
            self.sources, self.links, default = headers, False, f"{headers[0]}.gch"
        self.output = os.path.abspath(named or default)
        self.units = [self._unit(source) for source in self.sources]

    def _unit(self, source: str) -> dict[str, Any]:
        path = os.path.realpath(source)
        arguments = [*self.compiler, *self.args]
        return {"source": path, "directory": os.getcwd(), "arguments": arguments, "output": self.output}

    def _page(self, kind: str, *key: str) -> Path:
        return pages.page(self.config["journal"], kind, self.output, *key)

    def run(self) -> int:
        if not flags.makes_code(self.args) or _PROBE.search(self.output) or self.output.startswith("/dev/"):
            return subprocess.call([*self.compiler, *self.args])
        single = len(self.sources) == 1 and not self.links
        tracked = any(arg.startswith(("-MD", "-MMD", "-Wp,-M")) for arg in self.args)
        if single and not tracked and self._is_current():
            os.utime(self.output)
            return 0
        started = self._page("failed")
        objects = [os.path.abspath(arg) for arg in self.args if self.links and arg.endswith(".o")]
        attempt = {"output": self.output, "sources": [unit["source"] for unit in self.units], "objects": objects}
        pages.write(started, attempt)
        args = self._with_cython_lines(self.args)
        depfile = flags.value_of("-MF", args) if single else None
        if single and not tracked:
            depfile = str(started.with_suffix(".d"))
            args += ["-MD", "-MF", depfile]
        launcher = [self.config["ccache"]] if single and self.config["ccache"] and not self.is_vendors else []
        is_fast = bool(self.config["fast"] and single and tracked and depfile and self._can_be_fast())

        def compile_and_record() -> int:
            if is_fast and depfile:
                return self._run_fast(launcher, depfile, started.stat().st_mtime_ns)
            status = self._compile(launcher, args)
            if status == 0:
                self._write_down(depfile, started.stat().st_mtime_ns)
            return status

        statistics = started.with_suffix(".ccache")
        os.environ["CCACHE_STATSLOG"] = str(statistics)
        status = compile_and_record()
        if status == 0 and launcher and self._is_doubtful_hit(statistics):
            os.environ["CCACHE_NODIRECT"] = "1"
            os.unlink(self.output)
            status = compile_and_record()
        if status == 0:
            started.unlink(missing_ok=True)
        return status

    def _is_doubtful_hit(self, statistics: Path) -> bool:
        """ccache's direct mode checks the headers that a compile once read, and so misses a new one that hides them."""
        if statistics.exists() and b"direct_cache_hit" not in statistics.read_bytes():
            return False
        return reads.may_have_missed_a_header(cast(reads.CompileReads, self.units[0]))

    def _compile(self, launcher: list[str], args: list[str]) -> int:
        root = self.config["shared_root"]
        # The wrapper's copy of a Cython unit names this checkout's files in its text.
        if launcher and root and "cython" not in self.units[0] and sharing.can_share(args) and sharing.options(root):
            command = [*launcher, *self.compiler, *args, *sharing.options(root)]
            status = subprocess.call(command, env={**os.environ, "CCACHE_BASEDIR": root})
            if status or sharing.localise(self.output, root):
                return status
        return subprocess.call([*launcher, *self.compiler, *args])

    def _can_be_fast(self) -> bool:
        """A project's own precompiled header or modules are left as they are."""
        has_own = any(arg.startswith(("-include", "-fmodule", "-x")) for arg in self.args)
        is_listed = self.sources[0].endswith((".cc", ".cpp", ".cxx")) and os.path.exists("compile_commands.json")
        return (
            is_listed
            and "clang" in os.path.basename(self.compiler[0])
            and not has_own
            and "cython" not in self.units[0]
        )

    def _run_fast(self, launcher: list[str], depfile: str, started: int) -> int:
        from devenv.build.wrapper.fast import FastCompile

        unit = self.units[0]
        command = [*self.compiler, *(arg for arg in flags.without_outputs(self.args) if arg != self.sources[0])]
        fast = FastCompile(command, launcher, unit["source"], self.output, Path(self.config["journal"], "fast"))
        status = fast.run(depfile, flags.value_of("-MT", self.args) or self.output)
        if status == 0:
            unit |= {"compiled_as": str(fast.unity), "group": fast.group} if fast.group else {}
            self._write_unit(unit, fast.group or [self.sources[0]], fast.read, started)
        return status

    def _is_current(self) -> bool:
        """setuptools compiles all of an extension when any of it changes. This makes it skip the rest."""
        try:
            last = json.loads(self._page("units").read_bytes())
        except (OSError, ValueError):
            return False
        files = {**last["depends"], self.output: last["output_digest"]}
        same_command = all(last[key] == value for key, value in self.units[0].items())
        if not (same_command and last["is_complete"]):
            return False
        has_same_files = all(digest and file_digest(path) == digest for path, digest in files.items())
        return has_same_files and HeaderSearch().namesakes(last["folders"], last["names"]) == last["namesakes"]

    def _with_cython_lines(self, args: list[str]) -> list[str]:
        args = list(args)
        if not self.config["cython_sources"]:
            return args
        from devenv.build.wrapper import cython

        for source, unit in zip(self.sources, self.units, strict=True):
            if cython.is_generated(source):
                translation = cython.Translation(unit["source"], self.config["cython_sources"])
                copy = Path(self.config["journal"], "cython", value_digest(unit["source"]), Path(source).name)
                write_atomic(copy, translation.text())
                args[args.index(source)] = str(copy)
                args += ["-iquote", os.path.dirname(os.path.abspath(source))]
                unit.update(
                    compiled_as=str(copy),
                    cython=list(translation.files.values()),
                    outdated=translation.outdated,
                    entry=translation.entry,
                )
        return args

    def _write_down(self, depfile: str | None, started: int) -> None:
        config = self.config
        if self.links:
            pages.write_link(
                config["journal"], self.output, self.args, os.getcwd(), config["fixed_folders"], config["builds"]
            )
        for source, unit in zip(self.sources, self.units, strict=True):
            self._write_unit(unit, [source, *unit.get("cython", ())], self._headers(source, depfile), started)

    def _write_unit(self, unit: dict[str, Any], sources: list[str], headers: list[str] | None, started: int) -> None:
        unit |= reads.of_compile(sources, headers or [], self.args, self.config["fixed_folders"], started)
        unit |= {"is_complete": headers is not None, "output_digest": file_digest(self.output)}
        # An object has one page, whichever source it was last made from.
        is_only_source = len(self.units) == 1 and not self.links
        pages.write(self._page("units") if is_only_source else self._page("units", unit["source"]), unit)

    def _headers(self, source: str, depfile: str | None) -> list[str] | None:
        """None if the compiler does not tell."""
        if source.endswith(".s"):
            return []
        if depfile and os.path.exists(depfile):
            rules = Path(depfile).read_bytes()
        else:
            args = [arg for arg in flags.without_outputs(self.args) if arg == source or arg not in self.sources]
            answer = subprocess.run([*self.compiler, *args, "-M"], capture_output=True, check=False)
            rules = b"" if answer.returncode else answer.stdout
        return flags.dependencies(os.fsdecode(rules)) or None


def main() -> None:
    config_path, name, *given = sys.argv[1:]
    config: Config = json.loads(Path(config_path).read_bytes())
    # The real compiler may be a launcher that looks for its namesake on PATH, and must not find us.
    folders = os.environ.get("PATH", "").split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(folder for folder in folders if folder != config["wrappers"])
    os.environ.pop("CCACHE_DISABLE", None)
    args = flags.read_response_files(given)
    if flags.is_query(args):
        compiler = config["compilers"][name]
        os.execv(compiler[0], [*compiler, *given])
    sys.exit(Invocation(config, name, args).run())
