"""The meson-python back end, whose editable install imports from the build folder."""

import json
import shutil
from pathlib import Path

from devenv import data
from devenv.build.backends.generic import Backend, ConfigSettings
from devenv.build.import_names import module_name
from devenv.build.job import Job

# How Meson's install plan names site-packages.
_PLATLIB = "{py_platlib}/"


class MesonPython(Backend):
    """Builds with Ninja, and keeps an import from starting a rebuild that would bypass the wrapper."""

    tools = ("ninja",)
    builds_in_tree = False

    def config_settings(self, job: Job) -> ConfigSettings:
        debug = ["-Dbuildtype=debug", "-Db_ndebug=false", "-Db_lto=false"]
        return {
            "setup-args": [*debug, *job.expanded(job.plan.settings.build.meson_args)],
            "compile-args": [f"-j{job.parallel}"],
            "build-dir": str(job.folder),
        }

    def env(self, job: Job, hook: str) -> dict[str, str]:
        ninja = shutil.which("ninja", path=job.env["PATH"])
        if ninja is None:
            return {}
        shim = job.environment.folder / "meson" / "ninja"
        data.Script("state/ninja.sh.j2", ninja=ninja).write(shim)
        return {"NINJA": str(shim), "DEVENV_DEBUG_BUILDING": "1"}

    def rebuild_in_place(self, job: Job) -> bool:
        job.run(["ninja", "-C", job.folder, f"-j{job.parallel}"], self.env(job, hook=""))
        return True

    def modules(self, job: Job) -> dict[Path, str]:
        install_plan = json.loads((job.folder / "meson-info" / "intro-install_plan.json").read_bytes())
        modules = {}
        for path, target in install_plan.get("targets", {}).items():
            destination = target["destination"]
            if destination.startswith(_PLATLIB) and destination.endswith(".so"):
                modules[Path(path)] = module_name(Path(destination.removeprefix(_PLATLIB)))
        return modules
