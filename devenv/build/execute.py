"""One build: runs the build systems, and runs them again if that left something old."""

from collections.abc import Mapping
from pathlib import Path

from devenv import process
from devenv.build import backends, hidden_failures, import_script, in_tree, inputs, ninja, run, shims
from devenv.build.freshness import BuildRecord
from devenv.build.journal import Journal, Unit
from devenv.build.provenance import Artifact
from devenv.build.recorder import Recorder
from devenv.build.survey import Survey
from devenv.config.plan import IMPORT_SCRIPT
from devenv.config.tree import is_library
from devenv.files import display_path, write_atomic
from devenv.inputs import fileset
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import is_users
from devenv.runtimes.choice import Session
from devenv.toolchain import activation, venv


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
        recorder = Recorder(environment, self.journal, self.survey, self.previous, self.started)
        build_files = self.survey.build_files(self.files)
        installed, files, written = self._run(variables, self._last_install() if only_edits else None)
        self._check_failures(has_binaries=bool(recorder.binaries(installed, written)))
        if self._discard_leftovers(recorder.untouched(), only_edits=only_edits) or self._has_moved_on(build_files):
            installed, files, again = self._run(variables, None)
            written += again
        units = self.journal.units()
        self.compiled = sum(unit.written >= self.started for unit in units)
        record = recorder.record(installed, files, written, units, variables)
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

    def _discard_leftovers(self, untouched: Mapping[Path, Artifact], *, only_edits: bool) -> bool:
        """Remove the binaries that should have been made again, or that the project may no longer make at all.

        Returns whether there were any. Another run then brings back those that it does make.
        """
        plan, search, units = self.session.plan, HeaderSearch(), self.journal.units()
        # Such a back end links every extension each time, so one that it left alone is no longer the project's.
        links_all = not only_edits and all(p.packaged and backends.backend_of(p).builds_in_tree for p in plan.projects)
        found = False
        for path, artifact in untouched.items():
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

    def _check_failures(self, *, has_binaries: bool) -> None:
        log, old = self.session.environment.log("build"), self.previous.provenance.artifacts if self.previous else {}
        names = hidden_failures.check(
            self.session.plan,
            self.journal,
            log,
            started=self.started,
            own_files=set(map(Path, self.survey.present_before)),
            last_binaries={path: artifact.sources for path, artifact in old.items()},
            has_binaries=has_binaries,
        )
        if names:
            self.session.progress.warn(f"{', '.join(names)} did not build, and the project's build went on; see {log}")

    def _warn(self, units: list[Unit]) -> None:
        root, warn = self.session.root, self.session.progress.warn
        for unit in units:
            for source in unit.outdated:
                pair = f"{display_path(unit.source, root)} is older than {display_path(source, root)}"
                warn(f"{pair}, and this build does not run Cython; run it as the project does")
        if not units and not self.session.plan.settings.checks:
            warn(
                "the build compiled nothing through devenv. If the project has native code, remove what earlier"
                " builds left, as `make clean` does, and run `devenv build --clean`"
            )

    def _write_import_script(self, record: BuildRecord) -> None:
        modules = sorted({artifact.module for artifact in record.provenance.artifacts.values() if artifact.module})
        script = import_script.source([*record.packages, *modules])
        write_atomic(self.session.environment.bin / Path(IMPORT_SCRIPT).name, script)


def import_failure(session: Session) -> str | None:
    """A check stops its program before an import can fail, so the imports are also run to their end."""
    environment = session.environment
    script = environment.bin / Path(IMPORT_SCRIPT).name
    command = process.Command((environment.python, script), session.root, activation.env_for(session.plan, environment))
    result = process.ask(command, timeout=session.plan.settings.debug.timeout)
    return None if result.ok else result.tail(1) or f"status {result.status}"
