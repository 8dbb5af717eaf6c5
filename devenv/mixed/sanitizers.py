"""Recognises a stop that a sanitizer has made, and reads what it reported."""

import re
from collections.abc import Mapping, Sequence

from devenv.target import mappings
from devenv.target.protocol import Target
from devenv.target.values import NativeFrame

# Without these a sanitizer exits, or runs on, and no debugger stops. LeakSanitizer cannot work under a debugger.
_STOPPING = {
    "ASAN_OPTIONS": "abort_on_error=1:detect_leaks=0",
    "UBSAN_OPTIONS": "abort_on_error=1:halt_on_error=1",
    "TSAN_OPTIONS": "abort_on_error=1:halt_on_error=1",
}
_RUNTIME_LIBRARY = re.compile(r"lib(a|ub|t|hwa)san\b|libclang_rt\.")
_RUNTIME_FUNCTION = re.compile(r"__(sanitizer|asan|ubsan|tsan|msan)(::|_)|_+interceptor_")
# `abort` and what it calls take up to this many frames.
_ABORT_FRAMES = 5
_REPORTS = (
    (re.compile(r"SUMMARY: ((?!UndefinedBehavior)\w+Sanitizer: (?:data race|[\w-]+))"), r"\1"),
    (re.compile(r": runtime error: (.+)"), r"UndefinedBehaviorSanitizer: \1"),
)


def stopping_env(env: Mapping[str, str]) -> dict[str, str]:
    """The options that make each sanitizer abort at its first report. Those in `env` come last, and win."""
    return {name: ":".join(filter(None, (options, env.get(name)))) for name, options in _STOPPING.items()}


def faulty_level(target: Target, frames: Sequence[NativeFrame]) -> int:
    """The level of the frame that a sanitizer has aborted in, above its own. 0 if no sanitizer has aborted there."""
    mapped = target.mappings()
    count = 0
    for index, frame in enumerate(frames):
        binary = mappings.binary_at(mapped, frame.pc)
        if _RUNTIME_FUNCTION.match(frame.source.function) or (binary and _RUNTIME_LIBRARY.match(binary.name)):
            count = frame.level + 1
        elif count or index >= _ABORT_FRAMES or not (binary and mappings.is_c_library(binary)):
            break
    return count


def summary(output: str) -> str:
    """The sanitizer and the kind of error, from the last report in a program's output."""
    found = [(match.start(), match.expand(form)) for pattern, form in _REPORTS for match in pattern.finditer(output)]
    return max(found)[1] if found else "a sanitizer's report is in the program's output"
