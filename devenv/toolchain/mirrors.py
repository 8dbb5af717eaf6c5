"""The machine's mirrors, proxies and credentials, from the settings of conda, pip and uv."""

import configparser
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from devenv import textfile
from devenv.config.tables import lookup, texts
from devenv.config.yamlfile import read_yaml
from devenv.errors import UsageError

# The addresses of single channels, as `NAME=URL,NAME=URL`. It is how conda's settings reach a container.
CHANNELS_VARIABLE = "DEVENV_DEBUG_CHANNELS"
# pip's options, each with uv's environment variable for it and what separates several values there.
_PIP_TO_UV = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
    "proxy": ("HTTPS_PROXY", " "),
}
_PIP_SECTIONS = ("global", "install")


def _home() -> Path:
    return Path(os.path.expanduser("~"))


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or _home() / ".config")


def _from_env(*names: str) -> list[Path]:
    return [Path(os.environ[name]) for name in names if os.environ.get(name)]


def conda_files() -> list[Path]:
    """Where conda and mamba look for settings. A later file overrides an earlier one."""
    folders = [Path("/etc/conda"), Path("/var/lib/conda"), *_from_env("CONDA_ROOT")]
    folders += [_config_home() / "conda", _home() / ".config/conda", _home() / ".conda"]

    def inside(folder: Path) -> list[Path]:
        return [folder / ".condarc", folder / "condarc", *sorted(folder.glob("condarc.d/*.y*ml"))]

    files = [file for folder in folders for file in inside(folder)]
    files += [_home() / ".condarc", _home() / ".mambarc"]
    files += [file for folder in _from_env("CONDA_PREFIX") for file in inside(folder)]
    return [*files, *_from_env("CONDARC", "MAMBARC")]


def conda_settings() -> dict[str, Any]:
    """conda's settings, merged. Tables are merged by key, as conda does."""
    merged: dict[str, Any] = {}
    for file in filter(os.path.isfile, conda_files()):
        settings = read_yaml(file)
        for key, value in settings.items() if isinstance(settings, dict) else ():
            merged[key] = lookup(merged, key, default={}) | value if isinstance(value, dict) else value
    for key in ("channel_alias", "ssl_verify"):
        if value := os.environ.get(f"CONDA_{key.upper()}"):
            merged[key] = value
    return merged


def channel_alias() -> str | None:
    """The address that channel names are under, where conda's settings change it."""
    return os.path.expandvars(lookup(conda_settings(), "channel_alias", default="")) or None


def channel_addresses() -> dict[str, str]:
    """The channels that conda's `custom_channels` or mamba's `mirrored_channels` give an address of their own."""
    settings, found = conda_settings(), {}
    for name in lookup(settings, "mirrored_channels", default=dict[str, object]()):
        if addresses := texts(settings, "mirrored_channels", name):
            found[name] = addresses[0]
    for name, base in lookup(settings, "custom_channels", default=dict[str, object]()).items():
        found[name] = f"{str(base).rstrip('/')}/{name}"
    found |= dict(pair.split("=", 1) for pair in os.environ.get(CHANNELS_VARIABLE, "").split(",") if "=" in pair)
    return {name: os.path.expandvars(address) for name, address in found.items()}


def pip_files() -> list[Path]:
    """Where pip looks for settings. A later file overrides an earlier one."""
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return []
    shared = [Path(folder, "pip/pip.conf") for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    own = [Path(chosen)] if os.path.isfile(chosen) else [_home() / ".pip/pip.conf", _config_home() / "pip/pip.conf"]
    return [*shared, Path("/etc/pip.conf"), *own]


def _pip_options(env: Mapping[str, str]) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for file in filter(os.path.isfile, pip_files()):
        try:
            parser.read_file(textfile.read(file).text.splitlines())
        except configparser.Error:
            # Its own message quotes the line, which may hold a password.
            raise UsageError(f"{file} is not a valid file of pip's settings", hint="see `pip config list`") from None
    items = (item for section in _PIP_SECTIONS if parser.has_section(section) for item in parser.items(section))
    options = {key.replace("_", "-"): value for key, value in items}
    for key in _PIP_TO_UV:
        if value := env.get(f"PIP_{key.upper().replace('-', '_')}"):
            options[key] = value
    return options


def _uv_files() -> list[Path]:
    return _from_env("UV_CONFIG_FILE") or [_config_home() / "uv/uv.toml", Path("/etc/uv/uv.toml")]


def netrc_file() -> Path:
    return next(iter(_from_env("NETRC")), _home() / ".netrc")


def settings_files() -> list[Path]:
    """Every file that may name a mirror, or hold its credentials."""
    return [*conda_files(), *pip_files(), *_uv_files(), netrc_file()]


def uv_user_settings() -> list[dict[str, Any]]:
    """The user's settings for uv, and then the machine's."""
    return [textfile.read_toml(file) for file in _uv_files() if os.path.isfile(file)]


def _default_indexes(uv_settings: Mapping[str, Any]) -> Iterator[str]:
    indexes: list[object] = lookup(uv_settings, "index", default=[])
    yield from (lookup(index, "url", default="") for index in indexes if lookup(index, "default", default=False))
    yield lookup(uv_settings, "index-url", default="")
    yield lookup(uv_settings, "pip", "index-url", default="")


def uv_default_index(env: Mapping[str, str], *project_settings: Mapping[str, Any]) -> str:
    """The index that uv's own settings put in place of PyPI. Empty if they name none."""
    return (
        env.get("UV_DEFAULT_INDEX")
        or env.get("UV_INDEX_URL")
        or default_index_in(*project_settings, *uv_user_settings())
    )


def default_index_in(*uv_settings: Mapping[str, Any]) -> str:
    """The default index of the first of these settings that has one."""
    return next((url for each in uv_settings for url in _default_indexes(each) if url), "")


def pip_settings_for_uv(env: Mapping[str, str], *project_settings: Mapping[str, Any]) -> dict[str, str]:
    """pip's settings as uv's environment variables, where uv has none of its own for the same thing."""
    options = _pip_options(env)
    if uv_default_index(env, *project_settings):
        options.pop("index-url", None)
    # pip passes over a folder that does not exist, and uv would stop at it.
    links = (link for link in options.get("find-links", "").split() if "://" in link or os.path.exists(link))
    options["find-links"] = " ".join(links)
    found = {}
    for key, (name, separator) in _PIP_TO_UV.items():
        if options.get(key) and not env.get(name):
            found[name] = separator.join(options[key].split())
    return found
