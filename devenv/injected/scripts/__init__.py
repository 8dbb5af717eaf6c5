"""Scripts that the environment's Python runs. Each is copied or run by its path, and stands alone."""
