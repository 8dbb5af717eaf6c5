"""`devenv stack`: every thread's merged stack, from a running process, a core file, or a command that fails."""
