"""Makes the record of a build: its binaries, and their inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.binaries.elf import is_elf
from devenv.build import artifacts, cargo, inputs, ninja, run
from devenv.build.freshness import BuildRecord
from devenv.build.journal import Journal, Link, Unit
from devenv.build.provenance import Artifact, Provenance
from devenv.build.survey import Survey
from devenv.config.workspace import Environment
from devenv.inputs.stamps import stamp


def _hashed_sources(artifact: Artifact) -> dict[str, str]:
    return {str(source): digest for source, digest in artifact.sources.items() if digest}


@dataclass(frozen=True)
class Recorder:
    """Makes the record of one build, from the journal of its compiles and links."""

    environment: Environment
    journal: Journal
    survey: Survey
    previous: BuildRecord | None
    # When the build began, by the file system's clock.
    started: int

    def untouched(self) -> dict[Path, Artifact]:
        """The last build's binaries that this one has left as they were."""
        old = self.previous
        if old is None:
            return {}
        return {path: each for path, each in old.provenance.artifacts.items() if stamp(path) == old.stamps.get(path)}

    def binaries(self, installed: run.Installed, written: list[Path]) -> list[Path]:
        """Every binary that the project has after this build."""
        candidates = (*self.untouched(), *self.journal.linked(), *written, *installed.files)
        return list(dict.fromkeys(path.resolve() for path in candidates if is_elf(path)))

    def _links(self) -> list[Link]:
        """The links that still count: the new ones too, since setuptools links in a folder that it then removes."""
        return [link for link in self.journal.links() if link.written >= self.started or link.output.exists()]

    def record(
        self,
        installed: run.Installed,
        files: list[Path],
        written: list[Path],
        units: list[Unit],
        env: Mapping[str, str],
    ) -> BuildRecord:
        """The record. `files` are the project's own, and `written` the libraries among them that the build wrote."""
        plan, environment = self.survey.plan, self.environment
        untouched, binaries, links = self.untouched(), self.binaries(installed, written), self._links()
        names = artifacts.module_names(environment, binaries, installed.modules)
        made = {path: untouched.get(path) or artifacts.describe(path, units, names.get(path)) for path in binaries}
        packages = artifacts.python_packages(plan, names, files)
        # A package's `__init__.py` is run for its version, and an edit to it needs no build.
        scripts = [path for path in dict.fromkeys(installed.scripts) if path not in packages.values()]
        in_graphs = [path for project in plan.projects for path in ninja.inputs(environment, project.folder, env)]
        in_graphs += cargo.inputs(environment, plan.projects, units)
        in_graphs += artifacts.compiled_modules(names)

        in_binaries = {source for artifact in made.values() for source in artifact.sources}
        compiled = {source.resolve() for source in in_binaries if inputs.is_source(source.name)}
        held = [unit for unit in units if unit.source in compiled]
        others = [unit for unit in units if unit.source not in compiled and unit.output.exists()]
        generators = self._generators(made)
        record_of_inputs = self.survey.inputs(
            files=files,
            in_binaries=[_hashed_sources(artifact) for artifact in made.values()],
            units=[*held, *others],
            for_any_binary=[
                *(unit.depends for unit in (*others, *(unit for unit in held if unit.is_shared))),
                *({str(source): digest for source, digest in made[path].sources.items()} for path in generators),
            ],
            links=links,
            read_by_tools=[*scripts, *(path for path in in_graphs if path not in in_binaries)],
            unrecorded=artifacts.unrecorded(plan, made, units, links, [file for file in files if file not in written]),
        )
        outputs = (*binaries, *(file for file in installed.files if file.name == "RECORD"))
        return BuildRecord(
            stamps={path: stamp(path) for path in outputs},
            provenance=Provenance(artifacts=made),
            packages=packages,
            scripts=scripts,
            inputs=record_of_inputs,
            generators=generators,
        )

    def _generators(self, made: Mapping[Path, Artifact]) -> list[Path]:
        """The programs that may write sources: a compiler has read a file that was written after one was linked."""
        programs = {path: path.stat().st_mtime_ns for path, artifact in made.items() if artifact.executable}
        fresh = {path: linked for path, linked in programs.items() if linked >= self.started}
        sources = {source for artifact in made.values() for source in artifact.sources} if fresh else set()
        last_written = max((source.stat().st_mtime_ns for source in sources if source.exists()), default=0)
        known = self.previous.generators if self.previous else []
        return [path for path in programs if path in known or (path in fresh and fresh[path] <= last_written)]
