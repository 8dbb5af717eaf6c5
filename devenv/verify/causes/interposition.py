"""The cause for a function whose callers the dynamic loader has bound to another library's of the same name."""

import re
import tempfile
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.verify.causes import plain_run
from devenv.verify.causes.diagnosis import SHADOWED_LIBRARY
from devenv.verify.causes.source_match import SourceFile
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

# A line of the dynamic loader's log.
_BINDING = re.compile(r"binding file (?P<user>.*) \[\d+\] to (?P<owner>.*) \[\d+\]: \w+ symbol `(?P<symbol>[^']*)'")


def explain(trial: Trial, observation: Observation, binary: Binary) -> Cause | None:
    """If two loaded libraries export the function, the loader's log of a second run tells which one is called."""
    if not plain_run.is_possible(trial, observation):
        return None
    symbols = _symbols_at_breakpoint(trial, binary) & binary.exports
    others = (Binary(path) for path in observation.loaded if path != binary.path)
    if not symbols or not any(symbols & other.exports for other in others):
        return None
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        plain_run.run(
            trial, {**trial.launch.program_launch.env, "LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": f"{scratch}/log"}
        )
        log = "".join(file.read_text(errors="replace") for file in Path(scratch).iterdir())
    for binding in _BINDING.finditer(log):
        if binding["symbol"] not in symbols:
            continue
        user, owner = ((trial.launch.program_launch.cwd / binding[side]).resolve() for side in ("user", "owner"))
        if owner in (binary.path, user) or not (user == binary.path or trial.is_own_binary(user)):
            continue
        name, symbol = trial.display_path(binary.path), binding["symbol"]
        first, caller = trial.display_path(owner), trial.display_path(user)
        detail = f"{first} has a `{symbol}` too and was loaded first, so {caller} calls that one"
        fix = "rename the function"
        if user == binary.path:
            fix = f"link {name} with `-Wl,-Bsymbolic`, or {fix}"
        return Cause(code=SHADOWED_LIBRARY, detail=detail, fix=fix)
    return None


def _symbols_at_breakpoint(trial: Trial, binary: Binary) -> set[str]:
    """The symbols of the functions that hold the breakpoint."""
    location = trial.location
    if location.file is None:
        return {location.function}
    rows = SourceFile(location.file, trial.root).rows_in(binary)
    addresses = [address for address, line in rows if line == location.line]
    return {
        name
        for start, (name, size) in binary.function_symbols.items()
        if any(start <= address < start + size for address in addresses)
    }
