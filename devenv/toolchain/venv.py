"""The environment's folder and venv, and the programs that editors start from it."""

import os
import sys
import uuid
from pathlib import Path

from pydantic import BaseModel

from devenv import data, records
from devenv.config.debuggers import DEBUGGERS
from devenv.config.variables import expand
from devenv.errors import UsageError
from devenv.files import symlink_atomic, value_digest, write_atomic
from devenv.launch.debugger_setup import DebuggerSetup
from devenv.launch.tools import Tools, find_lldb
from devenv.runtimes.choice import Session
from devenv.toolchain import activation, cache_folders, debuggers, environments
from devenv.toolchain.lockfile import PythonLock
from devenv.toolchain.packages import Uv
from devenv.vendors import VENDORS

_CHOICES = (
    *("DEVENV_DEBUG_CACHE", "DEVENV_DEBUG_BASE_IMAGE", "DEVENV_DEBUG_NETWORK"),
    *("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "SSL_CERT_FILE"),
)


class VenvRecord(BaseModel, frozen=True):
    """`generation` changes whenever the venv's packages do, since that removes the editable installs."""

    root: Path
    interpreter: str
    generation: str
    packages: str | None = None


def recorded(session: Session) -> VenvRecord | None:
    """None unless the environment is usable where it now is."""
    record = records.load(VenvRecord, session.environment.record("venv"))
    # A container's interpreter is a dangling link out here.
    present = session.environment.python.is_symlink() if session.is_hosting else session.environment.python.exists()
    return record if record and record.root == session.root and present else None


def require(session: Session) -> None:
    if recorded(session) is None:
        flags = "" if session.is_current else f" --profile {session.plan.profile} --runtime {session.runtime}"
        raise UsageError(
            f"{session.root} has no working {session.environment.name} environment",
            hint=f"run `devenv up{flags}`; `--runtime system` uses the tools on PATH, and needs no `up`",
        )


def installer(session: Session) -> Uv:
    variables = activation.env_for(session.plan, session.environment, building=True)
    return Uv(session.environment, variables, session.progress)


def ensure(session: Session, python: Path, identity: str, toolchain: Path | None) -> None:
    """Start afresh if the interpreter or the toolchain has changed, or the checkout has moved."""
    environment = session.environment
    # Every use of uv and of ccache comes after this.
    for tool in ("uv", "ccache"):
        cache_folders.claim(tool)
    record = recorded(session)
    if record and record.interpreter == identity:
        return
    if old := records.load(VenvRecord, environment.record("venv")):
        reason = f"the checkout was at {old.root}" if old.root != session.root else "the toolchain has changed"
        session.progress.note(f"making the environment anew: {reason}")
    environments.make_empty(environment)
    if toolchain:
        symlink_atomic(environment.toolchain, toolchain)
    installer(session).create_venv(python)
    fresh = VenvRecord(root=session.root, interpreter=identity, generation=uuid.uuid4().hex)
    records.save(fresh, environment.record("venv"))


def sync(session: Session, lock: PythonLock) -> None:
    record = recorded(session)
    assert record is not None
    wanted = value_digest([package.model_dump() for package in lock.packages])
    if record.packages == wanted:
        return
    path = session.environment.record("venv")
    record = record.model_copy(update={"packages": None, "generation": uuid.uuid4().hex})
    records.save(record, path)
    session.progress.start("packages", f"installing {len(lock.packages)} Python packages")
    installer(session).sync(lock)
    records.save(record.model_copy(update={"packages": wanted}), path)


def devenv_script(*, on_host: Path | None = None) -> str:
    """An editor has none of the terminal's variables, and must still find the same cache, engine and image."""
    defaults = {name: os.environ[name] for name in _CHOICES if os.environ.get(name)}
    values = {"python": sys.executable, "home": data.PACKAGE.parent, "on_host": on_host, "defaults": defaults}
    return data.fill("state/devenv.sh.j2", **values)


def write_tools(session: Session) -> None:
    environment = session.environment
    plan = session.plan
    gdb = debuggers.find("gdb", plan, environment) or "/usr/bin/gdb"
    lldb = find_lldb(debuggers.search_path(plan, environment))
    scripts = {
        "gdb": data.fill("state/gdb.sh.j2", gdb=gdb, activation=None),
        "lldb-dap": data.fill("state/tool.sh.j2", program=lldb, name="lldb-dap"),
        "lldb": data.fill("state/tool.sh.j2", program=lldb.replace("lldb-dap", "lldb"), name="lldb"),
        "devenv": devenv_script(on_host=environment.host_devenv if session.place == "container" else None),
    }
    for name in ("msdebug-mi", *(vendor.DEBUGGER for vendor in VENDORS.values())):
        found = debuggers.find(name, plan, environment)
        if name == "gdb-oneapi" and found:
            starts = (folder / "env" / "vars.sh" for folder in Path(found).parents)
            scripts[name] = data.fill("state/gdb.sh.j2", gdb=found, activation=next(filter(Path.is_file, starts), None))
        elif name == "cuda-gdb" and (found or name == plan.settings.debug.native):
            setup = DebuggerSetup(plan.settings.debug, Tools(gdb_init=str(environment.folder / "debugger/init.py")))
            arguments = [expand(word, plan.root, os.environ) for word in setup.gdb_printer_arguments]
            program = found or environment.bin / "gdb"
            scripts[name] = data.fill("state/cuda-gdb.sh.j2", program=program, arguments=arguments)
        elif not found and name == plan.settings.debug.native and DEBUGGERS[name].speaks_mi:
            # The host's code, and Intel's CPU device, need no more than gdb.
            scripts[name] = scripts["gdb"]
        else:
            scripts[name] = data.fill("state/tool.sh.j2", program=found or name, name=name)
    for name, script in scripts.items():
        write_atomic(environment.bin / name, script, executable=True)
    copy = environment.folder / "debugger"
    write_atomic(copy / "init.py", data.DEBUGGER_INIT.read_bytes())
    for pattern in ("__init__.py", "cpython/*.py", "printers/*.py"):
        for file in data.INJECTED.glob(pattern):
            write_atomic(copy / file.relative_to(data.PACKAGE), file.read_bytes())
