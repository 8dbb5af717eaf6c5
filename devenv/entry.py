"""The `devenv` program: tries the fast path, and otherwise loads the command line, which is much slower to import."""

import os
import sys

from devenv import preload

# Imports make many objects and no garbage, so collecting among them is time lost. A command's imports make about a
# fifth of this many.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000


def main() -> None:
    if sys.platform == "win32":
        from devenv import windows

        sys.exit(windows.main(sys.argv[1:]))
    if preload.is_in(os.environ):
        # A sanitized shell or program has started devenv. Its builds and debuggers are to run without the sanitizers.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], preload.remove(os.environ))
    _try_fast_path(sys.argv[1:])
    import gc

    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    from devenv.cli.main import main as run_in_full

    try:
        run_in_full()
    finally:
        # Nor is it worth collecting on the way out.
        gc.freeze()


def _try_fast_path(args: list[str]) -> None:
    """Replay a `run` or an `up` whose inputs are unchanged. This returns only if the command must run in full."""
    from devenv.fastpath import replay

    call = replay.parse(args)
    if call is None or (call.remote and not call.runs_program):
        return
    if call.remote:
        from devenv.cli import remote_run

        remote_run.run(call.remote, call)
    record = replay.current_record(call)
    if record is None:
        return
    if "container" in record:
        from devenv.runtimes.container import replay as container_replay

        container_replay.try_forward(record, call.args, call.cwd, with_input=call.runs_program)
    else:
        replay.try_replay(call, record)
