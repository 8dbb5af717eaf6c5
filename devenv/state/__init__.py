"""The state folder of a workspace: which entries devenv made, and the files that it keeps there."""
