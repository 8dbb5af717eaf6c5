"""`devenv doctor`: checks the machine, the engine and the debuggers that this workspace would use."""

import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, computed_field

from devenv.config import runtimes
from devenv.config.debuggers import DEBUGGERS, GDB, LLDB, Debugger
from devenv.config.plan import Plan
from devenv.config.workspace import Environment, cache_folder
from devenv.errors import ProvisionError
from devenv.launch.tools import find_lldb
from devenv.render import extension
from devenv.runtimes.container import engine, suitability
from devenv.toolchain import debuggers, venv_records
from devenv.vendors import VENDORS
from devenv.vendors.finding import Finding
from devenv.verify import doctor as machine


class DoctorReport(BaseModel, frozen=True, defer_build=True):
    """The result of `doctor`, whose fields are the keys of `--json`."""

    version: int = 1
    profile: str
    runtime: str
    findings: list[Finding]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(finding.state != "fault" for finding in self.findings)


def doctor(plan: Plan, environment: Environment) -> DoctorReport:
    findings = list(machine.tracing())
    if not runtimes.in_image():
        findings.append(_engine(plan, is_needed=environment.is_elsewhere))
    findings += (machine.disk("disk", plan.root), machine.disk("cache", cache_folder()))
    findings += _debuggers(plan, environment)
    if problem := extension.outside_home(plan, environment):
        findings.append(Finding(name="editor", state="warning", detail=problem, fix=extension.INTO_HOME))
    if vendor := VENDORS.get(plan.settings.debug.vendor or ""):
        findings += vendor.findings(Path("/"), os.environ)
    return DoctorReport(profile=plan.profile, runtime=environment.kind.runtime, findings=findings)


def _engine(plan: Plan, *, is_needed: bool) -> Finding:
    try:
        client = engine.connect()
        with engine.translated_errors():
            name = "Podman" if engine.is_podman(client) else "Docker"
            version = client.version()["Version"]
        suitability.require(client, plan)
    except ProvisionError as error:
        return Finding(name="engine", state="fault" if is_needed else "warning", detail=error.message, fix=error.hint)
    return Finding(name="engine", state="ok", detail=f"{name} {version} answers")


def _debuggers(plan: Plan, environment: Environment) -> Iterator[Finding]:
    """Check the environment's debuggers once it is here, and until then those on PATH."""
    native = DEBUGGERS[plan.settings.debug.native]
    is_up = not environment.is_elsewhere and venv_records.recorded(environment) is not None
    # Until `up` has installed the lock's debuggers, those on PATH say nothing of what will run.
    is_final = is_up or not environment.kind.uses_lock
    on_path = {LLDB.name: find_lldb(os.environ.get("PATH")).replace("lldb-dap", "lldb")}
    for debugger in dict.fromkeys((native, GDB, LLDB)):
        name = debugger.name
        found = debuggers.find(name, plan, environment) or on_path.get(name)
        program = str(environment.bin / name) if is_up and found else found
        is_needed = debugger is native and debugger.is_lockable and is_final
        finding = machine.debugger(name, program or name, is_needed=is_needed, remedy=_remedy(debugger))
        if debugger is native or not finding.is_not_installed:
            yield finding


def _remedy(debugger: Debugger) -> str:
    if debugger.is_lockable:
        return f"install {debugger.name}, or run `devenv up --runtime local`, which brings its own"
    return f"install {debugger.name}, or set `container.base_image` to an image that has it"
