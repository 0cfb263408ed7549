"""The node's end of the link. It does no I/O but through the outbox and the saved secret: see `client`."""
