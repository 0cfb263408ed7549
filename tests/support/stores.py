"""Puts readings straight into a store, as a gateway would."""

import itertools
import json

from asconlink_common.times import parse_instant
from asconlink_gateway.store.rows import ABSENT, READING_COLUMNS
from asconlink_gateway.store.writer import Changes
from support.world import EPOCH

_ids = itertools.count(1)


def row(time, *, node="pi", source="station", received=EPOCH, **values):
    """`time` is an instant, ISO 8601 text or None. The kind follows from the values."""
    kind = "custom" if "data" in values else "location" if "lat" in values else "weather"
    time = parse_instant(time) if isinstance(time, str) else time
    cells = {"node": node, "id": next(_ids), "kind": kind, "time": time, "received": received, "source": source}
    cells |= {"clock": "gateway"} | {key: values.pop(key) for key in list(values) if key in READING_COLUMNS}
    cells |= {"more": json.dumps(values)} if values else {}
    cells |= {"data": json.dumps(cells["data"])} if "data" in cells else {}
    return tuple(ABSENT if cells.get(column) is None else cells[column] for column in READING_COLUMNS)


def put(store, rows, *, roll_up=True):
    store.commit(Changes(EPOCH, list(rows)))
    while roll_up and store.roll_up():
        pass
