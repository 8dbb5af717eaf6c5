"""The devenv.toml that `devenv init` writes."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from devenv import data
from devenv.config.plan import Plan
from devenv.toolchain import conda
from devenv.toolchain.origins import Origins

_EXAMPLE_FOLDERS = ("examples", "example", "demo", "scripts")


def settings_file(plan: Plan, systems: Sequence[str], vendored: Sequence[str] = ()) -> str:
    """The file's text. `systems` are the build systems found, and `vendored` the folders of other projects."""
    values = {
        "profile": plan.profile,
        "python": Origins(plan, conda.platform_name()).python_name,
        "extras": sorted(name for project in plan.projects for name in project.metadata.extras),
        "groups": sorted(name for project in plan.projects for name in project.pyproject.groups),
        "editable": list(
            dict.fromkeys((*vendored, *(os.path.relpath(each.folder, plan.root) for each in plan.projects)))
        ),
        "command": ["python", _example_script(plan.root)],
    }
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in values.items() if value}
    return data.fill("devenv.toml.j2", systems=systems, **quoted)


def _example_script(root: Path) -> str:
    """The script that the file shows as an example of a target."""
    for folder in _EXAMPLE_FOLDERS:
        if scripts := sorted((root / folder).glob("*.py")):
            return str(scripts[0].relative_to(root))
    return "main.py"
