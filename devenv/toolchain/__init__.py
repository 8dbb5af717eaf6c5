"""Locks and installs an environment's tools: the conda prefix and the Python packages."""
