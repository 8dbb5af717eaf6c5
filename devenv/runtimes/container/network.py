"""The host's mirrors and their credentials as environment variables, since a container cannot read the host's files."""

import netrc
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlsplit

from devenv.config import uv_settings
from devenv.config.plan import Plan
from devenv.config.tables import lookup, texts
from devenv.log import suppress
from devenv.toolchain import conda, mirrors
from devenv.toolchain.activation import EXTRA_INDEXES, MIRRORS, MIRRORS_ARGUMENT, PROXIES
from devenv.toolchain.origins import Origins

_FOR_UV = re.compile(r"UV_(INDEX_\w+|EXCLUDE_NEWER|INSECURE_HOST|HTTP_TIMEOUT)|PIP_TRUSTED_HOST")
_ADDRESS = re.compile(r"https?://[^\s,]+")


def for_provisioning(plan: Plan) -> dict[str, str]:
    """What a command that locks or installs needs. Any value may hold a password, and must not be written down."""
    env = {name: value for name, value in os.environ.items() if value}
    of_project = Origins(plan, conda.platform_name()).uv_settings.values()
    found = {
        name: value for name, value in env.items() if name in (*MIRRORS, *EXTRA_INDEXES) or _FOR_UV.fullmatch(name)
    }
    found |= mirrors.pip_settings_for_uv(env, *of_project)
    # The host's folders and files are not there. Its certificates are in the image.
    found.pop("SSL_CERT_FILE", None)
    for name, separator in (("UV_FIND_LINKS", ","), ("UV_EXTRA_INDEX_URL", " ")):
        found[name] = separator.join(_ADDRESS.findall(found.get(name, "")))
    # An environment variable would win over the project's own index, which the user's file does not.
    if not mirrors.default_index_in(*of_project) and (index := mirrors.uv_default_index(env)):
        found["UV_DEFAULT_INDEX"] = index
    found["UV_INDEX"] = " ".join((*env.get("UV_INDEX", "").split(), *_users_indexes()))
    found["CONDA_CHANNEL_ALIAS"] = mirrors.channel_alias() or ""
    found[mirrors.CHANNELS_VARIABLE] = ",".join(f"{name}={url}" for name, url in mirrors.channel_addresses().items())
    with_credentials = {
        name: _ADDRESS.sub(lambda url: _with_credentials(url[0]), value) for name, value in found.items() if value
    }
    return dict(_index_credentials(plan)) | with_credentials


def build_arguments(plan: Plan) -> dict[str, str]:
    """The arguments for an image's build. An engine leaves all of them out of the image's history."""
    variables = for_provisioning(plan)
    # The image has devenv's own requirements, which no index of the project's is for.
    variables.setdefault("UV_DEFAULT_INDEX", _with_credentials(mirrors.uv_default_index({})))
    pairs = " ".join(f"{name}={variables[name]}" for name in MIRRORS if variables.get(name))
    if channels := variables.get(mirrors.CHANNELS_VARIABLE):
        pairs += f" {mirrors.CHANNELS_VARIABLE}={channels}"
    return {MIRRORS_ARGUMENT: pairs, **{name: os.environ[name] for name in PROXIES if os.environ.get(name)}}


def _users_indexes() -> Iterator[str]:
    """The indexes that the user's own `uv.toml` has uv search, apart from the default one."""
    for settings in mirrors.uv_user_settings():
        indexes: list[dict[str, Any]] = lookup(settings, "index", default=[])
        for index in indexes:
            if (url := lookup(index, "url", default="")) and not (index.get("default") or index.get("explicit")):
                yield f"{index['name']}={url}" if "name" in index else url
        yield from (*texts(settings, "extra-index-url"), *texts(settings, "pip", "extra-index-url"))


def _login(url: str) -> tuple[str, str] | None:
    """The user's name and password in `.netrc` for an address that has none of its own."""
    with suppress(OSError, ValueError, netrc.NetrcParseError):
        address = urlsplit(url)
        hosts = netrc.netrc(mirrors.netrc_file()).hosts
        if "@" not in address.netloc and (entry := hosts.get(address.hostname or "")):
            return entry[0], entry[2] or ""
    return None


def _with_credentials(url: str) -> str:
    if login := _login(url):
        return url.replace("://", f"://{quote(login[0], safe='')}:{quote(login[1], safe='')}@", 1)
    return url


def _index_credentials(plan: Plan) -> Iterator[tuple[str, str]]:
    """uv's environment variables for those of the projects' named indexes that `.netrc` has a login for."""
    for project in plan.projects:
        for index in uv_settings.indexes(project):
            if "name" in index and (login := _login(index["url"])):
                name = re.sub(r"\W", "_", str(index["name"])).upper()
                yield from ((f"UV_INDEX_{name}_USERNAME", login[0]), (f"UV_INDEX_{name}_PASSWORD", login[1]))
