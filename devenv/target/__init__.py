"""A debugged process: its threads, frames, memory and breakpoints, and the events that it reports."""
