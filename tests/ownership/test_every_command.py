"""A user's files lie wherever devenv writes or deletes. Every command runs, and they are unchanged."""

import typer

from devenv.cli.main import app
from tests.ownership.planting import Planted

SETTINGS = """\
editor.use = ["vscode", "clion", "pycharm", "zed", "neovim", "emacs", "terminal"]
targets.demo.command = ["python", "main.py"]
"""
IN_THE_WORKSPACE = (
    *(".vscode/mine.json", ".zed/settings.json", ".idea/workspace.xml", ".nvim.lua", ".dir-locals.el"),
    *(".run/mine.run.xml", ".run/devenv-mine-native.run.xml", ".devenv-debug/mine.py", ".github/workflows/ci.yml"),
    *(".devcontainer/devcontainer.json", ".devcontainer/native-debug/notes.md", ".gitignore"),
    *(".devcontainer/native-debug/devenv_debug-9-py3-none-any.whl", "src/calc/libmine.so", "build/mine.o"),
)
IN_THE_STATE_FOLDER = (
    *(".gitignore", "notes.txt", "report-final.json", "hosted.json", "logs/train.log", "logs/image.log"),
    *("shortcuts/mine", "host/mine", "kernels/mine.o", "aside/libmine.so", "aside/src/notes.txt"),
    *("envs/mine/bin/python", "envs/cuda-debug-local/venv/mine"),
)
IN_THE_CACHE = (
    *("notes.txt", "conda.lock", "uv.lock", "toolchains/arm-gcc/bin/gcc", "conda/envs/mine/python"),
    *("uv/mine/a", "ccache/mine/a", "repodata/repomd.xml", "functions/mine.py"),
)


def test_no_command_changes_a_file_of_the_users(calc, scratch, toolchain, tmp_path):
    state, cache, dotfiles = scratch / "state", scratch / "cache", scratch / "dotfiles"
    planted = Planted()
    planted.files(calc.root, *IN_THE_WORKSPACE)
    planted.files(state, *IN_THE_STATE_FOLDER)
    planted.files(cache, *IN_THE_CACHE)
    planted.files(dotfiles, "gdb", "results/thesis.txt")
    planted.link(calc.root / ".devenv-state", state)
    planted.link(state / "envs/clang-debug-local", dotfiles / "results")
    planted.link(cache / f"toolchains/{'a' * 16}", dotfiles / "results")
    planted.link(calc.root / ".vscode/tasks.json", dotfiles / "tasks.json")
    planted.link(calc.root / "devenv.toml.lock", dotfiles / "devenv.toml.lock")
    # The toolchain is borrowed as an image's would be, so that the shared cache is never pruned.
    calc.env = {
        "DEVENV_DEBUG_CACHE": str(cache),
        "DEVENV_DEBUG_TOOLCHAINS": str(toolchain.parent),
        "DOCKER_HOST": f"unix://{tmp_path}/absent",
        "SHELL": "/bin/bash",
    }
    ran = set()

    def run(*args, **options):
        ran.add(args[0])
        done = calc.devenv(*args, **options)
        assert planted.changed() == [], args
        return done

    run("init", "--ci", "github")
    planted.files(calc.root, "devenv.toml", text=SETTINGS)
    run("lock")
    # Links in an environment go with it, and what they lead to must stay.
    environment = state / "envs/native-debug-local"
    (environment / "venv/bin/gdb").unlink()
    (environment / "venv/bin/gdb").symlink_to(dotfiles / "gdb")
    (environment / "bashrc").symlink_to(dotfiles / "gdb")
    (environment / "results").symlink_to(dotfiles / "results")
    run("up", "--junit", tmp_path / "report.xml")
    run("build", "--clean")
    run("render")
    run("verify", "--break", "src/scale.cpp:12")
    run("run", "true")
    run("shell", input="exit\n")
    run("debug", input="quit\n")
    run("trace", "--", "python", "main.py")
    run("stack", "--", "python", "main.py")
    run("dap", input="")
    for args in (("where", "calc.absent"), ("kernel-object",), ("doctor",)):
        run(*args, status=None)
    for args in (("status",), ("profiles",), ("processes",), ("help",), ("down",), ("cache",)):
        run(*args)
    run("cache", "--prune", "--all")
    for profile in ("cuda-debug", "clang-debug"):
        run("clean", "--profile", profile)
    assert environment.exists()
    run("clean")

    assert ran == set(typer.main.get_command(app).commands)
    assert "devenv: build" in (dotfiles / "tasks.json").read_text()
    assert "native-debug" in (dotfiles / "devenv.toml.lock").read_text()
    assert planted.others_in(state) == []
    assert planted.others_in(cache) == [".devenv-adopted"]
    assert [path.name for path in calc.root.rglob("*.so")] == ["libmine.so"]
