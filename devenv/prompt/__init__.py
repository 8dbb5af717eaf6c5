"""The mixed debugger at a terminal's prompt."""
