"""The one rule for whether a file is the user's."""

STATE = ".devenv-state"
# What lies below one of these was installed or generated.
_NOT_WRITTEN = frozenset((STATE, "site-packages", "dist-packages", "node_modules", "CMakeFiles", "__pycache__"))


def is_within(path: object, folder: object) -> bool:
    """Whether an absolute path is a folder or lies below it."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def is_users(path: object, *roots: object) -> bool:
    """Whether a path is in one of a project's folders, and is not installed there. What is above them never counts."""
    holding = (str(root) for root in roots if is_within(path, root))
    return any(_NOT_WRITTEN.isdisjoint(str(path)[len(root) :].split("/")) for root in holding)
