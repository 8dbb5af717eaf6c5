"""Finds the conda package that has a header, a library or a program which a build could not find."""

import re
from collections.abc import Callable, Iterator, Sequence

from devenv.errors import ProvisionError
from devenv.log import suppress
from devenv.toolchain import channels

# How build tools say that something is missing, each with the files of a package that would provide it.
_MISSING = (
    (r"fatal error: '?([\w./+-]+\.h\w*)'?(?:: No such file| file not found)", r"include/(.*/)?{}"),
    (r"(?:cannot find|unable to find library) -l([\w.+-]+)", r"lib/lib{}\.(so|a)"),
    (r"(?:Package '?|[Dd]ependency [\"'])([\w.+-]+)[\"']?(?:,.*,)? (?:was )?not found", r".*/pkgconfig/{}\.pc"),
    (r'package configuration file provided by "([\w.+-]+)"', r".*/{}-?config\.cmake"),
    (r"Could NOT find ([\w.+-]+)", r"lib/lib{}\.so|include/{}(\.h|/.*)"),
    (r"\b([\w.]+[-_]config)\b(?: executable)?(?: is the host's| not found|: (?:command )?not found)", r"bin/{}"),
)
_PACKAGES_OPENED = 8
# Packages of other languages often bear a library's name.
_OTHER_LANGUAGES = re.compile(r"(r|perl|rb|go|lua|py|python|ros|m2w64)-|.*-(conda|cos\d)-")


def provider(output: str, channel_names: Sequence[str], platform: str) -> tuple[str, str] | None:
    """What a failed build's output says is missing, and the package that has it. None if either is not known."""
    for message, path in _MISSING:
        if found := re.search(message, output):
            wanted = re.compile(path.replace("{}", re.escape(found[1])), re.IGNORECASE)
            with suppress(ProvisionError):
                for package, files in _similar_packages(found[1], channel_names, platform):
                    if any(map(wanted.fullmatch, files)):
                        return found[1], package
    return None


def _similar_packages(missing: str, channel_names: Sequence[str], platform: str) -> Iterator[tuple[str, list[str]]]:
    """The packages whose names are most like the missing thing's, each with its files. No index lists files."""
    import asyncio

    import rattler

    words = re.split(r"[/.]|[-_]config", missing.lower())[:2]
    stems = [re.sub(r"^lib|lib$|[-\d]+$", "", word) if len(word) > len("zlib") else word for word in words]
    stems = [stem for stem in stems if len(stem) > 1 and stem not in ("hpp", "hh")]
    try:
        with channels.gateway() as reader:
            listed = asyncio.run(reader.names(map(channels.channel, channel_names), [rattler.Subdir(platform)]))
        names = {name.normalized for name in listed if not _OTHER_LANGUAGES.match(name.normalized)}
        ranked = [name for stem in stems for name in sorted(filter(_named_after(stem).match, names), key=_rank(stem))]
        builds = channels.builds(channel_names, platform, ranked[:_PACKAGES_OPENED])
        for name in filter(builds.__contains__, ranked[:_PACKAGES_OPENED]):
            with channels.client() as client:
                contents = asyncio.run(rattler.PathsJson.from_remote_url(client, builds[name][0].url))
            yield name, [str(entry.relative_path) for entry in contents.paths] if contents else []
    except Exception as error:  # rattler's errors share no base class
        raise channels.unreachable(error) from None


def _named_after(stem: str) -> re.Pattern[str]:
    return re.compile(rf"(lib|open)?{re.escape(stem)}")


def _rank(stem: str) -> Callable[[str], tuple[int, str]]:
    """Sorts names by how much they add to the stem. The usual prefix and suffix do not count."""
    return lambda name: (len(name.removeprefix("lib").removesuffix("-devel")) - len(stem), name)
