"""The arguments and output of `status`, `profiles`, `doctor` and `cache`, which leave the workspace alone."""

from pathlib import Path
from typing import Annotated

import typer

from devenv.cli.invocation import invocation_of
from devenv.cli.options import JsonFlag, ProfileOption, RemoteOption, RuntimeOption
from devenv.cli.results import print_json
from devenv.cli.terminal import console, styled
from devenv.errors import Status, UsageError

_MARKS = {"ok": ("✓ ", "green"), "warning": ("! ", "yellow"), "fault": ("✗ ", "red")}
_MEGABYTE = 1e6


def status(
    context: typer.Context,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what is up to date, and what `devenv up` would do."""
    from devenv.commands.status import status

    invocation_of(context).exit_if_remote(remote)
    plan, environment, _ = invocation_of(context).choose(profile, runtime)
    report = status(plan, environment)
    if as_json:
        print_json(report)
        return
    out = console()
    out.print(f"{report.workspace}: profile {report.profile}, runtime {report.runtime}")
    for name, stage in report.stages.items():
        out.print(styled(_MARKS["ok" if stage.current else "warning"], (f"{name:<13}", "bold"), stage.detail))
    if not all(stage.current for stage in report.stages.values()):
        out.print("Next: `devenv up`")


def profiles(
    name: Annotated[str | None, typer.Argument(metavar="NAME", hidden=True)] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the built-in profiles, or show one, merged with those that it extends."""
    import yaml

    from devenv.commands.profiles import descriptions, merged

    if name:
        content = merged(name, Path.cwd()).model_dump(mode="json", exclude_unset=True)
        if as_json:
            print_json(content)
        else:
            typer.echo(yaml.safe_dump(content, sort_keys=False, allow_unicode=True), nl=False)
        return
    built_in = descriptions(Path.cwd())
    if as_json:
        print_json({"profiles": [{"name": each, "description": text} for each, text in built_in.items()]})
        return
    for each, text in built_in.items():
        console().print(styled((f"{each:<15}", "bold"), text))


def doctor(
    context: typer.Context,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
    as_json: JsonFlag = False,
) -> Status:
    """Check that this machine can debug, and say how to fix it. It changes nothing."""
    from devenv.commands.doctor import doctor

    invocation_of(context).exit_if_remote(remote)
    plan, environment, _ = invocation_of(context).choose(profile, runtime)
    report = doctor(plan, environment)
    if as_json:
        print_json(report)
    else:
        for finding in report.findings:
            console().print(styled(_MARKS[finding.state], (f"{finding.name:<13}", "bold"), finding.detail))
            if finding.fix:
                console().print(styled((f"{'fix: ':>15}", "bold cyan"), finding.fix))
    return Status.OK if report.ok else Status.CHECK_FAILED


def cache(
    context: typer.Context,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the toolchains that no workspace uses.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="With --prune, also downloads and objects.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the cache that all workspaces share, or prune it."""
    from devenv.commands.cache import cache
    from devenv.config.workspace import cache_folder

    if everything and not prune:
        raise UsageError("--all goes with --prune", hint="run `devenv cache --prune --all`")
    parts = cache(invocation_of(context).terminal, prune=prune, everything=everything)
    key, preposition = ("removed", "removed from") if prune else ("parts", "in")
    if as_json:
        print_json({"version": 1, "folder": cache_folder(), key: [part.model_dump() for part in parts]})
        return
    for part in parts:
        users = f", used by {', '.join(part.workspaces)}" if part.workspaces else ""
        console().print(f"{part.bytes / _MEGABYTE:7.0f} MB  {part.name:<28}{part.holds}{users}")
    total = sum(part.bytes for part in parts)
    console().print(f"{total / _MEGABYTE:7.0f} MB  {preposition} {cache_folder()}")
