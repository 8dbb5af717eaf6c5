"""Finds the entries that work together: those of a `pythoncpp` entry or a compound, or an attach and its program."""

from dataclasses import dataclass
from pathlib import Path

from devenv.errors import UsageError, suggest
from devenv.launch import handwritten, names, read
from devenv.launch.native_entries import CppdbgEntry
from devenv.launch.requests import DEBUGPY_TYPE
from devenv.launch.types import ENTRY_TYPES, DebugpyEntry, MixedEntry, as_usage_errors
from devenv.launch.vscode_keys import Entry

_PYTHONCPP_TYPE = "pythoncpp"
_BY_NAME = (None, "", "custom", "manual")
_INTERPRETER = f"${{{handwritten.INTERPRETER_VARIABLE}}}"
# The entries that the `pythoncpp` extension makes up, by the setting that asks for each.
_DEFAULT_PYTHON = {"default": {"name": "Python: Current File", "type": DEBUGPY_TYPE, "program": "${file}"}}
_DEFAULT_NATIVE = {
    "default (gdb) Attach": {"name": "(gdb) Attach", "type": "cppdbg", "request": "attach", "program": _INTERPRETER}
}
_GIVE_A_COMMAND = "give the program after `--`, as in `-- python main.py`"


@dataclass(frozen=True)
class Selection:
    """The entry that a check is about. For an attach entry, `program` is the one that starts its process, if known."""

    entry: Entry
    program: Entry | None = None
    # The extension gives the attach entry the program's id, and ends the program if the attach fails.
    is_automatic: bool = False


def is_attach(entry: Entry) -> bool:
    return entry.get("request") == "attach"


def select(root: Path, name: str, *, is_python: bool) -> Selection:
    """What the entry or compound with this name runs for a breakpoint in Python, or for one in native code."""
    for compound in read.objects_in_list(root, "compounds"):
        if compound.get("name") == name and name not in read.entries(root):
            with as_usage_errors(f"{read.LAUNCH_FILE}: `{name}`"):
                return _of_compound(root, compound, is_python=is_python)
    return _of_entry(root, handwritten.find(root, name))


def program_for(root: Path, attach: Entry) -> Entry:
    """The entry that starts an attach entry's process: the one that it is paired with, or the only one for Python."""
    known = read.entries(root)
    paired: list[Entry | None] = []
    for entry in known.values():
        if entry.get("type") == _PYTHONCPP_TYPE and known.get(str(entry.get("cppAttachName"))) == attach:
            paired.append(_of_entry(root, entry).program)
    for compound in read.objects_in_list(root, "compounds"):
        members = [known.get(name) for name in _member_names(root, compound)]
        if attach in members:
            paired += members
    own = [entry for entry in known.values() if not names.full_name(entry)]
    for entries in (paired, own):
        if candidates := {str(entry.get("name")): entry for entry in entries if entry and _starts_python(entry)}:
            break
    if len(candidates) == 1:
        return next(iter(candidates.values()))
    problem = f"any of {_listed(list(candidates.values()))} could start" if candidates else "no debugpy entry starts"
    raise UsageError(f"`{attach.get('name')}` attaches to a process, and {problem} it", hint=_GIVE_A_COMMAND)


def _model(entry: Entry) -> type | None:
    return ENTRY_TYPES.get(str(entry.get("type")))


def _starts_python(entry: Entry) -> bool:
    return _model(entry) is DebugpyEntry and not is_attach(entry)


def _listed(entries: list[Entry]) -> str:
    return ", ".join(f"`{entry.get('name')}`" for entry in entries)


def _named(root: Path, name: str) -> Entry:
    known = read.entries(root)
    if name not in known:
        raise UsageError(f"it names `{name}`, and there is no such entry", hint=suggest(name, known))
    return known[name]


def _of_entry(root: Path, entry: Entry) -> Selection:
    if entry.get("type") != _PYTHONCPP_TYPE:
        return Selection(entry)
    with as_usage_errors(f"{read.LAUNCH_FILE}: `{entry.get('name')}`"):
        entry = read.on_linux(entry)
        python = _half(root, entry, "entirePythonConfig", "pythonConfig", "pythonLaunchName", _DEFAULT_PYTHON)
        native = _half(root, entry, "entireCppConfig", "cppConfig", "cppAttachName", _DEFAULT_NATIVE)
        if not _starts_python(python):
            message = f"its Python half, {_listed([python])}, is no `launch` entry of debugpy's"
            raise UsageError(message, hint="name one in `pythonLaunchName`")
        if not is_attach(native):
            message = f"its native half, {_listed([native])}, does not attach to the Python half's process"
            raise UsageError(message, hint="name an `attach` entry in `cppAttachName`")
    if _model(native) is CppdbgEntry and not native.get("program") and not entry.get("entireCppConfig"):
        native = native | {"program": _INTERPRETER}
    return Selection(native, python, is_automatic=True)


def _half(root: Path, entry: Entry, whole: str, choice: str, by_name: str, defaults: dict[str, Entry]) -> Entry:
    """One of a `pythoncpp` entry's two entries. The three keys are the ways to give it, the strongest first."""
    if isinstance(entry.get(whole), dict):
        return {"name": entry.get("name"), **entry[whole]}
    if entry.get(choice) in _BY_NAME:
        if not entry.get(by_name):
            raise UsageError(f"it has no `{by_name}`", hint=f"add that, or set `{choice}` to `{next(iter(defaults))}`")
        return _named(root, str(entry[by_name]))
    if str(entry[choice]) not in defaults:
        message = f"its `{choice}` is `{entry[choice]}`, which starts nothing on Linux"
        raise UsageError(message, hint=f"set it to `{next(iter(defaults))}`")
    return defaults[entry[choice]]


def _member_names(root: Path, compound: Entry) -> list[str]:
    """A member is a name, or a name with a folder. One of another folder is in no launch.json that devenv reads."""
    members = compound.get("configurations")
    found = []
    for member in members if isinstance(members, list) else ():
        if not isinstance(member, dict):
            found.append(str(member))
        elif member.get("folder") == root.name:
            found.append(str(member.get("name")))
        else:
            found.append(f"{member.get('folder')}/{member.get('name')}")
    return found


def _of_compound(root: Path, compound: Entry, *, is_python: bool) -> Selection:
    members = [_named(root, name) for name in _member_names(root, compound)]
    able = [member for member in members if _can_stop(member, is_python=is_python)]
    code = "Python" if is_python else "native code"
    if not able:
        hint = f"add an entry for {code} to its `configurations`"
        raise UsageError(f"none of its entries has a type that devenv can check in {code}", hint=hint)
    if len(able) > 1:
        raise UsageError(f"{_listed(able)} can each stop in {code}", hint="give `--launch` one of those names")
    (entry,) = able
    if not is_attach(entry):
        return _of_entry(root, entry)
    programs = list(filter(_starts_python, members))
    if len(programs) != 1:
        message = f"{_listed(able)} attaches to a process, and {len(programs) or 'none'} of its entries start Python"
        raise UsageError(message, hint=f"give `--launch` that name, and {_GIVE_A_COMMAND}")
    return Selection(entry, programs[0])


def _can_stop(entry: Entry, *, is_python: bool) -> bool:
    model = _model(entry)
    if entry.get("type") == _PYTHONCPP_TYPE or model is MixedEntry:
        return True
    return model is not None and (model is DebugpyEntry) == is_python
