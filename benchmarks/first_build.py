"""Times the first build of a setuptools package with dozens of units, beside `pip install -e` with the same flags."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import medians, print_comparison, seconds
from tests.support import PROJECTS, Workspace

UNITS = 36
FLAGS = "-O0 -g -fno-omit-frame-pointer -U_FORTIFY_SOURCE"
UNIT = """#include <Python.h>
#include <map>
#include <sstream>
#include <string>
#include <vector>
std::string describe_NUMBER(const std::vector<std::string> &words) {
  std::map<std::string, int> counts;
  for (const auto &word : words) counts[word] += NUMBER;
  std::ostringstream text;
  for (const auto &entry : counts) text << entry.first << entry.second;
  return text.str();
}
"""
SETUP = """from glob import glob
from setuptools import Extension, setup
setup(name="many", py_modules=[], ext_modules=[Extension("plain", ["plain.c", *sorted(glob("*.cpp"))])])
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Workspace(Path(scratch, "many"))
        project.write("setup.py", SETUP)
        project.write("plain.c", (PROJECTS / "plain.c").read_text())
        for number in range(UNITS - 1):
            project.write(f"unit{number}.cpp", UNIT.replace("NUMBER", str(number)))
        peer = Workspace(Path(shutil.copytree(project.root, Path(scratch, "peer"))))
        for workspace in (project, peer):
            workspace.devenv("lock")
        ccache = Path(scratch, "ccache")
        project.env["CCACHE_DIR"] = str(ccache)

        def with_devenv() -> float:
            shutil.rmtree(ccache, ignore_errors=True)
            return seconds(lambda: project.devenv("build", "--clean"))

        def with_pip() -> float:
            environment = next(peer.root.glob(".devenv-state/envs/*"))
            path = f"{environment / 'toolchain/bin'}:{peer.environ['PATH']}"
            env = {**peer.environ, "PATH": path, "CFLAGS": FLAGS, "CXXFLAGS": FLAGS}
            command = [str(environment / "venv/bin/python"), "-m", "pip", "install", "-q", "--no-build-isolation"]
            return seconds(lambda: subprocess.run([*command, "--no-index", "-e", peer.root], env=env, check=True))

        ours, theirs = medians(with_devenv, with_pip, runs=3)
        print_comparison(f"First build of {UNITS} setuptools units", ours, "`pip install -e`", theirs, "0.65")


if __name__ == "__main__":
    main()
