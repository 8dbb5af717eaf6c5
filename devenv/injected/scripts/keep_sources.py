"""Copies the sources that uv is about to build, and ends that build before any of their code has run.

A `.pth` file imports this in a scratch venv. uv starts a build back end there, in the folder of the sources.
"""

import os
import shutil
import sys

# uv also starts this Python to ask about it, and then in isolated mode.
if not sys.flags.isolated:
    destination = os.environ["DEVENV_DEBUG_KEEP_SOURCES"]
    draft = f"{destination}.{os.getpid()}"
    shutil.copytree(os.getcwd(), draft, symlinks=True)
    os.rename(draft, destination)
    os._exit(1)
