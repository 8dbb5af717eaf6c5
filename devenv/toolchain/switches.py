"""Finds the environment variables by which a build makes Cython or mypyc opt-in."""

import re
from collections.abc import Iterator
from pathlib import Path

from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.config.tables import lookup

_BUILD_SCRIPTS = ("setup.py", "build.py", "hatch_build.py", "pdm_build.py")
# A variable that is read from the environment, and the text that it is then compared with, if any.
_READ = re.compile(
    r"""(?:getenv\(|environ\.get\(|environ\[)\s*["'](?P<name>\w+)["'][^)\]\n]*[)\]]"""
    r"""(?:(?:\.\w+\(\))*\s*(?:==|in\s*[(\[{])\s*["'](?P<value>\w+)["'])?"""
)
_OPT_IN = re.compile(r"(\w+_)?((USE|WITH|ENABLE|BUILD)_(CYTHON|MYPYC)|CYTHONIZE|MYPYC(IFY)?)")
_OPT_OUT = re.compile(r"(^|_)(NO|NOT|WITHOUT|DISABLE|SKIP)_")
_OFF = ("", "0", "false", "no", "off")
_HATCH_HOOKS = ("mypyc", "cython")


def find(plan: Plan) -> dict[str, str]:
    """Each variable with the value that turns native code on, except those that the settings give a value."""
    if not plan.reads_project_files:
        return {}
    decided = plan.settings.env.keys() | plan.settings.build.env.keys()
    found = (pair for project in plan.projects for pair in (*_in_scripts(project), *_in_hatch_hooks(project)))
    return {name: value for name, value in sorted(found) if name not in decided}


def _in_scripts(project: Project) -> Iterator[tuple[str, str]]:
    names: list[str | Path] = list(_BUILD_SCRIPTS)
    module = project.build_system.backend.partition(":")[0].replace(".", "/")
    names += (Path(folder, f"{module}.py") for folder in project.build_system.backend_path)
    for name in names:
        for read in _READ.finditer(project.text_of(str(name))):
            if _OPT_IN.fullmatch(read["name"]) and not _OPT_OUT.search(read["name"]):
                compared = read["value"] or ""
                yield read["name"], "1" if compared.lower() in _OFF else compared


def _in_hatch_hooks(project: Project) -> Iterator[tuple[str, str]]:
    for hook in _HATCH_HOOKS:
        for table in (("hooks",), ("targets", "wheel", "hooks")):
            if not lookup(project.pyproject.tool, "hatch", "build", *table, hook, "enable-by-default", default=True):
                yield f"HATCH_BUILD_HOOK_ENABLE_{hook.upper()}", "true"
