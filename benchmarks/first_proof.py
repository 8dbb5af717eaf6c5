"""Times what a new user waits for, from a fresh clone to the first proof: python -m benchmarks.first_proof

It needs the network, and downloads the toolchain twice.
"""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import format_time, medians, print_row, seconds
from tests.support import Workspace


def main(folder: Path) -> None:
    caches = folder / "caches"
    env = {"DEVENV_DEBUG_CACHE": str(caches / "devenv"), "XDG_CACHE_HOME": str(caches)}
    numbers = itertools.count()
    origin = Workspace.of("shapes", folder / "origin")

    def commit() -> None:
        for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.org commit -qm t"):
            subprocess.run(["git", *command.split()], cwd=origin.root, check=True)

    def first_up() -> float:
        clone = Workspace(folder / f"clone{next(numbers)}", env)
        subprocess.run(["git", "clone", "-q", origin.root, clone.root], check=True)
        os.sync()
        return seconds(lambda: clone.devenv("up"))

    commit()
    for lock in ("no lock", "a committed lock"):
        shutil.rmtree(caches, ignore_errors=True)
        empty = first_up()
        (warm,) = medians(first_up, runs=2)
        print_row(f"Fresh clone with {lock}, empty cache", format_time(empty), target="")
        peer = f"an empty one, {format_time(empty)}"
        print_row(
            f"Fresh clone with {lock}, warm cache", format_time(warm), peer=peer, ratio=f"{warm / empty:.2f}", target=""
        )
        if lock == "no lock":
            shutil.copy(folder / "clone0/devenv.toml.lock", origin.root)
            commit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
