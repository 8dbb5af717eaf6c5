"""devenv's `import` target: imports the project's modules, so that their first lines run."""

from __future__ import annotations

import importlib
import sys
import traceback

# Each build writes a copy of this script that lists the project's modules here.
MODULES: list[str] = []

# This folder holds programs, not modules.
del sys.path[0]
own = {name.partition(".")[0] for name in MODULES}
failed = False
# The default Python check finds this line by its first words.
for name in MODULES:
    try:
        importlib.import_module(name)
    except Exception as error:
        traceback.print_exc()
        failed = True
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        # devenv names a file, for each module that fails and the package of another project that it lacks.
        for path in sys.argv[1:]:
            with open(path, "a", encoding="utf-8") as report:
                print(name, missing if missing and missing.partition(".")[0] not in own else "", file=report)
sys.exit(failed)
