"""After any sequence of changes, `up` proves the value that a clean build in a fresh copy gives."""

import random

import pytest

from tests.freshness.project import SYSTEMS, Project

CHANGES = (
    *("source", "header", "system_header", "header_beside", "hiding_header", "hiding_header", "renamed_header", "link"),
    *("static_library", "new_source", "removed_source", "renamed_source", "option", "setting", "variable"),
    *("module_outside", "branch", "branch"),
)
FOLDERS = ("python-packages/my sums", "site-packages/sümmen", "a.b+c/sums (1)")


def run(system, seed, steps, tmp_path, toolchain):
    chance = random.Random(f"{system} {seed}")
    project = Project(system, tmp_path / "tree" / chance.choice(FOLDERS), toolchain)
    terms = iter(chance.sample(range(101, 1000), 2 * steps))
    project.branch(100)
    value, history = project.proven(), []
    assert value == 1100
    for _ in range(steps):
        project.backdates = chance.random() < 0.4
        changes = chance.sample(CHANGES, chance.choice((1, 1, 2)))
        history.append((changes, project.backdates))
        for change in changes:
            getattr(project, change)(next(terms))
        before, value = value, project.from_a_clean_build(tmp_path / "copy")
        # Python reads a module anew each time, so an edit to one makes nothing stale.
        if value != before and "module_outside" not in changes:
            assert project.verdict() == "stale", history
        assert project.proven() == value, history


@pytest.mark.parametrize("system", ["setuptools", "scikit-build-core", pytest.param("meson", marks=pytest.mark.slow)])
def test_a_few_steps(system, tmp_path, toolchain):
    run(system, 0, 4, tmp_path, toolchain)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("system", SYSTEMS)
def test_two_hundred_steps_in_all(system, seed, tmp_path, toolchain):
    run(system, seed, 25, tmp_path, toolchain)
