"""The `system` runtime: commands run in this process, with the active Python and the tools on PATH."""

from pathlib import Path

from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError
from devenv.progress import Progress
from devenv.runtimes.protocol import CommandLine, Forwarded, StageStatus
from devenv.toolchain import activation, requirements, system, venv
from devenv.toolchain.lock_policy import LockPolicy

# devenv brings its own copy of this package, which serves any interpreter.
_BUNDLED_PACKAGES = ("debugpy",)
# A build may do without these, so their absence is only a warning.
_WANTED_PROGRAMS = ("c++", "gdb")


def forward(plan: Plan, environment: Environment, command: CommandLine, progress: Progress) -> Forwarded | None:
    """Every command runs in this process."""
    return None


def provision(plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress) -> None:
    """Check that the machine has what the build needs, and make a venv that sees the active Python's packages."""
    interpreter = system.active_interpreter()
    build_packages = system.missing_packages(interpreter, requirements.for_building(plan))
    declared = [text for text in requirements.declared(plan) if text not in _BUNDLED_PACKAGES]
    packages = system.missing_packages(interpreter, declared)
    build_programs = system.missing_tools(_build_programs(plan, environment))
    programs = [*build_programs, *system.missing_tools(_WANTED_PROGRAMS)]
    missing = {"programs": programs, "packages": packages}
    lines = [f"{kind}: {', '.join(names)}" for kind, names in missing.items() if names]
    if build_programs or build_packages:
        raise ProvisionError(
            "this system lacks what the build needs",
            excerpt="\n".join(lines),
            hint=f"install them for {interpreter.executable}, or use `--runtime local`, which brings its own",
        )
    for line in lines:
        progress.warn(f"this system lacks {line}")
    identity = interpreter.model_dump_json()
    venv.ensure(plan, environment, progress, python=interpreter.executable, identity=identity, toolchain=None)
    system.share_packages(interpreter, environment)
    progress.done("toolchain", f"python {interpreter.version} at {interpreter.executable}, and the tools on PATH")


def _build_programs(plan: Plan, environment: Environment) -> list[str]:
    # Slow to import, and every command loads the table of runtimes.
    from devenv.build import run

    programs = list(run.tools(plan))
    if "CC" not in activation.env_for(plan, environment, building=True):
        programs.insert(0, "cc")
    return programs


def describe(plan: Plan, environment: Environment) -> dict[str, StageStatus]:
    return {"lock": StageStatus(current=True, detail="not used")}


def remove(root: Path, profile: str | None, progress: Progress, *, images: bool) -> int:
    """This runtime keeps nothing outside the workspace."""
    return 0
