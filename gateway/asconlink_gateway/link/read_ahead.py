"""Decides how much the gateway reads from the broker at once, and in what order it takes those frames.

After an outage all nodes send their backlogs, and the broker passes on one frame of each in turn. A commit rewrites
some pages of the store's indexes for each node in it, however few readings that node has there. So the gateway reads
well ahead, and takes the frames node by node. Each node's own frames keep their order.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from operator import itemgetter

from asconlink_common.mqtt.channel import Message

# It reads on while each read brings so many bytes, and within these limits.
_BUSY_READ, _MOST_BYTES, _MOST_FRAMES = 32 << 10, 2 << 20, 2000
# A portion's replies leave together. As rows, its readings take ten times their bytes on the wire.
_PORTION_BYTES, _PORTION_FRAMES = 400 << 10, 500
_payload = itemgetter(1)


def read_ahead(frames: list[Message], read: Callable[[], list[Message]]) -> list[list[Message]]:
    """`frames` and what else has arrived, in portions for the server. There is always one, which may be empty."""
    size = last = _size(frames)
    while last >= _BUSY_READ and size < _MOST_BYTES and len(frames) < _MOST_FRAMES:
        frames = frames + (more := read())
        size += (last := _size(more))
    if size <= _PORTION_BYTES:
        return [frames[at : at + _PORTION_FRAMES] for at in range(0, len(frames) or 1, _PORTION_FRAMES)]
    by_topic: dict[str, list[Message]] = defaultdict(list)
    for frame in frames:
        by_topic[frame[0]].append(frame)
    fewest_first = sorted(by_topic.values(), key=len)  # so that a live reading does not wait for the backlogs
    return list(_portions(chain.from_iterable(fewest_first)))


def _size(frames: list[Message]) -> int:
    return sum(map(len, map(_payload, frames)))


def _portions(frames: Iterator[Message]) -> Iterator[list[Message]]:
    portion: list[Message] = []
    size = 0
    for frame in frames:
        if size >= _PORTION_BYTES or len(portion) == _PORTION_FRAMES:
            yield portion
            portion, size = [], 0
        portion.append(frame)
        size += len(frame[1])
    yield portion
