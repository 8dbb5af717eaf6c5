"""A breakpoint's hit count, such as `>= 5`, as the range of the hits at which it stops."""

import re

# The most hits that gdb can be told to pass.
NEVER = 2**31 - 1
FORMS = "a number, or one after ==, >, >=, <, <= or %"

_HIT_COUNT = re.compile(r"\s*(?P<operator>==?|>=?|<=?|%|)\s*(?P<number>[0-9]{1,9})\s*")


def parse(text: str) -> range:
    """The first hit is number 1. Raises ValueError if the text is no hit count, or matches no hit."""
    found = _HIT_COUNT.fullmatch(re.sub(r"^(\s*%\s*\d+)\s*==\s*0\s*$", r"\1", text))
    if found is None:
        raise ValueError(f"the hit count must be {FORMS}")
    number = int(found["number"])
    match found["operator"]:
        case ">":
            hits = range(number + 1, NEVER)
        case ">=":
            hits = range(max(number, 1), NEVER)
        case "<":
            hits = range(1, number)
        case "<=":
            hits = range(1, number + 1)
        case "%" if number:
            hits = range(number, NEVER, number)
        case _:
            hits = range(max(number, 1), number + 1)
    if not hits:
        raise ValueError(f"no hit matches `{text.strip()}`; the first is number 1")
    return hits


def to_skip(hits: range, so_far: int) -> int:
    """How many hits come before the next one that stops."""
    remaining = hits[max(0, (so_far - hits.start) // hits.step + 1) :]
    return remaining[0] - so_far - 1 if remaining else NEVER
