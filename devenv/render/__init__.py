"""Renders a plan as files: for editors, for the container image and dev container, and for CI."""
