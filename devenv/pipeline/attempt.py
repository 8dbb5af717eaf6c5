"""One run of the build, and the record of what came of it."""

import re
from collections.abc import Mapping
from pathlib import Path

from devenv import data, process
from devenv.binaries.elf import is_elf
from devenv.build import backends, failure, inputs, ninja, run, shims
from devenv.build.journal import Journal, Link, Unit
from devenv.build.survey import Survey
from devenv.config.plan import IMPORT_SCRIPT
from devenv.config.tree import is_library
from devenv.files import shown, write_atomic
from devenv.inputs import fileset
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import is_users
from devenv.inputs.stamps import stamp
from devenv.pipeline import artifacts, in_tree, venv
from devenv.pipeline.freshness import BuildRecord
from devenv.pipeline.session import Session
from devenv.toolchain import activation
from devenv.verify.provenance import Artifact, Provenance


class Attempt:
    def __init__(self, session: Session, journal: Journal, files: list[Path], previous: BuildRecord | None) -> None:
        self.session = session
        self.journal = journal
        self.files = files
        self.previous = previous
        self.compiled = 0
        self.started = 0
        known = previous.inputs if previous else None
        earlier = {**known.unread, **known.compiled, **known.shared} if known else {}
        self.survey = Survey(session.plan, earlier, frozenset(map(str, files)))

    def _last_install(self) -> run.Installed | None:
        old = self.previous
        if old is None or old.scripts is None:
            return None
        return run.Installed(
            [path for path in old.stamps if path.is_relative_to(self.session.environment.venv)], old.scripts
        )

    def make(self, more: Mapping[str, str], *, only_edits: bool) -> BuildRecord:
        """`more` are environment variables for this build alone."""
        plan, environment = self.session.plan, self.session.environment
        variables = shims.install(plan, environment, venv.installer(self.session).variables, self.journal, self.files)
        variables |= more
        environment.log("build").unlink(missing_ok=True)
        self.started = self.journal.begin()
        build_files = self.survey.build_files(self.files)
        installed, files, written = self._run(variables, self._last_install() if only_edits else None)
        self._check_failures(has_binaries=bool(self._binaries(installed, written)))
        if self._discard_leftovers(only_edits=only_edits) or self._has_moved_on(build_files):
            installed, files, again = self._run(variables, None)
            written += again
        units = self.journal.units()
        self.compiled = sum(unit.written >= self.started for unit in units)
        record = self._record(installed, files, written, units, variables)
        self._warn(units)
        self._write_import_script(record)
        return record

    def _run(
        self, variables: Mapping[str, str], last: run.Installed | None
    ) -> tuple[run.Installed, list[Path], list[Path]]:
        """Returns what was installed, the project's files afterwards, and the libraries among them that it wrote."""
        plan, environment, progress = self.session.plan, self.session.environment, self.session.progress
        self.journal.discard_outdated()
        libraries = [file for file in self.files if is_library(file) and file.exists()]
        watch = in_tree.Watch(plan.root, libraries, progress, at_risk=run.may_write_in_tree(plan))
        try:
            installed = run.build_all(plan, venv.installer(self.session), variables, self.files, last)
            for project in plan.projects:
                ninja.record_links(environment, project.folder, self.journal, variables)
                if last is None:
                    for link in ninja.dead_links(environment, project.folder, self.journal, variables):
                        self.journal.discard(link.output, link.digest)
        finally:
            self.files = files = inputs.own_files(plan)
            written = watch.settle(files, self.journal)
            write_atomic(environment.folder / "compile_commands.json", self.journal.compile_commands())
        return installed, files, written

    def _untouched(self) -> dict[Path, Artifact]:
        """The last build's binaries that this one has left as they were."""
        old = self.previous
        if old is None:
            return {}
        return {path: each for path, each in old.provenance.artifacts.items() if stamp(path) == old.stamps.get(path)}

    def _binaries(self, installed: run.Installed, written: list[Path]) -> list[Path]:
        candidates = (*self._untouched(), *self.journal.linked(), *written, *installed.files)
        return list(dict.fromkeys(path.resolve() for path in candidates if is_elf(path)))

    def _discard_leftovers(self, *, only_edits: bool) -> bool:
        """Remove the binaries that should have been made again, or that the project may no longer make at all.

        Returns whether there were any. Another run then brings back those that it does make.
        """
        plan, search, units = self.session.plan, HeaderSearch(), self.journal.units()
        # Such a back end links every extension each time, so one that it left alone is no longer the project's.
        links_all = not only_edits and all(p.packaged and backends.backend_of(p).builds_in_tree for p in plan.projects)
        found = False
        for path, artifact in self._untouched().items():
            is_old = self.survey.has_changed(artifact.sources)
            is_old = is_old or any(unit.output == path and unit.finds_other_headers(search) for unit in units)
            is_dropped = links_all and not plan.settings.build.command and is_users(path, plan.root)
            if artifact.sources and (is_old or is_dropped):
                self.journal.discard(path, artifact.sha256)
                found = True
        return found

    def _has_moved_on(self, build_files: fileset.FileSet) -> bool:
        """Whether a build file changed while the build ran, or a header appeared after a compile had looked for it."""
        search = HeaderSearch()
        fresh = (unit for unit in self.journal.units() if unit.output.exists() and unit.written >= self.started)
        return bool(fileset.changed(build_files)) or any(unit.finds_other_headers(search) for unit in fresh)

    def _links(self) -> list[Link]:
        """setuptools links in a temporary folder, and so leaves no output."""
        return [link for link in self.journal.links() if link.written >= self.started or link.output.exists()]

    def _record(
        self,
        installed: run.Installed,
        files: list[Path],
        written: list[Path],
        units: list[Unit],
        variables: Mapping[str, str],
    ) -> BuildRecord:
        plan, environment = self.session.plan, self.session.environment
        untouched, binaries, links = self._untouched(), self._binaries(installed, written), self._links()
        names = artifacts.module_names(environment, binaries, installed.modules)
        made = {path: untouched.get(path) or artifacts.describe(path, units, names.get(path)) for path in binaries}
        packages = artifacts.python_packages(plan, names, files)
        # A package's first file is run for its version, and an edit to it needs no build.
        scripts = [path for path in dict.fromkeys(installed.scripts) if path not in packages.values()]
        in_graphs = [path for p in plan.projects for path in ninja.inputs(environment, p.folder, variables)]

        in_binaries = {source for artifact in made.values() for source in artifact.sources}
        compiled = {source.resolve() for source in in_binaries if inputs.is_source(source.name)}
        held = [unit for unit in units if unit.source in compiled]
        others = [unit for unit in units if unit.source not in compiled and unit.output.exists()]
        generators = self._generators(made)
        record_of_inputs = self.survey.inputs(
            files=files,
            in_binaries=[{str(p): digest for p, digest in a.sources.items() if digest} for a in made.values()],
            units=[*held, *others],
            for_any_binary=[
                *(unit.depends for unit in others),
                *({str(p): digest for p, digest in made[path].sources.items()} for path in generators),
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

    def _check_failures(self, *, has_binaries: bool) -> None:
        """setuptools reports success when an optional extension does not build. Other failures were probes.

        It is an error only if that leaves the project with no native code, or with the last build's.
        """
        plan, log, units = self.session.plan, self.session.environment.log("build"), self.journal.units()
        known = set(map(Path, self.survey.present_before))
        objects = {unit.output for unit in units if unit.source in known}
        failed = [
            each
            for each in self.journal.failures()
            if (each.sources and known.issuperset(each.sources)) or not objects.isdisjoint(each.objects)
        ]
        if not failed:
            return
        old = self.previous.provenance.artifacts if self.previous else {}
        built = {source.resolve() for artifact in old.values() for source in artifact.sources}
        succeeded = {unit.source for unit in units if unit.written >= self.started}
        broken = {source for each in failed for source in each.sources} - succeeded
        unlinked = {each.output.name for each in failed if each.objects}
        is_lost = not has_binaries or broken & built or unlinked & {path.name for path in old}
        can_hide_failures = any(p.packaged and backends.backend_of(p).builds_in_tree for p in plan.projects)
        if is_lost and can_hide_failures:
            # What comes before the last failed command may be the errors of probes.
            text, last = log.read_text(errors="replace"), max(failed, key=lambda each: each.written)
            command = re.search(rf"-o .*{re.escape(last.output.name)}", text)
            raise failure.explain(plan.root, text[command.start() if command else 0 :], log)
        if names := sorted({*(shown(source, plan.root) for source in broken), *unlinked}):
            self.session.progress.warn(f"{', '.join(names)} did not build, and the project's build went on; see {log}")

    def _warn(self, units: list[Unit]) -> None:
        root, warn = self.session.root, self.session.progress.warn
        for unit in units:
            for source in unit.outdated:
                pair = f"{shown(unit.source, root)} is older than {shown(source, root)}"
                warn(f"{pair}, and this build does not run Cython; run it as the project does")
        if not units and not self.session.plan.settings.checks:
            warn(
                "the build compiled nothing through devenv. If the project has native code, remove what earlier"
                " builds left, as `make clean` does, and run `devenv build --clean`"
            )

    def _write_import_script(self, record: BuildRecord) -> None:
        modules = sorted({artifact.module for artifact in record.provenance.artifacts.values() if artifact.module})
        script = data.fill("state/import_extensions.py.j2", modules=[*record.packages, *modules])
        write_atomic(self.session.environment.bin / Path(IMPORT_SCRIPT).name, script)


def import_failure(session: Session) -> str | None:
    """A check stops its program before an import can fail, so the imports are also run to their end."""
    environment = session.environment
    script = environment.bin / Path(IMPORT_SCRIPT).name
    command = process.Command(
        (environment.python, script), session.root, activation.variables(session.plan, environment)
    )
    result = process.ask(command, timeout=session.plan.settings.debug.timeout)
    return None if result.ok else result.tail(1) or f"status {result.status}"
