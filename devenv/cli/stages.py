"""`up`, and the commands that run one of its stages."""

from pathlib import Path
from typing import Annotated

import typer

from devenv.cli.context import Invocation, Json, Junit, Locked, Profile, Runtime, replay
from devenv.errors import Status, UsageError
from devenv.files import display_path


def up(
    context: typer.Context,
    profile: Profile = None,
    runtime: Runtime = None,
    locked: Locked = False,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Stop before the checks.")] = False,
    as_json: Json = False,
    junit: Junit = None,
) -> Status:
    """Lock, install, build in debug, write the editor's files, and prove that breakpoints hit."""
    from devenv.commands.up import announce, up
    from devenv.runtimes.local import Locking

    invocation: Invocation = context.obj
    invocation.junit = junit
    session = invocation.session(profile, runtime)
    announce(session)
    invocation.enter(session, Locking(locked))
    report = up(session, Locking(locked), invocation.show, verify=not no_verify, replay=replay)
    invocation.publish(report)
    return report.status(allow_unproven=True)


def init(
    context: typer.Context,
    profile: Profile = None,
    ci: Annotated[str | None, typer.Option(metavar="SERVICE", help="Add a workflow for github or gitlab.")] = None,
) -> None:
    """Write a devenv.toml to start from."""
    from devenv.commands.init import initialise

    initialise(context.obj.session(profile, "local"), ci)


def lock(
    context: typer.Context,
    profile: Profile = None,
    runtime: Runtime = None,
    upgrade: Annotated[bool, typer.Option("--upgrade", help="Take the newest versions that fit.")] = False,
) -> None:
    """Pin the toolchain and the Python packages in devenv.toml.lock."""
    from devenv.runtimes.local import Locking, provision

    session = context.obj.session(profile, runtime)
    if session.runtime == "system":
        raise UsageError("the `system` runtime has no lock", hint="run `devenv lock --runtime local`")
    context.obj.enter(session, Locking(upgrade=upgrade))
    with session.exclusive():
        provision(session, Locking(upgrade=upgrade))


def build(
    context: typer.Context,
    profile: Profile = None,
    runtime: Runtime = None,
    locked: Locked = False,
    clean: Annotated[bool, typer.Option("--clean", help="Start from an empty build folder.")] = False,
) -> None:
    """Rebuild what has changed."""
    from devenv.build import stage as building
    from devenv.runtimes.local import Locking, provision

    session = context.obj.enter(context.obj.session(profile, runtime), Locking(locked))
    with session.exclusive():
        provision(session, Locking(locked))
        building.build(session, clean=clean)


def render(
    context: typer.Context,
    profile: Profile = None,
    runtime: Runtime = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if a file would change.")] = False,
) -> Status:
    """Write the editor's files."""
    from devenv.render import stage as rendering

    session = context.obj.session(profile, runtime, probe=False)
    if not check:
        rendering.render(session)
        return Status.OK
    changes = rendering.pending(session)
    for path in changes:
        typer.echo(display_path(path, session.root))
    if changes:
        session.progress.warn("these files are out of date; run `devenv render`")
        return Status.CHECK_FAILED
    session.progress.done("editor", "up to date")
    return Status.OK


def down(context: typer.Context, profile: Profile = None, runtime: Runtime = None) -> None:
    """Stop and remove this workspace's containers, or one profile's. Images and builds stay."""
    from devenv.runtimes.container import runtime as hosting
    from devenv.runtimes.selection import select

    removed = hosting.remove(select(Path.cwd(), profile, runtime), context.obj.terminal, images=False)
    context.obj.terminal.done("down", "the next command starts a new container" if removed else "there is no container")


def clean(context: typer.Context, profile: Profile = None, runtime: Runtime = None) -> None:
    """Remove this workspace's environments, builds, containers and images: all, or one profile's or runtime's."""
    from devenv.commands.clean import clean
    from devenv.runtimes.selection import select

    clean(select(Path.cwd(), profile, runtime), context.obj.terminal)
