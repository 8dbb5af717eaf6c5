"""The commands: one module for each, with the order of its steps."""
