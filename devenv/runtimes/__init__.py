"""Where a command runs. The fast path imports from `container`, so this file imports nothing."""
