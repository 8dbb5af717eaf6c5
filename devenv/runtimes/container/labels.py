"""Names and labels devenv's own containers and images, and finds and removes them."""

import logging
import os
import re
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devenv.files import value_digest

if TYPE_CHECKING:
    import docker

# A container inherits its image's labels, so the two kinds have different ones.
WORKSPACE = "devenv-debug.workspace"
OPTIONS = "devenv-debug.options"
IMAGE_INPUTS = "devenv-debug.image"
_FOLDER_LETTERS = 40
_WORKSPACE_DIGITS = 10
_PROFILE_DIGITS = 4


def name(root: Path, profile: str) -> str:
    """The name of a profile's container, and of its image's repository."""
    folder = re.sub(r"[^a-z0-9]+", "-", root.name.lower())[:_FOLDER_LETTERS].strip("-") or "workspace"
    return f"{_prefix(root)}-{folder}-{value_digest(profile)[:_PROFILE_DIGITS]}"


def _prefix(root: Path) -> str:
    return f"devenv-{value_digest([root, os.getuid()])[:_WORKSPACE_DIGITS]}"


def name_of(container: dict[str, Any]) -> str:
    """The name of a container in the engine's list."""
    return str(container["Names"][0]).lstrip("/")


def containers(client: "docker.APIClient", root: Path) -> list[dict[str, Any]]:
    """This user's containers for a workspace, running or not."""
    labelled = client.containers(all=True, filters={"label": WORKSPACE})
    own = f"/{_prefix(root)}-"
    return [
        container
        for container in labelled
        if container["Labels"][WORKSPACE] == str(root) and any(each.startswith(own) for each in container["Names"])
    ]


def image_tags(client: "docker.APIClient", root: Path, profile: str | None = None) -> list[str]:
    """The tags that devenv gave, for one profile or for all. An image that is built on one inherits its label."""
    start = f"{name(root, profile)}:" if profile else f"{_prefix(root)}-"
    return [
        tag
        for image in client.images(filters={"label": IMAGE_INPUTS})
        for tag in image.get("RepoTags") or ()
        if tag.rpartition("/")[2].startswith(start) and tag.endswith(f":{image['Labels'][IMAGE_INPUTS]}")
    ]


def remove_containers(client: "docker.APIClient", root: Path, profile: str | None = None) -> list[str]:
    """Remove the container of one profile, or those of all."""
    found = containers(client, root)
    if profile:
        found = [container for container in found if f"/{name(root, profile)}" in container["Names"]]
    for container in found:
        client.remove_container(container["Id"], force=True)
    return [name_of(container) for container in found]


def remove_images(client: "docker.APIClient", tags: list[str]) -> list[str]:
    """Remove these tags, and return those that went. An image that something else still uses stays."""
    import docker

    removed = []
    for tag in tags:
        try:
            client.remove_image(tag)
        except docker.errors.APIError as error:
            if error.status_code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise
            logging.getLogger(__name__).debug("did not remove %s: %s", tag, error)
        else:
            removed.append(tag)
    return removed
