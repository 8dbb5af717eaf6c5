"""Code that runs in another interpreter: a debugger's, or the program's. It uses the standard library only."""
