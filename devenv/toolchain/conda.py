"""Installs locked conda packages with py-rattler."""

import os
import platform
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from devenv import ownership
from devenv.config.debuggers import DEBUGGERS
from devenv.config.workspace import cache_folder
from devenv.errors import ProvisionError, UsageError
from devenv.files import value_digest
from devenv.mutex import hold
from devenv.process import mask
from devenv.progress import Progress, count
from devenv.toolchain import cache_folders, channels
from devenv.toolchain.cache_folders import COMPLETE
from devenv.toolchain.channels import NETWORK_HINT
from devenv.toolchain.conda_inputs import version_key
from devenv.toolchain.lockfile import GLIBC, CondaLock, CondaPackage

if TYPE_CHECKING:
    import rattler

_PLATFORMS = {"x86_64": "linux-64", "amd64": "linux-64", "aarch64": "linux-aarch64", "arm64": "linux-aarch64"}
# Inside a toolchain whose own Python the debuggers cannot use.
DEBUGGERS_PREFIX = "debuggers"
_BYTES_PER_MB = 1e6


def platform_name() -> str:
    """Like `current_platform`, for the `system` runtime too, which runs on any processor and locks nothing."""
    return _PLATFORMS.get(platform.machine().lower(), "linux-64")


def current_platform() -> str:
    """conda's name for this machine's platform, such as `linux-64`."""
    machine = platform.machine().lower()
    if machine not in _PLATFORMS:
        raise UsageError(f"there is no locked toolchain for {machine}", hint="use `--runtime system`")
    return _PLATFORMS[machine]


def require_supported_host(glibc: str = GLIBC) -> None:
    """Refuse a machine that packages for this glibc cannot run on."""
    library, version = platform.libc_ver()
    if sys.platform != "linux" or library != "glibc" or version_key(version) < version_key(glibc):
        raise UsageError(
            f"the `local` runtime needs Linux with glibc {glibc} or later", hint="use `--runtime container`"
        )


def toolchain_id(lock: CondaLock) -> str:
    """The name of the prefix that holds these packages."""
    return value_digest([package.sha256 for package in lock.all_packages])


def debugger_programs(lock: CondaLock) -> list[str]:
    """The programs of the debuggers' prefix that the toolchain's `bin` links to."""
    debuggers = (DEBUGGERS.get(package.name) for package in lock.debuggers or ())
    return [name for debugger in debuggers if debugger for name in (debugger.name, *debugger.other_programs)]


def ensure(lock: CondaLock, subdir: str, progress: Progress) -> Path:
    """Return the prefix with exactly these packages, installing it if needed. Workspaces with one lock share it."""
    prefix = cache_folder() / "toolchains" / toolchain_id(lock)
    in_image = os.environ.get("DEVENV_DEBUG_TOOLCHAINS")
    if in_image and Path(in_image, prefix.name, COMPLETE).exists():
        return Path(in_image, prefix.name)
    if (prefix / COMPLETE).exists():
        return prefix
    # Before the lock file is made, which would make this look like a cache of the first release.
    cache_folders.adopt()
    with hold(prefix.with_suffix(".lock"), "waiting for another devenv that is installing this toolchain", progress):
        if not (prefix / COMPLETE).exists():
            if prefix.is_symlink():
                raise ownership.in_the_way(prefix)
            shutil.rmtree(prefix, ignore_errors=True)
            install(lock.packages, subdir, prefix, progress)
            if lock.debuggers:
                install(lock.debuggers, subdir, prefix / DEBUGGERS_PREFIX, progress)
                for name in debugger_programs(lock):
                    (prefix / "bin" / name).symlink_to(f"../{DEBUGGERS_PREFIX}/bin/{name}")
            (prefix / COMPLETE).touch()
    return prefix


def install(packages: Sequence[CondaPackage], subdir: str, prefix: Path, progress: Progress) -> None:
    """Download and install the packages into `prefix`. rattler checks each one's hash."""
    import asyncio

    import rattler

    cache = cache_folders.claim("conda")
    absent = [p for p in packages if not (cache / f"{p.name}-{p.version}-{p.build}").is_dir()]
    if absent:
        megabytes = sum(package.size for package in absent) / _BYTES_PER_MB
        progress.note(f"downloading {count(len(absent), 'conda package')}, {megabytes:.0f} MB, into {cache_folder()}")
    progress.start("toolchain", f"installing {count(len(packages), 'package')}")
    addresses = {name: channels.channel(name).base_url.rstrip("/") for name in {each.channel for each in packages}}
    try:
        with channels.client() as client:
            installing = rattler.install(
                [_record(package, addresses[package.channel]) for package in packages],
                prefix,
                cache_dir=cache,
                platform=rattler.Subdir(subdir),
                show_progress=False,
                client=client,
                reporter=cast("rattler.InstallerReporter", _Reporter(progress, len(packages))),
            )
            asyncio.run(installing)
    except Exception as error:  # rattler's errors share no base class
        raise ProvisionError(
            "the toolchain could not be installed",
            excerpt=mask(str(error)),
            hint=f"a package whose hash differs from the lock is refused; otherwise {NETWORK_HINT}",
        ) from None


def _record(package: CondaPackage, base: str) -> "rattler.RepoDataRecord":
    """A locked package as rattler wants it, under this machine's address for its channel."""
    import rattler

    record = rattler.PackageRecord(
        package.name,
        package.version,
        rattler.BuildString(package.build),
        build_number=0,
        subdir=package.subdir,
        sha256=bytes.fromhex(package.sha256),
        size=package.size,
    )
    return rattler.RepoDataRecord(record, package.file, f"{base}/{package.subdir}/{package.file}", base)


class _Reporter:
    """Counts the packages that are installed. rattler's other callbacks get the 0 that they expect."""

    def __init__(self, progress: Progress, total: int) -> None:
        self.progress = progress
        self.total = total
        self.linked = 0

    def on_link_complete(self, index: int) -> None:
        self.linked += 1
        self.progress.tick(f"{self.linked} of {self.total}")

    def __getattr__(self, name: str) -> object:
        return lambda *arguments: 0
