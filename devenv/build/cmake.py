"""A plain CMake project, which no Python back end builds."""

from pathlib import Path

from devenv import process
from devenv.build.job import Job
from devenv.toolchain.activation import prepend

TOOLS = ("cmake", "ninja")
_LIST_SITES = "import sys; [print(path) for path in sys.path if path.endswith('-packages')]"


def build(job: Job, *, only_edits: bool) -> None:
    """Unless sources were `only_edits`, CMake configures again, since a pattern may now find other files."""
    variables = _variables(job)
    if only_edits and (job.folder / "build.ninja").exists():
        job.run(["cmake", "--build", job.folder], variables)
        return
    job.run(
        [
            *("cmake", "-S", job.project.folder, "-B", job.folder, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug"),
            *(f"-D{name}_EXECUTABLE={job.environment.python}" for name in ("Python", "Python3", "PYTHON")),
            "--no-warn-unused-cli",
            *job.expanded(job.plan.settings.build.cmake_args),
        ],
        variables,
    )
    job.run(["cmake", "--build", job.folder], variables)


def _variables(job: Job) -> dict[str, str]:
    # Wheels keep their CMake packages in such folders as pybind11/share/cmake and nanobind/cmake.
    sites = process.ask(process.Command((job.environment.python, "-c", _LIST_SITES), env=job.variables))
    return prepend(job.variables, "CMAKE_PREFIX_PATH", *map(Path, sites.output.splitlines()))
