"""Fetches the sources of a locked Python package: its sdist, its archive, or its git commit.

uv knows the project's indexes and the user's credentials, and checks the locked hashes. It has no command that only
downloads, so it is asked to install from source, in a venv whose Python copies the sources in place of building them.
"""

import shutil
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from devenv import data
from devenv.errors import ProvisionError
from devenv.toolchain.channels import NETWORK_HINT
from devenv.toolchain.lockfile import PythonPackage
from devenv.toolchain.packages import Uv

_SCRIPT = data.SCRIPTS / "keep_sources.py"
_DESTINATION_VARIABLE = "DEVENV_DEBUG_KEEP_SOURCES"


def why_unsupported(package: PythonPackage) -> str | None:
    """Why the address that a package is locked to leads to no sources that can be kept. None if it may."""
    address = urlsplit(package.source or "")
    if address.path.endswith(".whl"):
        return "its requirement names a wheel"
    if "subdirectory=" in address.fragment:
        return "it is in a subdirectory of its repository or archive"
    return None


def fetch(uv: Uv, package: PythonPackage, destination: Path, *, otherwise: str) -> None:
    """Unpack the sources as the new folder `destination`. `otherwise` is the next step if there are none."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        venv = Path(scratch, "venv")
        uv.create_venv(uv.environment.python, at=venv)
        site = next(venv.glob("lib/python*/site-packages"))
        shutil.copy(_SCRIPT, site)
        (site / "keep_sources.pth").write_text(f"import {_SCRIPT.stem}\n")
        try:
            uv.install_from_source(package, venv / "bin/python", {_DESTINATION_VARIABLE: str(destination)})
        except ProvisionError as error:
            if not destination.is_dir():
                raise _explain(uv, package, error, otherwise) from None
    if not destination.is_dir():
        # uv builds a package of its own back end without starting Python.
        raise ProvisionError(f"{package.name} is plain Python, so it has no debug build", hint=otherwise)


def _explain(uv: Uv, package: PythonPackage, error: ProvisionError, otherwise: str) -> ProvisionError:
    if not package.source and uv.has_only_wheels(package):
        return ProvisionError(
            f"{package.name} {package.version} has no sdist, so there are no sources to build in debug",
            hint=f"require it from its repository, as `{package.name} @ git+URL` in `toolchain.pip`; or {otherwise}",
        )
    return ProvisionError(
        f"the sources of {package.name} could not be fetched",
        excerpt=error.excerpt,
        hint=f"sources whose hash is not in the lock are refused; otherwise {NETWORK_HINT}",
        log=error.log,
    )
