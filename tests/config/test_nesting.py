"""The limit of nesting, in each kind of file."""

import tomllib

import pytest
import yaml

from devenv.config.yamlfile import read_yaml
from devenv.errors import UsageError
from devenv.launch.read import document
from devenv.render.jsonedit import sync_list
from devenv.textfile import NESTING_LIMIT, read_toml

REFUSAL = "nested more than 100 levels deep"


def lists(levels, inside=""):
    return "[" * levels + inside + "]" * levels


def key(parts, part="a"):
    return ".".join([part] * parts)


def read_list(path):
    return sync_list(path.read_text(), path, [], lambda item: None)


# Each has a reader, and makes a text with that many levels.
SHAPES = {
    "YAML flow lists": (read_yaml, lists),
    "YAML flow tables": (read_yaml, lambda n: "{a: " * n + "1" + "}" * n),
    "YAML block lists": (read_yaml, lambda n: "- " * n + "a"),
    "YAML block and flow": (read_yaml, lambda n: "- " * 50 + lists(n - 50)),
    "YAML aliases": (read_yaml, lambda n: f"a: &a {lists(50)}\nb: {lists(n - 51, '*a')}"),
    "TOML lists": (read_toml, lambda n: f"a = {lists(n - 1)}"),
    "TOML inline tables": (read_toml, lambda n: "a = " + "{a = " * (n - 1) + "1" + "}" * (n - 1)),
    "TOML dotted key": (read_toml, lambda n: f"{key(n)} = 1.5"),
    "TOML quoted key": (read_toml, lambda n: key(n, "'=' ") + "= 1"),
    "TOML header": (read_toml, lambda n: f"[{key(n - 1)}]"),
    "TOML header and key": (read_toml, lambda n: f"[{key(50)}]\n{key(n - 50)} = 1"),
    "JSON objects": (document, lambda n: '{"a":' * n + "1" + "}" * n),
    "JSON lists": (document, lambda n: f'// comment\n{{"a": {lists(n - 1)}}}'),
    "JSON with a list as its root": (read_list, lists),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_limit_is_exact(empty, shape):
    read, text = SHAPES[shape]
    assert read(empty.write("file", text(NESTING_LIMIT)))
    for levels in (NESTING_LIMIT + 1, 100_000):
        with pytest.raises(UsageError, match=f"file.*{REFUSAL}"):
            read(empty.write("file", text(levels)))


def test_indented_yaml_is_refused_at_the_line_that_goes_too_deep(empty):
    with pytest.raises(UsageError, match=f"file:101: .*{REFUSAL}"):
        read_yaml(empty.write("file", "".join(" " * n + "a:\n" for n in range(1000))))


def test_the_yaml_scanner_stops_at_the_limit(empty, monkeypatch):
    fetched, fetch = [], yaml.SafeLoader.fetch_more_tokens
    monkeypatch.setattr(yaml.SafeLoader, "fetch_more_tokens", lambda loader: fetched.append(1) or fetch(loader))
    with pytest.raises(UsageError, match=REFUSAL):
        read_yaml(empty.write("file", "[" * 100_000))
    assert len(fetched) == NESTING_LIMIT + 1


def test_yaml_with_too_many_values_is_not_read_to_its_end(empty):
    with pytest.raises(UsageError, match="over 50000 values"):
        read_yaml(empty.write("file", "- a\n" * 60_000 + "\tnot YAML"))


@pytest.mark.parametrize("form", ['"{}"', "'{}'", '"\\"{}"', '"""\n""{}\\\n""""', "'''\n''{}''''", "1 # {}"])
def test_punctuation_in_toml_strings_and_comments_are_not_levels(empty, form):
    text = f"a = {form.format('[{.' * 200)}\nb = [{'1.5, [], ' * 200}]\n"
    assert read_toml(empty.write("file", text)) == tomllib.loads(text, parse_float=str)
    with pytest.raises(UsageError, match=REFUSAL):
        read_toml(empty.write("file", f"{text}c = {'[' * 100_000}"))


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("mine.yaml", "env: "),
        ("devenv.toml", "env = "),
        ("pyproject.toml", "a = "),
        ("devenv.toml.lock", "a = "),
        (".vscode/launch.json", '{"a": '),
        (".zed/debug.json", ""),
    ],
)
def test_a_command_names_the_file_and_leaves_it_alone(empty, name, start):
    empty.write("mine.yaml", "extends: native-debug")
    empty.write("devenv.toml", "profile = 'mine.yaml'")
    empty.write(name, start + "[" * 100_000)
    before = empty.files()
    said = " ".join(empty.devenv("render", "--runtime", "system", status=2).stderr.split())
    assert f"{name}:1: values are {REFUSAL}" in said
    assert empty.files() == before


@pytest.mark.parametrize(("levels", "status"), [(NESTING_LIMIT, 0), (NESTING_LIMIT + 1, 2), (50_000, 2)])
def test_a_run_configuration_of_jetbrains(empty, levels, status):
    empty.write("devenv.toml", "editor.use = ['pycharm']")
    modules = "<module>" * (levels - 2) + "</module>" * (levels - 2)
    configuration = f'<configuration name="devenv: build">{modules}</configuration>'
    empty.write(".run/devenv-build.run.xml", f"<component>{configuration}</component>")
    said = " ".join(empty.devenv("render", "--runtime", "system", status=status).stderr.split())
    assert (REFUSAL in said) == bool(status)
