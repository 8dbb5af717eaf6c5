"""The paths of the workspace, its state folder, its environments and the shared cache."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import platformdirs

from devenv.config import runtimes
from devenv.config.layers import SETTINGS_FILE
from devenv.files import value_digest
from devenv.inputs import paths

STATE = paths.STATE
LOCK_FILE = f"{SETTINGS_FILE}.lock"
# The folder of a private workspace's lock, and the record that makes it private.
PRIVATE = f"{STATE}/private"
PRIVATE_RECORD = f"{PRIVATE}/tracked-files.json"
# The stages that keep a log. `clean` removes these logs, and no other file beside them.
Log = Literal["build", "image", "packages"]
_SLUG_DIGEST_LENGTH = 6


def find_root(start: Path) -> Path:
    """The nearest folder at or above `start` that is a workspace, looking no higher than a git checkout's top."""
    return Path(paths.find_root(str(start)))


def cache_folder() -> Path:
    """The folder of the cache that all workspaces share."""
    chosen = os.environ.get("DEVENV_DEBUG_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_cache_path("devenv-debug")


def slug(text: str) -> str:
    """A file name for `text`, distinct from that of any other text."""
    if re.fullmatch(r"\w[\w.-]*", text, re.ASCII):
        return text
    readable = re.sub(r"[^A-Za-z0-9]+", "-", Path(text).stem).strip("-") or "x"
    return f"{readable}-{value_digest(text)[:_SLUG_DIGEST_LENGTH]}"


def split_environment_name(name: str) -> tuple[str, str] | None:
    """Split an environment's name into its profile's slug and its kind. None if devenv gives no such name."""
    found = re.fullmatch(f"(.+?)-({'|'.join(runtimes.KINDS)})", name)
    return (found[1], found[2]) if found else None


@dataclass(frozen=True)
class Environment:
    """The folder of one profile in one runtime, such as `native-debug-local`."""

    root: Path
    name: str

    @functools.cached_property
    def kind(self) -> runtimes.EnvironmentKind:
        """This environment's row in the table of runtimes."""
        parts = split_environment_name(self.name)
        assert parts is not None, self.name
        return runtimes.KINDS[parts[1]]

    @property
    def is_elsewhere(self) -> bool:
        """Whether this environment works only in a container, and this devenv is outside it."""
        return self.kind.is_forwarded and not runtimes.in_image()

    @property
    def state(self) -> Path:
        return self.root / STATE

    @property
    def folder(self) -> Path:
        return self.state / "envs" / self.name

    @property
    def toolchain(self) -> Path:
        """A link to the conda prefix, which workspaces with the same lock share."""
        return self.folder / "toolchain"

    @property
    def venv(self) -> Path:
        return self.folder / "venv"

    @property
    def bin(self) -> Path:
        return self.venv / "bin"

    @property
    def python(self) -> Path:
        return self.bin / "python"

    @property
    def site_packages(self) -> Path:
        return next(self.venv.glob("lib/python*/site-packages"))

    @property
    def builds(self) -> Path:
        return self.folder / "builds"

    def build_folder(self, project_folder: Path) -> Path:
        """The folder in which a project of the workspace is built."""
        relative = os.path.relpath(project_folder, self.root)
        return self.builds / ("main" if relative == "." else f"in-{slug(relative)}")

    @property
    def build_variables(self) -> Path:
        """The file with the environment variables that provisioning has chosen for builds."""
        return self.record("build-variables")

    @property
    def host_devenv(self) -> Path:
        """The script by which an editor on the host reaches devenv, while `bin` is a container's."""
        return self.state / "host" / "devenv"

    @property
    def links(self) -> dict[str, Path]:
        """The names in the state folder that editors use, and where each leads while this environment is current.

        With `pyvenv.cfg` and `lib` beside it, `bin/python` is both a real executable and the venv's.
        """
        return {
            **{name: self.venv / name for name in ("bin", "lib", "pyvenv.cfg")},
            **{name: self.folder / name for name in ("toolchain", "debugger", "compile_commands.json")},
            "build": self.build_folder(self.root),
        }

    def record(self, stage: str) -> Path:
        """The file in which a stage records what it last did."""
        return self.folder / "records" / f"{stage}.json"

    def log(self, stage: Log) -> Path:
        return self.state / "logs" / f"{stage}.log"
