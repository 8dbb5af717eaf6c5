"""Runs one compile or link with debug flags, and records its inputs and its output in the journal."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any, cast

from devenv import languages
from devenv.build.wrapper import flags, nvcc, reads, records, sharing
from devenv.build.wrapper.config import WrapperConfig
from devenv.files import file_digest, value_digest, write_atomic
from devenv.inputs import host
from devenv.inputs.headers import HeaderSearch

# Where CMake, Meson and autoconf try out the compiler.
_PROBE = re.compile(r"/CMakeFiles/(\d[^/]*|CMakeTmp|CMakeScratch|_CMakeLTOTest[^/]*)/|/meson-private/|/conftest\b")
_PRECOMPILED_HEADER_SUFFIXES = (".gch", ".pch")
# Assembly that does not go through the preprocessor.
_PLAIN_ASSEMBLY_SUFFIX = ".s"
_FORTRAN_MODULE_SUFFIXES = (".mod", ".smod")

# The journal's record of one source, while it is being filled in. `build.journal.Unit` describes the keys.
_UnitRecord = dict[str, Any]


class CompilerCall:
    """One command line that a build gave to a compiler."""

    def __init__(self, config: WrapperConfig, name: str, args: list[str]) -> None:
        self.config = config
        self.compiler = config["compilers"][name]
        self.is_vendor_compiler = name in config["own_flags"]
        if name == nvcc.NAME:
            args = nvcc.normalised(args)
        if host.HIDDEN_VARIABLE in os.environ and not self.is_vendor_compiler:
            args = flags.without_host_folders(args)
        # -MMD leaves out the headers that -isystem finds.
        args = ["-MD" if arg == "-MMD" else arg for arg in args]
        self.args = flags.for_debugging(args, config["own_flags"].get(name, config["flags"]))
        self.sources = flags.sources(self.args)
        self.links = "-c" not in self.args

        named_output, headers = flags.value_of("-o", self.args), flags.headers(self.args)
        may_precompile = named_output is None or named_output.endswith(_PRECOMPILED_HEADER_SUFFIXES)
        if headers and not self.sources and may_precompile:
            self.sources, self.links = headers, False
            default_output = f"{headers[0]}.gch"
        elif self.sources and not self.links:
            default_output = Path(self.sources[0]).stem + ".o"
        else:
            default_output = "a.out"
        self.output = os.path.abspath(named_output or default_output)
        self.units = [self._new_unit(source) for source in self.sources]
        # Whether it compiles one source and links nothing, which is all that can be skipped or cached.
        self.is_single = len(self.sources) == 1 and not self.links
        # A Fortran compile also writes its modules, and lists what it read only when it preprocesses.
        self.is_fortran = any(source.endswith(languages.FORTRAN.sources) for source in self.sources)
        # Whether the build tool asks for the headers, and so decides by itself what to compile again.
        self.asks_for_depfile = any(arg.startswith(("-MD", "-MMD", "-Wp,-M")) for arg in self.args)
        self.launcher: list[str] = []
        if self.is_single and config["ccache"] and not self.is_vendor_compiler and not self.is_fortran:
            self.launcher = [config["ccache"]]

    def _new_unit(self, source: str) -> _UnitRecord:
        return {
            "source": os.path.realpath(source),
            "directory": os.getcwd(),
            "arguments": [*self.compiler, *self.args],
            "output": self.output,
        }

    def _record_path(self, kind: str, *key: str) -> Path:
        return records.path_of(self.config["journal"], kind, self.output, *key)

    def run(self) -> int:
        """Run the command, unless its output is current, and return the exit status."""
        if not flags.makes_code(self.args) or _PROBE.search(self.output) or self.output.startswith("/dev/"):
            return subprocess.call([*self.compiler, *self.args])
        if self.is_single and not self.asks_for_depfile and not self.is_fortran and self._is_current():
            os.utime(self.output)
            return 0

        # The command counts as failed until it has succeeded, which also covers one that is killed.
        failure = self._record_failure()
        started = failure.stat().st_mtime_ns
        args = self._with_cython_lines()
        depfile = None
        if self.is_single and self.asks_for_depfile:
            depfile = flags.value_of("-MF", args)
        elif self.is_single and not self.is_fortran:
            depfile = str(failure.with_suffix(".d"))
            args += ["-MD", "-MF", depfile]

        statistics = failure.with_suffix(".ccache")
        os.environ["CCACHE_STATSLOG"] = str(statistics)
        status = self._compile_and_record(args, depfile, started)
        if status == 0 and self.launcher and self._is_doubtful_cache_hit(statistics):
            os.environ["CCACHE_NODIRECT"] = "1"
            os.unlink(self.output)
            status = self._compile_and_record(args, depfile, started)
        if status == 0:
            failure.unlink(missing_ok=True)
        return status

    def _is_current(self) -> bool:
        """Whether the output was made by this same command, from files that have not changed since.

        setuptools compiles all of an extension when any of it changes. This lets it skip the rest.
        """
        try:
            last = json.loads(self._record_path(records.UNITS).read_bytes())
        except (OSError, ValueError):
            return False
        is_same_command = all(last[key] == value for key, value in self.units[0].items())
        if not is_same_command or not last["is_complete"]:
            return False
        files = {**last["depends"], self.output: last["output_digest"]}
        if not all(digest and file_digest(path) == digest for path, digest in files.items()):
            return False
        return bool(HeaderSearch().namesakes(last["folders"], last["names"]) == last["namesakes"])

    def _record_failure(self) -> Path:
        """Record the command as failed, and return the record's path."""
        objects = []
        if self.links:
            objects = [os.path.abspath(arg) for arg in self.args if arg.endswith(".o")]
        path = self._record_path(records.FAILURES)
        sources = [unit["source"] for unit in self.units]
        records.write(path, {"output": self.output, "sources": sources, "objects": objects})
        return path

    def _with_cython_lines(self) -> list[str]:
        """The arguments, with each source that Cython generated replaced by a copy that has `#line` directives."""
        args = list(self.args)
        if not self.config["cython_sources"]:
            return args
        from devenv.build.wrapper import cython

        for source, unit in zip(self.sources, self.units, strict=True):
            if not cython.is_generated(source):
                continue
            translation = cython.Translation(unit["source"], self.config["cython_sources"])
            copy = Path(self.config["journal"], "cython", value_digest(unit["source"]), Path(source).name)
            write_atomic(copy, translation.text())
            args[args.index(source)] = str(copy)
            # The copy must find the headers that lie beside the original.
            args += ["-iquote", os.path.dirname(os.path.abspath(source))]
            unit.update(
                compiled_as=str(copy),
                cython=list(translation.files.values()),
                outdated=translation.outdated,
                entry=translation.entry,
            )
        return args

    def _compile_and_record(self, args: list[str], depfile: str | None, started: int) -> int:
        if self.config["fast"] and self.asks_for_depfile and depfile and self._can_be_fast():
            return self._compile_fast_and_record(depfile, started)
        status = self._compile(args)
        if status == 0:
            self._record(depfile, started)
        return status

    def _compile(self, args: list[str]) -> int:
        """Run the compiler, in a way that lets other checkouts share the object if that is wanted and possible."""
        command = [*self.launcher, *self.compiler, *args]
        root = self.config["shared_root"]
        # The wrapper's copy of a Cython unit names this checkout's files in its text.
        if self.launcher and root and "cython" not in self.units[0] and sharing.can_share(args, root):
            status = subprocess.call([*command, sharing.prefix_map(root)], env={**os.environ, "CCACHE_BASEDIR": root})
            if status != 0 or sharing.localise(self.output, root):
                return status
        return subprocess.call(command)

    def _is_doubtful_cache_hit(self, statistics: Path) -> bool:
        """Whether ccache may have returned an object that the compiler would no longer make.

        Its direct mode checks the headers that a compile once read, and so misses a new one that hides them.
        """
        if statistics.exists() and b"direct_cache_hit" not in statistics.read_bytes():
            return False
        return reads.may_have_missed_a_header(cast(reads.CompileReads, self.units[0]))

    def _can_be_fast(self) -> bool:
        """Whether this is clang compiling plain C++ in a folder where CMake has listed its commands."""
        # A project's own precompiled header or modules are left as they are.
        if any(arg.startswith(("-include", "-fmodule", "-x")) for arg in self.args):
            return False
        return (
            self.sources[0].endswith(languages.COMMON_CPP_SUFFIXES)
            and "cython" not in self.units[0]
            and "clang" in os.path.basename(self.compiler[0])
            and os.path.exists("compile_commands.json")
        )

    def _compile_fast_and_record(self, depfile: str, started: int) -> int:
        from devenv.build.wrapper.fast import FastCompile

        unit, source = self.units[0], self.sources[0]
        command = [*self.compiler, *(arg for arg in flags.without_outputs(self.args) if arg != source)]
        folder = Path(self.config["journal"], records.FAST)
        fast = FastCompile(command, self.launcher, unit["source"], self.output, folder)
        status = fast.run(depfile, flags.value_of("-MT", self.args) or self.output)
        if status != 0:
            return status
        if fast.group:
            unit.update(compiled_as=str(fast.unity_file), group=fast.group)
        self._record_unit(unit, fast.group or [source], fast.files_read, started)
        return 0

    def _record(self, depfile: str | None, started: int) -> None:
        """Record the link, if there was one, and each source."""
        config = self.config
        if self.links:
            records.write_link(
                config["journal"], self.output, self.args, os.getcwd(), config["fixed_folders"], config["builds"]
            )
        for source, unit in zip(self.sources, self.units, strict=True):
            rules = self._dependency_rules(source, depfile)
            headers = flags.dependencies(rules) or None
            if source.endswith(_PLAIN_ASSEMBLY_SUFFIX):
                headers = []
            elif headers and self.is_fortran:
                targets = rules.partition(": ")[0].split()
                modules = {os.path.basename(name) for name in targets if name.endswith(_FORTRAN_MODULE_SUFFIXES)}
                headers = [name for name in headers if os.path.basename(name) not in modules]
                unit["is_shared"] = bool(modules)
            self._record_unit(unit, [source, *unit.get("cython", ())], headers, started)

    def _record_unit(self, unit: _UnitRecord, sources: list[str], headers: list[str] | None, started: int) -> None:
        unit.update(reads.of_compile(sources, headers or [], self.args, self.config["fixed_folders"], started))
        unit.update(is_complete=headers is not None, output_digest=file_digest(self.output))
        if self.is_single:
            # An object has one record, whichever source it was last made from.
            records.write(self._record_path(records.UNITS), unit)
        else:
            records.write(self._record_path(records.UNITS, unit["source"]), unit)

    def _dependency_rules(self, source: str, depfile: str | None) -> str:
        """Make's rules for the files that compiling `source` read. Empty if the compiler does not tell."""
        if depfile and os.path.exists(depfile):
            return os.fsdecode(Path(depfile).read_bytes())
        if source.endswith(_PLAIN_ASSEMBLY_SUFFIX):
            return ""
        args = [arg for arg in flags.without_outputs(self.args) if arg == source or arg not in self.sources]
        if source.endswith(languages.FORTRAN.sources):
            args.append("-cpp")
        answer = subprocess.run([*self.compiler, *args, "-M"], capture_output=True, check=False)
        return os.fsdecode(answer.stdout) if answer.returncode == 0 else ""
