"""Builds the image of a plan, under a tag that is the hash of its inputs."""

import functools
import hashlib
import io
import os
import re
import tarfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devenv import data, process
from devenv.config.plan import Plan
from devenv.errors import ProvisionError
from devenv.files import value_digest
from devenv.progress import Progress
from devenv.render import image
from devenv.runtimes.container import credentials, labels
from devenv.runtimes.container.network import build_arguments

if TYPE_CHECKING:
    import docker


_EXCERPT_LINES = 12
_TICK_WIDTH = 70
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STEP = re.compile(r"step \d+/\d+", re.IGNORECASE)
_DOWNLOAD = re.compile(r"Downloading \d+ conda")


def network() -> str | None:
    """The engine's network for builds and containers. None for its default."""
    return os.environ.get("DEVENV_DEBUG_NETWORK") or None


@dataclass(frozen=True)
class Image:
    """The image that a plan needs."""

    plan: Plan

    @property
    def base(self) -> str:
        return os.environ.get("DEVENV_DEBUG_BASE_IMAGE") or self.plan.settings.container.base_image

    @functools.cached_property
    def files(self) -> dict[str, bytes]:
        """The build context: each file's content, by its name."""
        certificates = process.ask(process.Command(("sh", data.TEMPLATES / "container" / "host-ca.sh"))).output
        return image.files(self.plan) | {image.HOST_CA: os.fsencode(certificates)}

    @functools.cached_property
    def inputs(self) -> str:
        """A digest of all that the image is built from."""
        return value_digest([self.base, {name: hashlib.sha256(c).hexdigest() for name, c in self.files.items()}])

    @property
    def tag(self) -> str:
        return f"{labels.name(self.plan.root, self.plan.profile)}:{self.inputs}"

    def ensure(self, client: "docker.APIClient", progress: Progress, log: Path) -> bool:
        """Give the engine this tag, from an equal image or by a build. Returns whether it had to be built."""
        for found in client.images(filters={"label": f"{labels.IMAGE_INPUTS}={self.inputs}"}):
            tags = [tag.rpartition("/")[2] for tag in found.get("RepoTags") or ()]
            if self.tag in tags:
                return False
            if any(tag.endswith(f":{self.inputs}") for tag in tags):
                client.tag(found["Id"], self.tag.partition(":")[0], self.inputs)
                return False
        self._build(client, progress, log)
        return True

    def _context(self) -> io.BytesIO:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for name, content in self.files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        buffer.seek(0)
        return buffer

    def _build(self, client: "docker.APIClient", progress: Progress, log: Path) -> None:
        progress.start("image", f"building on {self.base}")
        credentials.load(client, progress)
        events = client.build(
            fileobj=self._context(),
            custom_context=True,
            tag=self.tag,
            labels={labels.IMAGE_INPUTS: self.inputs},
            buildargs={"BASE_IMAGE": self.base, **build_arguments(self.plan)},
            network_mode=network(),
            rm=True,
            forcerm=True,
            decode=True,
        )
        last: deque[str] = deque(maxlen=_EXCERPT_LINES)
        step = ""
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w", buffering=1) as stream:
            for event in events:
                for line in _lines(event):
                    stream.write(f"{line}\n")
                    last.append(line)
                    if found := _STEP.match(line):
                        step = found[0]
                    if _DOWNLOAD.match(line):
                        progress.note(line[0].lower() + line[1:])
                    progress.tick(f"{step}: {line.removeprefix(step).strip(' :')[:_TICK_WIDTH]}")
                if "errorDetail" in event or "error" in event:
                    raise ProvisionError(
                        "the image could not be built",
                        excerpt="\n".join(last),
                        log=log,
                        hint="check `container.apt` and the base image; for the network, see `devenv help containers`",
                    )


def _lines(event: dict[str, Any]) -> list[str]:
    """The text of one event of a build, without colours and blank lines."""
    error = event.get("errorDetail", {}).get("message") or event.get("error")
    text = event.get("stream") or error or f"{event.get('status', '')} {event.get('progress', '')}"
    return [line for line in process.mask(_COLOUR.sub("", text)).splitlines() if line.strip()]
