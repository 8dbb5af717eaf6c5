"""Reads conda's `environment.yml`, and the default environment of a pixi manifest."""

import re
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from devenv.config.layers import package_name
from devenv.config.project import Project
from devenv.config.tables import lookup, texts
from devenv.config.uv_settings import Source
from devenv.config.yamlfile import read_yaml
from devenv.textfile import read_toml
from devenv.toolchain.project_files import development
from devenv.toolchain.project_files.statement import Statement

ENVIRONMENT_FILES = ("environment.yml", "environment.yaml")
PIXI_FILE = "pixi.toml"
# The profile chooses the compilers, and the venv has its own pip.
_NOT_TAKEN = re.compile(r"(\w+-)?compilers?|(gcc|gxx|gfortran|clang|clangxx|binutils|sysroot)(_.*)?|pip|_.*")
_NO_CHANNEL = ("defaults", "nodefaults")
_DEFAULT_CHANNEL = "conda-forge"
_PYTHON_RELEASE = re.compile(r"=*(3\.\d+(?:\.\d+)?)(?:\.?\*)?(?:[= ].*)?")
_ANY_PYTHON = re.compile(r"^=*3?\.?\*?$")
_PIXI_CONDA_TABLES = ("dependencies", "host-dependencies", "build-dependencies")


def _selectors(platform: str) -> tuple[str, ...]:
    return ("unix", "linux", platform)


def _channel_name(channel: str) -> str:
    return channel.rstrip("/").rpartition("/")[2] if "://" in channel else channel


def _add_channel(statement: Statement, channel: str) -> None:
    name = _channel_name(channel)
    if "://" in channel and name != _DEFAULT_CHANNEL:
        statement.skipped.append(f"the channel `{name}`, which is an address; name it in `toolchain.channels`")
    elif name not in _NO_CHANNEL and name not in statement.channels:
        statement.channels.append(name)


def _add_package(statement: Statement, spec: str) -> None:
    channel, _, bare = spec.strip().rpartition("::")
    name = package_name(bare)
    if name == "python":
        version = bare[len(name) :].strip()
        release = _PYTHON_RELEASE.fullmatch(version)
        statement.python = f"=={release[1]}.*" if release else _ANY_PYTHON.sub("", version).replace(".*", "")
    elif not _NOT_TAKEN.fullmatch(name):
        if channel:
            _add_channel(statement, channel)
        if "://" in channel and _channel_name(channel) not in statement.channels:
            statement.skipped.append(f"`{name}`, which must come from that channel")
        else:
            statement.conda.append(f"{channel}::{bare}" if channel in statement.channels else bare)


def read_environment(file: Path, platform: str) -> Statement:
    content, statement = read_yaml(file), Statement(file)
    for channel in texts(content, "channels"):
        _add_channel(statement, channel)
    dependencies: list[object] = lookup(content, "dependencies", default=[])
    for entry in dependencies:
        if isinstance(entry, str):
            _add_package(statement, entry)
        for selector in _selectors(platform):
            if spec := lookup(entry, f"sel({selector})", default=""):
                _add_package(statement, spec)
        development.add_lines(statement, texts(entry, "pip"), file.parent)
    return statement


def read_pixi(project: Project, platform: str) -> Statement | None:
    """The project's `pixi.toml`, or else the `[tool.pixi]` of its pyproject.toml. None if it has neither."""
    manifest: dict[str, Any]
    if project.has(PIXI_FILE):
        statement, manifest = Statement(project.folder / PIXI_FILE), read_toml(project.folder / PIXI_FILE)
    elif manifest := lookup(project.pyproject.tool, "pixi", default={}):
        statement = Statement(project.folder / "pyproject.toml", "[tool.pixi]")
    else:
        return None
    features = _default_features(manifest)
    for table in (manifest.get("workspace"), manifest.get("project"), *features):
        channels: list[object] = lookup(table, "channels", default=[])
        _add_pixi_indexes(statement, lookup(table, "pypi-options", default={}))
        for channel in channels:
            _add_channel(statement, channel if isinstance(channel, str) else lookup(channel, "channel", default=""))
    for feature in features:
        system = lookup(feature, "system-requirements", default=dict[str, Any]())
        statement.cuda = str(system.get("cuda", statement.cuda))
        libc = system.get("libc", statement.glibc)
        statement.glibc = lookup(libc, "version", default="") if isinstance(libc, dict) else str(libc)
        targets = [feature, *(lookup(feature, "target", name, default={}) for name in _selectors(platform))]
        for name, value in _merged(targets, _PIXI_CONDA_TABLES).items():
            _add_pixi_package(statement, name, value)
        for name, value in _merged(targets, ("pypi-dependencies",)).items():
            _add_pixi_requirement(statement, name, value)
    return statement


def _add_pixi_indexes(statement: Statement, options: dict[str, Any]) -> None:
    lines = [f"--extra-index-url {url}" for url in texts(options, "extra-index-urls")]
    if url := lookup(options, "index-url", default=""):
        lines.append(f"--index-url {url}")
    links: list[object] = lookup(options, "find-links", default=[])
    lines += (f"--find-links {lookup(link, 'url', default='') or lookup(link, 'path', default='')}" for link in links)
    development.add_lines(statement, lines, statement.file.parent)


def _default_features(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """The tables that make up the environment named `default`. The manifest's top level is a feature too."""
    names = texts(manifest, "environments", "default") or texts(manifest, "environments", "default", "features")
    features: list[dict[str, Any]] = [lookup(manifest, "feature", name, default={}) for name in names]
    if lookup(manifest, "environments", "default", "no-default-feature", default=False):
        return features
    return [manifest, *features]


def _merged(targets: list[dict[str, Any]], keys: tuple[str, ...]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for target in targets:
        for key in keys:
            merged |= lookup(target, key, default={})
    return merged


def _add_pixi_package(statement: Statement, name: str, value: object) -> None:
    if not isinstance(value, dict):
        value = {"version": value}
    if value.keys() & {"path", "git", "url"}:
        statement.skipped.append(f"`{name}`, which does not come from a channel")
        return
    spec = f"{name} {value.get('version', '*')} {value.get('build', '')}".strip().removesuffix(" *")
    _add_package(statement, f"{value['channel']}::{spec}" if "channel" in value else spec)


def _add_pixi_requirement(statement: Statement, name: str, value: object) -> None:
    if not isinstance(value, dict):
        value = {"version": value}
    if "index" in value:
        package = canonicalize_name(name)
        index = {"name": f"pixi-{package}", "url": str(value["index"]), "explicit": True}
        statement.sources.append(Source(package, statement.file, index=index))
    folder = statement.file.parent
    origin = str(value.get("version", "")).removeprefix("*")
    if "path" in value:
        origin = f" @ {(folder / str(value['path'])).resolve().as_uri()}"
    elif "git" in value:
        reference = next((f"@{value[key]}" for key in ("rev", "tag", "branch") if key in value), "")
        subdirectory = f"#subdirectory={value['subdirectory']}" if "subdirectory" in value else ""
        origin = f" @ git+{value['git']}{reference}{subdirectory}"
    elif "url" in value:
        origin = f" @ {value['url']}"
    development.add_lines(statement, [f"{name}[{','.join(texts(value, 'extras'))}]{origin}"], folder)
