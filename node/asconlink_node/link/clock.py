"""Dates readings on a machine that has no clock.

The node counts the time since it booted. A clock offset is the instant at which that count began, and each WELCOME
gives one: the gateway's time, less the count. A reading's time is its count plus the offset.

The gateway may be a Pi too, which boots with the time at which it last stopped. So an offset that disagrees with the
present one replaces it only if it is the more credible. A clock that its kernel calls synchronised beats one that is
not. Between equals the later wins, because a clock that has stood still is behind.
"""

import logging
from typing import NamedTuple

from asconlink_common.clock import Clock
from asconlink_common.protocol.handshake import GatewayTime
from asconlink_common.times import INSTANTS, format_duration
from asconlink_node.outbox import Outbox, Stamp
from asconlink_node.outbox.metadata import Offsets

log = logging.getLogger(__name__)

# A broker can hold a WELCOME back, which makes readings look older by as much.
_SLOW_HANDSHAKE = 2.0
# Two offsets agree within these seconds, plus what a crystal may have drifted since the older one.
_TOLERANCE, _DRIFT = 30.0, 200e-6


class _Witness(NamedTuple):
    """A clock's word on when this boot began. It may be up to `delay` seconds early."""

    clock: str
    began: int
    synchronised: bool
    taken: float
    delay: float = 0

    def agrees_with(self, other: "_Witness") -> bool:
        slack = _TOLERANCE + _DRIFT * abs(self.taken - other.taken) + self.delay + other.delay
        return abs(self.began - other.began) <= slack * 1000


class NodeClock:
    def __init__(self, outbox: Outbox, boot: str, wall: Clock) -> None:
        self._outbox, self._boot, self._wall = outbox, boot, wall
        self._receiver: _Witness | None = None
        self._doubts_gateway = False
        if outbox.undated_boots is not None:
            for ended in outbox.metadata.offsets.keys() - {boot, *outbox.undated_boots}:
                del outbox.metadata.offsets[ended]

    def hear_gateway(self, time: GatewayTime, took: float, now: float) -> None:
        gateway = _Witness("gateway", time.instant - _milliseconds(now), time.synchronised, now, took)
        own = _Witness("node", self._wall.utc() - _milliseconds(now), True, now)
        present = self._present()
        if present is None or (not gateway.agrees_with(present) and _beats(gateway, present, own)):
            present = self._adopt(gateway)
        elif gateway.agrees_with(present) and took <= _SLOW_HANDSHAKE:
            present = self._adopt(gateway, keep_first=True)
        if not (present.synchronised or own.agrees_with(present)) and self._wall.synchronised():
            self._adopt(own)
        self._consult_receiver()
        self._report(gateway)

    def hear_receiver(self, fix_time: int, now: float) -> None:
        self._receiver = _Witness("gnss", fix_time - _milliseconds(now), False, now)
        offsets = self._offsets(self._boot)
        if offsets.first is None and offsets.gnss is None:
            self._save(offsets._replace(gnss=self._receiver.began), now)
        self._consult_receiver()

    def stamp(self, sampled_at: float, wall_clock: int) -> Stamp:
        if present := self._present():
            return Stamp(present.clock, present.began + _milliseconds(sampled_at))
        return Stamp("node", min(max(wall_clock, INSTANTS[0]), INSTANTS[-1]), self._boot, _milliseconds(sampled_at))

    def settle(self, stamp: Stamp) -> Stamp:
        """Date a reading that was sampled before its boot had an offset, as well as can be done by now."""
        if stamp.boot is not None:
            offsets = self._offsets(stamp.boot)
            for clock, began in ((offsets.clock, offsets.first), ("gnss", offsets.gnss)):
                if began is not None:
                    return Stamp(clock, began + stamp.uptime_ms)
        return stamp

    def _consult_receiver(self) -> None:
        """Only if it is later: after a week rollover, a receiver is 19 years behind."""
        receiver, present = self._receiver, self._present()
        if not (receiver and present) or present.synchronised:
            return
        if receiver.began > present.began and not receiver.agrees_with(present):
            self._adopt(receiver)

    def _report(self, gateway: _Witness) -> None:
        present, doubted = self._present() or gateway, self._doubts_gateway
        self._doubts_gateway = not gateway.agrees_with(present)
        if self._doubts_gateway and not doubted:
            error = (gateway.began - present.began) / 1000
            log.warning(
                "the gateway's clock seems to be %s %s, so readings are not dated by it (hint: synchronise it)",
                format_duration(abs(error)),
                "ahead" if error > 0 else "behind",
            )

    def _present(self) -> _Witness | None:
        _, last, _, clock, synchronised, taken = self._offsets(self._boot)
        return None if last is None else _Witness(clock, last, synchronised, taken)

    def _adopt(self, witness: _Witness, *, keep_first: bool = False) -> _Witness:
        clock, began, synchronised, taken, _ = witness
        offsets = self._offsets(self._boot)
        self._save(
            Offsets(offsets.first if keep_first else began, began, offsets.gnss, clock, synchronised, taken), taken
        )
        return witness

    def _offsets(self, boot: str) -> Offsets:
        return self._outbox.metadata.offsets.get(boot, _NO_OFFSETS)

    def _save(self, offsets: Offsets, now: float) -> None:
        self._outbox.metadata.offsets[self._boot] = offsets
        self._outbox.save_by(now)


_NO_OFFSETS = Offsets()


def _beats(gateway: _Witness, present: _Witness, own: _Witness) -> bool:
    """A gateway that was ahead and has been set back is believed if the node's own clock says the same."""
    if gateway.synchronised != present.synchronised:
        return gateway.synchronised
    return gateway.began > present.began or gateway.agrees_with(own)


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
