"""The build of one project: its folder, its environment variables, and how its commands are run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from devenv import languages, process
from devenv.build import failure, parallelism
from devenv.build.eta import Eta
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.config.variables import expand
from devenv.config.workspace import Environment
from devenv.errors import BuildError
from devenv.progress import Progress

_SOURCE_SUFFIX = "|".join(map(re.escape, (*languages.SOURCE_SUFFIXES, *languages.CYTHON.sources)))
# What is worth showing of a line of output: Ninja's `[7/90]` or Make's `[ 7%]`, and the name of a source.
_PROGRESS = re.compile(rf"^\[ *\d+(?:/\d+|%)\]|[\w.+-]+(?:{_SOURCE_SUFFIX})\b")
_PROGRESS_WORDS = 2


@dataclass(frozen=True)
class Job:
    """One project to build in an environment, with the environment variables in `env`."""

    plan: Plan
    project: Project
    environment: Environment
    env: Mapping[str, str]
    progress: Progress
    eta: Eta = field(default_factory=Eta)

    @property
    def folder(self) -> Path:
        """The project's build folder."""
        return self.environment.build_folder(self.project.folder)

    @property
    def parallel(self) -> int:
        """How many compiles may run at once."""
        return self.plan.settings.build.jobs or parallelism.jobs()

    def expanded(self, words: Sequence[str]) -> list[str]:
        """Words from the settings, with each `${...}` replaced by its value."""
        return [expand(word, self.plan.root, self.env) for word in words]

    def run(self, args: Sequence[str | Path], extra_env: Mapping[str, str] | None = None) -> None:
        """Run a command in the project's folder, with its output in the build's log. Raises if it fails."""
        log = self.environment.log("build")
        env = {"CMAKE_BUILD_PARALLEL_LEVEL": str(self.parallel), **self.env, **(extra_env or {})}
        result = process.run(process.Command(args, self.project.folder, env), log=log, on_line=self._show_progress)
        if not result.ok:
            raise self.explain_failure(result.output)

    def explain_failure(self, output: str) -> BuildError:
        """The error for a command that has failed with this output."""
        return failure.explain(self.plan, self.environment, output)

    def _show_progress(self, line: str) -> None:
        if line.lstrip().startswith("Compiling "):
            # cargo's name of a crate, and its version.
            self.progress.tick(" ".join(line.split()[1:3]))
        elif line.startswith("[") or " -c " in line:
            words = _PROGRESS.findall(line)[:_PROGRESS_WORDS]
            self.progress.tick(" ".join((*words, self.eta.time_left(line))).strip())
