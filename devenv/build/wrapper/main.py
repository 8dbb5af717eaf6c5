"""The entry point of the wrapper. Shims in existing build folders name this module, so it must not move."""

import json
import os
import sys
from pathlib import Path

from devenv.build.wrapper import flags
from devenv.build.wrapper.call import CompilerCall
from devenv.build.wrapper.config import WrapperConfig


def main() -> None:
    """Run one compiler. The arguments are the settings file, the compiler's name, and then the compiler's own."""
    config_path, name, *given = sys.argv[1:]
    config: WrapperConfig = json.loads(Path(config_path).read_bytes())
    # The real compiler may be a launcher that looks for its own name on PATH, and must not find the shim again.
    folders = os.environ.get("PATH", "").split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(folder for folder in folders if folder != config["wrappers"])
    # The shims set this to turn off a project's own ccache. Behind the wrapper, ccache is wanted.
    os.environ.pop("CCACHE_DISABLE", None)
    if name not in config["compilers"]:
        from devenv.build.wrapper import rust

        sys.exit(rust.run(config, given))
    args = flags.read_response_files(given)
    if flags.is_query(args):
        compiler = config["compilers"][name]
        os.execv(compiler[0], [*compiler, *given])
    sys.exit(CompilerCall(config, name, args).run())
