"""Solves and installs conda packages with py-rattler."""

import os
import platform
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from devenv import ownership
from devenv.config.layers import package_name
from devenv.config.plan import Plan
from devenv.config.workspace import cache_folder
from devenv.config.yamlfile import read_yaml
from devenv.errors import ProvisionError, UsageError
from devenv.files import value_digest
from devenv.log import suppress
from devenv.mutex import hold
from devenv.progress import Progress, count
from devenv.toolchain import cache_folders
from devenv.toolchain.cache_folders import COMPLETE
from devenv.toolchain.lockfile import CondaLock, CondaPackage, differences

if TYPE_CHECKING:
    import rattler

# A lock must hold on other machines, so it is solved for the oldest system that we support, not for this one.
GLIBC = "2.28"
_VIRTUAL_PACKAGES = {"__glibc": GLIBC, "__linux": "4.18", "__unix": "0"}
_PLATFORMS = {"x86_64": "linux-64", "amd64": "linux-64", "aarch64": "linux-aarch64", "arm64": "linux-aarch64"}
_SOLVER_LINES_SHOWN = 25
_BYTES_PER_MB = 1e6
NETWORK_HINT = "check the network; behind a proxy or mirror, see docs/locking.md"


def current_platform() -> str:
    """conda's name for this machine's platform, such as `linux-64`."""
    machine = platform.machine().lower()
    if machine not in _PLATFORMS:
        raise UsageError(f"there is no locked toolchain for {machine}", hint="use `--runtime system`")
    return _PLATFORMS[machine]


def require_supported_host() -> None:
    """Refuse a machine that the locked packages cannot run on."""
    library, version = platform.libc_ver()
    if sys.platform != "linux" or library != "glibc" or _major_minor(version) < _major_minor(GLIBC):
        raise UsageError(
            f"the `local` runtime needs Linux with glibc {GLIBC} or later", hint="use `--runtime container`"
        )


def _major_minor(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]


def wanted_specs(plan: Plan) -> tuple[str, ...]:
    """The conda packages that the plan asks for. A `python` in `toolchain.conda` replaces the plan's own."""
    specs = {"python": f"python={plan.python}"}
    specs |= {package_name(spec): spec for spec in plan.settings.toolchain.conda}
    return tuple(sorted(specs.values()))


def changes(plan: Plan, locked: CondaLock) -> list[str]:
    """A message for each way in which the plan differs from what was locked."""
    found = []
    channels = plan.settings.toolchain.channels
    if channels != locked.channels:
        found.append(f"the channels changed to {', '.join(channels)}")
    return found + differences("conda package", locked.specs, wanted_specs(plan))


def channel_alias() -> str | None:
    """The address that channel names are under, where conda's own configuration changes it."""
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        return alias
    condarc = Path(os.environ.get("CONDARC") or os.path.expanduser("~/.condarc"))
    if not condarc.is_file():
        return None
    settings = read_yaml(condarc)
    return settings.get("channel_alias") if isinstance(settings, dict) else None


def _channel(name: str) -> "rattler.Channel":
    import rattler

    if alias := channel_alias():
        return rattler.Channel(name, rattler.ChannelConfig(alias.rstrip("/") + "/"))
    return rattler.Channel(name)


def solve(plan: Plan, subdir: str, previous: CondaLock | None) -> CondaLock:
    """Solve the plan's packages, keeping the versions in `previous` where they still fit."""
    specs = wanted_specs(plan)
    channels = plan.settings.toolchain.channels
    if previous:
        changed = {package_name(spec) for spec in set(specs) - set(previous.specs)}
        asked = {package_name(spec) for spec in specs}
        kept = [package for package in previous.packages if package.name not in changed]
        every_build = [f"{package.name} =={package.version} {package.build}" for package in kept]
        asked_versions = [f"{package.name} =={package.version}" for package in kept if package.name in asked]
        for pins in (every_build, asked_versions):
            with suppress(UsageError):
                return _solve(channels, specs, subdir, pins)
    return _solve(channels, specs, subdir, [])


def _solve(channels: tuple[str, ...], specs: tuple[str, ...], subdir: str, pins: list[str]) -> CondaLock:
    import asyncio

    import rattler
    from rattler import exceptions

    sources = {name: _channel(name) for name in channels}
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in _VIRTUAL_PACKAGES.items()
    ]
    repodata = cache_folders.claim("repodata")
    try:
        records = asyncio.run(
            rattler.solve(
                list(sources.values()),
                specs,
                gateway=rattler.Gateway(repodata, client=rattler.Client.default_client()),
                platforms=[rattler.Subdir(subdir), rattler.Subdir("noarch")],
                virtual_packages=virtual,
                constraints=[f"sysroot_{subdir} <={GLIBC}", *pins],
            )
        )
    except (exceptions.SolverError, exceptions.InvalidMatchSpecError) as error:
        raise UsageError(
            "the conda packages cannot be installed together",
            excerpt="\n".join(str(error).splitlines()[:_SOLVER_LINES_SHOWN]),
            hint="check the names and versions in `toolchain.conda` and `toolchain.python`",
        ) from None
    except Exception as error:  # rattler's errors share no base class
        raise ProvisionError("cannot read the conda channels", excerpt=str(error), hint=NETWORK_HINT) from None
    names = {channel.base_url.rstrip("/"): name for name, channel in sources.items()}
    packages = (
        CondaPackage(
            name=record.name.normalized,
            version=str(record.version),
            build=str(record.build),
            channel=names[str(record.channel).rstrip("/")],
            subdir=str(record.subdir),
            file=record.file_name,
            sha256=(record.sha256 or b"").hex(),
            size=record.size or 0,
        )
        for record in records
    )
    return CondaLock(channels=channels, specs=specs, packages=tuple(sorted(packages, key=lambda p: p.name)))


def toolchain_id(lock: CondaLock) -> str:
    """The name of the prefix that holds these packages."""
    return value_digest([package.sha256 for package in lock.packages])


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
    try:
        asyncio.run(
            rattler.install(
                [_record(package) for package in packages],
                prefix,
                cache_dir=cache,
                platform=rattler.Subdir(subdir),
                show_progress=False,
                client=rattler.Client.default_client(),
                reporter=cast("rattler.InstallerReporter", _Reporter(progress, len(packages))),
            )
        )
    except Exception as error:  # rattler's errors share no base class
        raise ProvisionError(
            "the toolchain could not be installed",
            excerpt=str(error),
            hint=f"a package whose hash differs from the lock is refused; otherwise {NETWORK_HINT}",
        ) from None
    (prefix / COMPLETE).touch()


def _record(package: CondaPackage) -> "rattler.RepoDataRecord":
    """A locked package as rattler wants it, with this machine's address for its channel."""
    import rattler

    base = _channel(package.channel).base_url.rstrip("/")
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
