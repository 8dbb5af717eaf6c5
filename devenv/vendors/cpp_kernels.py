"""Finds the kernel that a line of C++ is in: CUDA, HIP, Ascend C or SYCL.

It matches braces, and reads the text before each one. tree-sitter-cuda 0.21 overlooks about five times as many
lines of kernels in code that has not been preprocessed, and an overlooked kernel can let a stop in its host stub pass
for a hit.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from devenv import languages
from devenv.vendors.kernel_languages import ASCEND_C, CUDA, HIP, SYCL, KernelLanguage

# A raw string that spans lines is read as code, since it may be a kernel that is compiled at run time.
_NOT_CODE = re.compile(
    r"""
      //[^\n]* | /\*.*?\*/      # a comment
    | "(?:[^"\\\n]|\\.)*"       # a string
    | '(?:[^'\\\n]|\\.)'        # a character
    | ^[ \t]*\#[^\n]*           # a preprocessor directive
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_DELIMITER_OR_TEXT = re.compile(r"[{};]|[^{};]+")
_DEVICE_QUALIFIER = re.compile(r"\b__(global|device|aicore)__\b")
_SYCL_LAUNCH = re.compile(r"\b(parallel_for\w*|single_task)\b")
# A lambda's captures, with or without its parameters, at the end of a text.
_LAMBDA_HEAD = re.compile(r"\[[=&\w\s,]*\]\s*(\(.*\)[^()]*)?$", re.DOTALL)
# A constructor's initializer list, up to the name of a member.
_MEMBER_INITIALIZER = re.compile(r"\)\s*(noexcept\s*)?:(?!:)(.*,)?\s*[\w:]+(<.*>)?\s*$", re.DOTALL)


@dataclass(frozen=True)
class _Block:
    """A pair of braces. `head` is the text between the previous statement and the opening brace."""

    head: str
    # The braces hold a value inside a longer head, which goes on after them.
    is_initializer: bool


def language_at(file: Path, line: int) -> KernelLanguage | None:
    """The language of the kernel or device function that the line is in. None for code that the host may run."""
    text = file.read_text(errors="replace")
    if not _DEVICE_QUALIFIER.search(text) and not _SYCL_LAUNCH.search(text):
        return None
    for head in _heads_around(text, line):
        if _SYCL_LAUNCH.search(head) and _LAMBDA_HEAD.search(head) and "sycl" in text:
            return SYCL
        if _DEVICE_QUALIFIER.search(head) and "__host__" not in head:
            return _language_of_function(head, file, text)
    return None


def _language_of_function(head: str, file: Path, text: str) -> KernelLanguage:
    if "__aicore__" in head:
        return ASCEND_C
    if file.suffix in languages.CUDA.suffixes:
        return CUDA
    if file.suffix in languages.HIP.suffixes or "hip/" in text:
        return HIP
    return CUDA


def _heads_around(text: str, line: int) -> list[str]:
    """The heads of the blocks that a line is in, from the outermost. A device function's signature counts as in it."""
    lines = _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), text).split("\n")
    blocks, unfinished_head = _open_blocks("\n".join(lines[: line - 1]))
    heads = [block.head for block in blocks]
    own_text = lines[line - 1] if line <= len(lines) else ""
    if _DEVICE_QUALIFIER.search(unfinished_head + own_text):
        heads.append(unfinished_head + own_text.partition("{")[0])
    return heads


def _open_blocks(code: str) -> tuple[list[_Block], str]:
    """The blocks that are still open at the end of the code, and the text after its last statement."""
    blocks: list[_Block] = []
    head = ""
    for piece in _DELIMITER_OR_TEXT.findall(code):
        if piece == "{":
            blocks.append(_Block(head, _starts_initializer(head)))
            head = ""
        elif piece == "}" and blocks:
            closed = blocks.pop()
            head = closed.head + "{}" if closed.is_initializer else ""
        elif piece in ("}", ";"):
            head = ""
        else:
            head += piece
    return blocks, head


def _starts_initializer(head: str) -> bool:
    """Whether a brace after this text opens a value that comes before a kernel's body, and not the body itself."""
    # As in `parallel_for(range{n}, [=](auto i) {`.
    if _SYCL_LAUNCH.search(head) and _has_open_parenthesis(head) and not _LAMBDA_HEAD.search(head):
        return True
    # As in `__global__ void add(Options options = {}) {`, or `__device__ Point(int x) : x{x} {`.
    if qualifier := _DEVICE_QUALIFIER.search(head):
        signature = head[qualifier.end() :]
        return _has_open_parenthesis(signature) or _MEMBER_INITIALIZER.search(signature) is not None
    return False


def _has_open_parenthesis(text: str) -> bool:
    return text.count("(") > text.count(")")
