"""Makes, lists and removes the folders under `envs/`. One that devenv made is devenv's as a whole."""

import os
from pathlib import Path

from pydantic import BaseModel

from devenv import ownership, records
from devenv.config.workspace import STATE, Environment, split_environment_name

# All that the first release, which left no mark, put in an environment's folder.
_RELEASED_ENTRIES = {
    *("bashrc", "builds", "compile_commands.json", "cuda", "debugger", "executed", "journal"),
    *("records", "requirements.txt", "toolchain", "venv", "wrappers"),
}


class _AnyVenvRecord(BaseModel, frozen=True, defer_build=True):
    """What every release has written in the record of a venv."""

    root: Path
    interpreter: str
    generation: str


def _named_like_ours(root: Path) -> list[Environment]:
    folders = filter(ownership.is_plain_folder, sorted((root / STATE).glob("envs/*")))
    return [Environment(root, folder.name) for folder in folders if split_environment_name(folder.name)]


def _is_ours(environment: Environment) -> bool:
    if not ownership.is_plain_folder(environment.folder):
        return False
    return (
        ownership.is_marked(environment.folder) or records.load(_AnyVenvRecord, environment.record("venv")) is not None
    )


def made(root: Path) -> list[Environment]:
    """The environments that devenv made, whether or not it finished them."""
    return list(filter(_is_ours, _named_like_ours(root)))


def adopt(root: Path) -> None:
    """Mark the environments in a state folder of the first release, also those that it left half made."""
    for environment in _named_like_ours(root):
        if _is_ours(environment) or {entry.name for entry in environment.folder.iterdir()} <= _RELEASED_ENTRIES:
            ownership.mark(environment.folder)


def make_empty(environment: Environment) -> None:
    """Give the environment a marked folder with nothing in it. Raises if the folder is the user's."""
    folder = environment.folder
    is_free = not os.path.lexists(folder) or (ownership.is_plain_folder(folder) and not ownership.entries(folder))
    if not is_free and not _is_ours(environment):
        raise ownership.in_the_way(folder)
    ownership.mark(folder)
    # This goes first, so that a half-removed environment is never taken for a working one.
    environment.record("venv").unlink(missing_ok=True)
    ownership.empty_marked(folder)


def remove(environment: Environment) -> None:
    """Remove the environment's folder. Raises if the folder is the user's."""
    make_empty(environment)
    (environment.folder / ownership.MARK).unlink()
    environment.folder.rmdir()
