"""The secure link, with no I/O: bytes and the time go in, values come out (docs/design/protocol.md)."""
