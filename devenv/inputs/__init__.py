"""What builds, checks and the fast path know about files: whose they are, which there are, and whether they changed.

The fast path and the compiler wrapper import these modules, so paths are plain strings, imports are few, and nothing
is logged.
"""
