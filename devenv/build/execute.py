"""Runs the build systems for one build, and runs them again if that left something out of date."""

from collections.abc import Mapping
from pathlib import Path

from devenv.build import backends, hidden_failures, import_script, in_tree, inputs, ninja, run, shims
from devenv.build.dependencies import kept
from devenv.build.freshness import BuildRecord
from devenv.build.journal import Journal, Unit
from devenv.build.provenance import Artifact
from devenv.build.recorder import Recorder
from devenv.build.survey import Survey
from devenv.config import runtimes
from devenv.config.plan import Plan
from devenv.config.tree import is_library
from devenv.config.workspace import Environment
from devenv.files import display_path, write_atomic
from devenv.inputs import fileset
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import is_users, is_within
from devenv.progress import Progress
from devenv.toolchain import host_libraries, venv


class BuildRun:
    """One build of all of a plan's projects."""

    def __init__(
        self,
        plan: Plan,
        environment: Environment,
        progress: Progress,
        journal: Journal,
        files: list[Path],
        previous: BuildRecord | None,
    ) -> None:
        self._plan = plan
        self._environment = environment
        self._progress = progress
        self._uv = venv.installer(plan, environment, progress)
        self._journal = journal
        # The projects' own files. They are listed again after each run of the build systems.
        self._files = files
        self._previous = previous
        # When the build began, by the file system's clock.
        self._started = 0
        # How many units it compiled.
        self.compiled = 0
        known = previous.inputs if previous else None
        earlier = {**known.unread, **known.compiled, **known.shared} if known else {}
        self._survey = Survey(plan, earlier, frozenset(map(str, files)))

    def execute(self, extra_env: Mapping[str, str], *, only_edits: bool) -> BuildRecord:
        """Build, with these environment variables added. With `only_edits`, the last install may be kept."""
        env = shims.install(self._plan, self._environment, self._uv.variables, self._journal, self._files)
        env |= extra_env
        self._environment.log("build").unlink(missing_ok=True)
        self._started = self._journal.begin()
        recorder = Recorder(self._environment, self._journal, self._survey, self._previous, self._started)
        build_files = self._survey.build_files(self._files)
        installed, written = self._run_systems(env, self._last_install() if only_edits else None)
        self._check_failures(has_binaries=bool(recorder.binaries(installed, written)))
        has_discarded = self._discard_leftovers(recorder.untouched(), only_edits=only_edits)
        if has_discarded or self._inputs_changed_meanwhile(build_files):
            installed, written_again = self._run_systems(env, None)
            written += written_again
        units = self._journal.units()
        self.compiled = sum(unit.written >= self._started for unit in units)
        record = recorder.record(installed, self._files, written, units, env)
        self._warn(units)
        self._warn_of_host_files(record)
        import_script.write(self._environment, record)
        return record

    def _last_install(self) -> run.Installed | None:
        old = self._previous
        if old is None or old.scripts is None:
            return None
        return run.Installed([path for path in old.stamps if path.is_relative_to(self._environment.venv)], old.scripts)

    def _run_systems(self, env: Mapping[str, str], last: run.Installed | None) -> tuple[run.Installed, list[Path]]:
        """Run every build system once. Returns what was installed, and the libraries written in the source tree."""
        plan, environment, journal = self._plan, self._environment, self._journal
        journal.discard_outdated()
        libraries = [file for file in self._files if is_library(file) and file.exists()]
        guard = in_tree.LibraryGuard(plan.root, libraries, self._progress, at_risk=run.may_write_in_tree(plan))
        try:
            installed = run.build_all(plan, self._uv, env, self._files, last)
            for project in plan.projects:
                ninja.record_links(environment, project.folder, journal, env)
                if last is None:
                    for link in ninja.dead_links(environment, project.folder, journal, env):
                        journal.discard(link.output, link.digest)
        finally:
            self._files = inputs.own_files(plan)
            written = guard.finish(self._files, journal)
            write_atomic(environment.folder / "compile_commands.json", journal.compile_commands())
        return installed, written

    def _discard_leftovers(self, untouched: Mapping[Path, Artifact], *, only_edits: bool) -> bool:
        """Remove the binaries that should have been made again, or that the project may no longer make at all.

        Returns whether there were any. Another run then brings back those that it does make.
        """
        search, units = HeaderSearch(), self._journal.units()
        linked_everything = not only_edits and self._always_links_everything()
        found = False
        for path, artifact in untouched.items():
            if not artifact.sources:
                continue
            own_units = (unit for unit in units if unit.output == path)
            is_stale = self._survey.has_changed(artifact.sources) or any(
                unit.finds_other_headers(search) for unit in own_units
            )
            is_dropped = linked_everything and is_users(path, self._plan.root)
            if is_stale or is_dropped:
                self._journal.discard(path, artifact.sha256)
                found = True
        return found

    def _always_links_everything(self) -> bool:
        """Whether the back ends link every extension each time, so that one left alone is no longer the project's."""
        if self._plan.settings.build.command:
            return False
        return all(project.packaged and backends.backend_of(project).builds_in_tree for project in self._plan.projects)

    def _inputs_changed_meanwhile(self, build_files: fileset.FileSet) -> bool:
        """Whether a build file changed while the build ran, or a header appeared after a compile had looked for it."""
        search = HeaderSearch()
        fresh = (unit for unit in self._journal.units() if unit.output.exists() and unit.written >= self._started)
        return bool(fileset.changed(build_files)) or any(unit.finds_other_headers(search) for unit in fresh)

    def _check_failures(self, *, has_binaries: bool) -> None:
        """Raise or warn if a compile failed and the project's build hid that."""
        log = self._environment.log("build")
        old = self._previous.provenance.artifacts if self._previous else {}
        names = hidden_failures.check(
            self._plan,
            self._environment,
            self._journal,
            started=self._started,
            own_files=set(map(Path, self._survey.present_before)),
            last_binaries={path: artifact.sources for path, artifact in old.items()},
            has_binaries=has_binaries,
        )
        if names:
            self._progress.warn(f"{', '.join(names)} did not build, and the project's build went on; see {log}")

    def _warn_of_host_files(self, record: BuildRecord) -> None:
        is_locked_here = self._environment.kind.uses_lock and not runtimes.in_image()
        if not is_locked_here or self._plan.settings.build.host_libraries or record.inputs is None:
            return
        used = (
            path for path in (*record.inputs.compiled, *record.inputs.shared) if not is_within(path, self._plan.root)
        )
        if warning := host_libraries.warning(used):
            self._progress.warn(warning)

    def _warn(self, units: list[Unit]) -> None:
        root, warn = self._plan.root, self._progress.warn
        for unit in units:
            for source in unit.outdated:
                pair = f"{display_path(unit.source, root)} is older than {display_path(source, root)}"
                warn(f"{pair}, and this build does not run Cython; run it as the project does")
        if not units and not self._plan.settings.checks and not kept.installed(self._environment):
            warn(
                "the build compiled nothing through devenv. If the project has native code, remove what earlier"
                " builds left, as `make clean` does, and run `devenv build --clean`"
            )
