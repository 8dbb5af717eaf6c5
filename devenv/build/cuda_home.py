"""Makes a CUDA_HOME whose nvcc is the wrapper.

Builds call `$CUDA_HOME/bin/nvcc` and not the one on PATH, and they expect `include` and `lib64` in that folder.
"""

from pathlib import Path

from devenv.files import symlink_atomic

_TOOLKIT_ENTRIES = ("nvvm", "targets", "extras", "version.json")
# The toolkit's `bin` may hold a whole conda environment's programs. Its own start with these.
_TOOL_PREFIXES = ("cu", "nv", "ptx", "fatb")


def make(folder: Path, nvcc: Path, wrapper: Path) -> Path:
    """Fill `folder` with links into the toolkit that `nvcc` belongs to, and return it."""
    toolkit = nvcc.resolve().parent.parent
    # conda keeps the toolkit's headers and libraries apart from the rest of the prefix.
    target = min(toolkit.glob("targets/*-linux"), default=toolkit)
    libraries = target / "lib64"
    if not libraries.is_dir():
        libraries = target / "lib"

    links = {path.name: path for path in toolkit.iterdir() if path.name in _TOOLKIT_ENTRIES}
    links |= {f"bin/{tool.name}": tool for tool in toolkit.glob("bin/*") if tool.name.startswith(_TOOL_PREFIXES)}
    links |= {"include": target / "include", "lib": libraries, "lib64": libraries, "bin/nvcc": wrapper}
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    for name, path in links.items():
        symlink_atomic(folder / name, path)
    return folder
