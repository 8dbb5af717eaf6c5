"""Collecting a project's requirements, with its extras and dependency groups."""

import pytest

from devenv.config.plan import load_plan
from devenv.errors import UsageError
from devenv.toolchain.requirements import by_extra, declared

PYPROJECT = """
[build-system]
requires = ["backend >= 1"]
[project]
name = "My_Project"
dependencies = ["always"]
optional-dependencies = {all = ["my-project[plot]"], plot = ["plotter"], other = ["unwanted"]}
[dependency-groups]
dev = ["linter", {include-group = "test"}]
test = ["tester"]
docs = ["unwanted"]
"""


def test_chosen_extras_and_groups_are_followed(empty):
    empty.write("pyproject.toml", PYPROJECT)
    empty.write("devenv.toml", "[toolchain]\nextras = ['all']\ngroups = ['dev']")
    found = set(declared(load_plan(empty.root))) - {"debugpy", "pip", "pytest"}
    assert found == {"backend>=1", "always", "plotter", "linter", "tester"}


def test_a_requirement_on_an_own_extra_keeps_its_marker(empty):
    empty.write("pyproject.toml", PYPROJECT.replace('["always"]', """['my-project[plot]; sys_platform == "darwin"']"""))
    assert 'plotter; sys_platform == "darwin"' in declared(load_plan(empty.root))


@pytest.mark.parametrize(("setting", "nearest"), [("extras = ['plots']", "`plot`"), ("groups = ['tests']", "`test`")])
def test_an_unknown_extra_or_group_gets_the_nearest(empty, setting, nearest):
    empty.write("pyproject.toml", PYPROJECT)
    empty.write("devenv.toml", f"[toolchain]\n{setting}")
    with pytest.raises(UsageError) as raised:
        declared(load_plan(empty.root))
    assert nearest in raised.value.hint


@pytest.mark.parametrize(
    ("marker", "expected"),
    [
        ('extra == "x" or extra == "y"', {"x": "dep", "y": "dep"}),
        (
            'os_name == "nt" and (extra == "x" or extra == "y")',
            {"x": 'dep; os_name == "nt"', "y": 'dep; os_name == "nt"'},
        ),
        ('os_name == "nt" or extra == "x"', {"": 'dep; os_name == "nt"', "x": "dep"}),
        ('"My_Extra" == extra', {"my-extra": "dep"}),
        ('python_version < "3" and extra == "x"', {"x": 'dep; python_version < "3"'}),
        (
            'os_name == "a" and (os_name == "b" or os_name == "c") and extra == "x"',
            {"x": 'dep; os_name == "a" and (os_name == "b" or os_name == "c")'},
        ),
        ('platform_release == "extra"', {"": 'dep; platform_release == "extra"'}),
        ('extra == "x" and extra == "y"', {}),
    ],
)
def test_a_computed_requirement_goes_to_each_of_its_extras_with_its_other_conditions(marker, expected):
    assert by_extra([f"dep; {marker}"]) == {extra: [text] for extra, text in expected.items()}
