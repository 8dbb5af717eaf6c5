"""Reaches conda channels with py-rattler, at the addresses that this machine's settings give them."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from devenv.config.tables import lookup
from devenv.errors import ProvisionError
from devenv.process import mask
from devenv.toolchain import cache_folders, mirrors

if TYPE_CHECKING:
    import rattler

NETWORK_HINT = "check the network; behind a proxy or mirror, see `devenv help locking`"
IGNORE_FILES_HINT = "`toolchain.from_project = false` ignores the project's own environment files"
_FALSE = ("false", "no", "off", "0")
_gateways: dict[Path, "rattler.Gateway"] = {}


def channel(name: str) -> "rattler.Channel":
    import rattler

    if address := mirrors.channel_addresses().get(name):
        return rattler.Channel(address)
    if alias := mirrors.channel_alias():
        return rattler.Channel(name, rattler.ChannelConfig(alias.rstrip("/") + "/"))
    return rattler.Channel(name)


@contextlib.contextmanager
def client() -> Iterator["rattler.Client"]:
    """An HTTP client that follows conda's `proxy_servers` and `ssl_verify`."""
    import rattler

    settings = mirrors.conda_settings()
    verify = lookup(settings, "ssl_verify", default="")
    proxies = lookup(settings, "proxy_servers", default=dict[str, Any]())
    config = {
        "tls-no-verify": verify.lower() in _FALSE,
        "proxy-config": {scheme: proxies[scheme] for scheme in ("http", "https") if proxies.get(scheme)},
    }
    with contextlib.ExitStack() as stack:
        # rattler takes a file of certificates only from the environment.
        if os.path.isfile(verify) and "SSL_CERT_FILE" not in os.environ:
            os.environ["SSL_CERT_FILE"] = verify
            stack.callback(os.environ.pop, "SSL_CERT_FILE")
        if any(config.values()):
            yield rattler.Client.from_config(rattler.Config.from_toml(tomli_w.dumps(config)))
        else:
            yield rattler.Client.default_client()


@contextlib.contextmanager
def gateway() -> Iterator["rattler.Gateway"]:
    """The reader of channels' indexes, with devenv's cache. It is kept, since an index is slow to load."""
    import rattler

    cache = cache_folders.claim("repodata")
    with client() as opened:
        if cache not in _gateways:
            _gateways[cache] = rattler.Gateway(cache, client=opened)
        yield _gateways[cache]


def unreachable(error: Exception) -> ProvisionError:
    return ProvisionError("cannot read the conda channels", excerpt=mask(str(error)), hint=NETWORK_HINT)


def builds(channels: Sequence[str], platform: str, names: Iterable[str]) -> dict[str, list["rattler.RepoDataRecord"]]:
    """The builds of each of these packages that the channels have, the one that a solver prefers first."""
    import asyncio

    import rattler

    wanted = sorted(set(names))
    if not wanted:
        return {}
    platforms = [rattler.Subdir(platform), rattler.Subdir("noarch")]
    try:
        with gateway() as reader:
            listed = asyncio.run(reader.query(list(map(channel, channels)), platforms, wanted, recursive=False))
    except Exception as error:  # rattler's errors share no base class
        raise unreachable(error) from None
    found: dict[str, list[rattler.RepoDataRecord]] = {}
    for record in (record for records in listed for record in records):
        found.setdefault(record.name.normalized, []).append(record)
    for records in found.values():
        records.sort(key=lambda record: (not record.track_features, record.version, record.build_number), reverse=True)
    return found
