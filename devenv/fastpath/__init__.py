"""The fast path: a full `run` or `up` leaves a record, and the next one replays it if no input has changed.

Every command pays for what `replay` and `digests` import, so they use only modules that are built into Python.
"""
