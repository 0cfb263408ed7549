"""The readings that the gateway has not acknowledged.

`queue` holds the new ones in memory and lends all of them to the link. `storage` keeps them on the card, in the
format of `file`. `manifest` says what that file should hold, and `salvage` reads it when it is damaged.
"""

from asconlink_node.outbox.entry import Entry, Stamp
from asconlink_node.outbox.queue import DEFAULT_CAPACITY, Outbox

__all__ = ["DEFAULT_CAPACITY", "Entry", "Outbox", "Stamp"]
