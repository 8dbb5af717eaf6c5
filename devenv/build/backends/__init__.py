"""The table of PEP 517 back ends. One that needs more than the compiler wrapper has a module and a row here."""

from devenv.build.backends.generic import Backend
from devenv.build.backends.meson import MesonPython
from devenv.build.backends.scikit_build import ScikitBuildCore
from devenv.config.project import Project
from devenv.errors import UsageError

# By the top-level module of `build-backend`.
BACKENDS: dict[str, Backend] = {
    "setuptools": Backend("setuptools"),
    "scikit_build_core": ScikitBuildCore("scikit-build-core"),
    "mesonpy": MesonPython("meson-python"),
}
# Each with the reason.
UNSUPPORTED = {"maturin": "it builds Rust, and devenv has no Rust toolchain"}


def backend_of(project: Project) -> Backend:
    """A project's back end, which is the generic one unless the table has it. Raises if it is not supported."""
    module = project.backend_module
    if module in UNSUPPORTED:
        raise UsageError(
            f"the build back end {module} is not supported yet: {UNSUPPORTED[module]}",
            hint="make a debug build yourself, then use `devenv verify --runtime system --break FILE:LINE -- COMMAND`",
        )
    return BACKENDS.get(module) or Backend(project.build_system.backend)
