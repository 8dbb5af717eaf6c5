"""Reading, validating and merging settings and profiles."""

import pytest

from devenv.config.plan import load_plan
from devenv.errors import UsageError


@pytest.mark.parametrize(
    ("text", "key", "hint"),
    [
        ("[toolchain]\npyton = '3.12'", "`toolchain.pyton`", "`python`"),
        ("[biuld]\njobs = 2", "`biuld`", "`build`"),
        ("python = '3.12'", "`python`", "`toolchain.python`"),
        ("[build]\nprofile = 'base'", "`build.profile`", "above all tables"),
        ("[targets.demo]\ncomand = ['a']", "`targets.demo.comand`", "`command`"),
        ("[[checks]]\nat = 'f'\nexpcet = {}", "`checks[0].expcet`", "`expect`"),
        ("[[checks]]\nat = 'f'\ndebugger = 'gbd'", "`checks[0].debugger`", "`gdb`"),
        ("[targets.demo]\ncommand = 'a'\n[[checks]]\nat = 'f'\ntarget = 'dmeo'", "`checks[0].target`", "`demo`"),
        ("profile = 'native-debgu'", "`profile`", "`native-debug`"),
        ("runtime = 'locl'", "`runtime`", "`local`"),
        ("[toolchain]\npip = 'numpy'", "`toolchain.pip` must be a list", "help settings"),
        ("[toolchain]\npip = ['a b']", "`toolchain.pip[0]`", "help settings"),
        ("[[checks]]\nat = 'a.c'", "FILE:LINE", "help settings"),
        ("[[checks]]\nat = 'a.c:/(/'", "not a regular expression", "help settings"),
        ("[targets.demo]\ncommand = []", "`targets.demo.command` is empty", "fill it in"),
        ("[env]\n'A B' = '1'", "`env.A B`", "help settings"),
        ("[toolchain\n", "line 1", "fix"),
    ],
)
def test_a_wrong_setting_gets_its_file_key_and_nearest_name(empty, text, key, hint):
    empty.write("devenv.toml", text)
    with pytest.raises(UsageError) as raised:
        load_plan(empty.root)
    assert "devenv.toml" in raised.value.message
    assert key in raised.value.message
    assert hint in raised.value.hint


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_settings_are_read_as_people_save_them(empty, encoding, newline):
    text = "[toolchain]\n\tpython = 3.10\n[env]\nWORD = 'é'\nLEVEL = 3\n".replace("\n", newline)
    empty.write("devenv.toml", text.encode(encoding))
    plan = load_plan(empty.root)
    assert (plan.python, plan.settings.env) == ("3.10", {"WORD": "é", "LEVEL": "3"})


def test_settings_may_live_in_pyproject_but_not_in_both(empty):
    empty.write("pyproject.toml", "[tool.devenv.toolchain]\npython = '3.11'\n")
    assert load_plan(empty.root).python == "3.11"
    empty.write("devenv.toml", "")
    with pytest.raises(UsageError, match="both"):
        load_plan(empty.root)


def test_layers_add_to_lists_and_replace_packages_by_name(empty):
    empty.write("team/a.yaml", "extends: native-debug\ntoolchain: {python: 3.10, conda: [zlib]}\nenv: {A: ON, B: a}")
    empty.write("team/b.yaml", "extends: [a.yaml, native-debug]\nbuild: {editable: [x], cflags: [-g3]}")
    empty.write(
        "devenv.toml", "profile = 'team/b.yaml'\nenv.B = 'b'\ntoolchain.conda = ['gcc=13']\nbuild.editable = []"
    )
    settings = load_plan(empty.root).settings
    assert [spec for spec in settings.toolchain.conda if spec.startswith(("gcc", "zlib"))] == ["zlib", "gcc=13"]
    assert (settings.toolchain.python, settings.env) == ("3.10", {"A": "ON", "B": "b"})
    assert (settings.build.cflags.count("-O0"), settings.build.cflags[-1]) == (1, "-g3")
    assert settings.build.editable == ()


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: mine.yaml", "in a loop"),
        (BOMB, "expands to over"),
        ("env:\n\tA: b", "mine.yaml:2"),
        ("env: {}\nenv: {}", "set twice"),
        ("- a", "must be a table"),
        ("#" * (2 << 20), "larger than 1 MiB"),
        ("toolchain: {conad: []}", "mine.yaml: `toolchain.conad`"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_profile_is_refused(empty, text, message):
    empty.write("mine.yaml", text)
    with pytest.raises(UsageError, match=message):
        load_plan(empty.root, "mine.yaml")


@pytest.mark.parametrize(("required", "python"), [(">=3.9", "3.12"), (">=3.13", "3.13"), ("<3.12", "3.11")])
def test_the_default_python_fits_the_project(empty, required, python):
    empty.write("pyproject.toml", f"[project]\nname = 'a'\nrequires-python = '{required}'")
    assert load_plan(empty.root).python == python
