"""The one rule for whether a file is the user's."""

STATE = ".devenv-state"
# What lies below a folder with one of these names was installed or generated.
_TOOL_FOLDERS = frozenset((STATE, "site-packages", "dist-packages", "node_modules", "CMakeFiles", "__pycache__"))


def is_within(path: object, folder: object) -> bool:
    """Whether an absolute path is `folder` or lies below it. Each may be a string or a `Path`."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def is_users(path: object, *roots: object) -> bool:
    """Whether a path is in one of a project's `roots`, and was not installed or generated there.

    Only the folders below a root count, so a project may itself lie in a `site-packages`.
    """
    for root in map(str, roots):
        if is_within(path, root) and _TOOL_FOLDERS.isdisjoint(str(path)[len(root) :].split("/")):
            return True
    return False
