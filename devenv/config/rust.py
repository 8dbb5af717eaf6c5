"""What a project's files say about its Rust code: where its Cargo manifests are, and which compiler they need."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from devenv import textfile
from devenv.config.layers import package_name
from devenv.config.project import Project
from devenv.config.tables import folders_up_to_checkout, lookup
from devenv.errors import UsageError

MANIFEST = "Cargo.toml"
# The build tools that run cargo, and find its output wherever it is.
_BUILD_TOOLS = {"maturin", "setuptools-rust"}
_MANIFEST_IN_SCRIPT = re.compile(r"""["']([\w./-]*Cargo\.toml)["']""")
_RELEASE = re.compile(r"\d+\.\d+(\.\d+)?")
TOOLCHAIN_FILES = ("rust-toolchain", "rust-toolchain.toml")


def has_build_tool(project: Project) -> bool:
    """Whether maturin or setuptools-rust builds the project."""
    names = {canonicalize_name(package_name(text)) for text in project.build_system.requires}
    return not _BUILD_TOOLS.isdisjoint((*names, project.backend_module))


def is_used(project: Project) -> bool:
    return has_build_tool(project) or project.has(MANIFEST)


def manifests(project: Project) -> list[Path]:
    """The manifests of the crates that the project builds, and those above them, which may be their workspaces'."""
    tool = project.pyproject.tool
    names = [MANIFEST, lookup(tool, "maturin", "manifest-path", default=MANIFEST)]
    for kind in ("ext-modules", "bins"):
        crates: list[object] = lookup(tool, "setuptools-rust", kind, default=[])
        names += (lookup(crate, "path", default=MANIFEST) for crate in crates)
    names += _MANIFEST_IN_SCRIPT.findall(project.text_of("setup.py"))
    own = [(project.folder / name).resolve() for name in names if project.has(name)]
    above = (folder / MANIFEST for manifest in own for folder in folders_up_to_checkout(manifest.parent))
    return [path for path in dict.fromkeys((*own, *above)) if path.is_file()]


def toolchain_files(project: Project) -> list[Path]:
    """The files from which rustup would take the project's toolchain, nearest first. They need not exist."""
    starts = (*(manifest.parent for manifest in manifests(project)), project.folder)
    folders = dict.fromkeys(folder for start in starts for folder in folders_up_to_checkout(start))
    return [folder / name for folder in folders for name in TOOLCHAIN_FILES]


def wanted_compiler(project: Project) -> tuple[str, Path | None]:
    """The conda package of the compiler that the project asks for, and the file that asks."""
    if file := next(filter(Path.is_file, toolchain_files(project)), None):
        channel = _channel(file)
        if _RELEASE.fullmatch(channel):
            return f"rust={channel}", file
        if channel != "stable":
            raise UsageError(
                f"{file} asks for the Rust toolchain `{channel}`, and only stable releases can be locked",
                hint='set `toolchain.conda = ["rust"]` in devenv.toml for the newest one, or use `--runtime system`',
            )
    oldest_allowed = list(_rust_versions(project))
    if not oldest_allowed:
        return "rust", None
    version, manifest = max(oldest_allowed, key=lambda found: [int(part) for part in found[0].split(".")])
    return f"rust>={version}", manifest


def _channel(file: Path) -> str:
    text = textfile.read(file).text.strip()
    if file.suffix != ".toml" and len(text.split()) == 1:
        return text
    return lookup(textfile.read_toml(file), "toolchain", "channel", default="stable")


def _rust_versions(project: Project) -> Iterator[tuple[str, Path]]:
    for manifest in manifests(project):
        content: dict[str, Any] = textfile.read_toml(manifest)
        for table in (("package",), ("workspace", "package")):
            version = lookup(content, *table, "rust-version", default="")
            if _RELEASE.fullmatch(version):
                yield version, manifest
