"""Calls a project's PEP 517 hooks in the environment's own Python, with no isolation."""

import contextlib
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyproject_hooks
from packaging.metadata import RawMetadata, parse_email

from devenv import data
from devenv.build import cargo
from devenv.build.backends import backend_of
from devenv.build.inputs import is_document
from devenv.build.job import Job
from devenv.errors import BuildError
from devenv.inputs.paths import is_users, is_within

# Runs a hook, and lists the files that it executes or opens.
_WATCHER = data.SCRIPTS / "watch_hook.py"
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")


def _listing(job: Job) -> Path:
    """The file in which the watcher writes its list."""
    return job.environment.folder / "executed"


def scripts(job: Job) -> list[Path]:
    """The files that the last hook executed or opened, such as a cffi builder or a helper of setup.py's."""
    names = {os.fsdecode(name) for name in _listing(job).read_bytes().split(b"\0") if name}
    python_library = job.environment.python.resolve().parent.parent / "lib"
    ignored = (python_library, job.environment.toolchain.resolve(), data.PACKAGE, data.TEMPLATES, *_KERNEL_FOLDERS)

    def is_input(path: str) -> bool:
        if is_document(os.path.basename(path)) or not os.path.isfile(path):
            return False
        if is_users(path, job.project.folder):
            return True
        return is_users(path, "/") and not any(is_within(os.path.realpath(path), folder) for folder in ignored)

    return sorted(map(Path, filter(is_input, names)))


def _call(job: Job, hook: str, *args: str) -> Any:
    """Call one hook, with the back end's settings for a debug build and then the user's."""
    backend = backend_of(job.project)
    build_system = job.project.build_system
    job.folder.mkdir(parents=True, exist_ok=True)
    _listing(job).unlink(missing_ok=True)

    def runner(cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None) -> None:
        job.run(
            [cmd[0], _WATCHER, _listing(job), *cmd[1:]],
            {**backend.env(job, hook), **cargo.env(job), **(extra_environ or {}), "PYTHONUNBUFFERED": "1"},
        )

    given = job.plan.settings.build.config_settings
    settings = backend.config_settings(job) | dict(zip(given, job.expanded(list(given.values())), strict=True))
    try:
        caller = pyproject_hooks.BuildBackendHookCaller(
            str(job.project.folder),
            build_system.backend,
            build_system.backend_path,
            runner,
            str(job.environment.python),
        )
        with warnings.catch_warnings(action="ignore"), cargo.locks_kept(job):
            return getattr(caller, hook)(*args, config_settings=settings)
    except (pyproject_hooks.BackendUnavailable, ValueError) as error:
        raise BuildError(
            f"the build back end {build_system.backend} cannot be loaded",
            excerpt=str(getattr(error, "traceback", "") or error).strip().splitlines()[-1],
            hint=f"check `[build-system]` in {job.project.folder / 'pyproject.toml'}",
        ) from None


def build_requirements(job: Job) -> list[str]:
    """What the back end asks for beyond `build-system.requires`."""
    return [*_call(job, "get_requires_for_build_editable"), *_call(job, "get_requires_for_build_wheel")]


def wheel_requirements(job: Job) -> list[str]:
    """The same for a plain wheel alone."""
    return list(_call(job, "get_requires_for_build_wheel"))


def metadata(job: Job) -> RawMetadata:
    """The package's metadata, as the back end computes it."""
    with tempfile.TemporaryDirectory() as scratch:
        name = _call(job, "prepare_metadata_for_build_wheel", scratch)
        return parse_email(Path(scratch, name, "METADATA").read_bytes())[0]


@contextlib.contextmanager
def wheel(job: Job) -> Iterator[Path]:
    """Build an editable wheel, or a plain one if the back end makes no other. It lasts until the block ends."""
    with tempfile.TemporaryDirectory(dir=job.environment.folder) as scratch:
        try:
            name = _call(job, "build_editable", scratch)
        except pyproject_hooks.HookMissing:
            name = _call(job, "build_wheel", scratch)
        yield Path(scratch, name)


@contextlib.contextmanager
def plain_wheel(job: Job) -> Iterator[Path]:
    """Build a wheel that holds all of the package. It lasts until the block ends."""
    with tempfile.TemporaryDirectory(dir=job.environment.folder) as scratch:
        yield Path(scratch, _call(job, "build_wheel", scratch))
