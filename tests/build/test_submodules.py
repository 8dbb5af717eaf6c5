"""Finding the git submodules that were never fetched."""

from devenv.build import submodules


def declare(workspace, folder, *paths):
    sections = (f'[submodule "s{number}"]\n\tpath = {path}\n' for number, path in enumerate(paths))
    workspace.write(f"{folder}/.gitmodules", "".join(sections))


def test_absent_empty_and_nested_submodules_are_found(empty):
    declare(empty, ".", "absent # a comment", '"only git"', "fetched", ".")
    empty.write("only git/.git", "gitdir: elsewhere")
    declare(empty, "fetched", "inner")
    assert submodules.empty(empty.root) == ["absent", "only git", "fetched/inner"]


def test_a_copied_worktree_whose_repository_is_gone(empty, monkeypatch):
    declare(empty, ".", "lib")
    empty.write(".git", "gitdir: ../gone\n")
    monkeypatch.chdir(empty.root)
    assert submodules.empty(empty.root) == ["lib"]


def test_without_git_none_is_found(empty, monkeypatch):
    declare(empty, ".", "lib")
    monkeypatch.setenv("PATH", str(empty.root))
    assert submodules.empty(empty.root) == []
