"""The folders in which a host keeps the headers and libraries that a locked build must not use."""

# Lists them, in a build from which they are hidden.
HIDDEN_VARIABLE = "DEVENV_DEBUG_HIDDEN_HOST"
FOLDERS = (
    "/usr/include",
    "/usr/local/include",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/lib",
    "/lib64",
)


def is_hosts(path: str) -> bool:
    """Whether an absolute path is one of those folders, or lies in one."""
    return any(f"{path}/".startswith(f"{folder}/") for folder in FOLDERS)
