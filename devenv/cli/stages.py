"""The arguments of `up`, of the commands that run one of its stages, and of those that undo it."""

from pathlib import Path
from typing import Annotated

import typer

from devenv.cli import results
from devenv.cli.invocation import invocation_of
from devenv.cli.options import JsonFlag, JunitOption, LockedFlag, ProfileOption, RemoteOption, RuntimeOption
from devenv.config.runtimes import LOCAL
from devenv.errors import Status


def up(
    context: typer.Context,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
    locked: LockedFlag = False,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Stop before the checks.")] = False,
    private: Annotated[
        bool | None, typer.Option("--private/--no-private", help="Leave `git status` empty, from now on.")
    ] = None,
    debug_dependency: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Build this requirement in debug, from now on. Repeatable.")
    ] = None,
    no_debug_dependency: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Go back to this requirement's wheel. Repeatable.")
    ] = None,
    as_json: JsonFlag = False,
    junit: JunitOption = None,
) -> Status:
    """Lock, install, build in debug, write the editor's files, and prove that breakpoints hit."""
    from devenv.commands.up import announce, prepare_editor_for_remotes, up
    from devenv.state import footprint
    from devenv.toolchain.lock_policy import LockPolicy

    invocation = invocation_of(context)
    invocation.junit = junit
    if remote:
        outcome = invocation.run_on_remote(remote)
        if outcome.is_copy and outcome.status in (Status.OK, Status.CHECK_FAILED, Status.UNPROVEN):
            plan, environment, _ = invocation.choose(profile, LOCAL.runtime)
            prepare_editor_for_remotes(plan, environment, invocation.terminal, cwd=Path.cwd(), private=private)
        raise typer.Exit(outcome.status)
    invocation.print_result = results.BriefResults().show
    policy = LockPolicy(locked=locked)
    plan, environment, reason = invocation.choose(profile, runtime)
    if private is not None:
        footprint.set_private(plan, environment, invocation.terminal, private=private)
    with footprint.watched(plan, environment, invocation.terminal):
        announce(plan, environment, reason, invocation.terminal)
        invocation.exit_if_forwarded(plan, environment, lock_policy=policy)
        report = up(
            plan,
            environment,
            policy,
            invocation.terminal,
            cwd=Path.cwd(),
            verify=not no_verify,
            show=invocation.show,
            replay_output=results.replay_output,
            added_dependencies=debug_dependency or (),
            dropped_dependencies=no_debug_dependency or (),
        )
    invocation.publish(report)
    return report.status(allow_unproven=True)


def init(
    context: typer.Context,
    profile: ProfileOption = None,
    ci: Annotated[str | None, typer.Option(metavar="SERVICE", help="Add a workflow for github or gitlab.")] = None,
) -> None:
    """Write a devenv.toml to start from."""
    from devenv.commands.init import init

    invocation = invocation_of(context)
    plan, environment, _ = invocation.choose(profile, LOCAL.runtime)
    init(plan, environment.kind, invocation.terminal, cwd=Path.cwd(), service=ci)


def lock(
    context: typer.Context,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    upgrade: Annotated[bool, typer.Option("--upgrade", help="Take the newest versions that fit.")] = False,
    platform: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also lock for linux-64 or linux-aarch64. Repeatable.")
    ] = None,
) -> None:
    """Pin the toolchain and the Python packages in devenv.toml.lock."""
    from devenv.commands.lock import check_platforms, lock
    from devenv.state import footprint
    from devenv.toolchain.lock_policy import LockPolicy

    invocation = invocation_of(context)
    policy = LockPolicy(upgrade=upgrade)
    check_platforms(platform or ())
    plan, environment, _ = invocation.choose(profile, runtime)
    with footprint.watched(plan, environment, invocation.terminal):
        invocation.exit_if_forwarded(plan, environment, lock_policy=policy)
        lock(plan, environment, policy, platform or (), invocation.terminal)


def build(
    context: typer.Context,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
    locked: LockedFlag = False,
    clean: Annotated[bool, typer.Option("--clean", help="Start from an empty build folder.")] = False,
) -> None:
    """Rebuild what has changed."""
    from devenv.commands.build import build
    from devenv.state import footprint
    from devenv.toolchain.lock_policy import LockPolicy

    invocation = invocation_of(context)
    invocation.exit_if_remote(remote)
    policy = LockPolicy(locked=locked)
    plan, environment, _ = invocation.choose(profile, runtime)
    with footprint.watched(plan, environment, invocation.terminal):
        invocation.exit_if_forwarded(plan, environment, lock_policy=policy)
        build(plan, environment, policy, invocation.terminal, clean=clean)


def render(
    context: typer.Context,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if a file would change.")] = False,
) -> Status:
    """Write the editor's files."""
    from devenv.commands.render import render
    from devenv.state import footprint

    invocation = invocation_of(context)
    plan, environment, _ = invocation.choose(profile, runtime, auto=LOCAL.runtime)
    with footprint.watched(plan, environment, invocation.terminal):
        return render(plan, environment.kind, invocation.terminal, check=check, show=typer.echo)


def down(context: typer.Context, profile: ProfileOption = None, runtime: RuntimeOption = None) -> None:
    """Stop and remove this workspace's containers, or one profile's. Images and builds stay."""
    from devenv.commands.down import down
    from devenv.runtimes.selection import select

    down(select(Path.cwd(), profile, runtime), invocation_of(context).terminal)


def clean(
    context: typer.Context, profile: ProfileOption = None, runtime: RuntimeOption = None, remote: RemoteOption = None
) -> None:
    """Remove this workspace's environments, builds, containers and images: all, or one profile's or runtime's."""
    from devenv.commands.clean import clean
    from devenv.runtimes.selection import select

    invocation_of(context).exit_if_remote(remote)
    clean(select(Path.cwd(), profile, runtime), invocation_of(context).terminal)
