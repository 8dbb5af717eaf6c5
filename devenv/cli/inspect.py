"""`status`, `profiles`, `doctor` and `cache`, which leave the workspace alone."""

from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from devenv.cli.context import Json, Profile, Runtime, print_json
from devenv.cli.terminal import console
from devenv.errors import Status, UsageError


def status(context: typer.Context, profile: Profile = None, runtime: Runtime = None, as_json: Json = False) -> None:
    """Show what is up to date, and what `devenv up` would do."""
    from devenv.commands.status import overview

    found = overview(context.obj.session(profile, runtime))
    if as_json:
        print_json(found)
        return
    out = console()
    out.print(f"{found.workspace}: profile {found.profile}, runtime {found.runtime}")
    for name, stage in found.stages.items():
        mark = ("✓ ", "green") if stage.current else ("! ", "yellow")
        out.print(Text.assemble(mark, (f"{name:<13}", "bold"), stage.detail))
    if not all(stage.current for stage in found.stages.values()):
        out.print("Next: `devenv up`")


def profiles(
    name: Annotated[str | None, typer.Argument(help="Show this one, merged with those that it extends.")] = None,
    as_json: Json = False,
) -> None:
    """List the built-in profiles, or show one."""
    import yaml

    from devenv.config import layers

    merged = {
        each: layers.merge(layers.profile_layers([each], Path.cwd(), "devenv profiles"))
        for each in ([name] if name else layers.built_in_profiles())
    }
    if name:
        content = merged[name].model_dump(mode="json", exclude_unset=True)
        print_json(content) if as_json else typer.echo(
            yaml.safe_dump(content, sort_keys=False, allow_unicode=True), nl=False
        )
    elif as_json:
        print_json({"profiles": [{"name": each, "description": s.description} for each, s in merged.items()]})
    else:
        for each, settings in merged.items():
            console().print(Text.assemble((f"{each:<15}", "bold"), settings.description))


def doctor(context: typer.Context, profile: Profile = None, runtime: Runtime = None, as_json: Json = False) -> Status:
    """Check that this machine can debug, and say how to mend it. It changes nothing."""
    from devenv.commands.doctor import examine

    found = examine(context.obj.session(profile, runtime))
    marks = {"ok": ("✓ ", "green"), "warning": ("! ", "yellow"), "fault": ("✗ ", "red")}
    if as_json:
        print_json(found)
    for finding in () if as_json else found.findings:
        console().print(Text.assemble(marks[finding.state], (f"{finding.name:<13}", "bold"), finding.detail))
        if finding.fix:
            console().print(Text.assemble((f"{'fix: ':>15}", "bold cyan"), finding.fix))
    return Status.OK if found.ok else Status.CHECK_FAILED


def cache(
    context: typer.Context,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the toolchains that no workspace uses.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="With --prune, also downloads and objects.")] = False,
    as_json: Json = False,
) -> None:
    """List the cache that all workspaces share, or prune it."""
    from devenv.config.workspace import cache_folder
    from devenv.toolchain import cache

    if everything and not prune:
        raise UsageError("--all goes with --prune", hint="run `devenv cache --prune --all`")
    parts = cache.prune(downloads=everything) if prune else cache.parts()
    if prune and (left := cache.foreign(downloads=everything)):
        context.obj.terminal.note(f"left what devenv has no record of making, in: {', '.join(left)}")
    if as_json:
        listed = [part.model_dump() for part in parts]
        print_json({"version": 1, "folder": cache_folder(), "removed" if prune else "parts": listed})
        return
    for part in parts:
        users = f", used by {', '.join(part.workspaces)}" if part.workspaces else ""
        console().print(f"{part.bytes / 1e6:7.0f} MB  {part.name:<28}{part.holds}{users}")
    total = sum(part.bytes for part in parts) / 1e6
    console().print(f"{total:7.0f} MB  {'removed from' if prune else 'in'} {cache_folder()}")
