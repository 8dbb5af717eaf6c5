"""What holds for every editor, and the files of those that the tests cannot start."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devenv.config.plan import load_plan
from devenv.render import editors
from devenv.render.editors import jetbrains
from devenv.render.jsonedit import sync_list

OTHERS = ["clion", "pycharm", "zed", "neovim", "emacs", "terminal"]
DEMO = "[targets.'my demo']\ncommand = 'python main.py'\n"


def render(workspace, use, rest=DEMO, *args, **options):
    workspace.write("devenv.toml", f"editor.use = {json.dumps(use)}\n{rest}")
    return workspace.devenv("render", *args, **options)


def configurations(workspace):
    found = (ElementTree.parse(path).find("configuration") for path in (workspace.root / ".run").glob("*.run.xml"))
    return {element.get("name"): element for element in found}


def scenarios(workspace):
    return {scenario["label"]: scenario for scenario in json.loads(workspace.read(".zed/debug.json"))}


def values(element, tag):
    return {child.get("name"): child.get("value") for child in element.iter(tag)}


@pytest.mark.parametrize("editor", OTHERS)
def test_files_are_portable_stable_and_follow_the_targets(calc, editor):
    def mentions(word):
        return [name for name, content in calc.files().items() if word.encode() in content and name != "devenv.toml"]

    calc.env["SECRET"] = "from-the-host"
    render(calc, [editor], "[targets.sample]\ncommand = 'python main.py'\nenv.COPY = '${env:SECRET}'")
    assert mentions("sample")
    assert not mentions(str(calc.root))
    assert not mentions("from-the-host")
    assert editor in [name for name, module in editors.EDITORS.items() if module.is_used(calc.root)]
    before = calc.files()
    calc.devenv("render")
    assert calc.files() == before
    render(calc, [editor], "", "--check", status=1)
    assert mentions("sample")
    calc.devenv("render")
    assert not mentions("sample")
    assert not [name for name in calc.files() if "sample" in name]


@pytest.mark.parametrize(
    ("name", "text", "chosen"),
    [
        (".idea/misc.xml", '<component name="CMakeWorkspace" />', ["clion"]),
        (".idea/calc.iml", '<module type="PYTHON_MODULE" />', ["pycharm"]),
        (".idea/calc.iml", '<module type="JAVA_MODULE" />', ["vscode"]),
        (".zed/settings.json", "{}", ["zed"]),
        (".nvim.lua", "", ["neovim"]),
        (".dir-locals.el", "()", ["emacs"]),
    ],
)
def test_the_projects_files_choose_the_editor(calc, name, text, chosen):
    calc.write(name, text)
    assert editors.chosen(load_plan(calc.root)) == chosen


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (".devenv-debug/nvim.lua", "-- mine\n", "in the way"),
        (".devenv-debug/gdbinit.py", "# mine\n", "in the way"),
        (".devenv-debug/targets.json", "{}", "in the way"),
        (".run/devenv-build.run.xml", '<component><configuration name="mine" /></component>', "in the way"),
        (".run/devenv-pytest-native.run.xml", "<component>", "in the way"),
        (".zed/debug.json", "{}", "must hold one list"),
        (".zed/debug.json", '[], "more": []', "must hold one list"),
        (".zed/tasks.json", "[\n{,}]", "tasks.json:2"),
    ],
)
def test_a_file_that_is_not_ours_stops_every_write(calc, name, text, message):
    calc.write(name, text)
    before = calc.files()
    assert message in "".join(re.split(r"\n *", render(calc, OTHERS, status=2).stderr))
    (calc.root / "devenv.toml").unlink()
    assert calc.files() == before


def test_the_users_files_stay(calc):
    theirs = {
        ".dir-locals.el": ";; caf\xe9\n((nil . ((fill-column . 80))))\n".encode("latin-1"),
        ".run/devenv-old-native.run.xml": b'<component><configuration name="renamed" /></component>',
        ".run/devenv-torn-python.run.xml": b"\xff<",
        ".run/copy.run.xml": b'<component><configuration name="devenv: copy" /></component>',
    }
    for name, content in theirs.items():
        calc.write(name, content)
    mine = '// my file\r\n[\r\n\t{ "label": "mine", /* keep */ }, // and this\r\n'
    calc.write(".zed/debug.json", mine + "]\r\n// the end")
    render(calc, OTHERS)
    assert theirs.items() <= calc.files().items()
    assert ".devenv-debug/dape.el" in calc.files()
    text = calc.read(".zed/debug.json")
    assert text.startswith(mine + '\t{\r\n\t\t"label": "devenv: my demo (native)"')
    assert text.endswith("]\r\n// the end")
    assert "\n" not in text.replace("\r\n", "")


def test_a_checkout_with_crlf_is_up_to_date(calc):
    before = calc.files()
    render(calc, OTHERS)
    for name, content in calc.files().items():
        if name not in before and name.startswith((".run", ".zed", ".devenv-debug", ".dir-locals")):
            calc.write(name, content.replace(b"\n", b"\r\n"))
    calc.devenv("render", "--check")
    calc.edit(".devenv-debug/nvim.lua", "main.py", "other.py")
    assert calc.devenv("render", "--check", status=1).stdout == ".devenv-debug/nvim.lua\n"


@pytest.mark.parametrize("text", ["", "// only a comment", "[]", "[\n]\n", "/* ] */ [ ] // ["])
def test_a_list_is_added_to_any_empty_file(text):
    after = sync_list(text, Path("debug.json"), ["ours"], str)
    assert json.loads(re.sub(r"//.*|/\*.*?\*/", "", after)) == ["ours"]
    assert sync_list(after, Path("debug.json"), ["ours"], str) == after


def test_jetbrains_configurations_run_the_target_after_the_build(calc):
    target = """[targets.demo]
    command = ["python", "-u", "-m", "calc", "<a & \\"b\\">\\né"]
    cwd = "src"
    env.ODD = "$1\\n'${env:HOME}"
    """
    render(calc, ["clion", "pycharm"], target)
    found = configurations(calc)
    native, python = found["devenv: demo (native)"], found["devenv: demo (Python)"]
    options = values(python, "option")
    assert native.get("RUN_PATH") == options["SDK_HOME"] == "$PROJECT_DIR$/.devenv-state/bin/python"
    assert native.get("PROGRAM_PARAMS") == '-u -m calc "<a & \\"b\\">\né"'
    assert native.get("WORKING_DIR") == f"file://{options['WORKING_DIRECTORY']}" == "file://$PROJECT_DIR$/src"
    assert [options[key] for key in ("INTERPRETER_OPTIONS", "MODULE_MODE", "SCRIPT_NAME")] == ["-u", "true", "calc"]
    for element in (native, python):
        assert values(element, "env")["ODD"] == "$1\n'$HOME$"
        task = element.find("method/option")
        build = found[task.get("run_configuration_name")]
        assert build.get("type") == task.get("run_configuration_type")
        assert values(build, "option")["SCRIPT_OPTIONS"] == "build"


def test_what_only_the_ide_knows_is_kept(calc):
    render(calc, ["clion", "pycharm"])
    calc.edit(".run/devenv-pytest-native.run.xml", ' version="1"', ' TARGET_NAME="all" version="7"')
    calc.edit(".run/devenv-pytest-python.run.xml", "<envs>", '<module name="calc" /><envs>')
    calc.devenv("render")
    calc.devenv("render", "--check")
    found = configurations(calc)
    assert [found["devenv: pytest (native)"].get(name) for name in ("TARGET_NAME", "version")] == ["all", "1"]
    assert found["devenv: pytest (Python)"].find("module").get("name") == "calc"


def split_as_the_ide_does(line):
    words = re.findall(r'(?:\\"|"(?:\\"|[^"])*+"|[^\s"])+', line)
    return [re.sub(r'\\"|"', lambda match: match[0][1:], word) for word in words]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.text(st.sampled_from("a \"'\\\né"), max_size=5), max_size=4))
def test_the_ide_gets_the_same_words_back(words):
    assert split_as_the_ide_does(jetbrains.command_line(words)) == words


@pytest.mark.parametrize(
    ("word", "in_jetbrains", "in_zed"),
    [
        ("$HOME", True, True),
        ("$USER_HOME$", False, True),
        ("\\u001b", False, True),
        ("${file}", False, True),
        ("${env:HOME}", False, False),
        ("${input:size}", False, False),
    ],
)
def test_an_entry_that_an_editor_cannot_express_is_left_out(calc, word, in_jetbrains, in_zed):
    render(calc, OTHERS, f'[targets.demo]\ncommand = ["python", "main.py", "{word}"]')
    for side in ("native", "Python"):
        assert (f"devenv: demo ({side})" in configurations(calc)) == in_jetbrains
        assert (f"devenv: demo ({side})" in scenarios(calc)) == in_zed


def test_zed_builds_first_and_takes_no_text_for_a_variable(calc):
    render(calc, ["zed"], "[targets.demo]\ncommand = ['python', 'main.py', '$ZED_FILE']\nenv.PRICE = '$$'")
    tasks = {task["label"]: task for task in json.loads(calc.read(".zed/tasks.json"))}
    assert {tasks[scenario["build"]]["args"][0] for scenario in scenarios(calc).values()} == {"build"}
    python = scenarios(calc)["devenv: demo (Python)"]
    assert python["program"] == "${ZED_WORKTREE_ROOT}/main.py"
    assert (python["args"], python["env"]) == (["$$ZED_FILE"], {"PRICE": "$$$$"})
    assert scenarios(calc)["devenv: current file (Python)"]["program"] == "${ZED_FILE}"
