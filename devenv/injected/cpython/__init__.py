"""Reads CPython's objects, threads and frames from a process's memory."""
