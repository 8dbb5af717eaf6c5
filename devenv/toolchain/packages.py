"""Resolves and installs Python packages with uv."""

import csv
import dataclasses
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import uv
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from devenv import process
from devenv.config.variables import WORKSPACE
from devenv.config.workspace import Environment, cache_folder
from devenv.errors import ProvisionError
from devenv.files import write_atomic
from devenv.log import suppress
from devenv.progress import Progress
from devenv.toolchain.conda import GLIBC, NETWORK_HINT
from devenv.toolchain.lockfile import PythonInputs, PythonLock, PythonPackage

_logger = logging.getLogger(__name__)

_MACHINES = {"linux-64": "x86_64", "linux-aarch64": "aarch64"}
_HASH_OPTION = " --hash=sha256:"
_DOWNLOAD = re.compile(r"Downloading \S+ \(.*\)")


def _is_fully_installed(dist_info: Path) -> bool:
    """Whether uv finished installing a package. Its last step is to rewrite `RECORD` with its `INSTALLER` in it."""
    try:
        with (dist_info / "RECORD").open(encoding="utf-8", errors="replace", newline="") as record:
            files = {row[0] for row in csv.reader(record) if row}
    except OSError as error:
        _logger.debug("%s is not fully installed: %s", dist_info.name, error)
        return False
    return f"{dist_info.name}/INSTALLER" in files and all(os.path.lexists(dist_info.parent / file) for file in files)


def read_pins(text: str, root: Path) -> Iterator[PythonPackage]:
    """The packages in the requirements file that `uv pip compile` wrote for the workspace at `root`.

    uv's `pylock.toml` would not do: it has the hashes of only those wheels that fit the oldest supported system, and
    a newer machine installs others.
    """
    for line in text.replace("\\\n", " ").splitlines():
        pin, *hashes = (part.strip() for part in line.split(_HASH_OPTION))
        try:
            requirement = Requirement(pin)
        except InvalidRequirement:
            # A user's uv.toml can add comments and options. The line is not logged, since it may have credentials.
            _logger.debug("skipped a line of uv's output that is not a requirement")
            continue
        if requirement.url:
            source = requirement.url.replace(root.as_uri(), WORKSPACE)
            yield PythonPackage(name=requirement.name, source=source, sha256=tuple(hashes))
        for specifier in requirement.specifier:
            yield PythonPackage(name=requirement.name, version=specifier.version, sha256=tuple(hashes))


def _identity(package: PythonPackage) -> tuple[str, str | None, str | None]:
    return package.name, package.version, package.source


