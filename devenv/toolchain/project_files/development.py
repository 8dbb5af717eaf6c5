"""Reads a project's requirements for development: its dependency groups, and files in pip's format."""

import re
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from devenv import textfile
from devenv.config import groups, uv_settings
from devenv.config.project import Project
from devenv.config.tables import texts
from devenv.process import mask
from devenv.toolchain.project_files.statement import Statement

FILES = ("requirements-dev.txt", "requirements_dev.txt")
_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_PER_REQUIREMENT_OPTIONS = re.compile(r"\s--(hash|config-settings)\b.*")
_PATH_WITH_EXTRAS = re.compile(r"(\.[^\[]*|[^\[:@]*/[^\[:@]*)(\[.*\])?")
_EGG = re.compile(r"(\w+\+\w+://[^#]+)#egg=([\w.-]+)(?:&(.*))?")
_LONG_NAMES = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
}
_INDEX_OPTIONS = {"--index-url", "--extra-index-url", "--find-links", "--no-index", "--trusted-host"}


def read_groups(project: Project) -> Statement | None:
    """The groups for development and tests, with uv's older `dev-dependencies`. None if they are empty."""
    names = groups.for_development(project)
    part = f"the group{'s' if len(names) > 1 else ''} {' and '.join(names or ['dev'])}"
    statement = Statement(project.folder / "pyproject.toml", part)
    lines = [*groups.requirements(project, names), *texts(uv_settings.table(project), "dev-dependencies")]
    add_lines(statement, lines, project.folder)
    return statement if lines else None


def read_requirements(file: Path) -> Statement:
    statement = Statement(file)
    _add_file(statement, file, as_constraints=False)
    return statement


def _add_file(statement: Statement, file: Path, *, as_constraints: bool) -> None:
    if file in statement.included:
        return
    statement.included.append(file)
    if not file.is_file():
        statement.skipped.append(f"{file}, which does not exist")
        return
    lines = re.sub(r"\\\r?\n", " ", textfile.read(file).text).splitlines()
    add_lines(statement, lines, file.parent, as_constraints=as_constraints)


def add_lines(statement: Statement, lines: Iterable[str], folder: Path, *, as_constraints: bool = False) -> None:
    """Add lines in pip's format. The files that they include are relative to `folder`."""
    for line in filter(None, (_COMMENT.sub("", raw).strip() for raw in lines)):
        option, value = "--editable", line
        if found := _OPTION.fullmatch(line):
            option, value = _LONG_NAMES.get(found[1], found[1]), found[2].strip("'\"")
        if option in ("--requirement", "--constraint") and "://" in value:
            statement.skipped.append(f"{mask(value)}, which is an address")
        elif option in ("--requirement", "--constraint"):
            is_constraint = as_constraints or option == "--constraint"
            _add_file(statement, (folder / value).resolve(), as_constraints=is_constraint)
        elif option in _INDEX_OPTIONS:
            is_folder = option == "--find-links" and "://" not in value
            statement.index_options += filter(None, (option, (folder / value).as_uri() if is_folder else value))
        elif option != "--editable":
            statement.skipped.append(f"the option {option}")
        elif requirement := _requirement(_PER_REQUIREMENT_OPTIONS.sub("", value), statement.file.parent):
            (statement.constraints if as_constraints else statement.requirements).append(requirement)
        else:
            # An address may hold a password.
            statement.skipped.append(f"`{value.partition('://')[0]}`, which names no package")


def _requirement(text: str, folder: Path) -> str | None:
    """A requirement with a name, for each of the forms that pip takes. A path is relative to `folder`."""
    if found := _EGG.fullmatch(text):
        text = f"{found[2]} @ {found[1]}" + (f"#{found[3]}" if found[3] else "")
    elif (found := _PATH_WITH_EXTRAS.fullmatch(text)) and (folder / found[1]).exists():
        path = (folder / found[1]).resolve()
        name = Project.read(path).likely_name if path.is_dir() else path.name.partition("-")[0]
        text = f"{name}{found[2] or ''} @ {path.as_uri()}"
    try:
        return str(Requirement(text))
    except InvalidRequirement:
        return None
