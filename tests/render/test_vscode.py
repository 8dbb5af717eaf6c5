import json

import pytest

from devenv.launch import read

MINE = '\t\t{ "name": "mine", /* keep */ "type": "node" }, // and this\r\n'
LAUNCH = '// my file\r\n{\r\n\t"configurations": [\r\n' + MINE + "\t],\r\n}\r\n"


def entries(workspace):
    return {entry["name"]: entry for entry in json.loads(workspace.read(".vscode/launch.json"))["configurations"]}


def test_each_target_has_three_entries_beside_the_general_ones(calc):
    calc.write("devenv.toml", "[targets.demo]\ncommand = 'python main.py'")
    calc.devenv("render")
    subjects = ("demo", "current file", "pytest", "import", "attach to a process or Jupyter kernel")
    sides = ("Python + native", "native", "Python")
    assert list(entries(calc)) == [
        *(f"{s} ({side})" for s in subjects for side in sides),
        "open a core file (Python + native)",
    ]
    tasks = [task["label"] for task in json.loads(calc.read(".vscode/tasks.json"))["tasks"]]
    assert entries(calc)["demo (native)"]["preLaunchTask"] in tasks
    assert not [name for name, content in calc.files().items() if str(calc.root).encode() in content]
    calc.write("devenv.toml", "toolchain.pip = ['pytest-cov']")
    assert calc.devenv("render", "--check", status=1).stdout == ".vscode/launch.json\n"
    assert "demo (native)" in entries(calc)
    calc.devenv("render")
    assert "demo (native)" not in entries(calc)
    assert entries(calc)["pytest (Python)"]["args"] == ["--no-cov"]


def test_entries_that_need_another_extension_are_in_a_later_group(calc):
    calc.devenv("render")
    groups = {(entry["type"] == "devenv", entry["presentation"]["group"]) for entry in entries(calc).values()}
    assert groups == {(True, "1 devenv"), (False, "2 other extensions")}


def test_released_names_are_shortened_unless_the_users_own_entries_would_break(calc):
    released = [{"name": f"devenv: pytest ({side})", "type": "old"} for side in ("native", "Python", "Python + native")]
    mine = {"name": "pytest (Python)", "type": "mine"}
    compound = {"name": "both", "configurations": ["devenv: pytest (native)", "pytest (Python)"]}
    calc.write(".vscode/launch.json", json.dumps({"configurations": [*released, mine], "compounds": [compound]}))
    calc.devenv("render")
    assert [(name, entry["type"]) for name, entry in entries(calc).items() if "pytest" in name] == [
        ("devenv: pytest (native)", "cppdbg"),
        ("devenv: pytest (Python)", "debugpy"),
        ("pytest (Python + native)", "devenv"),
        ("pytest (Python)", "mine"),
    ]
    assert read.entries(calc.root)["pytest (Python)"] == mine


def test_a_workspace_file_keeps_the_name_that_it_refers_to(calc):
    calc.write("my.code-workspace", '{"launch": {"compounds": [{"configurations": ["devenv: pytest (native)"]}]}}')
    calc.devenv("render")
    assert {"devenv: pytest (native)", "pytest (Python)"} <= entries(calc).keys()


def test_a_renamed_copy_is_the_users(calc):
    calc.devenv("render")
    content = json.loads(calc.read(".vscode/launch.json"))
    copy = json.loads(json.dumps(entries(calc)["pytest (native)"]).replace("pytest (native)", "my pytest (native)"))
    content["configurations"][0]["args"] = ["edited"]
    calc.write(".vscode/launch.json", json.dumps(content | {"configurations": [*content["configurations"], copy]}))
    calc.devenv("render")
    assert entries(calc)["my pytest (native)"] == copy
    assert "edited" not in calc.read(".vscode/launch.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_bytes_survive_and_a_second_run_changes_nothing(calc, encoding):
    launch = calc.write(".vscode/launch.json", LAUNCH.encode(encoding))
    calc.write(".vscode/settings.json", '{"python.defaultInterpreterPath": "/mine"}')
    calc.write(".vscode/extensions.json", '{"unwantedRecommendations": ["ms-vscode.cpptools"]}')
    calc.devenv("render")
    text = launch.read_bytes().decode(encoding)
    assert text.startswith(LAUNCH.partition(MINE)[0] + MINE)
    assert "pytest (native)" in text
    assert "\n" not in text.replace("\r\n", "")
    assert json.loads(calc.read(".vscode/settings.json"))["python.defaultInterpreterPath"] == "/mine"
    assert "ms-vscode.cpptools" not in json.loads(calc.read(".vscode/extensions.json"))["recommendations"]
    before = calc.files()
    calc.devenv("render")
    calc.devenv("render", "--check")
    assert calc.files() == before


@pytest.mark.parametrize(("text", "message"), [('{\n"tasks": [}', "tasks.json:2"), ('{"tasks": 1}', "must be a list")])
def test_a_file_that_cannot_be_parsed_stops_every_write(calc, text, message):
    calc.write(".vscode/tasks.json", text)
    before = calc.files()
    assert message in calc.devenv("up", status=2).stderr
    assert calc.files() == before
