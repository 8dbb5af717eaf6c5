"""A Lisp file that gives dape the configurations, and a `.dir-locals.el` that loads it."""

import re
from collections.abc import Collection
from pathlib import Path, PurePath

from devenv import log
from devenv.config.plan import Plan
from devenv.config.workspace import slug
from devenv.launch.runs import CURRENT_FILE
from devenv.launch.tools import DEVENV_SCRIPT, Tools
from devenv.render.editors import launches, owned
from devenv.render.editors.dialect import Dialect
from devenv.render.writer import Edit

_FILE = owned.FOLDER / "dape.el"
_DIR_LOCALS = PurePath(".dir-locals.el")


def _string(text: str) -> str:
    """The text as a Lisp string."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", text)
    # Emacs would take `Local Variables:` near the end of a file for its own, even in a string.
    escaped = re.sub(r"(?i)(?<=local) (?=variables:)", r"\\u0020", escaped)
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\u{ord(match[0]):04x}", escaped) + '"'


_lisp = Dialect(
    _string,
    {"root": "root", "basename": "(file-name-nondirectory root)", "file": "file"},
    lambda name: f'(or (getenv {_string(name)}) "")',
    lambda pieces: f"(concat {' '.join(pieces)})",
)


def is_used(root: Path) -> bool:
    return any((root / name).is_file() for name in (_FILE, _DIR_LOCALS))


def _value(value: object) -> str:
    """A JSON value as the Lisp expression that dape sends as that value."""
    if isinstance(value, dict):
        return "(list" + "".join(f" :{key} {_value(item)}" for key, item in value.items()) + ")"
    if isinstance(value, list):
        return "(vector" + "".join(f" {_value(item)}" for item in value) + ")"
    if isinstance(value, bool):
        return "t" if value else "nil"
    if isinstance(value, str):
        return _lisp(value)
    return str(value)


def _configuration(launch: launches.EditorLaunch) -> dict[str, object]:
    request = {f":{key}": _value(value) for key, value in launch.request.items()}
    if isinstance(launch, launches.GdbLaunch):
        suffix = "native"
        adapter = {"command": _lisp(launch.gdb), "command-args": _value(launch.dap_arguments)}
        request[":env"] = f"(devenv-debug--with-host-variables {request[':env']})"
    elif isinstance(launch, launches.MixedLaunch):
        suffix = "mixed"
        adapter = {"command": _lisp(DEVENV_SCRIPT), "command-args": '(list "dap")'}
    else:
        suffix = "python"
        # dape follows child processes only over a socket.
        listen = '(list "-m" "debugpy.adapter" "--host" "127.0.0.1" "--port" :autoport)'
        adapter = {"command": _lisp(Tools().python), "command-args": listen, "host": '"127.0.0.1"', "port": ":autoport"}
    name = "current-file" if launch.target == CURRENT_FILE else slug(launch.target)
    return {
        "name": _string(f"devenv-{name}-{suffix}"),
        "config": {f"'{key}": value for key, value in adapter.items()} | request,
    }


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    configurations = launches.expressible(_configuration, launches.under_every_debugger(plan, packages))
    edits = {_FILE: owned.from_template(_FILE.name, launches=configurations, devenv=launches.DEVENV)}
    if _is_ours_or_absent(plan.root / _DIR_LOCALS):
        edits[_DIR_LOCALS] = owned.from_template("dir-locals.el", file=_FILE)
    return edits


def _is_ours_or_absent(path: Path) -> bool:
    """Whether devenv may write this file. The user's may be in any encoding that Emacs reads, so errors are ignored."""
    with log.suppress(OSError):
        try:
            return owned.is_ours(path.read_text("utf-8", "replace"))
        except FileNotFoundError:
            return True
    return False
