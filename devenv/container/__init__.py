"""The module path by which a host starts the agent in a container. The agent is in `runtimes.container`."""
