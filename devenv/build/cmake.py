"""Builds a plain CMake project, which no Python back end builds."""

from pathlib import Path

from devenv import process
from devenv.build.job import Job
from devenv.toolchain.activation import prepend

TOOLS = ("cmake", "ninja")
_PRINT_SITE_FOLDERS = "import sys; [print(path) for path in sys.path if path.endswith('-packages')]"
# CMake's modules for finding Python each have their own prefix.
_PYTHON_PREFIXES = ("Python", "Python3", "PYTHON")


def build(job: Job, *, only_edits: bool) -> None:
    """Configure and build. After `only_edits` to sources, no glob can find other files, so it only builds."""
    env = _env(job)
    if not only_edits or not (job.folder / "build.ninja").exists():
        job.run(_configure_command(job), env)
    job.run(["cmake", "--build", job.folder], env)


def _configure_command(job: Job) -> list[str | Path]:
    return [
        *("cmake", "-S", job.project.folder, "-B", job.folder, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug"),
        *(f"-D{prefix}_EXECUTABLE={job.environment.python}" for prefix in _PYTHON_PREFIXES),
        "--no-warn-unused-cli",
        *job.expanded(job.plan.settings.build.cmake_args),
    ]


def _env(job: Job) -> dict[str, str]:
    """The job's environment variables, set so that CMake also finds the packages that wheels have installed."""
    # Wheels keep their CMake packages in such folders as pybind11/share/cmake and nanobind/cmake.
    sites = process.ask(process.Command((job.environment.python, "-c", _PRINT_SITE_FOLDERS), env=job.env))
    return prepend(job.env, "CMAKE_PREFIX_PATH", *map(Path, sites.output.splitlines()))
