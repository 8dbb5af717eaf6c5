"""Finds a Docker or Podman engine, the way their own commands do."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devenv.errors import ProvisionError

if TYPE_CHECKING:
    import docker

_SECONDS_TO_ANSWER = 10
_SECONDS_TO_WORK = 600
OTHERWISE = "or use `--runtime local`"


def _addresses() -> list[dict[str, Any]]:
    """The SDK's arguments for each engine to try: the one that the user has chosen, or else each usual socket."""
    from docker.context import ContextAPI
    from docker.context.config import get_current_context_name
    from docker.utils import kwargs_from_env

    if os.environ.get("DOCKER_HOST"):
        return [dict(kwargs_from_env())]
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    if name != "default":
        # The SDK finds no context unless there is a config.json too, so it is asked only for certificates.
        home = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"))
        meta = home / "contexts" / "meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"
        if not meta.is_file():
            raise ProvisionError(f"there is no Docker context `{name}`", hint=f"see `docker context ls`, {OTHERWISE}")
        context = ContextAPI.get_context(name)
        host = json.loads(meta.read_bytes())["Endpoints"]["docker"]["Host"]
        return [{"base_url": host, "tls": context.TLSConfig if context else None}]
    if podman := os.environ.get("CONTAINER_HOST"):
        return [{"base_url": podman}]
    own = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    sockets = ("/var/run/docker.sock", f"{own}/docker.sock", f"{own}/podman/podman.sock", "/run/podman/podman.sock")
    return [{"base_url": f"unix://{socket}"} for socket in sockets if os.path.exists(socket)]


def connect() -> "docker.APIClient":
    """A client of the first engine that answers."""
    import docker

    refusals = []
    with translated_errors():
        for address in _addresses():
            try:
                client = docker.APIClient(**address, version="auto", timeout=_SECONDS_TO_ANSWER, use_ssh_client=True)
            except docker.errors.DockerException as error:
                refusals.append(_refusal(address["base_url"], error))
            else:
                client.timeout = _SECONDS_TO_WORK
                return client
    if refusals:
        raise refusals[0]
    raise ProvisionError("no container engine is running", hint=f"start Docker or Podman's socket, {OTHERWISE}")


def is_podman(client: "docker.APIClient") -> bool:
    return "Podman" in str(client.version().get("Components"))


def has_security_option(info: dict[str, Any], name: str) -> bool:
    """Whether the engine's `info` lists an option such as `rootless`, `userns` or `selinux`."""
    return any(f"name={name}" in option.split(",") for option in info.get("SecurityOptions") or ())


def socket_of(client: "docker.APIClient") -> str | None:
    """The path of the engine's socket. None for an engine that is reached in another way."""
    return getattr(client.adapters.get("http+docker://"), "socket_path", None)


def _refusal(address: str, error: Exception) -> ProvisionError:
    """The error for an engine that did not answer. The SDK gives the reason only as text."""
    socket = Path(address.removeprefix("unix://"))
    if "Permission denied" in str(error):
        return ProvisionError(
            f"the container engine at {address} refuses this user",
            hint=f"join the group that owns {socket} and log in again, {OTHERWISE}",
        )
    return ProvisionError(
        f"no container engine answers at {address}",
        excerpt="" if address.startswith("unix://") else str(error),
        hint=f"start it, or check DOCKER_HOST and `docker context ls`, {OTHERWISE}",
    )


@contextlib.contextmanager
def translated_errors() -> Iterator[None]:
    """Turn the SDK's errors into devenv's."""
    import docker
    import requests

    try:
        yield
    except (docker.errors.DockerException, requests.RequestException) as error:
        raise ProvisionError(
            "the container engine reported an error",
            excerpt=str(getattr(error, "explanation", None) or error),
            hint=f"fix that and try again, {OTHERWISE}",
        ) from None
