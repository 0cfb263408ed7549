"""The gateway's end of the link: from frames to a commit, and from its result to acks. See `server`."""
