"""Runs a build back end's hook, and lists the inputs of the build that no compiler reads.

Those are the Python files that it executes, and the other files that the project's own code opens.
"""

import os
import runpy
import sys

listing = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
LIBRARY = os.path.dirname(os.__file__) + "/"
PROJECT = os.getcwd() + "/"


def is_asked_by_the_project() -> bool:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.startswith((LIBRARY, "<frozen codecs", "<frozen os")):
        frame = frame.f_back
    caller = frame.f_code.co_filename
    path = os.path.abspath(caller)
    # setuptools may run the text of setup.py under the name <string>, which counts as the project's.
    is_own = path.startswith(PROJECT) and "/site-packages/" not in path[len(PROJECT) - 1 :]
    return is_own and not caller.startswith("<frozen")


def note(event: str, arguments: tuple) -> None:
    if event == "exec" and hasattr(arguments[0], "co_filename"):
        os.write(listing, os.fsencode(os.path.abspath(arguments[0].co_filename)) + b"\0")
    elif event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
        path = os.fsencode(os.path.abspath(arguments[0]))
        # A package's first file is opened for its version, and an edit to it needs no build.
        if not path.endswith((b"/__init__.py", b".pyc")) and is_asked_by_the_project():
            os.write(listing, path + b"\0")


del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
sys.addaudithook(note)
runpy.run_path(sys.argv[0], run_name="__main__")
