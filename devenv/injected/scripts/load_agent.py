"""Starts devenv's agent in a program that is already running. devenv adds the call of `load`."""


def load(folder: str, owner: int) -> None:
    """This may run long after devenv has gone, when another user could have made a folder of that name."""
    import os
    import sys

    name = "_devenv_agent"
    try:
        if os.lstat(os.path.dirname(folder)).st_uid != owner or not os.path.exists(os.path.join(folder, "socket")):
            return
        if earlier := sys.modules.get(name):
            earlier.stop()
        for module in [each for each in sys.modules if each.partition(".")[0] == name]:
            del sys.modules[module]
        from importlib import util

        spec = util.spec_from_file_location(name, os.path.join(folder, name, "__init__.py"))
        assert spec is not None
        assert spec.loader is not None
        agent = sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(agent)
        agent.start(folder, is_attached=True)
    except Exception:
        # devenv may detach at any moment, and takes the folder with it. The program must not see that.
        if not hasattr(sys.modules.get(name), "stop"):
            sys.modules.pop(name, None)
