"""The cause for a library that was built with a sanitizer, and loaded into a Python without its runtime."""

import os
import re
import shutil
from pathlib import Path

from devenv import process
from devenv.binaries.elf import Binary
from devenv.verify.causes.diagnosis import set_env_advice
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

_SANITIZER_ERROR = re.compile(r"(A)San runtime does not come first|(?:undefined symbol: __|lib)([at])san[_.]")


def explain(trial: Trial, observation: Observation, binary: Binary, error: str) -> Cause | None:
    """`error` is what the program printed, or the error of its import."""
    found = _SANITIZER_ERROR.search(error)
    if found is None:
        return None
    runtime = f"{(found[1] or found[2]).lower()}san"
    if os.fsencode(f"__{runtime}_") not in binary.content(".dynstr"):
        return None
    # gcc links the runtime to the library. clang leaves that to the program.
    libraries = [path for path in observation.loaded if path.name.startswith(f"lib{runtime}.")]
    libraries = libraries or _clang_runtime(trial, runtime)
    # The runtime cannot throw a C++ exception unless the C++ library is there from the start.
    libraries += [path for path in observation.loaded if path.name.startswith("libstdc++.")]
    env = {"LD_PRELOAD": ":".join(map(str, libraries))}
    if runtime == "asan":
        env["ASAN_OPTIONS"] = "detect_leaks=0"
    name = trial.display_path(binary.path)
    detail = f"{name} was built with a sanitizer, whose runtime must be loaded before Python starts"
    fix = set_env_advice(trial.launch, env, are_lists=True)
    if runtime == "asan" and not trial.is_managed:
        fix += "; or run `devenv up --profile asan-debug`"
    return Cause(code="sanitizer-not-preloaded", detail=detail, fix=fix)


def _clang_runtime(trial: Trial, runtime: str) -> list[Path]:
    names = (f"libclang_rt.{runtime}.so", f"libclang_rt.{runtime}-{os.uname().machine}.so")
    if clang := shutil.which("clang", path=trial.launch.env.get("PATH")):
        for name in names:
            path = Path(process.ask(process.Command((clang, f"-print-file-name={name}"))).output.strip())
            if path.is_absolute():
                return [path.resolve()]
    return [Path(names[-1])]
