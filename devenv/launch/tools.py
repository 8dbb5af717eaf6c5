"""The paths by which a launch entry names the interpreter and the debuggers."""

import glob
import os
import posixpath
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from devenv import data
from devenv.config.debuggers import GDB, LLDB
from devenv.config.variables import WORKSPACE
from devenv.config.workspace import STATE

STATE_FOLDER = f"{WORKSPACE}/{STATE}"
DEVENV_SCRIPT = f"{STATE_FOLDER}/bin/devenv"
INHERITED_PATH = "${env:PATH}"
_MAIN = "import sys; sys.path.append(sys.argv.pop(1)); from devenv.entry import main; main()"
# The command that starts this same devenv, whatever the environment variables and the current folder are.
DEVENV = (sys.executable, "-I", "-c", _MAIN, str(data.PACKAGE.parent))


@dataclass(frozen=True)
class Tools:
    """Where an entry finds its programs. By default that is through the links that `up` keeps in the state folder."""

    python: str = f"{STATE_FOLDER}/bin/python"
    gdb: str = f"{STATE_FOLDER}/bin/gdb"
    # The script that loads the printers, in lldb too.
    gdb_init: str = f"{STATE_FOLDER}/debugger/init.py"
    # The folder of console scripts and vendors' debuggers. None where there is no state folder.
    scripts: str | None = f"{STATE_FOLDER}/bin"
    # The program's PATH.
    path: str = f"{STATE_FOLDER}/bin:{STATE_FOLDER}/toolchain/bin:{INHERITED_PATH}"
    lldb: str = f"{STATE_FOLDER}/bin/lldb-dap"
    # The paths of vendors' debuggers that are not in `scripts`, by name.
    vendors: Mapping[str, str] = field(default_factory=dict)

    def debugger(self, name: str) -> str:
        """The path of the debugger with this name."""
        paths = {**self.vendors, GDB.name: self.gdb, LLDB.name: self.lldb}
        return paths.get(name) or f"{self.scripts}/{name}"


def find_lldb(path: str | None) -> str:
    """The lldb-dap on this PATH. Distributions put a version after its name."""
    if plain := shutil.which("lldb-dap", path=path):
        return plain
    folders = (path or os.defpath).split(os.pathsep)
    numbered = [found for folder in folders for found in glob.glob(f"{glob.escape(folder)}/lldb-dap-[0-9]*")]
    return max(numbered, key=os.path.basename, default="lldb-dap")


def debugpy_adapter(python: str) -> tuple[str, ...]:
    """The command that starts debugpy's adapter under this interpreter."""
    return (python, "-I", "-m", "debugpy.adapter")


def resolve_path(folder: str, path: str) -> str:
    """`path` as seen from `folder`. One that begins with a `${...}` variable counts as absolute."""
    if path.startswith(("/", "${")):
        return path
    relative = posixpath.normpath(path)
    return folder if relative == "." else f"{folder}/{relative}"
