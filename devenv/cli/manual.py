"""`devenv help`: the help of a command, or a page of the manual that ships with devenv."""

import signal
import sys
from pathlib import PurePath
from typing import Annotated

import typer

from devenv import data
from devenv.errors import UsageError


def topics() -> dict[str, str]:
    """The title of each page of the manual, by its name."""
    titles = {page.stem: page.read_text(encoding="utf-8").partition("\n")[0] for page in data.manual_pages()}
    return {name: title.removeprefix("# ") for name, title in titles.items()}


def _commands(context: typer.Context) -> dict[str, typer.core.TyperCommand]:
    commands: dict[str, typer.core.TyperCommand] = vars(context.find_root().command)["commands"]
    return commands


def _complete(context: typer.Context, incomplete: str) -> list[str]:
    return [name for name in (*_commands(context), *topics()) if name.startswith(incomplete)]


def show_help(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="NAME", hidden=True, autocompletion=_complete)] = None,
) -> None:
    """Show a command's help or a page of the manual, or list both."""
    from rich.console import Console
    from rich.markdown import Markdown

    # A reader such as `head` may leave early.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    root, pages = context.find_root(), topics()
    # The pages link to each other by their files' names.
    name = name and PurePath(name.partition("#")[0]).stem
    if not name:
        typer.echo(root.get_help())
        typer.echo("Pages of the manual, for `devenv help NAME`:")
        for topic, title in pages.items():
            typer.echo(f"  {topic:<16}{title}")
    elif command := _commands(context).get(name):
        typer.echo(command.get_help(typer.Context(command, parent=root, info_name=name)))
    elif name in pages:
        text = (data.DOCS / f"{name}.md").read_text(encoding="utf-8")
        if sys.stdout.isatty():
            Console().print(Markdown(text, hyperlinks=False))
        else:
            typer.echo(text, nl=False)
    else:
        raise UsageError(f"there is no command or page called `{name}`", hint="`devenv help` lists them")
