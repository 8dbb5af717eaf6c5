"""What a build needs of cargo: its folder, the files that it reads, and a `Cargo.lock` that stays as it is."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import tomli

from devenv import languages, process
from devenv.build.job import Job
from devenv.build.journal import Unit
from devenv.build.wrapper import rust as rustc
from devenv.config import rust, tree
from devenv.config.project import Project
from devenv.config.tables import folders_up_to_checkout
from devenv.config.workspace import Environment
from devenv.errors import BuildError, ProvisionError
from devenv.files import display_path, write_atomic
from devenv.inputs.paths import is_within
from devenv.log import suppress

_LOCK = "Cargo.lock"
_SETTINGS = (".cargo/config.toml", ".cargo/config")
_CRATES_NAMED = 5
_TIMEOUT_SECONDS = 1800


def env(job: Job) -> dict[str, str]:
    """The environment variables for a hook. Without a known build tool, a script may look in cargo's usual folder."""
    if not rust.has_build_tool(job.project):
        return {}
    return {
        "CARGO_TARGET_DIR": str(job.folder / "cargo"),
        "CARGO_BUILD_JOBS": str(job.parallel),
        "SETUPTOOLS_RUST_CARGO_PROFILE": "dev",
    }


def inputs(environment: Environment, projects: Iterable[Project], units: Iterable[Unit]) -> Iterator[Path]:
    """The files that cargo itself reads, and those for which a build script asks to be run again."""
    for manifest in (manifest for project in projects for manifest in rust.manifests(project)):
        settings = (folder / name for folder in folders_up_to_checkout(manifest.parent) for name in _SETTINGS)
        yield from (manifest, manifest.with_name(_LOCK), *settings)
    # rustc writes in `deps`, wherever that is, and cargo lists all of a target's inputs in the folder above.
    outputs = (unit.output for unit in units if unit.source.suffix in languages.RUST.sources)
    folders = {output.parent.parent for output in outputs if output.parent.name == "deps"}
    for listing in (listing for folder in sorted(folders) for listing in folder.glob("*.d")):
        for name in rustc.read_dependency_file(listing)[1]:
            path = Path(os.path.normpath(name))
            if is_within(path, environment.state) or is_within(path, listing.parent) or rustc.is_downloaded(name):
                continue
            yield from tree.walk(path) if path.is_dir() else filter(Path.is_file, [path])


def _crates(lock: bytes) -> set[str]:
    """The crates in a lock that come from elsewhere."""
    with suppress(ValueError, KeyError, TypeError):
        packages = tomli.loads(lock.decode())["package"]
        return {f"{package['name']} {package['version']}" for package in packages if "source" in package}
    return set()


@contextlib.contextmanager
def locks_kept(job: Job) -> Iterator[None]:
    """Refuse to build with crates that `Cargo.lock` does not pin, and undo what cargo changes in it.

    cargo's `--locked` would also refuse an sdist's lock, which lists crates of a workspace that is not all there.
    """
    with contextlib.ExitStack() as stack:
        for manifest in rust.manifests(job.project) if rust.is_used(job.project) else ():
            if manifest.with_name(_LOCK).is_file():
                stack.enter_context(_lock_kept(manifest, job.env, job.plan.root))
        yield


@contextlib.contextmanager
def _lock_kept(manifest: Path, variables: Mapping[str, str], root: Path) -> Iterator[None]:
    lock = manifest.with_name(_LOCK)
    before = lock.read_bytes()
    # This resolves, and runs no crate's code. If it fails, the build does too, and says why.
    resolve = process.Command(("cargo", "tree", "--quiet", "--depth", "0"), manifest.parent, variables)
    with suppress(ProvisionError):
        process.ask(resolve, timeout=_TIMEOUT_SECONDS)
    resolved = lock.read_bytes()
    try:
        if unpinned := sorted(_crates(resolved) - _crates(before)):
            raise BuildError(
                f"{display_path(lock, root)} does not pin {', '.join(unpinned[:_CRATES_NAMED])}",
                hint=f"run `devenv run cargo update --workspace --manifest-path {display_path(manifest, root)}`",
            )
        yield
    finally:
        # Any other content is an edit that the user has made meanwhile.
        if lock.is_file() and lock.read_bytes() == resolved:
            write_atomic(lock, before, follow_links=True)
