"""Benchmarks that time devenv and a comparable tool in the same run. See docs/speed.md."""
