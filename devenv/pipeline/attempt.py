"""One run of the build, and the record of what came of it."""

import functools
import re
from pathlib import Path

from pydantic import BaseModel

from devenv import data, process
from devenv.binaries.elf import is_elf
from devenv.build import backends, failure, inputs, ninja, run, shims
from devenv.build.journal import Journal, Unit
from devenv.config.plan import IMPORT_SCRIPT
from devenv.files import file_digest, shown, write_atomic
from devenv.pipeline import artifacts, in_tree, venv
from devenv.pipeline.session import Session
from devenv.toolchain import activation
from devenv.verify.provenance import Provenance


class BuildRecord(BaseModel, frozen=True):
    """The last build that succeeded. `files` are its inputs, `stamps` its outputs, each with its state then."""

    files: dict[str, str]
    stamps: dict[Path, str]
    provenance: Provenance
    packages: dict[str, Path]
    scripts: list[Path] | None = None


class Attempt:
    def __init__(self, session: Session, journal: Journal, files: list[Path], previous: BuildRecord | None) -> None:
        self.session = session
        self.journal = journal
        self.files = files
        self.previous = previous
        self.compiled = 0
        self.started = 0

    def _last_install(self) -> run.Installed | None:
        old = self.previous
        if old is None or old.scripts is None:
            return None
        return run.Installed(
            [path for path in old.stamps if path.is_relative_to(self.session.environment.venv)], old.scripts
        )

    def make(self, *, only_edits: bool = False) -> BuildRecord:
        plan, environment, progress = self.session.plan, self.session.environment, self.session.progress
        uv = venv.installer(self.session)
        variables = shims.install(plan, environment, uv.variables, self.journal, self.files)
        environment.log("build").unlink(missing_ok=True)
        self.journal.discard_outdated()
        self.started = self.journal.begin()
        watch = in_tree.Watch(plan.root, self.files, progress, at_risk=run.may_write_in_tree(plan))
        try:
            installed = run.build_all(plan, uv, variables, self.files, self._last_install() if only_edits else None)
            for project in plan.projects:
                self.journal.add_links(ninja.linked(environment.build_folder(project.folder), variables))
        finally:
            files = inputs.own_files(plan)
            written = watch.settle(files, self.journal)
            write_atomic(environment.folder / "compile_commands.json", self.journal.compile_commands())
        units = self.journal.units()
        self.compiled = sum(unit.written >= self.started for unit in units)
        record = self._record(installed, files, written, units)
        self._warn(units)
        self._write_import_script(record)
        return record

    def _record(
        self, installed: run.Installed, files: list[Path], written: list[Path], units: list[Unit]
    ) -> BuildRecord:
        plan, old = self.session.plan, self.previous
        kept = old.provenance.artifacts.items() if old else ()
        untouched = {path: artifact for path, artifact in kept if old and inputs.stamp(path) == old.stamps.get(path)}
        candidates = (*untouched, *self.journal.linked(), *written, *installed.files)
        binaries = list(dict.fromkeys(path.resolve() for path in candidates if is_elf(path)))
        self._check_failures(units, has_binaries=bool(binaries))
        names = artifacts.module_names(self.session.environment, binaries, installed.modules)
        made = {path: untouched.get(path) or artifacts.describe(path, units, names.get(path)) for path in binaries}
        read = {file for unit in units for file in unit.depends}
        state = inputs.snapshot(plan, files, {*read, *installed.scripts})
        # An edit during the build must count as a change, but a file that the build itself rewrites must not.
        now = functools.cache(file_digest)
        edited = {file for a in made.values() for file, digest in a.sources.items() if digest != now(file)}
        edited -= {file for unit in units for file in unit.outdated}
        shared = {path: file_digest(path) for path in inputs.shaping(state) if path not in read}
        outputs = (*binaries, *(file for file in installed.files if file.name == "RECORD"))
        return BuildRecord(
            files=state | {str(file): "edited" for file in edited if state.get(str(file))},
            stamps={path: inputs.stamp(path) for path in outputs},
            provenance=Provenance(artifacts=made, shared=shared),
            packages=artifacts.python_packages(plan, names, files),
            scripts=list(dict.fromkeys(installed.scripts)),
        )

    def _check_failures(self, units: list[Unit], *, has_binaries: bool) -> None:
        """setuptools reports success when an optional extension does not build. Other failures were probes.

        It is an error only if that leaves the project with no native code, or with the last build's.
        """
        plan, log = self.session.plan, self.session.environment.log("build")
        known = set(self.files)
        sources = {unit.output: unit.source for unit in units if unit.source in known}
        failed = [
            each
            for each in self.journal.failures()
            if (each.sources and known.issuperset(each.sources)) or not sources.keys().isdisjoint(each.objects)
        ]
        if not failed:
            return
        old = self.previous.provenance.artifacts if self.previous else {}
        built = {source for artifact in old.values() for source in artifact.sources}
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
