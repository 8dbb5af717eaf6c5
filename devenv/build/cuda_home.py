"""A CUDA_HOME whose nvcc is the wrapper. Builds call `$CUDA_HOME/bin/nvcc`, and expect `include` and `lib64` there."""

from pathlib import Path

from devenv.files import symlink_atomic


def make(folder: Path, nvcc: Path, wrapper: Path) -> Path:
    real = nvcc.resolve().parent.parent
    # conda keeps the toolkit's own files apart from the rest of the prefix.
    target = next(iter(sorted(real.glob("targets/*-linux"))), real)
    libraries = next((path for path in (target / "lib64", target / "lib") if path.is_dir()), target / "lib")
    links = {
        **{path.name: path for path in real.iterdir() if path.name in ("nvvm", "targets", "extras", "version.json")},
        **{
            f"bin/{tool.name}": tool
            for tool in (real / "bin").glob("*")
            if tool.name.startswith(("cu", "nv", "ptx", "fatb"))
        },
        "include": target / "include",
        "lib": libraries,
        "lib64": libraries,
        "bin/nvcc": wrapper,
    }
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    for name, path in links.items():
        symlink_atomic(folder / name, path)
    return folder
