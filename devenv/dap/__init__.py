"""The Debug Adapter Protocol: framing, typed requests, a client, and the server behind `devenv dap`."""
