"""Pretty-printers, which run in gdb's and lldb's own Python."""
