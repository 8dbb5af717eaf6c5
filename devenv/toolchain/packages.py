"""Resolves and installs Python packages with uv."""

import contextlib
import csv
import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import uv
from packaging.utils import canonicalize_name

from devenv import process
from devenv.config.variables import WORKSPACE
from devenv.config.workspace import Environment, cache_folder
from devenv.errors import ProvisionError
from devenv.files import write_atomic
from devenv.progress import Progress
from devenv.toolchain.conda import GLIBC, NETWORK_HINT
from devenv.toolchain.lockfile import PythonInputs, PythonLock, PythonPackage

_MACHINES = {"linux-64": "x86_64", "linux-aarch64": "aarch64"}
_PIN = re.compile(r"([\w.-]+)(?:==(\S+)| @ (\S+))")
_DOWNLOAD = re.compile(r"Downloading \S+ \(.*\)")


def _is_whole(dist_info: Path) -> bool:
    """uv's last step is to write `RECORD` anew, with its own `INSTALLER` in it."""
    try:
        with (dist_info / "RECORD").open(encoding="utf-8", errors="replace", newline="") as record:
            files = {row[0] for row in csv.reader(record) if row}
    except OSError:
        return False
    return f"{dist_info.name}/INSTALLER" in files and all(os.path.lexists(dist_info.parent / file) for file in files)


