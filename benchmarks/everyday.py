"""Times everyday commands against comparable tools, on examples/shapes: python -m benchmarks.everyday

The container rows need an engine, as the tests do.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import tomli_w

from benchmarks.measure import format_time, medians, print_comparison, print_row, seconds
from devenv.toolchain import lockfile
from tests.container.test_devcontainer import CLI
from tests.support import Workspace, conda_tools

INSTALL_TOOLCHAIN = """
import sys; from pathlib import Path
from devenv.toolchain import conda, lockfile; from devenv.cli.terminal import Terminal
section = lockfile.read(Path("devenv.toml.lock")).section("native-debug", "linux-64")
conda.install(section.conda.packages, "linux-64", Path(sys.argv[1]), Terminal())
"""
PRINT_PEAK_KB = """
import os, sys
_, _, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
"""


def timed(workspace: Workspace, *command: object, before: Callable[[], object] = lambda: None) -> Callable[[], float]:
    """A function that runs `before`, then the command, and returns the command's seconds."""
    words = [str(workspace.program if word == "devenv" else word) for word in command]
    options = {"cwd": workspace.root, "env": workspace.environ, "stdin": subprocess.DEVNULL, "capture_output": True}

    def measure() -> float:
        before()
        return seconds(lambda: subprocess.run(words, check=True, **options))

    return measure


def compare(work: str, ours: Callable[[], float], peer: str, theirs: Callable[[], float], target: str, runs: int = 9):
    """Times devenv and another tool in turn, and prints their row."""
    our_time, their_time = medians(ours, theirs, runs=runs)
    print_comparison(work, our_time, peer, their_time, target)


def compare_with_pixi(shapes: Workspace, folder: Path) -> None:
    pixi = conda_tools("pixi", folder=folder) / "bin/pixi"
    locked = lockfile.read(shapes.root / "devenv.toml.lock").section("native-debug", "linux-64").conda.packages
    peer = Workspace(folder / "pixi", {"PIXI_CACHE_DIR": str(folder / "pixi-cache")})
    manifest = {"workspace": {"channels": ["conda-forge"], "platforms": ["linux-64"]}}
    peer.write("pixi.toml", tomli_w.dumps(manifest | {"dependencies": {p.name: f"=={p.version}" for p in locked}}))
    prefix = folder / "prefix"
    compare(
        "Toolchain from the lock, warm cache",
        timed(
            shapes,
            sys.executable,
            "-c",
            INSTALL_TOOLCHAIN,
            prefix,
            before=lambda: shutil.rmtree(prefix, ignore_errors=True),
        ),
        "`pixi install`",
        timed(peer, pixi, "install", before=lambda: shutil.rmtree(peer.root / ".pixi", ignore_errors=True)),
        "1",
        runs=3,
    )
    ours, theirs = timed(shapes, "devenv", "run", "--", "true"), timed(peer, pixi, "run", "true")
    compare("`run -- true`, `local`", ours, "`pixi run true`", theirs, "0.65", runs=21)


def compare_with_devcontainer(shapes: Workspace, folder: Path) -> None:
    subprocess.run(["npm", "install", "--silent", "--prefix", folder / "cli", CLI], check=True)
    peer = Workspace(folder / "peer")
    image = os.environ.get("DEVENV_DEBUG_BASE_IMAGE", "debian:bookworm-slim")
    peer.write(".devcontainer.json", json.dumps({"image": image, "runArgs": ["--network=none"]}))
    cli = [folder / "cli/node_modules/.bin/devcontainer"]
    if os.geteuid() == 0:
        # Without a network, the CLI skips a manifest that it would otherwise wait for.
        cli = ["unshare", "--net", *cli]
    up = timed(peer, *cli, "up", "--workspace-folder", ".")
    run = timed(peer, *cli, "exec", "--workspace-folder", ".", "true")
    inside = Workspace.of("shapes", folder / "inside", env={"DEVENV_DEBUG_RUNTIME": "container"})
    try:
        compare("`up`, nothing changed, `local`", timed(shapes, "devenv", "up"), "`devcontainer up`", up, "0.25")
        compare("`up`, nothing changed, `container`", timed(inside, "devenv", "up"), "`devcontainer up`", up, "0.6")
        compare(
            "`run -- true`, `container`",
            timed(inside, "devenv", "run", "--", "true"),
            "`devcontainer exec true`",
            run,
            "0.4",
        )
    finally:
        inside.devenv("clean")
        listed = ["docker", "ps", "-aq", "--filter", f"label=devcontainer.local_folder={peer.root}"]
        for container in subprocess.check_output(listed, text=True).split():
            subprocess.run(["docker", "rm", "-f", container], capture_output=True, check=True)


