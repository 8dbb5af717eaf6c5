"""The CI workflows that `devenv init --ci` writes."""

import shlex
from pathlib import PurePath

from devenv import data
from devenv.config.plan import Plan
from devenv.config.workspace import LOCK_FILE
from devenv.render import image

WORKFLOWS = {"github": PurePath(".github/workflows/devenv.yml"), "gitlab": PurePath(".gitlab-ci.yml")}
# For a project that already has a pipeline, which has to include this file.
GITLAB_INCLUDE = PurePath(".gitlab/devenv.yml")


def workflow(plan: Plan, service: str, prefix: str) -> str:
    """The text of a service's workflow. It installs devenv from the same source as the image does.

    `prefix` leads from the top of the checkout to the workspace, and is empty or ends in a slash.
    """
    folder = image.folder(plan)
    source = image.source(plan)
    if source.wheel:
        package = f"{folder}/devenv_debug-*.whl"
    elif source.url:
        package = shlex.quote(source.url)
    else:
        package = shlex.quote(f"./{source.folder}")
    install = [
        f"python -m pip install --require-hashes --requirement {folder}/requirements.txt",
        f"python -m pip install {package}",
    ]
    lock = f"{prefix}{LOCK_FILE}".replace("'", "''")
    return data.fill(
        f"ci/{service}.yml.j2",
        profile=plan.profile,
        install=install,
        prefix=prefix,
        enter=f"cd {shlex.quote(f'./{prefix}')}",
        cache_key=f"devenv-${{{{ runner.arch }}}}-${{{{ hashFiles('{lock}') }}}}-",
    )
