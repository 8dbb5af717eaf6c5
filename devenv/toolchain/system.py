"""The `system` runtime: a venv over the active interpreter's packages, and what the machine lacks."""

import importlib.metadata
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel

from devenv import process
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError
from devenv.files import write_atomic
from devenv.toolchain.activation import host_env

_DESCRIBE = """
import json, platform, site, sys
folders = site.getsitepackages()
if site.ENABLE_USER_SITE:
    folders.append(site.getusersitepackages())
print(json.dumps({"executable": sys.executable, "version": platform.python_version(), "sites": folders}))
"""


class SystemPython(BaseModel, frozen=True, defer_build=True):
    """An interpreter of the machine's. `sites` are the folders of its installed packages."""

    executable: Path
    version: str
    sites: tuple[Path, ...]


def active_interpreter() -> SystemPython:
    """The Python that PATH leads to. It is asked for its own path, since it may be a shim."""
    env = host_env()
    python = shutil.which("python3", path=env["PATH"]) or shutil.which("python", path=env["PATH"])
    if python is None:
        raise ProvisionError("there is no python3 on PATH", hint="activate one, or use `--runtime local`")
    answer = process.ask(process.Command((python, "-c", _DESCRIBE), env=env))
    if not answer.ok:
        raise ProvisionError(f"{python} does not run", excerpt=answer.tail(), hint="activate a working Python")
    return SystemPython.model_validate(json.loads(answer.output.splitlines()[-1]))


def share_packages(interpreter: SystemPython, environment: Environment) -> None:
    """Make the interpreter's packages importable in the environment, through a `.pth` file.

    `--system-site-packages` would skip an active venv. The file's name sorts last, so that our own builds come first.
    """
    lines = (f"import site; site.addsitedir({str(folder)!a})\n" for folder in interpreter.sites)
    write_atomic(environment.site_packages / "zz_devenv_system.pth", "".join(lines))


def missing_packages(interpreter: SystemPython, requirements: Iterable[str]) -> list[str]:
    """The requirements that apply to this interpreter, and that its packages do not meet."""
    found = list(importlib.metadata.distributions(path=[str(folder) for folder in interpreter.sites]))
    # Of two copies of a package, the one earlier on the path counts.
    versions = {canonicalize_name(dist.metadata["Name"] or ""): dist.version for dist in reversed(found)}
    markers = {
        "python_full_version": interpreter.version,
        "python_version": interpreter.version.rsplit(".", 1)[0],
    }
    missing = []
    for requirement in map(Requirement, requirements):
        if requirement.marker and not requirement.marker.evaluate(markers):
            continue
        version = versions.get(canonicalize_name(requirement.name))
        if version is None or not requirement.specifier.contains(version, prereleases=True):
            missing.append(f"{requirement.name}{requirement.specifier}")
    return missing


def missing_tools(names: Iterable[str]) -> list[str]:
    """The programs among these that are not on the host's PATH."""
    path = host_env()["PATH"]
    return [name for name in dict.fromkeys(names) if not shutil.which(name, path=path)]
