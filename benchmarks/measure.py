"""Timing, medians, and the rows of the results table."""

import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(*measures: Callable[[], float], runs: int) -> list[float]:
    """The median of each measure. They alternate, so that load affects all alike. The first round is a warm-up."""
    rounds = [[measure() for measure in measures] for _ in range(runs + 1)]
    return [statistics.median(column) for column in zip(*rounds[1:], strict=True)]


def format_time(duration: float) -> str:
    if abs(duration) < 1:
        return f"{duration * 1000:.0f} ms"
    return f"{duration:.2f} s"


def print_row(work: str, ours: str, *, peer: str = "", ratio: str = "", target: str) -> None:
    """Prints one row of the Markdown table in docs/speed.md."""
    print(f"| {work} | {ours} | {peer} | {ratio} | {target} |", flush=True)


def print_comparison(work: str, ours: float, peer: str, theirs: float, target: str) -> None:
    """Prints a row with devenv's time, the other tool's, and their ratio."""
    ratio = f"{ours / theirs:.2f}"
    print_row(work, format_time(ours), peer=f"{peer}, {format_time(theirs)}", ratio=ratio, target=target)
