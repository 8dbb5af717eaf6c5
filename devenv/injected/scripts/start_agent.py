"""Starts devenv's agent in a program that `devenv dap` runs, and then the `sitecustomize` that this one hides."""

import os
import sys


def start() -> None:
    folder = os.path.dirname(__file__)
    if sys.version_info >= (3, 11):
        import _devenv_agent

        _devenv_agent.start(folder)
    sys.path.remove(folder)
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ModuleNotFoundError:
        sys.modules["sitecustomize"] = this


start()
