"""The generic back end: setuptools, or any other for which the compiler wrapper alone makes a debug build."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from devenv.build.job import Job
from devenv.files import write_atomic

ConfigSettings = dict[str, str | list[str]]


@dataclass(frozen=True)
class Backend:
    """What devenv does for one PEP 517 back end, beyond calling its hooks. Subclasses override what differs."""

    name: str
    # The programs that it needs besides a compiler.
    tools: ClassVar[tuple[str, ...]] = ()
    # Whether it writes its libraries among the sources.
    builds_in_tree: ClassVar[bool] = True

    def config_settings(self, job: Job) -> ConfigSettings:
        """The `config_settings` that ask its hooks for a debug build in the job's folder."""
        return {}

    def env(self, job: Job, hook: str) -> dict[str, str]:
        """The extra environment variables for a hook.

        These give options to setuptools, which many projects' own back ends wrap. Other back ends ignore them.
        """
        folder = str(job.folder).replace("%", "%%")
        # setuptools does not track headers, so it is made to compile everything. The wrapper skips what is current.
        options = f"[build_ext]\nforce = 1\nbuild_temp = {folder}/objects\n"
        if hook.startswith("get_requires"):
            # Otherwise it would rewrite the .egg-info folder that an sdist ships.
            options += f"[egg_info]\negg_base = {folder}\n"
        write_atomic(job.folder / "setup.cfg", options)
        variables = {"DIST_EXTRA_CONFIG": str(job.folder / "setup.cfg")}
        if hook.startswith("build_"):
            # This has injected/scripts/watch_hook.py adjust setuptools.
            variables["DEVENV_DEBUG_SETUPTOOLS_JOBS"] = str(job.parallel)
        return variables

    def rebuild_in_place(self, job: Job) -> bool:
        """Rebuild after edits to compiled sources alone, without a new wheel. False if that is not possible."""
        return False

    def modules(self, job: Job) -> dict[Path, str]:
        """Extension modules that are imported from neither the source tree nor site-packages, with their names."""
        return {}
