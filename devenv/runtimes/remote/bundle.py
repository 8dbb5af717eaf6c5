"""Packs what a remote needs to install this devenv: the wheel, its pinned requirements, a script, and uv."""

import importlib.metadata
import io
import os
import platform
import sys
import tarfile
import tempfile
from pathlib import Path

import uv

from devenv import data, process
from devenv.errors import ProvisionError
from devenv.render import wheel
from devenv.toolchain import mirrors
from devenv.toolchain.channels import NETWORK_HINT

_MACHINES = ("x86_64", "aarch64")


def pack(system: str) -> bytes:
    """A compressed tar file. `system` is what `uname -sm` says there."""
    members = {
        "uv": _uv_for(system),
        wheel.NAME: wheel.pack(),
        "requirements.txt": (data.TEMPLATES / "container/requirements.txt").read_bytes(),
        "install.sh": (data.TEMPLATES / "remote/install.sh").read_bytes(),
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def _uv_for(system: str) -> bytes:
    kernel, _, machine = system.partition(" ")
    if kernel != "Linux" or machine not in _MACHINES:
        raise ProvisionError(f"the remote is {system}", hint="devenv needs Linux on x86-64 or aarch64 there")
    if (platform.system(), platform.machine()) == (kernel, machine):
        return Path(uv.find_uv_bin()).read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        wanted = f"uv=={importlib.metadata.version('uv')}"
        options = ("--python", sys.executable, "--python-platform", f"{machine}-manylinux_2_28", "--target", folder)
        env = {**os.environ, **mirrors.pip_settings_for_uv(os.environ)}
        command = process.Command((uv.find_uv_bin(), "pip", "install", "--no-cache", *options, wanted), env=env)
        answer = process.ask(command, timeout=600)
        if not answer.ok:
            raise ProvisionError(f"cannot get uv for {machine}", excerpt=process.mask(answer.tail()), hint=NETWORK_HINT)
        return Path(folder, "bin/uv").read_bytes()
