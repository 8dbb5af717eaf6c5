"""A Python project: what a folder's build files say about it, read without running them."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from pydantic import BaseModel, Field, ValidationError

from devenv.config.validation import explain
from devenv.errors import UsageError
from devenv.textfile import read_toml

SETUPTOOLS = "setuptools.build_meta"
_PYTHON_REQUIRES = re.compile(r"""python_requires *= *["']?((?:[<>=!~]=? *\d[\d.*]*,? *)+)""")
# Where a project that has no `[project]` table most likely states its name.
_NAME_IN = {
    "PKG-INFO": re.compile(r"(?m)^Name: *([\w.-]+)"),
    "setup.cfg": re.compile(r"(?m)^name *= *([\w.-]+)"),
    "setup.py": re.compile(r"""(?m)(?:^NAME *|setup\(\s*name *|^ {1,4}name)= *["']([\w.-]+)["']"""),
}
# These back ends compile nothing unless a script or a plug-in of the project's does.
_PURE_BACKENDS = ("setuptools", "flit_core", "hatchling", "poetry", "pdm", "uv_build")
_BUILD_SCRIPTS = ("setup.py", "build.py", "hatch_build.py", "pdm_build.py")
_COMPILES = re.compile(r"(?i)ext_modules|ext-modules|cmake|\bmake\b|cffi_modules|rust_extensions|setuptools.rust|cargo")


class BuildSystemTable(BaseModel, frozen=True, defer_build=True):
    """pyproject.toml's `[build-system]`. The defaults serve a project that has none."""

    requires: tuple[str, ...] = ("setuptools>=64",)
    backend: str = Field(f"{SETUPTOOLS}:__legacy__", alias="build-backend")
    backend_path: tuple[str, ...] = Field((), alias="backend-path")


class ProjectTable(BaseModel, frozen=True, defer_build=True):
    """The keys of pyproject.toml's `[project]` that devenv reads."""

    name: str = ""
    requires_python: str = Field("", alias="requires-python")
    dependencies: tuple[str, ...] = ()
    extras: dict[str, tuple[str, ...]] = Field({}, alias="optional-dependencies")
    dynamic: tuple[str, ...] = ()
    scripts: dict[str, str] = {}


class Pyproject(BaseModel, frozen=True, defer_build=True):
    """The tables of pyproject.toml that devenv reads."""

    build_system: BuildSystemTable | None = Field(None, alias="build-system")
    project: ProjectTable | None = None
    groups: dict[str, Any] = Field({}, alias="dependency-groups")
    external: Any = None
    tool: dict[str, Any] = {}


@dataclass(frozen=True)
class Project:
    """A folder to build, with its pyproject.toml, which is empty if there is no such file."""

    folder: Path
    pyproject: Pyproject = field(repr=False)

    @classmethod
    def read(cls, folder: Path) -> "Project":
        path = folder / "pyproject.toml"
        try:
            return cls(folder, Pyproject.model_validate(read_toml(path) if path.is_file() else {}))
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            problem, _ = explain(first)
            raise UsageError(f"{path}: `{key}` {problem}", hint="fix that key") from None

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def text_of(self, name: str) -> str:
        """The text of one of its files, to search in. Empty if it has no such file."""
        return (self.folder / name).read_text(errors="replace") if self.has(name) else ""

    @property
    def packaged(self) -> bool:
        """Whether pip could install it. A pyproject.toml that only configures tools does not count."""
        return bool(self.pyproject.build_system or self.pyproject.project or self.has("setup.py"))

    @property
    def build_system(self) -> BuildSystemTable:
        return self.pyproject.build_system or BuildSystemTable.model_validate({})

    @property
    def backend_module(self) -> str:
        """The top-level module of the build back end, such as `setuptools`."""
        return re.split(r"[.:]", self.build_system.backend)[0]

    @property
    def metadata(self) -> ProjectTable:
        return self.pyproject.project or ProjectTable.model_validate({})

    @property
    def name(self) -> str:
        return canonicalize_name(self.metadata.name)

    @property
    def likely_name(self) -> str:
        """Its name, or else a guess from the text of its other files. Empty if there is none."""
        guesses = (pattern.search(self.text_of(name)) for name, pattern in _NAME_IN.items())
        return self.name or canonicalize_name(next((found[1] for found in guesses if found), ""))

    @property
    def may_build_native_code(self) -> bool:
        """Whether installing it may compile something. When in doubt, it may."""
        if self.backend_module not in _PURE_BACKENDS:
            return True
        return any(_COMPILES.search(self.text_of(name)) for name in (*_BUILD_SCRIPTS, "pyproject.toml"))

    @property
    def requires_python(self) -> str:
        """The Python versions that it allows, from pyproject.toml, or from plain text in setup.cfg or setup.py."""
        if self.metadata.requires_python:
            return self.metadata.requires_python
        for name in ("setup.cfg", "setup.py"):
            if found := _PYTHON_REQUIRES.search(self.text_of(name)):
                return found[1].strip(", ")
        return ""

    @property
    def has_dynamic_requirements(self) -> bool:
        """Whether only its build back end can tell what it requires."""
        dynamic = {"dependencies", "optional-dependencies"} & set(self.metadata.dynamic)
        return self.packaged and bool(dynamic or not self.pyproject.project)

    @property
    def leaves_native_code_to_cmake(self) -> bool:
        """Whether it has a CMakeLists.txt that no Python back end will run."""
        if not self.has("CMakeLists.txt"):
            return False
        has_extensions = self.has("setup.py") or "ext-modules" in self.pyproject.tool.get("setuptools", {})
        return self.backend_module == "flit_core" or (self.backend_module == "setuptools" and not has_extensions)
