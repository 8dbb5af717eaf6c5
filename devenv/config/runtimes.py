"""The table of what differs between runtimes. Other code asks this table, and never compares a runtime's name.

`devenv.runtimes` has what each one does.
"""

import os
from dataclasses import dataclass

from devenv.errors import UsageError

# The setting that leaves the choice of runtime to devenv.
AUTO = "auto"
# Set in devenv's images, to the `image` of a row below.
IMAGE_VARIABLE = "DEVENV_DEBUG_PLACE"


@dataclass(frozen=True)
class EnvironmentKind:
    """A runtime, on the host or in one of devenv's images. `name` ends the name of each environment of this kind."""

    name: str
    runtime: str
    # The image in which such an environment works. None for the host.
    image: str | None = None
    # The toolchain and the packages come from the lock, and not from the machine.
    uses_lock: bool = True
    # The user and the editor are on the host, whose devenv forwards each command.
    is_forwarded: bool = False
    # The editor started the container, and runs in it.
    holds_editor: bool = False


LOCAL = EnvironmentKind("local", runtime="local")
SYSTEM = EnvironmentKind("system", runtime="system", uses_lock=False)
CONTAINER = EnvironmentKind("container", runtime="container", image="container", is_forwarded=True)
_ONLY_FROM_INSIDE = (
    EnvironmentKind("container-system", runtime="system", image="container", uses_lock=False),
    EnvironmentKind("devcontainer", runtime="container", image="devcontainer", holds_editor=True),
    EnvironmentKind("devcontainer-system", runtime="system", image="devcontainer", uses_lock=False, holds_editor=True),
)

# The kind that each runtime gives when the host asks for it.
FROM_HOST = {kind.runtime: kind for kind in (CONTAINER, LOCAL, SYSTEM)}
KINDS = {kind.name: kind for kind in (*FROM_HOST.values(), *_ONLY_FROM_INSIDE)}


def in_image() -> bool:
    """Whether this devenv runs in one of devenv's own images."""
    return bool(os.environ.get(IMAGE_VARIABLE))


def is_forwarded(runtime: str) -> bool:
    """Whether a value of the `runtime` setting puts the programs where an editor on the host cannot start them."""
    return runtime in FROM_HOST and FROM_HOST[runtime].is_forwarded


def kind_for(runtime: str) -> EnvironmentKind:
    """The kind of environment that a runtime gives here. In an image, the only choice is whether to use the lock."""
    asked = FROM_HOST[runtime]
    if not in_image():
        return asked
    image = os.environ[IMAGE_VARIABLE]
    for kind in KINDS.values():
        if kind.image == image and kind.uses_lock == asked.uses_lock:
            return kind
    raise UsageError(f"{IMAGE_VARIABLE} cannot be `{image}`", hint="unset it; only devenv's own images set it")
