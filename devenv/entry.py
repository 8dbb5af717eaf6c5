"""The `devenv` command. Where nothing has changed it is done before Typer or the docker SDK would have loaded."""

import sys


def main() -> None:
    from devenv.fastpath import replay as taking

    taking.attempt(sys.argv[1:])
    import gc

    # Imports make many objects and no garbage, so collecting among them is time lost.
    gc.set_threshold(100_000)
    from devenv.cli.main import main as in_full

    try:
        in_full()
    finally:
        # Nor is it worth collecting on the way out.
        gc.freeze()
