"""What the `devenv` program does on Windows itself, where it cannot work: it says where it can.

The rest of devenv needs POSIX modules to import, so this imports none of it.
"""

import sys

from devenv import __version__
from devenv.errors import Status

_FACT = "devenv debugs Linux programs, and does not run on Windows itself"
_NEXT_STEPS = (
    "run `wsl --install`, then install devenv and clone the project inside WSL",
    'or, if the project has a .devcontainer folder, open it in VS Code and pick "Reopen in Container"',
)


def main(args: list[str]) -> int:
    """Answer `--version` and `--help`, and refuse any command. Returns the exit status."""
    if args == ["--version"]:
        print(f"devenv {__version__}")
        return Status.OK
    # What follows a command's first argument may be a program's own `--help`.
    if not args or args[0] == "help" or not {"--help", "-h"}.isdisjoint(args[:2]):
        print(f"{_FACT}. To use it:", *(f"  {step}" for step in _NEXT_STEPS), sep="\n")
        return Status.OK
    print(f"error: {_FACT}", *(f"hint: {step}" for step in _NEXT_STEPS), sep="\n", file=sys.stderr)
    return Status.USAGE
