"""PyCharm's run configurations."""

from collections.abc import Collection
from pathlib import Path, PurePath
from xml.etree.ElementTree import Element

from devenv.config.plan import Plan
from devenv.render.editors import jetbrains, launches
from devenv.render.editors.dialect import Inexpressible
from devenv.render.writer import Edit

_TYPE = "PythonConfigurationType"


def is_used(root: Path) -> bool:
    return jetbrains.mentions(root, _TYPE, "PYTHON_MODULE", "Python SDK")


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    configurations = launches.expressible(_configuration, launches.under_debugpy(plan, packages))
    return jetbrains.files(plan.root, "python", configurations)


def _configuration(launch: launches.DebugpyLaunch) -> tuple[str, Element]:
    run = launch.run
    if run.kind == "code":
        raise Inexpressible("PyCharm runs a script or a module, and has no `-c`")
    options = {
        "INTERPRETER_OPTIONS": jetbrains.command_line(run.flags),
        "PARENT_ENVS": "true",
        "SDK_HOME": jetbrains.translate(run.interpreter),
        "WORKING_DIRECTORY": jetbrains.translate(run.cwd),
        "IS_MODULE_SDK": "false",
        # Roots on PYTHONPATH would hide the editable install, which has the debug build.
        "ADD_CONTENT_ROOTS": "false",
        "ADD_SOURCE_ROOTS": "false",
        "SCRIPT_NAME": jetbrains.translate(run.subject),
        "PARAMETERS": jetbrains.command_line(run.args),
        "MODULE_MODE": "true" if run.kind == "module" else "false",
    }
    attributes = {"type": _TYPE, "factoryName": "Python"}
    return launch.target, jetbrains.configuration(launch.name, attributes, options, run.env)
