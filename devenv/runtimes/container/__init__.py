"""The host's side of the `container` runtime: the engine, the image, the container, and forwarding into it."""
