"""What builds, proofs and the fast path share about files: whose they are, which there are, and whether they changed.

The fast path and the compiler wrapper import these modules, so paths are plain strings and imports are few.
"""
