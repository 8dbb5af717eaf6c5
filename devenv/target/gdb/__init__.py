"""A target under gdb or a vendor's build of it. No other folder speaks GDB/MI."""
