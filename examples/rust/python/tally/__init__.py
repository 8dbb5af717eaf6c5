from tally._native import Counter, share, total_length

__all__ = ["Counter", "share", "total_length"]
