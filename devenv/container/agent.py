"""Starts the container's agent. Host and image can hold different versions of devenv, so this path never changes."""

from devenv.runtimes.container.agent import main

if __name__ == "__main__":
    main()
