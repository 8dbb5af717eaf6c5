"""Judges the compiles and links that failed in a build that reported success.

Most are probes. But setuptools also goes on when an optional extension does not build.
"""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from devenv.build import backends, failure
from devenv.build.journal import FailedCommand, Journal
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import display_path


def check(
    plan: Plan,
    environment: Environment,
    journal: Journal,
    *,
    started: int,
    own_files: Collection[Path],
    last_binaries: Mapping[Path, Collection[Path]],
    has_binaries: bool,
) -> list[str]:
    """Return the names of the project's sources and binaries that did not build.

    Raises if that leaves the project with no native code, or with the last build's. `last_binaries` are the last
    build's binaries, each with its sources.
    """
    units = journal.units()
    own_objects = {unit.output for unit in units if unit.source in own_files}
    failed = [command for command in journal.failures() if _is_the_projects(command, own_files, own_objects)]
    if not failed:
        return []
    compiled = {unit.source for unit in units if unit.written >= started}
    not_compiled = {source for command in failed for source in command.sources} - compiled
    not_linked = {command.output.name for command in failed if command.objects}

    last_sources = {source.resolve() for sources in last_binaries.values() for source in sources}
    last_names = {path.name for path in last_binaries}
    leaves_old_code = not not_compiled.isdisjoint(last_sources) or not not_linked.isdisjoint(last_names)
    can_hide_failures = any(
        project.packaged and backends.backend_of(project).builds_in_tree for project in plan.projects
    )
    if can_hide_failures and (leaves_old_code or not has_binaries):
        last = max(failed, key=lambda command: command.written)
        raise failure.explain(plan, environment, _output_from(last, environment.log("build")))
    return sorted({*(display_path(source, plan.root) for source in not_compiled), *not_linked})


def _is_the_projects(command: FailedCommand, own_files: Collection[Path], own_objects: set[Path]) -> bool:
    """Whether a command compiled only the project's sources, or linked one of its objects."""
    if command.sources and all(source in own_files for source in command.sources):
        return True
    return not own_objects.isdisjoint(command.objects)


def _output_from(command: FailedCommand, log: Path) -> str:
    """The log from a command onwards, since what comes before it may be the errors of probes."""
    text = log.read_text(errors="replace")
    if echoed := re.search(rf"-o .*{re.escape(command.output.name)}", text):
        return text[echoed.start() :]
    return text
