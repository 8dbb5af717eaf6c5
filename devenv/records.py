"""Reads and writes records: the JSON files in which a stage remembers its inputs and its result."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from devenv.files import write_atomic
from devenv.log import suppress

R = TypeVar("R", bound=BaseModel)


def load(model: type[R], path: Path) -> R | None:
    """The record at `path`. None if it is absent or damaged, which only means that its stage runs again."""
    with suppress(OSError, ValidationError):
        if path.exists():
            return model.model_validate_json(path.read_bytes())
    return None


def save(record: BaseModel, path: Path) -> None:
    write_atomic(path, record.model_dump_json(indent=1).encode())
