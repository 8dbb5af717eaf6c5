"""Judges the compiles and links that failed in a build that reported success.

Most are probes. But setuptools also goes on when an optional extension does not build.
"""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from devenv.build import backends, failure
from devenv.build.journal import Journal
from devenv.config.plan import Plan
from devenv.files import display_path


def check(
    plan: Plan,
    journal: Journal,
    log: Path,
    *,
    started: int,
    own_files: Collection[Path],
    last_binaries: Mapping[Path, Collection[Path]],
    has_binaries: bool,
) -> list[str]:
    """Returns what the project had that did not build. `last_binaries` are the last build's, each with its sources.

    It raises if that leaves the project with no native code, or with the last build's.
    """
    units = journal.units()
    objects = {unit.output for unit in units if unit.source in own_files}
    failed = [
        each
        for each in journal.failures()
        if (each.sources and all(source in own_files for source in each.sources))
        or not objects.isdisjoint(each.objects)
    ]
    if not failed:
        return []
    built = {source.resolve() for sources in last_binaries.values() for source in sources}
    succeeded = {unit.source for unit in units if unit.written >= started}
    broken = {source for each in failed for source in each.sources} - succeeded
    unlinked = {each.output.name for each in failed if each.objects}
    is_lost = not has_binaries or broken & built or unlinked & {path.name for path in last_binaries}
    can_hide_failures = any(p.packaged and backends.backend_of(p).builds_in_tree for p in plan.projects)
    if is_lost and can_hide_failures:
        # What comes before the last failed command may be the errors of probes.
        text, last = log.read_text(errors="replace"), max(failed, key=lambda each: each.written)
        command = re.search(rf"-o .*{re.escape(last.output.name)}", text)
        raise failure.explain(plan.root, text[command.start() if command else 0 :], log)
    return sorted({*(display_path(source, plan.root) for source in broken), *unlinked})
