"""The script that the built-in `import` target runs."""

from collections.abc import Iterable

from devenv import data

_ASSIGNMENT = "MODULES: list[str] = "


def source(modules: Iterable[str]) -> str:
    """The text of `injected/scripts/import_extensions.py`, with these modules to import."""
    before, after = (data.SCRIPTS / "import_extensions.py").read_text().split(f"{_ASSIGNMENT}[]")
    return f"{before}{_ASSIGNMENT}{list(modules)!r}{after}"
