"""What each stage remembers, so that it is skipped when its inputs are the same."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from devenv.files import write_atomic

R = TypeVar("R", bound=BaseModel)


def load(kind: type[R], path: Path) -> R | None:
    """A record that is absent or damaged only means that its stage runs again."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def save(record: BaseModel, path: Path) -> None:
    write_atomic(path, record.model_dump_json(indent=1).encode())
