"""Part of the stand-in for a GPU: CuPy's `RawKernel`, which compiles a text at run time and loads NVRTC for that."""

import ctypes
import os
import subprocess
import tempfile

int32 = ctypes.c_int


def zeros(count, dtype):
    return (dtype * count)()


class RawKernel:
    def __init__(self, text, name, options=()):
        self.name = name
        self.folder = tempfile.mkdtemp(dir=os.environ["CUPY_CACHE_DIR"])
        self.library = f"{self.folder}/stand-in-kernels.so"
        command = ["compile-kernels", "-DSTAND_IN_NVRTC", *(["-g"] if "-G" in options else []), "-", "-o", self.library]
        subprocess.run(command, input=text, text=True, cwd=self.folder, check=True)

    def __call__(self, grid, block, arguments):
        pointers = (ctypes.c_long * 4)(*map(ctypes.addressof, arguments))
        nvrtc = ctypes.CDLL(os.environ["STAND_IN_NVRTC"])
        nvrtc.standInRun(self.library.encode(), self.name.encode(), grid[0], block[0], pointers)
