"""Writes the records that `replay` reads. `state.replay_records` decides which files they depend on."""

import marshal
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from devenv.fastpath import digests
from devenv.files import write_atomic
from devenv.inputs.stamps import stamp

# A record holds the values of environment variables.
_OWNER_ONLY = 0o700


@dataclass(frozen=True)
class RecordKey:
    """The calls that a record is for: this command, with any of these profiles, in this runtime."""

    root: Path
    command: str
    profiles: Sequence[str]
    runtime: str


@dataclass(frozen=True)
class Listings:
    """The stamp and the digest of each folder in which a new file with one of these names or endings would matter."""

    folders: dict[str, tuple[str, str]]
    names: frozenset[str]
    endings: tuple[str, ...]

    @classmethod
    def read(cls, folders: Iterable[str], names: frozenset[str], endings: tuple[str, ...]) -> "Listings":
        found = {folder: (stamp(folder), digests.of_listing(folder, names, endings)) for folder in folders}
        return cls(found, names, endings)


@dataclass(frozen=True)
class ProofOutput:
    """What a replayed `up` prints: `stages` on stderr, and `text` or `json` on stdout."""

    stages: str
    text: str
    json: str


def stamps_of(paths: Iterable[Path | str]) -> dict[str, str]:
    return {str(path): stamp(path) for path in paths}


def write_run(
    key: RecordKey, stamps: Mapping[str, str], listings: Listings, env: Mapping[str, str], warning: str | None
) -> Path:
    """Record a `run`, whose program gets the environment variables `env`. Returns the record's path."""
    return _write(
        key,
        stamps,
        set={name: value for name, value in env.items() if os.environ.get(name) != value},
        unset=[name for name in os.environ if name not in env],
        warning=f"warning: {warning}\n" if warning else "",
        listings=listings.folders,
        names=listings.names,
        endings=listings.endings,
    )


def write_proof(key: RecordKey, stamps: Mapping[str, str], folders: list[str], tree: str, output: ProofOutput) -> Path:
    """Record an `up`. `tree` is the digest of all the files in `folders`. Returns the record's path."""
    return _write(key, stamps, folders=folders, tree=tree, stages=output.stages, text=output.text, json=output.json)


@dataclass(frozen=True)
class ContainerRoute:
    """How to reach the devenv in a running container, which has records of its own."""

    socket: str
    container: str
    # The environment variables that it gets: the host's current values of `passed`, and `env`.
    passed: list[str]
    env: dict[str, str]


def write_route(key: RecordKey, stamps: Mapping[str, str], route: ContainerRoute) -> Path:
    """Record that a command is forwarded to a container. Returns the record's path."""
    return _write(key, stamps, socket=route.socket, container=route.container, passed=route.passed, set=route.env)


def _write(key: RecordKey, stamps: Mapping[str, str], **content: object) -> Path:
    record = {
        "profile": list(key.profiles),
        "runtime": [key.runtime],
        "stamps": dict(stamps),
        "folders": [],
        "listings": {},
        **content,
    }
    path = Path(digests.record_path(str(key.root), key.command))
    path.parent.mkdir(mode=_OWNER_ONLY, exist_ok=True)
    write_atomic(path, marshal.dumps(record))
    return path
