"""Adds the sanitizers' libraries to a program's environment variables, and takes them out again.

Every start of devenv imports this, so it imports nothing slow.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# The libraries' folder, below a venv and below the state folder.
FOLDER = "lib/devenv-sanitizers"
# It holds the sanitizers' default options. It comes first, so that its functions replace the runtime's own.
DEFAULTS = "libdevenv-sanitizer-defaults.so"
# A link to the compiler's AddressSanitizer runtime.
RUNTIME = "libdevenv-sanitizer-runtime.so"
_LIBRARIES = (DEFAULTS, RUNTIME)
_PRELOAD, _SEARCH_PATH = "LD_PRELOAD", "LD_LIBRARY_PATH"
# How a launch entry keeps the editor's own values. An empty folder in a search path would mean the current one,
# and `/.` after a folder changes nothing.
_FROM_EDITOR = {_PRELOAD: "${env:LD_PRELOAD}", _SEARCH_PATH: "${env:LD_LIBRARY_PATH}/."}


def _prepend(env: "Mapping[str, str]", name: str, *entries: str) -> dict[str, str]:
    return {**env, name: ":".join(filter(None, (*entries, env.get(name))))}


def _add_by_name(env: "Mapping[str, str]", folder: str) -> dict[str, str]:
    """LD_PRELOAD is split at spaces, and the search path is not. So this works in a folder that has one."""
    return _prepend(_prepend(env, _PRELOAD, *_LIBRARIES), _SEARCH_PATH, folder)


def add(env: "Mapping[str, str]", folder: str) -> dict[str, str]:
    """A copy of a program's whole environment that preloads the libraries in `folder`, before the user's own."""
    if " " in folder:
        return _add_by_name(env, folder)
    # Whole paths also reach a child that is given another search path.
    return _prepend(env, _PRELOAD, *(f"{folder}/{name}" for name in _LIBRARIES))


def add_to_entry(env: "Mapping[str, str]", folder: str) -> dict[str, str]:
    """The same for the environment variables of a launch entry, which must work in a workspace of any name."""
    inherited = {name: value for name, value in _FROM_EDITOR.items() if name not in env}
    return _add_by_name({**env, **inherited}, folder)


def without_editors_values(env: "Mapping[str, str]") -> dict[str, str]:
    """The result of `add_to_entry`, for an editor that cannot read an environment variable which may be unset."""
    result = dict(env)
    if is_in(env):
        for name, reference in _FROM_EDITOR.items():
            if name in result:
                result[name] = result[name].removesuffix(f":{reference}")
    return result


def is_in(env: "Mapping[str, str]") -> bool:
    """Whether these environment variables preload the libraries."""
    return DEFAULTS in env.get(_PRELOAD, "")


def remove(env: "Mapping[str, str]") -> dict[str, str]:
    """A copy of a whole environment without the libraries. The user's own stay."""
    libraries = env.get(_PRELOAD, "").replace(" ", ":").split(":")
    folders = env.get(_SEARCH_PATH, "").split(":")
    kept = {
        _PRELOAD: ":".join(path for path in libraries if os.path.basename(path) not in _LIBRARIES),
        _SEARCH_PATH: ":".join(folder for folder in folders if not folder.endswith(FOLDER)),
    }
    result = {name: value for name, value in env.items() if name not in kept}
    result |= {name: value for name, value in kept.items() if value}
    # The library of defaults sets this, and does so again in each Python that it is loaded into.
    if result.get("PYTHONMALLOC") == "malloc":
        del result["PYTHONMALLOC"]
    return result