@dataclass(frozen=True)
class Uv:
    """Runs uv on one environment. `variables` are the environment variables under which it builds dependencies."""

    environment: Environment
    variables: Mapping[str, str]
    progress: Progress

    def create_venv(self, python: Path) -> None:
        """Replace the environment's venv with an empty one."""
        shutil.rmtree(self.environment.venv, ignore_errors=True)
        self._run("venv", "--no-project", "--python", python, self.environment.venv, failure="cannot make a venv")

    def resolve(self, inputs: PythonInputs, subdir: str, previous: PythonLock | None) -> PythonLock:
        """Pin every requirement, keeping the versions in `previous` where they still fit."""
        locked = {_identity(package): package for package in previous.packages} if previous else {}
        with tempfile.TemporaryDirectory() as scratch:
            wanted, excluded, pinned = (Path(scratch, name) for name in ("wanted.in", "excluded.in", "pinned.txt"))
            wanted.write_text("\n".join((*inputs.declared, *inputs.for_backends, *inputs.computed)))
            excluded.write_text("\n".join(inputs.built_here))
            # uv prefers the versions that its output file has already.
            pinned.write_text("".join(f"{self._pin(package)}\n" for package in locked.values()))
            self._run(
                *("pip", "compile", wanted, "--excludes", excluded, "--output-file", pinned, "--quiet"),
                *("--generate-hashes", "--no-header", "--no-annotate", "--python", self.environment.python),
                *("--python-platform", f"{_MACHINES[subdir]}-manylinux_{GLIBC.replace('.', '_')}"),
                failure="the Python requirements cannot be resolved",
                hint=f"check the project's requirements and `toolchain.pip`, or {NETWORK_HINT}",
            )
            resolved = read_pins(pinned.read_text(), self.environment.root)
        # A package that was locked before keeps the hashes that it had.
        return PythonLock(inputs=inputs, packages=tuple(locked.get(_identity(new), new) for new in resolved))

    def sync(self, lock: PythonLock) -> None:
        """Make the venv hold exactly the locked packages, except those from folders. uv checks every locked hash."""
        packages = [package for package in lock.packages if not self.folder_of(package)]
        pinned = self.environment.folder / "requirements.txt"
        lines = (_HASH_OPTION.join((self._pin(package), *package.sha256)) for package in packages)
        write_atomic(pinned, "".join(f"{line}\n" for line in lines))
        hashes = "--require-hashes" if all(package.sha256 for package in packages) else "--verify-hashes"
        args = ("pip", "sync", pinned, "--python", self.environment.python, hashes, "--allow-empty-requirements")
        self._forget_partial(packages)
        if self._try_offline(*args):
            return
        self._forget_partial(packages)
        self._run(
            *args,
            failure="the Python packages could not be installed",
            hint=f"a package whose hash differs from the lock is refused; otherwise {NETWORK_HINT}",
        )

    def folder_of(self, package: PythonPackage) -> Path | None:
        """The folder on this machine that a package is built from. None if it comes from anywhere else."""
        address = urlsplit(self._source_url(package))
        path = Path(unquote(address.path))
        return path if address.scheme == "file" and path.is_dir() else None

    def install_folder(self, package: PythonPackage) -> None:
        """Rebuild and install a package from its folder. uv would reuse its last wheel until the metadata changes."""
        args = (
            *("pip", "install", self._pin(package), "--python", self.environment.python),
            *("--no-deps", "--reinstall-package", package.name),
        )
        with tempfile.TemporaryDirectory() as scratch:
            # setuptools would keep its outputs in the folder, and reuse those that are newer than their sources.
            config = Path(scratch, "setup.cfg")
            config.write_text(f"[build]\nbuild_base = {scratch}\n[egg_info]\negg_base = {scratch}\n")
            out_of_tree = dataclasses.replace(self, variables={**self.variables, "DIST_EXTRA_CONFIG": str(config)})
            if not out_of_tree._try_offline(*args):
                out_of_tree._run(*args, failure=f"{package.name} could not be installed from its folder")

    def _forget_partial(self, packages: Sequence[PythonPackage]) -> None:
        """Remove the `.dist-info` of each half-installed package, since uv takes it for the whole package."""
        names = {canonicalize_name(package.name) for package in packages}
        for folder in self.environment.site_packages.glob("*.dist-info"):
            if canonicalize_name(folder.stem.rpartition("-")[0]) in names and not _is_fully_installed(folder):
                shutil.rmtree(folder)

    def install_wheel(self, wheel: Path) -> None:
        """Install a wheel that was built here, without its dependencies."""
        self._run(
            *("pip", "install", wheel, "--python", self.environment.python),
            *("--no-deps", "--no-index", "--reinstall", "--no-cache", "--link-mode", "copy"),
            failure=f"{wheel.name} could not be installed",
            hint="if it needs another Python, set `toolchain.python` in devenv.toml",
        )

    def _source_url(self, package: PythonPackage) -> str:
        return (package.source or "").replace(WORKSPACE, self.environment.root.as_uri())

    def _pin(self, package: PythonPackage) -> str:
        """The requirement that only this package meets."""
        if package.source:
            return f"{package.name} @ {self._source_url(package)}"
        return f"{package.name}=={package.version}"

    def _try_offline(self, *args: str | Path) -> bool:
        """Run uv from its cache alone, and say whether that worked. Online, it asks the index about what it has."""
        with suppress(ProvisionError):
            self._run(*args, "--offline", failure="uv cannot do this from its cache alone")
            return True
        return False

    def _run(self, *args: str | Path, failure: str, hint: str = "see the log") -> None:
        env = {
            "UV_CACHE_DIR": str(cache_folder() / "uv"),
            **self.variables,
            "UV_PYTHON_DOWNLOADS": "never",
        }
        if "PIP_INDEX_URL" in env and not {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} & env.keys():
            env["UV_DEFAULT_INDEX"] = env["PIP_INDEX_URL"]
        log = self.environment.log("packages")
        command = process.Command((uv.find_uv_bin(), "--color=never", *args), self.environment.root, env)
        result = process.run(command, log=log, on_line=self._report)
        if not result.ok:
            raise ProvisionError(failure, excerpt=result.tail(), hint=hint, log=log)

    def _report(self, line: str) -> None:
        """Show the lines of uv's output that tell of a download or a build."""
        if _DOWNLOAD.fullmatch(line):
            self.progress.note(line.replace("Downloading", "downloading", 1))
        elif line.lstrip().startswith("Building"):
            self.progress.tick(line.strip())
