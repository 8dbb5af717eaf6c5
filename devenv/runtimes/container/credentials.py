"""The user's logins to image registries, for an image's build."""

import warnings
from typing import TYPE_CHECKING, Any

from devenv.progress import Progress

if TYPE_CHECKING:
    import docker


def load(client: "docker.APIClient", progress: Progress) -> None:
    """Give the client the logins that can be read, and warn of each credential helper that fails.

    The SDK would ask every helper and stop at the first failure. The `docker` command goes on.
    """
    from docker import auth, credentials, errors

    config = auth.load_config()
    sources: list[tuple[str, dict[str, Any]]] = []
    if config.creds_store:
        sources.append((config.creds_store, {"credsStore": config.creds_store}))
    sources += [(helper, {"credHelpers": {registry: helper}}) for registry, helper in config.cred_helpers.items()]

    # With no entry at all, the SDK would read the settings again.
    logins: dict[str, Any] = {auth.INDEX_URL: {}} if not config.auths else dict(config.auths)
    failed = []
    for helper, source in sources:
        try:
            with warnings.catch_warnings(action="ignore"):
                logins |= auth.AuthConfig(source).get_all_credentials()  # type: ignore[no-untyped-call]
        except (credentials.StoreError, errors.DockerException, ValueError):
            failed.append(helper)
    for helper in dict.fromkeys(failed):
        progress.warn(
            f"Docker's config.json names docker-credential-{helper}, which is missing or fails;"
            " going on without its logins"
        )
    client._auth_configs = auth.AuthConfig({"auths": logins})  # type: ignore[attr-defined]
