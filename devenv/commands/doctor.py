"""`devenv doctor`: the machine, the engine and the debuggers that this workspace would use."""

import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, computed_field

from devenv.config.workspace import cache_folder, container_kind
from devenv.errors import ProvisionError
from devenv.launch.tools import find_lldb
from devenv.runtimes.choice import Session
from devenv.runtimes.container import engine
from devenv.toolchain import debuggers, venv
from devenv.vendors import VENDORS
from devenv.vendors.finding import Finding
from devenv.verify import doctor


class Examination(BaseModel, frozen=True):
    version: int = 1
    profile: str
    runtime: str
    findings: list[Finding]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(finding.state != "fault" for finding in self.findings)


def examine(session: Session) -> Examination:
    disks = (doctor.disk("disk", session.root), doctor.disk("cache", cache_folder()))
    vendor = VENDORS.get(session.plan.settings.debug.vendor or "")
    accelerator = vendor.findings(Path("/"), os.environ) if vendor else ()
    findings = [*doctor.tracing(), *_engine(session), *disks, *_debuggers(session), *accelerator]
    return Examination(profile=session.plan.profile, runtime=session.runtime, findings=findings)


def _engine(session: Session) -> Iterator[Finding]:
    if container_kind():
        return
    try:
        client = engine.connect()
        with engine.reported():
            version = client.version()
    except ProvisionError as error:
        yield Finding(
            name="engine", state="fault" if session.is_hosting else "warning", detail=error.message, fix=error.hint
        )
    else:
        name = "Podman" if "Podman" in str(version.get("Components")) else "Docker"
        yield Finding(name="engine", state="ok", detail=f"{name} {version['Version']} answers")


def _debuggers(session: Session) -> Iterator[Finding]:
    """Those of the environment once it is here, and until then those on PATH."""
    native = session.plan.settings.debug.native
    is_up = not session.is_hosting and venv.recorded(session) is not None
    for name in dict.fromkeys((native, "gdb", "lldb")):
        found = debuggers.find(name, session.plan, session.environment)
        if name == "lldb":
            found = found or find_lldb(os.environ.get("PATH")).replace("lldb-dap", "lldb")
        is_locked = name in ("gdb", "lldb", "cuda-gdb")
        is_needed = name == native and is_locked and (is_up or session.runtime == "system")
        remedy = f"install {name}, or run `devenv up --runtime local`, which brings its own"
        remedy = remedy if is_locked else f"install {name}, or set `container.base_image` to an image that has it"
        program = str(session.environment.bin / name) if is_up and found else found or name
        finding = doctor.debugger(name, program, is_needed=is_needed, remedy=remedy)
        if name == native or not finding.is_not_installed:
            yield finding
