"""Runs a command through a remote: over SSH, in a pod, or under a launcher.

    client  --ssh or kubectl-->  server  --launcher-->  runner  -->  devenv

The client is the user's devenv. The server keeps the copy of the workspace, and the runner starts the command on the
machine that the launcher has chosen. Both are the same version of devenv as the client. All three start for every
command, so they import little.
"""
