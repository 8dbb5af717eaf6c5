"""Starts devenv's agent in a program that `devenv dap` runs, and then the `sitecustomize` that this one hides."""

import os
import sys


def start() -> None:
    folder = os.path.dirname(__file__)
    # An older Python cannot even say that it is too old.
    if sys.version_info >= (3, 8):  # noqa: UP036
        __import__("_devenv_agent").start(folder)
    sys.path.remove(folder)
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ModuleNotFoundError:
        sys.modules["sitecustomize"] = this


start()
