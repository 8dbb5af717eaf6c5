"""The scikit-build-core back end, which installs copies of what CMake builds."""

import re
import shlex
from pathlib import Path

from devenv.build.backends.generic import Backend, ConfigSettings
from devenv.build.job import Job

# The last wheel was installed to a temporary `platlib`, or to a folder below it.
_INSTALL_PREFIX = re.compile(r"(?m)^CMAKE_INSTALL_PREFIX:\w+=.*/platlib(.*)$")


class ScikitBuildCore(Backend):
    """Builds with CMake in a folder that stays, and installs again after each build."""

    tools = ("cmake",)
    builds_in_tree = False

    def config_settings(self, job: Job) -> ConfigSettings:
        return {
            "cmake.build-type": "Debug",
            "install.strip": "false",
            # The value is a format string.
            "build-dir": str(job.folder).replace("{", "{{").replace("}", "}}"),
            "editable.mode": "redirect",
            "editable.rebuild": "false",
        }

    def env(self, job: Job, hook: str) -> dict[str, str]:
        # The `cmake.args` setting would replace the project's own arguments, and this adds to them.
        ours = shlex.join(job.expanded(job.plan.settings.build.cmake_args))
        return {"CMAKE_ARGS": f"{job.env.get('CMAKE_ARGS', '')} {ours}".strip()}

    def rebuild_in_place(self, job: Job) -> bool:
        """Build and install with CMake, as the back end's own rebuild at import does.

        A new wheel would have to be configured, packed and unpacked.
        """
        subfolder = _install_subfolder(job.folder)
        settings = job.project.pyproject.tool.get("scikit-build", {})
        # With overrides or `config_settings`, only the back end knows which targets and components it would choose.
        has_overrides = any({"install", "build"} & override.keys() for override in settings.get("overrides", ()))
        if subfolder is None or has_overrides or job.plan.settings.build.config_settings:
            return False

        build = ["cmake", "--build", str(job.folder)]
        if targets := settings.get("build", {}).get("targets") or settings.get("cmake", {}).get("targets"):
            build += ["--target", *targets]
        job.run(build)

        install = ["cmake", "--install", str(job.folder), "--prefix", f"{job.environment.site_packages}{subfolder}"]
        # An empty name stands for all components.
        for component in settings.get("install", {}).get("components") or [""]:
            if component:
                job.run([*install, "--component", component])
            else:
                job.run(install)
        return True


def _install_subfolder(build_folder: Path) -> str | None:
    """Where CMake installs below site-packages, such as `/pkg` or an empty string. None if that is not known."""
    cache = build_folder / "CMakeCache.txt"
    if cache.exists() and (prefix := _INSTALL_PREFIX.search(cache.read_text())):
        return prefix[1]
    return None
