"""The scripts for gdb and lldb at a prompt. `devenv render` copies them into a project's `.devenv-debug` folder.

There they are top-level modules, and they read the project's targets from `targets.json` beside them.
"""
