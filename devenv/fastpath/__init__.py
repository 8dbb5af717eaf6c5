"""What `run` and `up` do when nothing has changed. Each import here costs every command its time."""
