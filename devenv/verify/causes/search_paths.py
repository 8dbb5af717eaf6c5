"""Where a program looks for modules and libraries."""

from pathlib import Path

from devenv.launch.entry import Launch


def import_root(file: Path) -> Path:
    """The folder that must be on `sys.path` to import the file: the one above its outermost package."""
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder != folder.parent:
        folder = folder.parent
    return folder


def import_name(file: Path) -> str:
    """The name of the module in a file, with its packages."""
    return ".".join((*file.parent.relative_to(import_root(file)).parts, file.name.partition(".")[0]))


def is_installed(file: Path) -> bool:
    """Whether a file is among a Python's installed packages, which are searched after PYTHONPATH."""
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def _folders(launch: Launch, variable: str) -> list[Path]:
    return [(launch.cwd / entry).resolve() for entry in launch.env.get(variable, "").split(":") if entry]


def is_searched(launch: Launch, variable: str, folder: Path) -> bool:
    return folder in _folders(launch, variable)


def comes_first(launch: Launch, variable: str, folder: Path) -> bool:
    return _folders(launch, variable)[:1] == [folder]
