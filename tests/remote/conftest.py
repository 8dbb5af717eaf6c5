"""A workspace with a remote, and the proof that every kind of remote must give."""

from dataclasses import dataclass
from pathlib import Path

import pytest
import tomli_w

from tests.adapter.client import Editor
from tests.remote import machines
from tests.support import Workspace


@dataclass
class Laptop(Workspace):
    """tests/projects/calc. `there` is the folder of its copy."""

    there: Path = Path()

    def set_remotes(self, **tables):
        self.write("devenv.toml", tomli_w.dumps({"runtime": "local", "remotes": tables}))

    def editor(self, *options):
        return Editor(self, [*self.prefix, self.program, "dap", *options])

    def proves_a_breakpoint_and_a_step_in(self, remote, **launch):
        """With this machine's paths, in both directions. Returns what `socket.gethostname()` is at the stop."""
        at = f"{self.root}/src/scale.cpp:12"
        assert self.check(at, "--remote", remote, "--", "python", "main.py")["verdict"] == "hit"
        assert self.check(at, "--remote", remote, "--", "python", "-c", "import calc")["verdict"] == "missed"
        with self.editor("--remote", remote) as editor:
            editor.run(("src/calc/__init__.py", 5), program=str(self.root / "main.py"), remote=remote, **launch)
            editor.stopped()
            host = editor.evaluate(editor.names()[0], "__import__('socket').gethostname()")
            editor.step("stepIn")
            paths = [frame["source"]["path"] for frame in editor.frames()]
            assert paths == [str(self.root / name) for name in ("src/module.c", "src/calc/__init__.py", "main.py")]
            assert editor.step("continue") == "exited"
        return host.strip("'")


@pytest.fixture
def job(bare):
    """A folder for jobs of tests/projects/plain.c, where no `up` has run."""
    bare.compile("-g")
    return bare


def laptop(folder):
    """The copy's name would do harm in a shell."""
    return Laptop.of("calc", folder / "my laptop", there=folder / "cluster $(touch hacked)'; x")


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    with machines.machine(tmp_path_factory.mktemp("machine")) as made:
        made.sh("hostname login")
        yield made


@pytest.fixture(scope="session")
def port(machine):
    return machine.start_sshd()
