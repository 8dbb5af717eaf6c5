import json
import re
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from devenv import jsonc
from devenv.config.plan import load_plan
from devenv.render import editors, writer
from devenv.render.jsonedit import JsonDocument, sync_list

PATH = Path("launch.json")
GAPS = st.lists(st.sampled_from([" ", "\n", "\r\n", "\t", "// a, ] \n", '/* "}, */', "//\r\n"]), max_size=3).map(
    "".join
)
THEIRS = st.builds(lambda text: {"name": "mine", "text": text}, st.text(st.sampled_from('/*"\\,]é a'), max_size=6))
OURS = st.builds(lambda name, n: {"name": f"ours {name}", "n": n}, st.sampled_from("abc"), st.integers(0, 1))


@st.composite
def files(draw):
    items = draw(st.lists(THEIRS | OURS, max_size=5))
    texts = [draw(GAPS) + "{" + draw(GAPS) + json.dumps(item, ensure_ascii=False)[1:] + draw(GAPS) for item in items]
    trailing = "," if items and draw(st.booleans()) else ""
    return f'{draw(GAPS)}{{"list":{draw(GAPS)}[{",".join(texts)}{trailing}{draw(GAPS)}]{draw(GAPS)}}}{draw(GAPS)}'


def identity(item):
    return item["name"] if item["name"].startswith("ours") else None


def merged(text, wanted):
    document = JsonDocument(text, PATH)
    document.sync("list", wanted, identity)
    document.set_default("added", 1)
    return document.text


def theirs(text):
    nodes = jsonc.parse(text, PATH).member("list").children
    comments = [found for found in re.findall(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', text) if found]
    return [text[node.start : node.end] for node in nodes if not identity(node.value)], comments


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(files(), st.lists(OURS, unique_by=identity))
@example('{"list": [{"name": "mine"}, // note\n{"name": "ours a"} \n]}', [])
def test_a_merge_keeps_all_that_is_not_ours(text, wanted):
    after = merged(text, wanted)
    ours = [item for item in jsonc.parse(after, PATH).value["list"] if identity(item)]
    assert sorted(ours, key=identity) == sorted(wanted, key=identity)
    assert theirs(after) == theirs(text)
    assert merged(after, wanted) == after


def test_plain_json_stays_plain_when_our_last_item_goes():
    before = json.dumps({"list": [{"name": "mine"}, {"name": "ours a"}], "added": 1}, indent=2)
    assert merged(before, []) == json.dumps({"list": [{"name": "mine"}], "added": 1}, indent=2)


def test_removing_items_keeps_the_comments_and_the_lines_of_others():
    before = """[
  {"name": "ours a"}, // first
  {"name": "mine"},
  {"name": "ours b" /* inside */},
  {"name": "ours c"},
  {"name": "ours d"}
]"""
    assert sync_list(before, PATH, [], identity) == '[\n   // first\n  {"name": "mine"}\n  /* inside */\n  \n]'


@pytest.mark.parametrize("editor", ["vscode", "zed"])
@pytest.mark.parametrize("change", ["first", "none", "every entry", "remove all", "rename all"])
def test_the_text_that_a_render_parses_grows_in_step_with_the_targets(empty, monkeypatch, editor, change):
    parsed, parse = [], jsonc.parse
    monkeypatch.setattr(jsonc, "parse", lambda text, *rest: parsed.append(len(text)) or parse(text, *rest))

    def render(count, name="t", script="a.py"):
        targets = "".join(f"targets.{name}{n}.command = ['python', '{script}']\n" for n in range(count))
        empty.write("devenv.toml", f"editor.use = ['{editor}']\n{targets}")
        parsed.clear()
        changes = writer.pending(empty.root, editors.render(load_plan(empty.root), ()))
        writer.write(changes)
        return changes

    def characters_parsed(count):
        for name in empty.files():
            (empty.root / name).unlink()
        changes = render(count)
        if change == "none":
            changes = render(count)
        elif change == "every entry":
            changes = render(count, script="b.py")
        elif change == "remove all":
            changes = render(0)
        elif change == "rename all":
            changes = render(count, name="u")
        assert bool(changes) == (change != "none")
        return sum(parsed)

    few, many = characters_parsed(4), characters_parsed(20)
    assert 0 < many < 5.5 * few
