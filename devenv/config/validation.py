"""Validates settings, and turns pydantic's errors into messages with the file, the key and the nearest valid name."""

import difflib
import re
import typing
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from devenv.config.model import Settings
from devenv.errors import UsageError, suggest

# What a value should have been, by pydantic's type of error.
_EXPECTED = {
    "tuple_type": 'a list, such as ["a", "b"]',
    "dict_type": "a table",
    "model_type": "a table",
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_parsing": "a whole number",
    "float_parsing": "a number",
}
_REFERENCE = "see `devenv help settings`"
_LONGEST_QUOTE = 60
# How alike a key must be to one of its own table, to count as a misspelling and not as misplaced.
_MISSPELLING_CUTOFF = 0.8


def validate(data: object, source: str, prefix: str = "") -> Settings:
    """Check the content of the file `source`. `prefix` is the table that holds it there, such as `tool.devenv.`."""
    try:
        return Settings.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the one to report.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        problem, hint = explain(first)
        key = prefix + _dotted(first["loc"])
        subject = f"`{key}`" if key else "the file"
        raise UsageError(f"{source}: {subject} {problem}", hint=hint) from None


def explain(details: ErrorDetails, reference: str = _REFERENCE) -> tuple[str, str]:
    """What is wrong, worded to follow the key's name, and a hint. `reference` says where the keys are described."""
    kind, given = details["type"], details["input"]
    if kind == "extra_forbidden":
        return "is not a setting", _nearest_key(details["loc"])
    if kind == "missing":
        return "is missing", f"add it; {reference}"
    if kind == "too_short":
        return "is empty", f"fill it in; {reference}"
    if kind == "literal_error":
        choices = re.findall(r"'(.*?)'", details["ctx"]["expected"])
        hint = suggest(str(given), choices) if choices else "this release lacks it; remove it"
        return f"cannot be {given!r}", hint
    if kind in _EXPECTED:
        return f"must be {_EXPECTED[kind]}, not {repr(given)[:_LONGEST_QUOTE]}", reference
    return f"is wrong: {details['msg'].removeprefix('Value error, ')}", reference


def _dotted(location: Sequence[int | str]) -> str:
    """A key as the user would write it, such as `checks[0].at`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location if part != "[key]")
    return "".join(parts).removeprefix(".")


def _table_in(annotation: Any) -> type[BaseModel] | None:
    """The model that a field holds: directly, or as the items of a list or a dictionary."""
    for kind in (annotation, *typing.get_args(annotation)):
        if not typing.get_origin(kind) and isinstance(kind, type) and issubclass(kind, BaseModel):
            return kind
    return None


def all_keys(model: type[BaseModel], path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The path of every key in a model. `NAME` stands for a name that the user chooses."""
    for name, field in model.model_fields.items():
        yield (*path, name)
        if table := _table_in(field.annotation):
            named = ("NAME",) if typing.get_origin(field.annotation) is dict else ()
            yield from all_keys(table, (*path, name, *named))


def _nearest_key(location: Sequence[int | str]) -> str:
    """A hint for an unknown key: a like one in the same table, or else the same one in another table."""
    *parents, word = (part for part in location if isinstance(part, str))
    if parents[:1] == ["targets"]:
        parents[1] = "NAME"
    keys = list(all_keys(Settings))
    siblings = [key[-1] for key in keys if list(key[:-1]) == parents]
    elsewhere = [key for key in keys if key[-1] == word]
    if not elsewhere or difflib.get_close_matches(word, siblings, cutoff=_MISSPELLING_CUTOFF):
        return suggest(word.lower(), siblings)
    meant = elsewhere[0]
    if len(meant) == 1:
        return f"did you mean `{word}`? It goes above all tables"
    return f"did you mean `{'.'.join(meant)}`?"
