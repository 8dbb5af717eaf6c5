"""Builds the requirements in `build.debug_dependencies` from their locked sources, in debug."""
