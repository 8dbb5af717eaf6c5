"""The record of an environment's venv, which says whether the environment can be used."""

import uuid
from pathlib import Path

from pydantic import BaseModel

from devenv import records
from devenv.config.workspace import Environment


class VenvRecord(BaseModel, frozen=True, defer_build=True):
    """The record of a venv."""

    root: Path
    interpreter: str
    # It changes whenever a package does that the build may use.
    generation: str
    # A digest of the locked packages, once all are installed.
    packages: str | None = None


def recorded(environment: Environment) -> VenvRecord | None:
    """The venv's record. None unless the environment is usable where it now is."""
    record = records.load(VenvRecord, environment.record("venv"))
    if record is None or record.root != environment.root:
        return None
    # On the host, a container's interpreter is a dangling link.
    has_python = environment.python.is_symlink() if environment.is_elsewhere else environment.python.exists()
    return record if has_python else None


def start_generation(environment: Environment, record: VenvRecord) -> VenvRecord:
    """Save the record with a new generation, so that the next build starts from empty folders."""
    record = record.model_copy(update={"generation": uuid.uuid4().hex})
    records.save(record, environment.record("venv"))
    return record
