"""The `container` runtime: the engine, the image, the container, forwarding into it, and the agent inside it."""
