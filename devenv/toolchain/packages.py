"""Resolves and installs Python packages with uv."""

import contextlib
import csv
import dataclasses
import importlib.metadata
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tomli
import tomli_w
import uv
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from devenv import process
from devenv.config.layers import package_name
from devenv.config.variables import WORKSPACE
from devenv.config.workspace import Environment, cache_folder
from devenv.errors import ProvisionError
from devenv.files import write_atomic
from devenv.log import suppress
from devenv.progress import Progress
from devenv.toolchain import build_packages, mirrors
from devenv.toolchain.channels import IGNORE_FILES_HINT, NETWORK_HINT
from devenv.toolchain.lockfile import PythonInputs, PythonLock, PythonPackage
from devenv.toolchain.origins import Origins
from devenv.toolchain.project_files.statement import portable
from devenv.toolchain.solver import MACHINES

_logger = logging.getLogger(__name__)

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


def _origin(package: importlib.metadata.Distribution) -> str:
    """The address of the folder that an editable package was installed from. Empty for any other."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    return str(origin["url"]) if origin.get("dir_info", {}).get("editable") else ""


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
            source = portable(requirement.url, root)
            yield PythonPackage(name=requirement.name, source=source, sha256=tuple(hashes))
        for specifier in requirement.specifier:
            yield PythonPackage(name=requirement.name, version=specifier.version, sha256=tuple(hashes))


def _identity(package: PythonPackage) -> tuple[str | None, ...]:
    return package.name, package.version, package.source, package.index


def _write_index_project(folder: Path, requirements: Iterable[str], origins: Origins) -> Path:
    """Write a pyproject.toml with those of the requirements that have an index. uv reads sources from no other file."""
    indexes = {text: origins.index_of(canonicalize_name(Requirement(text).name)) for text in requirements}
    named = {text: index for text, index in indexes.items() if index}
    settings = {
        "sources": {Requirement(text).name: {"index": index["name"]} for text, index in named.items()},
        "index": list(
            {index["name"]: {**index, "explicit": True, "default": False} for index in named.values()}.values()
        ),
    }
    project = {"name": "devenv-indexes", "version": "0", "dependencies": list(named)}
    path = folder / "pyproject.toml"
    path.write_text(tomli_w.dumps({"project": project, "tool": {"uv": settings}}), encoding="utf-8")
    return path


@dataclass(frozen=True)
class Uv:
    """Runs uv on one environment. `variables` are the environment variables under which it builds dependencies."""

    environment: Environment
    variables: Mapping[str, str]
    progress: Progress
    origins: Origins

    def create_venv(self, python: Path, *, at: Path | None = None) -> None:
        """Replace the environment's venv with an empty one, or make one in another folder."""
        folder = at or self.environment.venv
        shutil.rmtree(folder, ignore_errors=True)
        self._run("venv", "--no-project", "--python", python, folder, failure="cannot make a venv")

    def resolve(self, inputs: PythonInputs, previous: PythonLock | None, *, with_development: bool) -> PythonLock:
        """Pin every requirement, keeping the versions in `previous` where they still fit."""
        origins = self.origins
        locked = {_identity(package): package for package in previous.packages} if previous else {}
        texts = [*inputs.declared, *inputs.for_backends, *inputs.computed]
        if with_development:
            texts += origins.development()
        constraints, overruled = origins.constraints(texts, with_development=with_development)
        if overruled:
            self.progress.warn(f"a requirement rules out the project's own pin of {', '.join(overruled)}")
        lines = {
            "wanted.in": origins.located(texts),
            "constraints.in": constraints,
            "excluded.in": (*inputs.built_here, *(inputs.from_conda or ())),
            # uv prefers the versions that its output file has already, and keeps their hashes.
            "pinned.txt": map(self._pin, locked.values()),
        }
        with tempfile.TemporaryDirectory() as scratch:
            wanted, constrained, excluded, pinned = (Path(scratch, name) for name in lines)
            for name, content in lines.items():
                Path(scratch, name).write_text("".join(f"{line}\n" for line in content))
            system = f"{MACHINES[origins.platform]}-manylinux_{origins.glibc.replace('.', '_')}"
            self._run(
                *("pip", "compile", wanted, _write_index_project(Path(scratch), texts, origins), *self._index_options),
                *("--constraints", constrained, "--excludes", excluded, "--output-file", pinned, "--quiet"),
                *("--generate-hashes", "--no-header", "--no-annotate", "--python", self.environment.python),
                *("--python-platform", system),
                failure="the Python requirements cannot be resolved",
                hint=f"check the project's requirements and `toolchain.pip`, or {NETWORK_HINT}"
                + (f". {IGNORE_FILES_HINT}" if origins.statements else ""),
            )
            resolved = list(read_pins(pinned.read_text(), self.environment.root))
        direct = origins.with_index(texts)
        packages = []
        for package in resolved:
            index = origins.index_of(package.name) if package.name in direct and not package.source else None
            package = package.model_copy(update={"index": index["name"] if index else None})
            # A package that was locked before keeps the hashes that it had, unless its index may be another now.
            is_same_origin = previous is not None and previous.inputs.project == inputs.project
            packages.append(locked.get(_identity(package), package) if is_same_origin or not index else package)
        lock = PythonLock(inputs=inputs, packages=tuple(packages), without_development=(not with_development) or None)
        origins.check_hashes(lock)
        return lock

    @property
    def _index_options(self) -> list[str | Path]:
        return ["--project", self.origins.plan.main_project.folder, *self.origins.index_options]

    def differing(self, lock: PythonLock) -> set[str]:
        """The names of the packages that `sync` would add, replace or remove, by what it last installed."""
        listing = self.environment.folder / "requirements.txt"
        before = listing.read_text().splitlines() if listing.exists() else []
        return {canonicalize_name(package_name(line)) for line in set(before) ^ set(self._lines(lock.packages))}

    def _lines(self, packages: Iterable[PythonPackage]) -> list[str]:
        """The lines of a requirements file for those of the packages that are not from a folder."""
        kept = (package for package in packages if not self.folder_of(package))
        return [_HASH_OPTION.join((self._pin(package), *package.sha256)) for package in kept]

    def sync(self, lock: PythonLock) -> None:
        """Make the venv hold the locked packages, and no others but the projects and those from folders.

        uv checks every locked hash.
        """
        packages = [package for package in lock.packages if not self.folder_of(package)]
        self._forget_partial(packages)
        kept = {canonicalize_name(package.name) for package in lock.packages} - self.differing(lock)
        present = build_packages.installed(self.environment.site_packages)
        projects = {project.folder.as_uri() for project in self.origins.plan.projects}
        unwanted = [name for name, each in present.items() if name not in kept and _origin(each) not in projects]
        if unwanted:
            self._run(
                *("pip", "uninstall", "--python", str(self.environment.python), *unwanted),
                failure="Python packages could not be removed",
                hint="run `devenv clean`, then `devenv up`",
            )
        if plain := [package for package in packages if not package.index]:
            self._install(plain)
        if from_indexes := [package for package in packages if package.index]:
            self._install(from_indexes)
        write_atomic(
            self.environment.folder / "requirements.txt", "".join(f"{line}\n" for line in self._lines(packages))
        )

    @contextlib.contextmanager
    def _install_command(self, packages: Sequence[PythonPackage], python: Path) -> Iterator[tuple[str | Path, ...]]:
        """uv's arguments to install these packages as they are locked. Either all or none have their own index."""
        hashes = "--require-hashes" if all(package.sha256 for package in packages) else "--verify-hashes"
        with tempfile.TemporaryDirectory() as scratch:
            pinned = Path(scratch, "pinned.txt")
            pinned.write_text("\n".join(self._lines(packages)))
            files: tuple[str | Path, ...] = ("--requirements", pinned)
            if packages[0].index:
                project = _write_index_project(Path(scratch), map(self._pin, packages), self.origins)
                files = ("--requirements", project, "--constraints", pinned)
            yield ("pip", "install", *files, "--no-deps", "--python", python, hashes, *self._index_options)

    def _install(self, packages: Sequence[PythonPackage], *options: str) -> None:
        with self._install_command(packages, self.environment.python) as args:
            if self._try_offline(*args, *options):
                return
            self._forget_partial(packages)
            self._run(
                *args,
                *options,
                failure="the Python packages could not be installed",
                hint=f"a package whose hash differs from the lock is refused; otherwise {NETWORK_HINT}",
            )

    def reinstall(self, package: PythonPackage) -> None:
        """Replace whatever the venv has under this package's name with the locked package."""
        if self.folder_of(package):
            self.install_folder(package)
        else:
            self._install([package], "--reinstall-package", package.name)

    def install_from_source(self, package: PythonPackage, python: Path, variables: Mapping[str, str]) -> None:
        """Have another venv's `python` build a locked package from newly unpacked sources, with more variables."""
        building = dataclasses.replace(self, variables={**self.variables, **variables})
        with self._install_command([package], python) as args:
            building._run(
                *(*args, "--no-binary", package.name, "--no-build-isolation", "--no-cache"),
                failure=f"{package.name} could not be installed from its sources",
            )

    def has_only_wheels(self, package: PythonPackage) -> bool:
        """Whether a package's index answers, and lists no sdist of its locked version."""
        with tempfile.TemporaryDirectory() as scratch, suppress(ProvisionError):
            wanted, listing = Path(scratch, "wanted.in"), Path(scratch, "pylock.toml")
            wanted.write_text(self._pin(package))
            project = _write_index_project(Path(scratch), [self._pin(package)], self.origins)
            self._run(
                *("pip", "compile", wanted, project, *self._index_options, "--no-deps", "--quiet"),
                *("--output-file", listing, "--python", self.environment.python),
                failure=f"the files of {package.name} could not be listed",
            )
            return not any("sdist" in entry for entry in tomli.loads(listing.read_text())["packages"])
        return False

    def install_unlocked(self, requirements: Sequence[str], *, preferred: PythonLock) -> None:
        """Install requirements that are in no lock, with what they need. The `preferred` versions win if they fit."""
        if not requirements:
            return
        with tempfile.TemporaryDirectory() as scratch:
            wanted, pinned = Path(scratch, "wanted.in"), Path(scratch, "pinned.txt")
            wanted.write_text("\n".join(requirements))
            # uv prefers the versions that its output file has already.
            pinned.write_text("\n".join(self._pin(package) for package in preferred.packages if not package.source))
            project = _write_index_project(Path(scratch), requirements, self.origins)
            common = (project, "--python", self.environment.python, *self._index_options)
            resolve = ("pip", "compile", wanted, *common, "--output-file", pinned, "--quiet")
            install = ("pip", "install", "--requirements", pinned, "--requirements", *common)
            for args in (resolve, install):
                if not self._try_offline(*args):
                    self._run(*args, failure="its build requirements could not be installed", hint=NETWORK_HINT)

    def folder_of(self, package: PythonPackage) -> Path | None:
        """The folder on this machine that a package is built from. None if it comes from anywhere else."""
        address = urlsplit(self._source_url(package))
        path = Path(os.path.normpath(unquote(address.path)))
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
        env |= mirrors.pip_settings_for_uv(env, *self.origins.uv_settings.values())
        log = self.environment.log("packages")
        command = process.Command((uv.find_uv_bin(), "--color=never", *args), self.environment.root, env)
        result = process.run(command, log=log, on_line=self._report)
        if not result.ok:
            raise ProvisionError(failure, excerpt=process.mask(result.tail()), hint=hint, log=log)

    def _report(self, line: str) -> None:
        """Show the lines of uv's output that tell of a download or a build."""
        if _DOWNLOAD.fullmatch(line):
            self.progress.note(line.replace("Downloading", "downloading", 1))
        elif line.lstrip().startswith("Building"):
            self.progress.tick(line.strip())
