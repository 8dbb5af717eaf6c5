"""The stages of `devenv up`, in order."""

from collections.abc import Callable

from devenv.build import execute as attempt
from devenv.build import stage as building
from devenv.commands import dap as adapting
from devenv.fastpath.program_reads import ProgramReads
from devenv.render import extension
from devenv.render import stage as rendering
from devenv.runtimes import local as provision
from devenv.runtimes.choice import Session
from devenv.state import replay_records as shortcuts
from devenv.verify import stage as proving
from devenv.verify.report import Report, Result

NO_CHECK_HINT = "add a target and `[[checks]]` to devenv.toml, or run `devenv verify --break FILE:LINE -- COMMAND`"


def announce(session: Session) -> None:
    """On the host, before any container."""
    if session.place == "container" and not session.is_hosting:
        return
    reason = f", since {session.reason}" if session.reason else ""
    session.progress.done("plan", f"profile {session.plan.profile}, runtime {session.runtime}{reason}")
    if session.plan.choice:
        session.progress.note(session.plan.choice)
    if session.plan.settings.warning:
        session.progress.warn(session.plan.settings.warning)
    # A file that cannot be edited is better found before a long build.
    rendering.pending(session)


def up(
    session: Session,
    locking: provision.Locking,
    show: Callable[[Result], None],
    *,
    verify: bool,
    replay: Callable[[Report], dict[str, str]] | None = None,
) -> Report:
    """`replay` gives what the next `up` is to print, if nothing has changed by then."""
    with session.exclusive():
        provision.provision(session, locking)
        session.make_current()
        building.build(session)
        adapting.prepare_step_in(session)
        rendering.render(session)
        extension.offer(session)
        if not verify:
            return Report(profile=session.plan.profile, runtime=session.runtime)
        return _prove(session, show, replay if session.runtime != "system" else None)


def _prove(
    session: Session, show: Callable[[Result], None], replay: Callable[[Report], dict[str, str]] | None
) -> Report:
    with ProgramReads(session.environment) as reads:
        proof = shortcuts.Proof(session) if replay else None
        if failure := attempt.import_failure(session):
            session.progress.warn(f"the project's modules do not all import: {failure}")
        checks = proving.configured(session)
        if not checks:
            session.progress.warn(f"nothing is proven: the build made no extension module or program; {NO_CHECK_HINT}")
        overrides = proving.Overrides(variables=reads.variables if proof else {})
        report = proving.prove(session, checks, overrides, show, base=session.root)
        if checks:
            proving.remember(session, report)
        if proof and replay and report.ok and not failure:
            read = reads.paths((path for check in report.checks for path in check.used), session.root)
            if read is not None:
                proof.keep(read, **replay(report))
        return report
