"""The table of PEP 517 back ends. One that needs more than the compiler wrapper has a module and a row here."""

from devenv.build.backends.generic import Backend
from devenv.build.backends.maturin import Maturin
from devenv.build.backends.meson import MesonPython
from devenv.build.backends.scikit_build import ScikitBuildCore
from devenv.config.project import Project

# By the top-level module of `build-backend`.
BACKENDS: dict[str, Backend] = {
    "setuptools": Backend("setuptools"),
    "scikit_build_core": ScikitBuildCore("scikit-build-core"),
    "mesonpy": MesonPython("meson-python"),
    "maturin": Maturin("maturin"),
}


def backend_of(project: Project) -> Backend:
    """A project's back end, which is the generic one unless the table has it."""
    return BACKENDS.get(project.backend_module) or Backend(project.build_system.backend)