@dataclass(frozen=True)
class Uv:
    """uv, at work on one environment. `variables` are those under which dependencies are built."""

    environment: Environment
    variables: Mapping[str, str]
    progress: Progress

    def create_venv(self, python: Path) -> None:
        shutil.rmtree(self.environment.venv, ignore_errors=True)
        self._run("venv", "--no-project", "--python", python, self.environment.venv, failure="cannot make a venv")

    def resolve(self, inputs: PythonInputs, subdir: str, previous: PythonLock | None) -> PythonLock:
        """Pin every requirement, keeping the versions in `previous` where they still fit."""
        kept = {(p.name, p.version, p.source): p for p in previous.packages} if previous else {}
        with tempfile.TemporaryDirectory() as scratch:
            wanted, excluded, pinned = (Path(scratch, name) for name in ("wanted.in", "excluded.in", "pinned.txt"))
            wanted.write_text("\n".join((*inputs.declared, *inputs.for_backends, *inputs.computed)))
            excluded.write_text("\n".join(inputs.built_here))
            pinned.write_text("".join(f"{self._pin(package)}\n" for package in kept.values()))
            self._run(
                *("pip", "compile", wanted, "--excludes", excluded, "--output-file", pinned, "--quiet"),
                *("--generate-hashes", "--no-header", "--no-annotate", "--python", self.environment.python),
                *("--python-platform", f"{_MACHINES[subdir]}-manylinux_{GLIBC.replace('.', '_')}"),
                failure="the Python requirements cannot be resolved",
                hint=f"check the project's requirements and `toolchain.pip`, or {NETWORK_HINT}",
            )
            packages = [kept.get((p.name, p.version, p.source), p) for p in self._read_pins(pinned.read_text())]
        return PythonLock(inputs=inputs, packages=tuple(packages))

    def sync(self, lock: PythonLock) -> None:
        """Make the venv hold exactly the locked packages, but for folders. uv checks each hash that it is given."""
        lock = lock.model_copy(update={"packages": [p for p in lock.packages if not self.folder_of(p)]})
        pinned = self.environment.folder / "requirements.txt"
        lines = (self._pin(p) + "".join(f" --hash=sha256:{h}" for h in p.sha256) for p in lock.packages)
        write_atomic(pinned, "".join(f"{line}\n" for line in lines))
        hashes = "--require-hashes" if all(package.sha256 for package in lock.packages) else "--verify-hashes"
        sync: list[str | Path] = ["pip", "sync", pinned, "--python", self.environment.python, hashes]
        sync.append("--allow-empty-requirements")
        self._forget_partial(lock)
        # Otherwise uv asks the index again about what it already has.
        with contextlib.suppress(ProvisionError):
            return self._run(*sync, "--offline", failure="")
        self._forget_partial(lock)
        return self._run(
            *sync,
            failure="the Python packages could not be installed",
            hint=f"a package whose hash differs from the lock is refused; otherwise {NETWORK_HINT}",
        )

    def folder_of(self, package: PythonPackage) -> Path | None:
        """The folder on this machine that a package is built from, if it is."""
        address = urlsplit((package.source or "").replace(WORKSPACE, self.environment.root.as_uri()))
        path = Path(unquote(address.path))
        return path if address.scheme == "file" and path.is_dir() else None

    def install_folder(self, package: PythonPackage) -> None:
        """Build it anew. uv would reuse its last wheel until the project's metadata changes."""
        install: list[str | Path] = ["pip", "install", self._pin(package), "--python", self.environment.python]
        install += ["--no-deps", "--reinstall-package", package.name]
        with tempfile.TemporaryDirectory() as scratch:
            # setuptools would keep its outputs in the folder, and reuse those that are newer than their sources.
            Path(scratch, "setup.cfg").write_text(
                f"[build]\nbuild_base = {scratch}\n[egg_info]\negg_base = {scratch}\n"
            )
            own = dataclasses.replace(self, variables={**self.variables, "DIST_EXTRA_CONFIG": f"{scratch}/setup.cfg"})
            with contextlib.suppress(ProvisionError):
                return own._run(*install, "--offline", failure="")
            return own._run(*install, failure=f"{package.name} could not be installed from its folder")

    def _forget_partial(self, lock: PythonLock) -> None:
        """uv takes a package for installed once it has a `.dist-info`, also if the rest was never copied."""
        names = {canonicalize_name(package.name) for package in lock.packages}
        for folder in self.environment.site_packages.glob("*.dist-info"):
            if canonicalize_name(folder.stem.rpartition("-")[0]) in names and not _is_whole(folder):
                shutil.rmtree(folder)

    def install_wheel(self, wheel: Path) -> None:
        self._run(
            *("pip", "install", wheel, "--python", self.environment.python),
            *("--no-deps", "--no-index", "--reinstall", "--no-cache", "--link-mode", "copy"),
            failure=f"{wheel.name} could not be installed",
            hint="if it needs another Python, set `toolchain.python` in devenv.toml",
        )

    def _pin(self, package: PythonPackage) -> str:
        if package.source:
            return f"{package.name} @ {package.source.replace(WORKSPACE, self.environment.root.as_uri())}"
        return f"{package.name}=={package.version}"

    def _read_pins(self, text: str) -> Iterator[PythonPackage]:
        for line in text.replace("\\\n", " ").splitlines():
            if pin := _PIN.match(line):
                yield PythonPackage(
                    name=pin[1],
                    version=pin[2],
                    source=pin[3] and pin[3].replace(self.environment.root.as_uri(), WORKSPACE),
                    sha256=tuple(re.findall(r"--hash=sha256:(\w+)", line)),
                )

    def _run(self, *args: str | Path, failure: str, hint: str = "see the log") -> None:
        variables = {
            "UV_CACHE_DIR": str(cache_folder() / "uv"),
            **self.variables,
            "UV_PYTHON_DOWNLOADS": "never",
        }
        if "PIP_INDEX_URL" in variables and not {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} & variables.keys():
            variables["UV_DEFAULT_INDEX"] = variables["PIP_INDEX_URL"]
        log = self.environment.log("packages")
        command = process.Command((uv.find_uv_bin(), "--color=never", *args), self.environment.root, variables)
        result = process.run(command, log=log, on_line=self._report)
        if not result.ok:
            raise ProvisionError(failure, excerpt=result.tail(), hint=hint, log=log)

    def _report(self, line: str) -> None:
        if _DOWNLOAD.fullmatch(line):
            self.progress.note(line.replace("Downloading", "downloading", 1))
        elif line.lstrip().startswith("Building"):
            self.progress.tick(line.strip())
