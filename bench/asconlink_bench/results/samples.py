"""The rows of a run's CSV files. `elapsed_s` counts only the time in which the run was going."""

from typing import Any, NamedTuple, TypeAlias


class Probe(NamedTuple):
    elapsed_s: float
    suite: str
    size: int
    encrypt_s: float | None
    decrypt_s: float | None
    round_trip_s: float | None  # none if it was lost
    wire_bytes: int | None


class Delivery(NamedTuple):
    """A reading, from the moment at which it was due until its ack."""

    elapsed_s: float
    node: str
    round_trip_s: float


class Tally(NamedTuple):
    """The counts of one node process. Its readings' record ids count up from `first_id`, which is in hex."""

    elapsed_s: float
    node: str
    first_id: str
    sampled: int
    waiting: int
    waited_s: float  # since the last ack, while any reading waits
    dropped: int
    rejected: int
    measuring_s: float
    final: int  # 1 if the process went on to end in good order


class Usage(NamedTuple):
    """CPU time and written bytes count from the start of the process."""

    elapsed_s: float
    role: str  # node, gateway, broker, or meter for the process that takes these samples
    name: str
    pid: int
    cpu_s: float
    memory_bytes: int
    open_files: int | None
    written_bytes: int | None

    def continues(self, before: "Usage") -> bool:
        return self.pid == before.pid and self.cpu_s >= before.cpu_s  # after a reboot, an id may come again


class Board(NamedTuple):
    elapsed_s: float
    temperature_c: float | None
    throttled: int | None


class Rejection(NamedTuple):
    """Frames that the gateway has rejected since the sample before."""

    elapsed_s: float
    node: str
    outcome: str
    frames: int


Row: TypeAlias = Probe | Delivery | Tally | Usage | Board | Rejection

FILES: dict[type, str] = {
    Probe: "probes.csv",
    Delivery: "deliveries.csv",
    Tally: "tallies.csv",
    Usage: "usage.csv",
    Board: "board.csv",
    Rejection: "rejections.csv",
}
KINDS: list[Any] = list(FILES)


def heading(kind: type[Row]) -> str:
    return ",".join(kind._fields) + "\n"


def line(row: Row) -> str:
    """No cell needs quotes: the only text is names."""
    return ",".join(map(_cell, row)) + "\n"


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.9f}".rstrip("0").rstrip(".") if type(value) is float else str(value)
