"""What a debugger starts, as typed values: made from a target, rendered for VS Code, and read back from launch.json."""
