"""A node's report on itself. It travels inside the link, so a Pi opens no port."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from asconlink_common.protocol import cbor
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.messages import ROOM, STATUS
from asconlink_common.readings import MAX_LABEL_BYTES

# Upper bounds in seconds. A histogram holds a count for each, a count for the rest, and the sum in microseconds.
ROUND_TRIP_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
HISTOGRAM_SIZE = len(ROUND_TRIP_BOUNDS) + 2

SOURCE_STATES = ("running", "ended", "failing")
_FAILING = SOURCE_STATES.index("failing")
PROBLEMS = ("failing", "ended", "quiet", "skipping")  # the worst first
MAX_ERROR_LENGTH = 120
# With these limits, the largest status fits a frame.
MAX_SOURCES, MAX_SUITES, MAX_EARLIER_JOURNALS = 16, 4, 8
_MISSED_STATUSES, _SLACK_MS = 3, 3_000


class Problem(NamedTuple):
    """What is wrong with a source."""

    kind: int  # its position in PROBLEMS
    age_s: int
    error: str


@dataclass(slots=True)
class Status:
    """Counts run from the start of the process. None means not measured.

    Never change one, or a table in it: those are shared. It is not frozen, as that is slow to make.
    """

    process: int  # random, new in each process
    counter: int  # of the statuses of this process
    session_age_ms: int = 0
    interval_ms: int = 10_000
    stopping: bool = False
    version: str | None = None
    uptime_s: int | None = None
    cpu_us: int | None = None
    memory_bytes: int | None = None
    round_trips: Mapping[str, Sequence[int]] | None = None  # a histogram for each suite
    held_us: int | None = None  # the part of the round trips that the gateway spent committing
    outbox: int | None = None
    dropped: int | None = None
    damaged_outboxes: int | None = None
    outbox_failing: bool | None = None
    gaps: int | None = None
    sources: Mapping[str, int] | None = None  # by name, the position of its state in SOURCE_STATES
    board: int | None = None  # a hash of its serial number
    temperature_mc: int | None = None
    throttled: int | None = None  # the firmware's bits
    wants_receipts: bool | None = None
    understands: int | None = None  # a bit for each type of message
    problems: Mapping[str, Sequence[Any]] | None = None  # by source, the parts of a `Problem`. None if all is well
    sent_bytes: int | None = None  # as IP packets, on its connections to the broker
    received_bytes: int | None = None
    send_every_ms: int | None = None  # None unless it gathers readings
    metered: bool | None = None
    journal: int | None = None  # the id of its journal of commands
    earlier_journals: Sequence[int] | None = None  # the ids that this journal had in earlier processes
    longest_frame: int | None = None  # that it can take, if that is less than the protocol allows
    sleeps: bool | None = None  # between statuses, and hears nothing then

    @property
    def source_states(self) -> dict[str, str]:
        return {name: SOURCE_STATES[state] for name, state in (self.sources or {}).items()}

    @property
    def failing_sources(self) -> list[str]:
        """With the pipes that have ended, though their node goes on."""
        ended = [name for name, (kind, *_) in (self.problems or {}).items() if PROBLEMS[kind] == "ended"]
        return [name for name, state in self.source_states.items() if state == "failing" or name in ended]

    @property
    def failing_source_count(self) -> int | None:
        if self.sources is None:
            return None
        return len(self.failing_sources) if self.problems or _FAILING in self.sources.values() else 0

    @property
    def undervoltage(self) -> bool | None:
        return None if self.throttled is None else bool(self.throttled & 1)

    @property
    def overdue_after_ms(self) -> int:
        """A node that says nothing for so long after this status is taken to be gone."""
        return _MISSED_STATUSES * self.interval_ms + _SLACK_MS


# Each of these returns the value that it is given, or None if that has the wrong form.


def _flag(value: Any) -> bool | None:
    return value if type(value) is bool else None


def _temperature(value: Any) -> int | None:
    return value if type(value) is int and abs(value) < 10**6 else None


def _label(value: Any) -> str | None:
    is_label = type(value) is str and len(value) <= MAX_LABEL_BYTES and value.isprintable()
    return _shared_label(value) if is_label else None


def _counts(value: Any, fewest: int, most: int) -> list[int] | None:
    if type(value) is not list or not fewest <= len(value) <= most:
        return None
    for count in value:
        if type(count) is not int or not 0 <= count < 2**63:
            return None
    return value


def _problem(value: Any) -> list[Any] | None:
    if type(value) is not list or list(map(type, value)) != [int, int, str]:
        return None
    kind, age_s, error = value
    holds = 0 <= kind < len(PROBLEMS) and 0 <= age_s < 2**32 and error.isprintable() and len(error) <= MAX_ERROR_LENGTH
    return value if holds else None


def _named(table: Any, read: Callable[[Any], object], most: int) -> dict[str, Any] | None:
    if type(table) is not dict or len(table) > most:
        return None
    named = {}
    for name, value in table.items():
        if (label := _label(name)) is None or read(value) is None:
            return None
        named[label] = value
    return named


def _histogram(value: Any) -> list[int] | None:
    return _counts(value, HISTOGRAM_SIZE, HISTOGRAM_SIZE)


def _sources(table: Any) -> dict[str, int] | None:
    if type(table) is not dict or len(table) > MAX_SOURCES:
        return None
    for name, state in table.items():
        if type(name) is not str or len(name) > MAX_LABEL_BYTES or type(state) is not int:
            return None
    return _shared_sources(*table.items())


# A gateway keeps each node's last status, and most nodes of a fleet have the same version, suite and sources.
@lru_cache(256)
def _shared_label(label: str) -> str:
    return label


@lru_cache(256)
def _shared_sources(*sources: tuple[str, int]) -> dict[str, int] | None:
    return _named(dict(sources), lambda state: state if 0 <= state < len(SOURCE_STATES) else None, MAX_SOURCES)


FLAGS = ("stopping", "outbox_failing", "wants_receipts", "metered", "sleeps")
# A field's position in `Status` is its key on the wire: only append. Those that are not named here are counts.
READERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(FLAGS, _flag),
    "version": _label,
    "round_trips": lambda table: _named(table, _histogram, MAX_SUITES),
    "sources": _sources,
    "temperature_mc": _temperature,
    "problems": lambda table: _named(table, _problem, MAX_SOURCES),
    "earlier_journals": lambda ids: _counts(ids, 0, MAX_EARLIER_JOURNALS),
}
FIELDS = [field.name for field in fields(Status)]
_values_of = attrgetter(*FIELDS)
_BY_KEY = {key: (key, READERS.get(name)) for key, name in enumerate(FIELDS)}
DEFAULTS: list[Any] = [None, None, *(field.default for field in fields(Status)[2:])]


def encode_status(status: Status) -> bytes:
    """Problems are left out from the last one back, until it fits a frame."""
    encoded = cbor.dumps([STATUS, {key: value for key, value in enumerate(_values_of(status)) if value is not None}])
    if len(encoded) > ROOM and status.problems:
        return encode_status(replace(status, problems=dict(list(status.problems.items())[:-1]) or None))
    return encoded


def decode_status(message: list[Any]) -> Status:
    """A field that is unknown, or has a form that is, is left out."""
    table = message[1] if len(message) > 1 and type(message[1]) is dict else {}
    values = DEFAULTS.copy()
    for key, value in table.items():
        if field := _BY_KEY.get(key):
            position, read = field
            if read is None:
                if type(value) is int and 0 <= value < 2**63:
                    values[position] = value
            elif (value := read(value)) is not None:
                values[position] = value
    if values[0] is None or values[1] is None:
        raise Unreadable("status")
    return Status(*values)
