"""The cause for a module or library that failed to load, also where the program hid that and went on.

Where there is a sign of it, the program runs once more, and only an error of that run is reported.
"""

import os
import re
import shutil
from pathlib import Path

from devenv import languages, process
from devenv.binaries.elf import Binary
from devenv.config.tree import is_library
from devenv.verify import probe
from devenv.verify.causes import plain_run, running, sanitizer_runtime, source_match
from devenv.verify.causes.diagnosis import set_env_advice
from devenv.verify.causes.search_paths import import_name, import_root
from devenv.verify.causes.source_match import SourceFile
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.source_search import project_files
from devenv.verify.trial import Trial

_IMPORT = "import importlib, sys; sys.path.insert(0, sys.argv[1]); importlib.import_module(sys.argv[2])"
_OPEN = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
_UNDEFINED_SYMBOL = re.compile(r"undefined symbol: ([\w.$]+)")
_MISSING_LIBRARY = re.compile(r"(\S+): cannot open shared object file")
_MISSING_MODULE = re.compile(r"No module named '([\w.]+)")
_ERROR_LIMIT = 300


def explain_binary(trial: Trial, observation: Observation, binary: Binary) -> Cause | None:
    if not plain_run.is_possible(trial, observation) or not is_library(binary.path):
        return None
    importers = [binary, *_modules_linked_to(trial, binary, observation)]
    if all(_loads_alone(trial, each) for each in importers):
        return None
    errors = _import_errors(trial)
    for each in importers:
        if error := errors.get(each.path):
            sanitizer = sanitizer_runtime.explain(trial, observation, binary, error)
            return sanitizer or _explain_import_error(trial, each.path, error)
    return None


def explain_python(trial: Trial, observation: Observation, file: Path) -> Cause | None:
    """For a Python file whose import failed part of the way. If that ended the program, its own error says enough."""
    if (
        file not in observation.dropped_modules
        or observation.exit_status
        or not plain_run.is_possible(trial, observation)
    ):
        return None
    error = _import_errors(trial).get(file)
    return _explain_import_error(trial, file, error) if error else None


def _modules_linked_to(trial: Trial, library: Binary, observation: Observation) -> list[Binary]:
    """The project's extension modules that need a library, and that the program tried to load."""
    own = (Binary(path) for path in observation.loaded if path != library.path and trial.is_own_binary(path))
    name = os.fsencode(f"\0{source_match.library_name(library.path)}.")
    return [binary for binary in own if binary.module and name in binary.content(".dynstr")]


def _loads_alone(trial: Trial, binary: Binary) -> bool:
    """Whether a new Python can load the binary. If so, a second run of the whole program is not worth its time."""
    launch = trial.launch.program_launch
    program = running.plain_command(launch)[0]
    is_python = Path(program).name.startswith("python")
    python = shutil.which(program if is_python else "python3", path=launch.env.get("PATH"))
    if python is None:
        return False
    if binary.module:
        arguments = (_IMPORT, str(import_root(binary.path)), import_name(binary.path))
    else:
        arguments = (_OPEN, str(binary.path), "")
    command = process.Command((python, "-B", "-c", *arguments), launch.cwd, launch.env)
    return process.ask(command, timeout=trial.timeout).ok


def _import_errors(trial: Trial) -> dict[Path, str]:
    rerun = Observation()
    with probe.installed(trial.launch.program_launch.env, rerun, watch_imports=True) as env:
        plain_run.run(trial, env)
    return rerun.import_errors


def _explain_import_error(trial: Trial, file: Path, error: str) -> Cause:
    name = trial.display_path(file)
    detail = f"the program failed to load {name}: {error.replace(f'{file}: ', '')[:_ERROR_LIMIT]}"
    fix = "fix that error"
    if symbol := _UNDEFINED_SYMBOL.search(error):
        source = _source_defining(trial.root, symbol[1])
        wanted = f"`{trial.display_path(source)}`, which defines" if source else "the source or library that defines"
        fix = f"link {name} with {wanted} {symbol[1]}"
    elif missing := _MISSING_LIBRARY.search(error):
        found = next((path for path in project_files(trial.root) if path.name == missing[1]), None)
        if found:
            fix = set_env_advice(trial.launch, {"LD_LIBRARY_PATH": str(found.parent)}, are_lists=True)
        else:
            fix = f"install {missing[1]}, or put its folder on LD_LIBRARY_PATH"
    elif module := _MISSING_MODULE.search(error):
        is_own = module[1].partition(".")[0] == import_name(file).partition(".")[0]
        fix = f"{'build or restore' if is_own else 'install the package that has'} the module `{module[1]}`"
    return Cause(code="import-failed", detail=detail, fix=fix)


def _source_defining(root: Path, symbol: str) -> Path | None:
    sources = (
        path for path in project_files(root) if path.suffix in languages.SYMBOL_TABLE_SUFFIXES and path.is_file()
    )
    for path in sources:
        for name in SourceFile(path, root).distinctive_functions:
            if symbol == name or (symbol.startswith("_Z") and f"{len(name)}{name}" in symbol):
                return path
    return None
