"""Decides the conditions on `extra` in an environment marker, and leaves its other conditions open.

Evaluating a whole marker would answer for the Python that runs devenv, and a lock is for another Python and platform.
packaging has no partial evaluation, so this walks its parse tree and has it evaluate each comparison with `extra`.
"""

from collections.abc import Iterator
from typing import Any

from packaging.markers import Marker
from packaging.utils import canonicalize_name

# A comparison is a tuple of its left side, operator and right side. A list holds terms, with "and" or "or" between.
_Term = tuple[Any, ...] | list[Any]


def extras_in(marker: Marker) -> list[str]:
    """The names that a marker compares `extra` with."""
    names = set()
    for left, _, right in filter(_is_about_extra, _comparisons(marker._markers)):
        name = right if left.serialize() == "extra" else left
        names.add(canonicalize_name(name.value))
    return sorted(name for name in names if name)


def given_extra(marker: Marker, extra: str) -> Marker | bool:
    """What is left of a marker when this extra is asked for, or True or False if nothing else matters."""
    if not any(map(_is_about_extra, _comparisons(marker._markers))):
        return marker
    rest = _simplify(marker._markers, extra)
    return rest if isinstance(rest, bool) else Marker(rest)


def _comparisons(term: _Term) -> Iterator[tuple[Any, ...]]:
    if isinstance(term, tuple):
        yield term
        return
    for inner in term:
        if not isinstance(inner, str):
            yield from _comparisons(inner)


def _is_about_extra(comparison: tuple[Any, ...]) -> bool:
    return any(part.serialize() == "extra" for part in comparison)


def _simplify(term: _Term, extra: str) -> str | bool:
    """A term's value, or else the text of what is still open in it."""
    if isinstance(term, tuple):
        text = " ".join(part.serialize() for part in term)
        return Marker(text).evaluate({"extra": extra}) if _is_about_extra(term) else text

    alternatives: list[list[str | bool]] = [[]]
    for inner in term:
        if inner == "or":
            alternatives.append([])
        elif inner != "and":
            alternatives[-1].append(_simplify(inner, extra))

    still_open = []
    for conditions in alternatives:
        if False in conditions:
            continue
        texts = [condition for condition in conditions if isinstance(condition, str)]
        if not texts:
            return True
        still_open.append(" and ".join(texts))
    if not still_open:
        return False
    return f"({' or '.join(still_open)})"
