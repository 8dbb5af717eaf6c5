"""What CLion and PyCharm share: `.run/`, with a file for each run configuration.

The IDE drops comments when it saves one, so its configuration's name is what marks a file as devenv's.
"""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from devenv import log, preload, textfile
from devenv.config.workspace import slug
from devenv.launch.make import BUILD_TASK
from devenv.launch.names import PREFIX
from devenv.render.editors import launches, owned
from devenv.render.editors.dialect import Dialect, Inexpressible
from devenv.render.writer import Edit

_FOLDER = PurePath(".run")
_ROOT = "$PROJECT_DIR$"
_SHELL = "ShConfigurationType"
# The IDE has no escape for `$NAME$`, and XML has none for these characters.
_INEXPRESSIBLE = re.compile(r"\$\w+(\(.*\))?\$|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The IDE's names for the project and its parts, which only it knows.
_IDE_ATTRIBUTES = ("PROJECT_NAME", "TARGET_NAME", "CONFIG_NAME")


def _literal(text: str) -> str:
    if _INEXPRESSIBLE.search(text):
        raise Inexpressible(text)
    return text


translate = Dialect(_literal, {"root": _ROOT})
_translate_env_value = Dialect(_literal, {"root": _ROOT}, lambda name: f"${name}$")


def mentions(root: Path, *words: str) -> bool:
    """Whether the project's IDE files have any of these words. Every JetBrains IDE keeps the same folders."""
    patterns = (".idea/*.xml", ".idea/*.iml", ".idea/runConfigurations/*.xml", f"{_FOLDER}/*.run.xml")
    contents = (_bytes(path) for pattern in patterns for path in root.glob(pattern))
    return any(word.encode() in content for content in contents for word in words)


def command_line(words: Sequence[str]) -> str:
    """The words as one line, quoted as the IDE reads it."""
    return " ".join(_quoted(translate(word)) for word in words)


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./=:,+-]+", word):
        return word
    # A backslash escapes a quote and nothing else, so those at the end go after the closing one.
    body = word.rstrip("\\")
    return '"' + body.replace('"', '\\"') + '"' + word[len(body) :]


def configuration(
    name: str, attributes: Mapping[str, str], options: Mapping[str, str], env: Mapping[str, str]
) -> Element:
    """A `configuration` element. Every one but the build's own runs the build first."""
    element = Element("configuration", {"default": "false", "name": name, **attributes})
    for option, value in options.items():
        SubElement(element, "option", name=option, value=value)
    envs = SubElement(element, "envs")
    for variable, value in preload.without_editors_values(env).items():
        SubElement(envs, "env", name=variable, value=_translate_env_value(value))
    before = SubElement(element, "method", v="2")
    if name != BUILD_TASK:
        task = {"run_configuration_name": BUILD_TASK, "run_configuration_type": _SHELL}
        SubElement(before, "option", {"name": "RunConfigurationTask", "enabled": "true", **task})
    return element


def _build_configuration() -> Element:
    options = {
        "SCRIPT_TEXT": "",
        "INDEPENDENT_SCRIPT_PATH": "true",
        "SCRIPT_PATH": f"{_ROOT}/{launches.DEVENV}",
        "SCRIPT_OPTIONS": "build",
        "INDEPENDENT_SCRIPT_WORKING_DIRECTORY": "true",
        "SCRIPT_WORKING_DIRECTORY": _ROOT,
        "INDEPENDENT_INTERPRETER_PATH": "true",
        "INTERPRETER_PATH": "/bin/sh",
        "INTERPRETER_OPTIONS": "",
        "EXECUTE_IN_TERMINAL": "false",
        "EXECUTE_SCRIPT_FILE": "true",
    }
    return configuration(BUILD_TASK, {"type": _SHELL}, options, {})


def files(root: Path, suffix: str, configurations: Iterable[tuple[str, Element]]) -> dict[PurePath, Edit]:
    """A file for each target and its configuration, and one for the build. devenv's others with this suffix go."""
    edits: dict[PurePath, Edit] = {}
    for path in sorted((root / _FOLDER).glob(f"devenv-*-{suffix}.run.xml")):
        if not path.is_symlink() and _our_configuration(_bytes(path)) is not None:
            edits[_FOLDER / path.name] = _remove
    for target, element in configurations:
        edits[_FOLDER / f"devenv-{slug(target)}-{suffix}.run.xml"] = _write(element)
    edits[_FOLDER / "devenv-build.run.xml"] = _write(_build_configuration())
    return edits


def _remove(text: str, path: Path) -> str:
    return ""


def _write(wanted: Element) -> Edit:
    """The edit that writes a configuration, and keeps what the IDE has added to the old one."""

    def edit(text: str, path: Path) -> str:
        element = copy.deepcopy(wanted)
        if text:
            old = _our_configuration(text)
            if old is None:
                raise owned.not_ours(path)
            _check_nesting(old, path)
            element.attrib |= {name: old.attrib[name] for name in _IDE_ATTRIBUTES if name in old.attrib}
            element[:0] = old.findall("module")
        component = Element("component", name="ProjectRunConfigurationManager")
        component.append(element)
        ElementTree.indent(component)
        return owned.with_line_endings_of(text, ElementTree.tostring(component, encoding="unicode") + "\n")

    return edit


def _check_nesting(configuration: Element, path: Path) -> None:
    """Refuses a configuration too deep to write back, which takes recursion. It is the file's second level."""
    level = [configuration]
    for _ in range(textfile.NESTING_LIMIT - 1):
        level = [child for element in level for child in element]
    if level:
        raise textfile.too_deep(path)


def _our_configuration(content: str | bytes) -> Element | None:
    """The file's one configuration, or None if the file is not devenv's."""
    with log.suppress(ElementTree.ParseError, LookupError, ValueError):
        children = list(ElementTree.fromstring(content))
        if len(children) == 1 and children[0].get("name", "").startswith(PREFIX):
            return children[0]
    return None


def _bytes(path: Path) -> bytes:
    """A file's content. What is no file, or cannot be read, is empty."""
    with log.suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""