def time_checks(shapes: Workspace) -> None:
    state, settings = shapes.root / ".devenv-state", shapes.read("devenv.toml")
    steps = ("set breakpoint pending on", "break src/geometry.cpp:11", "run", "print result")
    gdb = timed(
        shapes,
        state / "toolchain/bin/gdb",
        "-batch",
        *(f"-ex={s}" for s in steps),
        "--args",
        state / "bin/python",
        "demo.py",
    )
    one = timed(shapes, "devenv", "verify", "--break", "src/geometry.cpp:11", "--expect", "result=6")
    compare("One check", one, "`gdb -batch`", gdb, "1.5", runs=5)
    lines = itertools.islice(itertools.cycle((6, 9, 10, 11)), 20)
    many = [{"at": f"src/geometry.cpp:{line}", "expect": {"shape": '"triangle"'}} for line in lines]
    shapes.write("devenv.toml", tomli_w.dumps({"targets": {"demo": {"command": "python demo.py"}}, "checks": many}))
    compare("20 checks on one target", timed(shapes, "devenv", "verify"), "one check", one, "2", runs=5)
    shapes.write("devenv.toml", settings)


def time_builds(shapes: Workspace, folder: Path) -> None:
    numbers, state = itertools.count(), shapes.root / ".devenv-state"

    def edit() -> None:
        shapes.write("src/geometry.cpp", f"{shapes.read('src/geometry.cpp')}int n{os.getpid()}_{next(numbers)};\n")

    peer = Workspace.of("shapes", folder / "by hand", env={"PATH": f"{state}/toolchain/bin:{os.environ['PATH']}"})
    found = [
        f"-DPython_EXECUTABLE={state}/bin/python",
        f"-DCMAKE_PREFIX_PATH={state}/lib/python3.12/site-packages/pybind11",
    ]
    timed(peer, "cmake", "-S", shapes.root, "-B", ".", "-GNinja", "-DCMAKE_BUILD_TYPE=Debug", *found)()
    ours, theirs = medians(timed(shapes, "devenv", "build", before=edit), timed(peer, "ninja"), runs=5)
    ninja, overhead = f"`ninja`, {format_time(theirs)}", f"{ours - theirs:+.2f} s"
    print_row("Edit one file, then `build`", format_time(ours), peer=ninja, ratio=overhead, target="+0.5 s")
    shapes.env["CCACHE_DIR"] = str(folder / "ccache")
    clean = ("devenv", "build", "--clean")
    cold = timed(shapes, *clean, before=lambda: shutil.rmtree(folder / "ccache", ignore_errors=True))
    compare("`build --clean`, warm compiler cache", timed(shapes, *clean), "a cold one", cold, "0.25", runs=2)


def time_large_tree(shapes: Workspace) -> None:
    for number in range(50_000):
        shapes.write(f"many/{number // 100}/{number}.h", "")
    shapes.devenv("up")
    (unchanged,) = medians(timed(shapes, "devenv", "up"), runs=5)
    peak = subprocess.check_output(
        [sys.executable, "-c", PRINT_PEAK_KB, shapes.program, "up"],
        cwd=shapes.root,
        env=shapes.environ,
        stderr=subprocess.DEVNULL,
    )
    megabytes = int(peak.split()[-1]) // 1024
    print_row("`up`, nothing changed, 50,000 files", f"{format_time(unchanged)}, {megabytes} MB", target="1 s, 200 MB")


def main(folder: Path) -> None:
    shapes = Workspace.of("shapes", folder / "shapes")
    shapes.devenv("up")
    compare_with_pixi(shapes, folder)
    if os.environ.get("DOCKER_HOST"):
        compare_with_devcontainer(shapes, folder)
    time_checks(shapes)
    time_builds(shapes, folder)
    time_large_tree(shapes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
