"""Renews the pins from today's conda channel, for `scripts/pin-tests`. It lists every toolchain that a test solves."""

import asyncio
import datetime
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import rattler

from devenv.config.layers import built_in_profiles
from devenv.config.plan import Plan, load_plan
from devenv.toolchain import channels, conda, mirrors
from devenv.vendors import nvidia
from tests import pins
from tests.support import python_spec, solve, tools_plan

# Besides each built-in profile as it is: the profiles to which a test's devenv.toml adds packages.
PROFILES_WITH_SETTINGS = [
    ("native-debug", "build.fast = true"),
    ("native-debug", "toolchain.conda = ['zlib']"),
    ("native-debug", "toolchain.conda = ['rust']"),
    ("native-debug", "toolchain.conda = ['gfortran']"),
    ("native-debug", "toolchain.python = '3.11'"),
    ("native-debug", "toolchain.python = '3.14t'"),
    ("native-debug", "toolchain.conda = ['lldb', 'nvim', 'emacs']"),
    ("clang-debug", "extends = ['asan-debug']"),
    ("oneapi-debug", "extends = ['sycl-compiler']"),
    ("cuda-debug", "\n".join(nvidia.FOR_OLDER_DRIVERS)),
]
# The projects whose C libraries a test has devenv work out, from the channel's own package of each.
PROJECTS = ("h5py", "lxml", "pillow", "pyyaml")
# The arguments of each call of `conda_tools`.
TOOLS = [
    ("actionlint",),
    ("apptainer",),
    ("code-server",),
    ("cuda-gdb 13.2.* h*",),
    ("eigen",),
    ("kubernetes-server", "kubernetes-client", "etcd"),
    ("nodejs=22",),
    ("podman", "runc"),
    *((python_spec(name),) for name in ("3.9", "3.10", "3.11", "3.13", "3.14", "3.15", "3.13t", "3.14t")),
    ("redis-server",),
]
# These are only added to another profile, or only choose one.
_PARTIAL_PROFILES = {"base", "fast-build", "gpu-debug", "sycl-compiler"}
# What the solver and the installer read. A record also has its download address, which must not be committed.
_FIELDS = (
    *("fn", "subdir", "name", "version", "build", "build_number", "noarch", "timestamp"),
    *("depends", "constrains", "track_features", "sha256", "size"),
)


def plans(folder: Path) -> Iterator[Plan]:
    """Every plan that must be solvable from the pins. `folder` is an empty one for their settings."""
    unchanged = [(profile, "") for profile in built_in_profiles() if profile not in _PARTIAL_PROFILES]
    for profile, settings in (*unchanged, *PROFILES_WITH_SETTINGS):
        (folder / "devenv.toml").write_text(settings)
        yield load_plan(folder, profile)
    (folder / "devenv.toml").unlink()
    for project in PROJECTS:
        (folder / "pyproject.toml").write_text(f"[project]\nname = '{project}'")
        yield load_plan(folder)
    (folder / "pyproject.toml").unlink()
    for specs in TOOLS:
        yield tools_plan(specs, folder)


def _records(folder: Path) -> Iterator[dict]:
    """The channel's record of each package that a plan needs."""
    platform = conda.current_platform()
    names = {}
    for plan in plans(folder):
        print("Solving", ", ".join(plan.settings.toolchain.conda), flush=True)
        names |= {package.file: package.name for package in solve(plan).all_packages}
    for name, builds in channels.builds([pins.CHANNEL], platform, PROJECTS).items():
        names[builds[0].file_name] = name
    gateway = rattler.Gateway(folder / "repodata", client=rattler.Client.default_client())
    channel = pins.real_channel(mirrors.channel_alias())
    query = gateway.query([channel], [platform, "noarch"], sorted(set(names.values())), recursive=False)
    for subdir in asyncio.run(query):
        for record in subdir:
            if record.file_name in names:
                fields = json.loads(record.to_json()) | {"fn": record.file_name}
                yield {name: fields[name] for name in _FIELDS if name in fields}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        lines = sorted(json.dumps(record, separators=(",", ":")) for record in _records(Path(scratch)))
    pins.CONDA_PACKAGES.write_text("".join(f"{line}\n" for line in lines))
    # An index's mirror may still be catching up with the last few hours.
    yesterday = datetime.datetime.now(datetime.UTC).date() - datetime.timedelta(days=1)
    pins.PYTHON_CUTOFF.write_text(f"{yesterday}T00:00:00Z\n")
    print(f"Pinned {len(lines)} conda packages, and Python packages from before {yesterday}")


if __name__ == "__main__":
    main()
