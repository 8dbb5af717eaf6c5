"""CLion's run configurations: the interpreter is the executable, and the script its argument."""

from collections.abc import Collection
from pathlib import Path, PurePath
from xml.etree.ElementTree import Element

from devenv.config.plan import Plan
from devenv.render.editors import jetbrains, launches
from devenv.render.writer import Edit

_TYPE = "CLionNativeAppRunConfigurationType"


def is_used(root: Path) -> bool:
    return jetbrains.mentions(root, _TYPE, "CPP_MODULE", "CMakeWorkspace", "CMakeRunConfiguration", "CompDBWorkspace")


def _configuration(launch: launches.GdbLaunch) -> tuple[str, Element]:
    run = launch.run
    attributes = {
        "type": _TYPE,
        "PROGRAM_PARAMS": jetbrains.command_line(run.args),
        "REDIRECT_INPUT": "false",
        "ELEVATE": "false",
        "USE_EXTERNAL_CONSOLE": "false",
        "EMULATE_TERMINAL": "false",
        "WORKING_DIR": f"file://{jetbrains.translate(run.cwd)}",
        "PASS_PARENT_ENVS_2": "true",
        "version": "1",
        "RUN_PATH": jetbrains.translate(run.program),
    }
    return launch.target, jetbrains.configuration(launch.name, attributes, {}, run.env)


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    configurations = launches.expressible(_configuration, launches.under_gdb(plan, packages))
    return jetbrains.files(plan.root, "native", configurations)
