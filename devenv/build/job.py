"""One project's build: where it runs, under which variables, and how its failure is told."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from devenv import process
from devenv.build import failure, parallelism
from devenv.build.eta import Pace
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.config.variables import expand
from devenv.config.workspace import Environment
from devenv.progress import Progress

_NEWS = re.compile(r"^\[ *\d+(?:/\d+|%)\]|[\w.+-]+\.(?:c|cc|cpp|cxx|pyx)\b")


@dataclass(frozen=True)
class Job:
    plan: Plan
    project: Project
    environment: Environment
    variables: Mapping[str, str]
    progress: Progress
    pace: Pace = field(default_factory=Pace)

    @property
    def folder(self) -> Path:
        return self.environment.build_folder(self.project.folder)

    @property
    def parallel(self) -> int:
        return self.plan.settings.build.jobs or parallelism.jobs()

    def expanded(self, words: Sequence[str]) -> list[str]:
        return [expand(word, self.plan.root, self.variables) for word in words]

    def run(self, args: Sequence[str | Path], extra: Mapping[str, str] | None = None) -> None:
        log = self.environment.log("build")
        variables = {"CMAKE_BUILD_PARALLEL_LEVEL": str(self.parallel), **self.variables, **(extra or {})}
        result = process.run(process.Command(args, self.project.folder, variables), log=log, on_line=self._report)
        if not result.ok:
            raise failure.explain(self.plan.root, result.output, log)

    def _report(self, line: str) -> None:
        if line.startswith("[") or " -c " in line:
            self.progress.tick(" ".join((*_NEWS.findall(line)[:2], self.pace.left(line))).strip())
