"""Reads and writes devenv.toml.lock: names, versions and hashes per profile and platform, and no download addresses."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import tomli_w
from pydantic import BaseModel, Field, ValidationError

from devenv import ownership
from devenv.errors import UsageError
from devenv.files import file_digest, write_atomic
from devenv.textfile import MIB, read_toml

FORMAT = 1
# The oldest system that a lock is for, unless the settings name a newer one.
GLIBC = "2.28"
_SIZE_LIMIT = 64 * MIB
_HEADER = "# Written by `devenv lock`. Commit it, and change it only through devenv.\n"
_RESTORE_HINT = "restore it from git, or delete it and run `devenv lock`"

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Word = Annotated[str, Field(pattern=r"^\w[\w.+!-]*$")]


class CondaPackage(BaseModel, frozen=True, defer_build=True):
    """One locked conda package. `channel` is a name, and its address comes from the machine."""

    name: Word
    version: Word
    build: Word
    channel: str
    subdir: Word
    file: Word
    sha256: Sha256
    size: int


class CondaProjectInputs(BaseModel, frozen=True, defer_build=True):
    """What the project's own files asked of the solver, and the system that it solved for."""

    specs: tuple[str, ...] = ()
    library_signs: tuple[str, ...] = ()
    glibc: str = GLIBC
    cuda: str = ""


class CondaProject(BaseModel, frozen=True, defer_build=True):
    """What was locked for the project's sake: those of its `packages` that could be, and the C `libraries`."""

    inputs: CondaProjectInputs
    packages: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    # Whether the lock stems from one of the first release, whose builds could use the host's libraries.
    sees_host: bool = False


class CondaLock(BaseModel, frozen=True, defer_build=True):
    """The channels and specs that were asked for, and the packages that they were solved to."""

    channels: tuple[str, ...]
    specs: tuple[str, ...]
    packages: tuple[CondaPackage, ...]
    # None in a section that the first release locked.
    project: CondaProject | None = None
    # Beside a free-threaded Python: the debuggers and what they need, which are installed in a prefix of their own.
    debuggers: tuple[CondaPackage, ...] | None = None

    @property
    def all_packages(self) -> tuple[CondaPackage, ...]:
        return (*self.packages, *(self.debuggers or ()))

    @property
    def sees_host(self) -> bool:
        return self.project is None or self.project.sees_host

    @property
    def glibc(self) -> str:
        return self.project.inputs.glibc if self.project else GLIBC

    def version_of(self, name: str) -> str:
        """The locked version of a package, or an empty string if it is not locked."""
        return next((package.version for package in self.all_packages if package.name == name), "")


class PythonPackage(BaseModel, frozen=True, defer_build=True):
    """One locked Python package.

    `source` is set only where a requirement names its own: a git commit, an archive or a folder. `index` is the
    name of the project's index that it must come from.
    """

    name: Word
    version: Word | None = None
    source: Annotated[str, Field(pattern=r"^[^\r\n]+$")] | None = None
    index: str | None = None
    sha256: tuple[Sha256, ...] = ()


class PythonProject(BaseModel, frozen=True, defer_build=True):
    """What the project's own files said: a digest of each of those `files`, and the build's opt-in `switches`."""

    files: dict[str, str] = {}
    switches: dict[str, str] = {}
    glibc: str = GLIBC


class PythonInputs(BaseModel, frozen=True, defer_build=True):
    """The requirements that the Python packages were resolved from.

    `declared` are stated in files, `for_backends` come from the build back ends' hooks, and `computed` from the
    metadata that those compute. `built_here` names the workspace's own projects, which are not locked, and
    `from_conda` the packages that the toolchain has because the project's conda files ask for them.
    """

    python: str
    declared: tuple[str, ...]
    for_backends: tuple[str, ...] = ()
    computed: tuple[str, ...] = ()
    built_here: tuple[str, ...] = ()
    from_conda: tuple[str, ...] | None = None
    # None in a section that the first release locked.
    project: PythonProject | None = None


class PythonLock(BaseModel, frozen=True, defer_build=True):
    """The requirements that were asked for, and the packages that they were resolved to."""

    inputs: PythonInputs
    packages: tuple[PythonPackage, ...]
    # Set if the project's requirements for development could not be installed with the others.
    without_development: bool | None = None


class Section(BaseModel, frozen=True, defer_build=True):
    """What is locked for one profile on one platform."""

    conda: CondaLock
    python: PythonLock | None = None


class Lock(BaseModel, frozen=True, defer_build=True):
    """The whole file. `profiles` holds a section by profile and then by platform."""

    version: int = FORMAT
    profiles: dict[str, dict[str, Section]] = {}

    def section(self, profile: str, platform: str) -> Section | None:
        return self.profiles.get(profile, {}).get(platform)


def read(path: Path) -> Lock:
    """The lock at `path`, or an empty one if there is no file."""
    return _read(path, file_digest(path)) if path.exists() else Lock()


@functools.lru_cache(1)
def _read(path: Path, digest: str) -> Lock:
    """Parse the lock. One command asks several times, so the result is cached by the file's digest."""
    try:
        content = read_toml(path, _SIZE_LIMIT)
    except UsageError as error:
        raise UsageError(error.message, hint=_RESTORE_HINT) from None
    if "profiles" not in content and content.keys() - {"version"}:
        raise ownership.in_the_way(path)
    version = content.get("version")
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(f"{path} has format {version}, and this devenv reads up to {FORMAT}", hint="upgrade devenv")
    try:
        return Lock.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise UsageError(f"{path} is damaged at `{key}`: {first['msg']}", hint=_RESTORE_HINT) from None


def store(path: Path, profile: str, platform: str, section: Section) -> None:
    """Put one section in the lock, and leave the others as they are."""
    lock = read(path)
    if lock.section(profile, platform) == section:
        return
    platforms = dict(sorted({**lock.profiles.get(profile, {}), platform: section}.items()))
    updated = Lock(profiles=dict(sorted({**lock.profiles, profile: platforms}.items())))
    write_atomic(path, _HEADER + tomli_w.dumps(updated.model_dump(exclude_none=True), indent=2), follow_links=True)


def differences(kind: str, locked: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """A message for each item that was removed or added since it was locked. `kind` is the noun for an item."""
    before, after = set(locked), set(wanted)
    return [
        *(f"{kind} `{item}` was removed" for item in sorted(before - after)),
        *(f"{kind} `{item}` was added" for item in sorted(after - before)),
    ]
