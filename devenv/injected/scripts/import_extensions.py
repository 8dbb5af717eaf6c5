"""devenv's `import` target: imports the project's modules, so that their first lines run."""

from __future__ import annotations

import importlib
import sys
import traceback

# Each build writes a copy of this script that lists the project's modules here.
MODULES: list[str] = []

# This folder holds programs, not modules.
del sys.path[0]
failed = False
# The default Python check finds this line by its first words.
for name in MODULES:
    try:
        importlib.import_module(name)
    except Exception:
        traceback.print_exc()
        failed = True
sys.exit(failed)
