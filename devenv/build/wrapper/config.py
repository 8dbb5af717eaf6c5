"""The wrapper's settings. `build.shims` writes them to a JSON file before each build."""

from typing import TypedDict


class WrapperConfig(TypedDict):
    """The content of that file."""

    # The real command behind each compiler's name.
    compilers: dict[str, list[str]]
    # The debug flags of the C and C++ compilers.
    flags: list[str]
    # The debug flags of each vendor's compiler, which gets these in place of `flags`.
    own_flags: dict[str, list[str]]
    # The path of ccache, or empty.
    ccache: str
    # Whether to use unity groups and precompiled headers.
    fast: bool
    # The checkout's root, if its objects go to a cache that other checkouts share. Otherwise empty.
    shared_root: str
    # The folders of the shims, of the journal, and of the projects' build folders.
    wrappers: str
    journal: str
    builds: str
    # The folders whose files cannot change during a build, and so are not recorded.
    fixed_folders: list[str]
    # The project's files that Cython may have translated.
    cython_sources: list[str]
