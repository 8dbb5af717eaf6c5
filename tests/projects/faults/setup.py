import os
import subprocess
import sys
import sysconfig

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildAndImport(build_ext):
    """Imports what it has built, as a build that generates stubs does."""

    def run(self):
        assert "sanitizer" not in os.environ.get("LD_PRELOAD", ""), "the build got the preload"
        super().run()
        if sysconfig.get_config_var("Py_GIL_DISABLED"):
            # Its allocator has taken the addresses that AddressSanitizer needs, unless that was preloaded.
            return
        folder = os.path.dirname(os.path.abspath(self.get_ext_fullpath("faults")))
        subprocess.run([sys.executable, "-c", "import faults"], cwd=folder, check=True)


setup(py_modules=[], ext_modules=[Extension("faults", ["faults.cpp"])], cmdclass={"build_ext": BuildAndImport})
