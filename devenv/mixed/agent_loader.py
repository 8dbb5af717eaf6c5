"""Has a Python that is already running load the agent, at the next moment that it can do so safely."""

import mmap
import os
import tempfile
from pathlib import Path

from devenv import data, process
from devenv.injected.cpython import layouts
from devenv.launch.command import as_python
from devenv.mixed import stack
from devenv.target import ptrace
from devenv.target.errors import CommandRefused
from devenv.target.protocol import Target

_FIRST_WITH_REMOTE_EXEC = (3, 14)
_REMOTE_EXEC = "import sys; sys.remote_exec(int(sys.argv[1]), sys.argv[2])"


def request(target: Target, folder: Path) -> None:
    """Ask the stopped process's main thread to load the agent in `folder`. Raises CommandRefused with the reason."""
    interpreter = stack.find_interpreter(target)
    if interpreter is None:
        raise CommandRefused(f"process {target.pid} does not run CPython {layouts.SUPPORTED}")
    if problem := ptrace.why_it_cannot_read_our_files(target.pid):
        raise CommandRefused(f"process {target.pid} {problem}, and cannot read devenv's agent")
    code = f"{(data.SCRIPTS / 'load_agent.py').read_text()}\nload({str(folder)!a}, {os.getuid()})\n"
    program = str(target.loaded[0])
    if interpreter.version >= _FIRST_WITH_REMOTE_EXEC and as_python([program, "-c", ""]):
        _by_remote_exec(program, target.pid, code)
    else:
        _by_pending_call(target, code)


def _by_remote_exec(python: str, pid: int, code: str) -> None:
    """Only the same version of Python can ask. The process may read the script long after devenv has ended."""
    descriptor, script = tempfile.mkstemp(prefix="devenv-", suffix=".py")
    with open(descriptor, "w") as stream:
        stream.write(f"__import__('os').unlink({script!a})\n{code}")
    answer = process.ask(process.Command((python, "-I", "-S", "-c", _REMOTE_EXEC, str(pid), script)))
    if not answer.ok:
        os.unlink(script)
        raise CommandRefused(f"Python refuses to load devenv's agent: {answer.tail(1)}")


def _by_pending_call(target: Target, code: str) -> None:
    """Both functions that this calls are safe anywhere. `malloc` is not, since the thread may be inside it."""
    # The code would otherwise leave its names in `__main__`.
    text = f"exec({code!a}, {{}})\0".encode()
    main = next((thread for thread in target.threads() if thread.tid == target.pid), None)
    run = target.symbol_address("PyRun_SimpleString")
    if main is None or run is None:
        raise CommandRefused(f"process {target.pid} has no main thread that could load devenv's agent")
    try:
        flags = (mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        address = target.call(main.id, "mmap", 0, len(text), *flags, -1, 0)
        if address == -1:
            raise CommandRefused("the process has no memory left")
        target.memory().write(address, text)
        # It returns an `int`.
        if target.call(main.id, "Py_AddPendingCall", run, address) % (1 << 32):
            raise CommandRefused("Python's queue of pending calls is full")
    except CommandRefused as error:
        raise CommandRefused(f"devenv's agent cannot be loaded: {str(error).splitlines()[0].rstrip('.')}") from None
