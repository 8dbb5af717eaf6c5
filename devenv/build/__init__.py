"""Debug builds: running a project's build system behind the compiler wrapper, and knowing when a build is stale."""
