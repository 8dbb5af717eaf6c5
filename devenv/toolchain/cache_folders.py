"""Knows which folders and entries of the shared cache are devenv's.

`DEVENV_DEBUG_CACHE` may name a folder such as `~/.cache`, where `uv` or `ccache` is the user's own. An entry is
devenv's only if it has the form that the tool gives it, and is in a folder that devenv has marked.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from devenv import ownership
from devenv.config.workspace import cache_folder
from devenv.files import draft_of
from devenv.log import suppress

# In a toolchain's prefix. It is written last, and says that the installation is whole.
COMPLETE = ".devenv-complete"
DIGEST = re.compile(r"[0-9a-f]{16}")
# In the cache's top folder. It says that the folders of the first release, which marked none, have been marked.
_ADOPTED = ".devenv-adopted"
# The default, and the folders that the image and the GitLab job name.
_OWN_LOCATIONS = ("devenv-debug", "/var/cache/devenv", ".devenv-cache")
# rattler's lock file is empty, or holds a revision, or that and the package's hash.
_CONDA_LOCK_SIZES = (0, 8, 40)
_UV_BUCKETS = "archive|binaries|builds|built-wheels|environments|flat-index|git|interpreter|python|sdists|simple|wheels"


def _is_conda_entry(path: Path) -> bool:
    """Whether rattler made this entry.

    It keeps a lock file beside each package, and unpacks into a hidden folder of nearly the same name.
    """
    if path.name == ".cache.lock":
        return True
    unpacking = re.fullmatch(r"\.(.+)[0-9A-Za-z]{6}", path.name)
    package = unpacking[1] if unpacking else path.name.removesuffix(".lock")
    lock = path.with_name(f"{package}.lock")
    return bool(re.fullmatch(r".+-.+-.+", package)) and lock.is_file() and lock.stat().st_size in _CONDA_LOCK_SIZES


def _is_repodata_entry(path: Path) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}\.(json|info\.json|lock|shards-cache-v\d+)|shards-v\d+", path.name))


def _is_uv_entry(path: Path) -> bool:
    if path.name == ".gitignore":
        return path.is_file() and path.read_bytes() == b"*"
    return bool(re.fullmatch(rf"({_UV_BUCKETS})-v\d+|\.lock|\.tmp\w{{6}}|CACHEDIR\.TAG", path.name))


def _is_ccache_entry(path: Path) -> bool:
    if re.fullmatch(r"[0-9a-f]", path.name):
        inner = r"[0-9a-f]|CACHEDIR\.TAG|stats(\..+)?"
        return path.is_dir() and all(re.fullmatch(inner, entry.name) for entry in path.iterdir())
    return path.name in ("lock", "tmp") and path.is_dir()


def _is_function_list(path: Path) -> bool:
    return path.is_file() and bool(DIGEST.fullmatch((draft_of(path) or path).name))


@dataclass(frozen=True)
class Kind:
    """One folder of the cache: what it holds, and how to recognise its entries.

    `tags` is a glob for files that its tool writes once, and so date the folder. It is set where the tool's own
    default folder has the same name.
    """

    holds: str
    is_entry: Callable[[Path], bool]
    tags: str = ""


KINDS = {
    "conda": Kind("downloaded conda packages", _is_conda_entry),
    "repodata": Kind("the channels' indexes", _is_repodata_entry),
    "uv": Kind("downloaded Python packages", _is_uv_entry, tags="CACHEDIR.TAG"),
    "ccache": Kind("compiled objects", _is_ccache_entry, tags="?/CACHEDIR.TAG"),
    "functions": Kind("lists of functions, for Step In", _is_function_list),
}


def toolchains() -> list[Path]:
    """The prefixes that devenv has installed, or begun to. It makes a prefix's lock file first."""
    return [
        path
        for path in sorted(cache_folder().glob("toolchains/*"))
        if DIGEST.fullmatch(path.name)
        and ownership.is_plain_folder(path)
        and ((path / COMPLETE).exists() or ownership.is_lock_file(path.with_suffix(".lock")))
    ]


def _recognised_entries(name: str) -> list[Path]:
    """The entries in the folder of this kind that have the form which its tool gives them, whoever ran the tool."""
    found = ownership.entries(cache_folder() / name)
    return [path for path in found if not path.is_symlink() and KINDS[name].is_entry(path)]


def _first_used() -> int | None:
    """When devenv began to install its oldest toolchain here. The lock files outlast a prune."""
    locks = (path for path in cache_folder().glob("toolchains/*.lock") if DIGEST.fullmatch(path.stem))
    signs = [*filter(ownership.is_lock_file, locks), *cache_folder().glob(f"toolchains/*/{COMPLETE}")]
    return min((path.stat().st_mtime_ns for path in signs), default=None)


def _is_from_before_marks(name: str) -> bool:
    """Whether this folder was made by devenv's first release, which marked none."""
    top = cache_folder()
    if (top / _ADOPTED).exists() or not _recognised_entries(name):
        return False
    first_used = _first_used()
    if first_used is None:
        # The `container` runtime leaves nothing else on the host.
        return name == "repodata" and ownership.entries(top.resolve()) == [top.resolve() / name]
    if not KINDS[name].tags:
        return True
    # A tool's folder that is older than devenv's first toolchain was the user's before.
    created = [tag.stat().st_mtime_ns for tag in (top / name).glob(KINDS[name].tags)]
    return bool(created) and min(created) >= first_used


def _is_ours(name: str) -> bool:
    top = cache_folder()
    return ownership.is_marked(top / name) or any(map(top.match, _OWN_LOCATIONS)) or _is_from_before_marks(name)


def own_entries(name: str) -> list[Path]:
    """What devenv has put in the folder of this kind."""
    return _recognised_entries(name) if _is_ours(name) else []


def adopt() -> None:
    """Mark the folders that the first release made. From then on only marks count."""
    for name in list(filter(_is_from_before_marks, KINDS)):
        ownership.mark(cache_folder() / name)
    cache_folder().mkdir(parents=True, exist_ok=True)
    if not (cache_folder() / _ADOPTED).exists():
        (cache_folder() / _ADOPTED).touch()


def claim(name: str) -> Path:
    """The folder of this kind, ready for its tool. It is marked unless someone else has used that tool there."""
    folder = cache_folder() / name
    # A cache that cannot be written still serves what it holds. Otherwise the tool reports it.
    with suppress(OSError):
        adopt()
        if not ownership.is_marked(folder) and not folder.is_symlink() and not _recognised_entries(name):
            ownership.mark(folder)
    return folder
