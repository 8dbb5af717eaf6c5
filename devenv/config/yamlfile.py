"""Reads a YAML file, refusing what would be misread or would take too much time or memory."""

from pathlib import Path
from typing import Any

import yaml

from devenv import textfile
from devenv.errors import UsageError

_NODE_LIMIT = 50_000


class _Loader(yaml.SafeLoader):
    """A loader that stops at the limits, and keeps scalars as written: 3.10 is not 3.1, and CMake's ON is not true."""

    def __init__(self, path: Path) -> None:
        super().__init__(textfile.read(path).text)
        self._path = path
        self._depth = 0
        self._values = 0

    def fetch_flow_collection_start(self, token_class: type[yaml.Token]) -> None:
        # The scanner runs far ahead of the parser, and its time for each token grows with the open brackets.
        if self.flow_level >= textfile.NESTING_LIMIT:
            raise textfile.too_deep(self._path, self.line + 1)
        super().fetch_flow_collection_start(token_class)

    def get_event(self) -> Any:
        event = super().get_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.CollectionStartEvent):
            self._depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            self._depth -= 1
        if isinstance(event, yaml.NodeEvent):
            self._values += 1
        if self._depth > textfile.NESTING_LIMIT:
            raise textfile.too_deep(self._path, event.start_mark.line + 1)
        if self._values > _NODE_LIMIT:
            raise UsageError(f"{self._path} has over {_NODE_LIMIT} values", hint="check that it is the right file")
        return event


for _kind in ("float", "int", "bool", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda loader, node: node.value)


def read_yaml(path: Path) -> object:
    """A YAML file's values. Numbers, booleans and dates stay text, and an empty file is an empty table."""
    try:
        loader = _Loader(path)
        root = loader.get_single_node()
        if root is None:
            return {}
        _check_nodes(root, path)
        return loader.construct_document(root) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "indent with spaces, not tabs" if "\\t" in str(error.problem) else "fix that line"
        raise UsageError(f"{path}:{line}: this is not valid YAML: {error.problem}", hint=hint) from None
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not valid YAML: {error}", hint="fix the file") from None


def _check_nodes(root: yaml.Node, path: Path) -> None:
    """Refuses a key that is set twice, and aliases that expand past a limit."""
    waiting = [(root, 1)]
    for _ in range(_NODE_LIMIT):
        if not waiting:
            return
        node, depth = waiting.pop()
        if isinstance(node, yaml.CollectionNode) and depth > textfile.NESTING_LIMIT:
            raise textfile.too_deep(path, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            waiting += ((item, depth + 1) for item in node.value)
        elif isinstance(node, yaml.MappingNode):
            _check_unique_keys(node, path)
            for key, value in node.value:
                waiting += ((key, depth + 1), (value, depth + 1))
        if len(waiting) > _NODE_LIMIT:
            break
    raise UsageError(f"{path} expands to over {_NODE_LIMIT} values", hint="use `extends` in place of YAML aliases")


def _check_unique_keys(mapping: yaml.MappingNode, path: Path) -> None:
    names = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            continue
        if key.value in names:
            raise UsageError(f"{path}:{key.start_mark.line + 1}: `{key.value}` is set twice", hint="keep one of them")
        names.add(key.value)
