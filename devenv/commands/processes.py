"""`devenv processes`: lists the user's running Pythons, for attaching to one."""

import os
import shlex
from dataclasses import dataclass

import psutil

from devenv.launch.command import as_python


@dataclass(frozen=True)
class RunningPython:
    pid: int
    command: str
    is_jupyter_kernel: bool


def processes() -> list[RunningPython]:
    """Jupyter kernels come first, and then the newest. Root gets every user's."""
    found = []
    for each in psutil.process_iter(["exe", "cmdline", "create_time"]):
        program, words = each.info["exe"], each.info["cmdline"]
        if not program or not words or each.pid == os.getpid() or not as_python([program, "-c", ""]):
            continue
        is_kernel = any("ipykernel" in word for word in words[1:])
        command = shlex.join((os.path.basename(words[0]), *words[1:]))
        found.append((is_kernel, each.info["create_time"], RunningPython(each.pid, command, is_kernel)))
    return [python for _, _, python in sorted(found, key=lambda item: item[:2], reverse=True)]
