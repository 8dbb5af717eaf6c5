"""A project's settings for uv: its workspace, its indexes, and the sources of its requirements."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from devenv.config.project import Project
from devenv.config.tables import folders_up_to_checkout, lookup, texts
from devenv.errors import UsageError

_GIT_REFERENCES = ("rev", "tag", "branch")


@dataclass(frozen=True)
class Source:
    """One entry of `[tool.uv.sources]`. Exactly one of `folder`, `url` and `index` is set."""

    package: str
    # The pyproject.toml that has it.
    file: Path
    folder: Path | None = None
    is_editable: bool = False
    url: str = ""
    # The index's entry of `[[tool.uv.index]]`.
    index: dict[str, Any] | None = None
    # It applies only where this marker holds, and only to the requirements of this extra or group.
    marker: str = ""
    extra: str = ""
    group: str = ""


def table(project: Project) -> dict[str, Any]:
    """The project's `[tool.uv]`."""
    return lookup(project.pyproject.tool, "uv", default={})


def workspace_root(project: Project) -> Project:
    """The root of the uv workspace that the project is a member of, or else the project itself."""
    for folder in folders_up_to_checkout(project.folder):
        if folder == project.folder and "workspace" in table(project):
            break
        if folder != project.folder and (folder / "pyproject.toml").is_file():
            # uv looks no further than the nearest one.
            above = Project.read(folder)
            return above if project.folder in member_folders(above) else project
    return project


def member_folders(root: Project) -> list[Path]:
    """The folders of a workspace's members, without its root."""

    def matching(key: str) -> set[Path]:
        patterns = (os.path.join(glob.escape(str(root.folder)), text) for text in texts(table(root), "workspace", key))
        return {Path(path).resolve() for pattern in patterns for path in glob.glob(pattern, recursive=True)} - {
            root.folder
        }

    return sorted(path for path in matching("members") - matching("exclude") if (path / "pyproject.toml").is_file())


def indexes(project: Project) -> list[dict[str, Any]]:
    """The project's indexes and then its workspace's. A folder's `url` is absolute."""
    found = []
    for owner in (project, workspace_root(project)):
        entries: list[Any] = lookup(table(owner), "index", default=[])
        for entry in entries:
            if url := lookup(entry, "url", default=""):
                found.append({**entry, "url": url if "://" in url else str(owner.folder / url)})
    return found


def sources(project: Project) -> list[Source]:
    """The sources of a project. Its workspace's apply to each package for which it has none of its own."""
    by_package: dict[str, list[Source]] = {}
    root = workspace_root(project)
    for owner in (root, project):
        listed: dict[str, Any] = lookup(table(owner), "sources", default={})
        for name, value in listed.items():
            package = canonicalize_name(name)
            entries = value if isinstance(value, list) else [value]
            by_package[package] = [_source(package, entry, owner, root) for entry in entries]
    return [source for listed_sources in by_package.values() for source in listed_sources]


def _source(package: str, entry: object, owner: Project, root: Project) -> Source:
    file = owner.folder / "pyproject.toml"

    def text(key: str) -> str:
        return lookup(entry, key, default="")

    def error(problem: str, hint: str) -> UsageError:
        return UsageError(f"{file}: `tool.uv.sources.{package}` {problem}", hint=hint)

    subdirectory = f"#subdirectory={text('subdirectory')}" if text("subdirectory") else ""
    origin: dict[str, Any]
    if lookup(entry, "workspace", default=False):
        members = (root, *map(Project.read, member_folders(root)))
        folder = next((member.folder for member in members if member.name == package), None)
        if folder is None:
            raise error("names no member of the workspace", "add its folder to `tool.uv.workspace.members`")
        origin = {"folder": folder, "is_editable": lookup(entry, "editable", default=True)}
    elif text("path"):
        path = (owner.folder / text("path")).resolve()
        origin = {"url": path.as_uri()}
        if path.is_dir():
            origin = {"folder": path, "is_editable": lookup(entry, "editable", default=False)}
    elif text("git"):
        reference = next((f"@{text(key)}" for key in _GIT_REFERENCES if text(key)), "")
        origin = {"url": f"git+{text('git').removeprefix('git+')}{reference}{subdirectory}"}
    elif text("url"):
        origin = {"url": text("url") + subdirectory}
    elif text("index"):
        index = next((each for each in indexes(owner) if each.get("name") == text("index")), None)
        if index is None:
            raise error(f"names the index `{text('index')}`, which is not defined", "add it as a `[[tool.uv.index]]`")
        origin = {"index": index}
    else:
        raise error("is of a kind that devenv does not know", "give it `path`, `workspace`, `git`, `url` or `index`")
    return Source(package, file, marker=text("marker"), extra=text("extra"), group=text("group"), **origin)
