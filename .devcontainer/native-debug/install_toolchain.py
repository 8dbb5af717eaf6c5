"""Written by devenv. Installs the packages of toolchain.json, by hash, while the image is built.

It stands alone, so that a new devenv does not rebuild this layer.
"""

import asyncio
import json
import os
import tempfile
from pathlib import Path

import rattler

HOME = Path(__file__).parent


def record(package: dict[str, str]) -> rattler.RepoDataRecord:
    alias = os.environ.get("CONDA_CHANNEL_ALIAS", "").rstrip("/")
    channel = rattler.Channel(package["channel"], rattler.ChannelConfig(f"{alias}/") if alias else None)
    addresses = dict(pair.split("=", 1) for pair in os.environ.get("DEVENV_DEBUG_CHANNELS", "").split(",") if pair)
    base = addresses.get(package["channel"], channel.base_url).rstrip("/")
    name, version, build = package["file"].removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    digest = bytes.fromhex(package["sha256"])
    details = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, package["subdir"], sha256=digest)
    return rattler.RepoDataRecord(details, package["file"], f"{base}/{package['subdir']}/{package['file']}", base)


def install(packages: list[dict[str, str]], prefix: Path) -> None:
    with tempfile.TemporaryDirectory(dir=HOME) as cache:
        records = [record(package) for package in packages]
        client = rattler.Client.default_client()
        asyncio.run(rattler.install(records, prefix, cache_dir=Path(cache), show_progress=False, client=client))
    # A package's address may hold a password.
    for file in prefix.glob("conda-meta/*.json"):
        installed = json.loads(file.read_bytes())
        file.write_text(json.dumps({**installed, "url": f"file:///{installed['fn']}", "channel": None}))


toolchain = json.loads((HOME / "toolchain.json").read_text()).get(str(rattler.Subdir.current()))
if toolchain is None:
    print("Nothing is locked for this platform yet, so `devenv up` will install the toolchain.")
else:
    print(f"Downloading {len(toolchain['packages'])} conda packages, {toolchain['megabytes']} MB", flush=True)
    prefix = HOME / "toolchains" / toolchain["id"]
    install(toolchain["packages"], prefix)
    if debuggers := toolchain.get("debuggers"):
        install(debuggers["packages"], prefix / debuggers["folder"])
        for name in debuggers["links"]:
            (prefix / "bin" / name).symlink_to(f"../{debuggers['folder']}/bin/{name}")
    (prefix / ".devenv-complete").touch()
