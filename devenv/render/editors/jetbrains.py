"""What CLion and PyCharm share: `.run/`, with a file for each run configuration.

The IDE drops comments when it saves one, so a file is ours by its configuration's name.
"""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from devenv import textfile
from devenv.config.workspace import slug
from devenv.launch.make import BUILD_TASK, PREFIX
from devenv.render.editors import launches, owned
from devenv.render.editors.dialect import Dialect, Inexpressible
from devenv.render.writer import Edit

_FOLDER = PurePath(".run")
_ROOT = "$PROJECT_DIR$"
_SHELL = "ShConfigurationType"
# The IDE has no escape for `$NAME$`, and XML has none for these characters.
_UNSAYABLE = re.compile(r"\$\w+(\(.*\))?\$|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The IDE's names for the project and its parts, which only it knows.
_ATTRIBUTES_OF_THE_IDE = ("PROJECT_NAME", "TARGET_NAME", "CONFIG_NAME")


def _literal(text: str) -> str:
    if _UNSAYABLE.search(text):
        raise Inexpressible(text)
    return text


say = Dialect(_literal, {"root": _ROOT})
_say_variable = Dialect(_literal, {"root": _ROOT}, lambda name: f"${name}$")


def mentions(root: Path, *words: str) -> bool:
    """Whether the project's IDE files have any of these words. Every JetBrains IDE keeps the same folders."""
    patterns = (".idea/*.xml", ".idea/*.iml", ".idea/runConfigurations/*.xml", f"{_FOLDER}/*.run.xml")
    contents = (_bytes(path) for pattern in patterns for path in root.glob(pattern))
    return any(word.encode() in content for content in contents for word in words)


def command_line(words: Sequence[str]) -> str:
    return " ".join(_quoted(say(word)) for word in words)


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./=:,+-]+", word):
        return word
    # A backslash escapes a quote and nothing else, so those at the end go after the closing one.
    body = word.rstrip("\\")
    return '"' + body.replace('"', '\\"') + '"' + word[len(body) :]


def configuration(
    name: str, attributes: Mapping[str, str], options: Mapping[str, str], env: Mapping[str, str]
) -> Element:
    element = Element("configuration", {"default": "false", "name": name, **attributes})
    for option, value in options.items():
        SubElement(element, "option", name=option, value=value)
    variables = SubElement(element, "envs")
    for variable, value in env.items():
        SubElement(variables, "env", name=variable, value=_say_variable(value))
    before = SubElement(element, "method", v="2")
    if name != BUILD_TASK:
        task = {"run_configuration_name": BUILD_TASK, "run_configuration_type": _SHELL}
        SubElement(before, "option", {"name": "RunConfigurationTask", "enabled": "true", **task})
    return element


def _build() -> Element:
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


def files(root: Path, side: str, configurations: Iterable[tuple[str, Element]]) -> dict[PurePath, Edit]:
    """A file for each target and one for the build. Our other files for this `side` go."""
    found = sorted((root / _FOLDER).glob(f"devenv-*-{side}.run.xml"))
    stale = [path for path in found if not path.is_symlink() and _ours(_bytes(path)) is not None]
    return {
        **{_FOLDER / path.name: lambda text, path: "" for path in stale},
        **{_FOLDER / f"devenv-{slug(target)}-{side}.run.xml": _file(element) for target, element in configurations},
        _FOLDER / "devenv-build.run.xml": _file(_build()),
    }


def _file(wanted: Element) -> Edit:
    def edit(text: str, path: Path) -> str:
        element = copy.deepcopy(wanted)
        if text:
            old = _ours(text)
            if old is None:
                raise owned.not_ours(path)
            _check_nesting(old, path)
            element.attrib |= {name: old.attrib[name] for name in _ATTRIBUTES_OF_THE_IDE if name in old.attrib}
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


def _ours(content: str | bytes) -> Element | None:
    try:
        children = list(ElementTree.fromstring(content))
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    return children[0] if len(children) == 1 and children[0].get("name", "").startswith(PREFIX) else None


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""
