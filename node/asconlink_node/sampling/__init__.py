"""Runs the sources, and turns their samples into entries of the outbox: see `supervisor`."""
