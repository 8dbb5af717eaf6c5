"""How devenv knows its own containers and images, and removes them."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devenv.files import value_digest

if TYPE_CHECKING:
    import docker

# A container inherits its image's labels, so the two kinds have different ones.
WORKSPACE = "devenv-debug.workspace"
OPTIONS = "devenv-debug.options"
IMAGE_INPUTS = "devenv-debug.image"


def name(root: Path, profile: str) -> str:
    """Of the container, and of its image's repository."""
    folder = re.sub(r"[^a-z0-9]+", "-", root.name.lower())[:40].strip("-") or "workspace"
    return f"{_prefix(root)}-{folder}-{value_digest(profile)[:4]}"


def _prefix(root: Path) -> str:
    return f"devenv-{value_digest([root, os.getuid()])[:10]}"


def containers(client: "docker.APIClient", root: Path) -> list[dict[str, Any]]:
    labelled = client.containers(all=True, filters={"label": WORKSPACE})
    own = f"/{_prefix(root)}-"
    return [c for c in labelled if c["Labels"][WORKSPACE] == str(root) and any(n.startswith(own) for n in c["Names"])]


def image_tags(client: "docker.APIClient", root: Path, profile: str | None = None) -> list[str]:
    """The tags that we gave, for one profile or for all. An image that is built on ours inherits its label."""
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
    return [container["Names"][0].lstrip("/") for container in found]


def remove_images(client: "docker.APIClient", tags: list[str]) -> list[str]:
    """An image that something else still uses stays."""
    import docker

    removed = []
    for tag in tags:
        try:
            client.remove_image(tag)
        except docker.errors.APIError as error:
            if error.status_code not in (404, 409):
                raise
        else:
            removed.append(tag)
    return removed
