"""A stand-in for an NVIDIA GPU and for cuda-gdb's view of it. No GPU runs here.

The real nvcc builds each program, and links `runtime.cpp` in place of CUDA's runtime. That runs each kernel on the CPU,
from a second build of the same source. `cuda_gdb.py` stands between devenv and the real cuda-gdb, and makes a stop in
such a kernel behave as the sessions in ../recorded do. Faults and failed launches have no recording, and follow
cuda-gdb's source and messages.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import uv

HERE = Path(__file__).parent
# cuda_gdb.py knows a kernel by this name in its library's path.
KERNELS = "stand-in-kernels"


def install(folder, tools):
    """Makes the stand-in in `folder`, over the conda prefix `tools`. Returns the variables that select it."""
    venv, lib = folder / "venv", folder / "lib"
    subprocess.run([uv.find_uv_bin(), "venv", "-q", "--python", tools / "bin/python", venv], check=True)
    packages = ["scikit-build-core", "setuptools"]
    subprocess.run([uv.find_uv_bin(), "pip", "install", "-q", "--python", venv, *packages], check=True)
    next(venv.glob("lib/*/site-packages")).joinpath("cupy.py").write_bytes((HERE / "cupy.py").read_bytes())

    lib.mkdir()
    compiler = [str(tools / "bin/g++"), "-fPIC", f"-I{next(tools.glob('targets/*/include'))}"]
    subprocess.run([*compiler, "-c", HERE / "runtime.cpp", "-o", lib / "runtime.o"], check=True)
    subprocess.run([*compiler, "-shared", lib / "runtime.o", "-o", lib / "libnvrtc.so"], check=True)
    helper = ["-shared", "-fPIC", HERE / "helper.c", "-o", lib / "libcudadebugger.so"]
    subprocess.run([tools / "bin/gcc", *helper], check=True)
    subprocess.run([tools / "bin/ar", "rcs", lib / "libcudart_static.a", lib / "runtime.o"], check=True)

    # With no compatible version, a template gets no second name that lacks the tag of device.h.
    for_kernels = [
        *compiler,
        "-shared",
        "-Wl,-Bsymbolic",
        "-fabi-compat-version=0",
        "-include",
        str(HERE / "device.h"),
        "-xc++",
    ]
    scripts = {
        "cuda-gdb": shlex.join([sys.executable, str(HERE / "cuda_gdb.py"), str(tools / "bin/cuda-gdb")]) + ' "$@"',
        "compile-kernels": shlex.join(for_kernels) + f' -I{next(tools.glob("include/python3*"))} "$@"',
        "nvidia-smi": "echo 9.0",
    }
    for name, command in scripts.items():
        (venv / "bin" / name).write_text(f"#!/bin/sh\nexec {command}\n")
        (venv / "bin" / name).chmod(0o755)
    return {
        "PATH": os.pathsep.join((str(venv / "bin"), str(tools / "bin"), os.environ["PATH"])),
        "LDFLAGS": f"-L{lib}",
        "NVCC_PREPEND_FLAGS": f"-L{lib}",
        "STAND_IN_DEBUGGER_LIBRARY": str(lib / "libcudadebugger.so"),
        "STAND_IN_NVRTC": str(lib / "libnvrtc.so"),
    }


def load_kernels(workspace, name, folder, *, has_lines):
    """Compiles a source's kernels for the CPU, as those that the workspace's programs will launch."""
    # A GPU's code is in no file of the process. In such a folder, devenv does not take it for the host's.
    source, library = workspace.root / name, folder / f"usr/lib/{KERNELS}.so"
    library.parent.mkdir(parents=True)
    text = f'#line 1 "{source}"\n' + re.sub(r"<<<.*?>>>", "", source.read_text())
    command = ["compile-kernels", f"-I{source.parent}", *(["-g"] if has_lines else []), "-", "-o", library]
    subprocess.run(command, input=text, text=True, env=workspace.environ, check=True)
    workspace.env["STAND_IN_KERNELS"] = str(library)
