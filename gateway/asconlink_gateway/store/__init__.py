"""All of the gateway's SQL.

`StoreReader` and `Store` hold the statements that SQLite and PostgreSQL share. They are given a `Backend`, which does
what the two must do differently. `interface` defines it, and `sqlite/` and `postgres/` each implement it. Whatever goes
wrong in a statement is a `StoreError`. `opening.storage_of(site)` is the way in.
"""
