"""Sends the store's open commands to their nodes (docs/design/protocol.md, "Commands").

A node gets one command at a time, and the next only when that one is finished, so they run in order. The one that is
under way is repeated, ever more slowly, until its result comes.

Each command's expiry is turned into a deadline on the clock that counts from boot, as soon as it is seen. Setting the
wall clock can then bring it nearer, but never put it off.
"""

import logging
import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from asconlink_common.ciphers import SUITES, UNPROTECTED_SUITE
from asconlink_common.protocol import messages, pieces
from asconlink_common.protocol.commands import EXPIRED, ID_SIZE, QUEUED, REFUSED, UNKNOWN, Command, encode_command
from asconlink_common.protocol.frames import DATA_HEADER_SIZE
from asconlink_common.protocol.limits import MAX_FRAME
from asconlink_common.protocol.status import Status
from asconlink_common.throttle import Throttle
from asconlink_gateway.keys.key import NodeKey
from asconlink_gateway.link.admission import Admission
from asconlink_gateway.link.peer import Link, Peer
from asconlink_gateway.monitoring.fleet import Fleet
from asconlink_gateway.store import commands
from asconlink_gateway.store.commands import OpenCommand
from asconlink_gateway.store.errors import StoreError
from asconlink_gateway.store.interface import Backend

log = logging.getLogger(__name__)

_LOOK_INTERVAL, _PAUSE_AFTER_FAILURE = 0.2, 2.0
_PAUSE_PER_COMMAND = 0.0002  # so that commands for a large fleet that is offline take little from the readings
_FIRST_PAUSE, _LAST_PAUSE, _LAST_PAUSE_AFTER_EXPIRY = 3.0, 120.0, 900.0
_FIRST_METERED_PAUSE = 30.0  # a modem takes seconds to wake, and each repeat is paid for
_MOST_TO_HURRY = 2000
_AWAKE_TIME = 1.0  # for which a node that sleeps listens after its last frame
_LONGEST_DEADLINE_MS = 2**63  # so that whether a command fits does not depend on when it is sent
_CLOCK_SLACK_MS = 2000
_OTHER_JOURNAL = "it was sent, and the node's state folder may have been lost or restored since"


@dataclass(slots=True)
class _Pending:
    command: OpenCommand
    deadline: float
    needs_synchronised_clock: bool
    link: Link | None = None  # on which it was last sent
    due: float = -math.inf
    pause: float = _FIRST_PAUSE


def refusal(key: NodeKey, status: Status | None) -> str | None:
    """Why a node can take no commands."""
    if key.revoked:
        return "the node is revoked"
    if key.suite == UNPROTECTED_SUITE:
        return f"the node has the suite {UNPROTECTED_SUITE}, under which anybody could forge a command"
    if status and not ((status.understands or 0) >> messages.COMMAND & 1 and status.journal is not None):
        if status.longest_frame is not None:
            return "the node's firmware takes no commands"
        return "the node is too old for commands (hint: upgrade it)"
    return None


def frame_size(suite: str, plaintext: bytes) -> int:
    return DATA_HEADER_SIZE + len(plaintext) + SUITES[suite].tag_size


def misfit(suite: str, status: Status | None, name: str, arguments: str) -> str | None:
    """Why a node that takes no pieces cannot take this command."""
    if not status or _takes_pieces(status) or suite not in SUITES:
        return None
    encoded = encode_command(Command("00" * ID_SIZE, _LONGEST_DEADLINE_MS, name, arguments))
    size = frame_size(suite, messages.pack([encoded], padded=True))
    limit = MAX_FRAME if status.longest_frame is None else min(status.longest_frame, MAX_FRAME)
    if size <= limit:
        return None
    return f"it needs a frame of {size} bytes, and the node takes at most {limit} (hint: shorten its arguments)"


def _takes_pieces(status: Status) -> bool:
    return status.longest_frame is None and bool((status.understands or 0) >> messages.PIECE & 1)


class CommandSender:
    def __init__(self, backend: Backend, admission: Admission, fleet: Fleet) -> None:
        self.due = -math.inf
        self._backend, self._database, self._admission, self._fleet = backend, backend.database, admission, fleet
        self._pending: dict[str, _Pending] = {}  # by id, in order
        self._awaited: Collection[str] = ()  # the nodes of those
        self._version: object = None
        self._served: Collection[str] = ()  # at the last look
        self._looked_at = self._looked_before = -math.inf
        self._errors, self._warnings = Throttle(60, burst=1), Throttle(3600, burst=1)

    @property
    def has_open(self) -> bool:
        return bool(self._pending)

    def hurry(self, awake: Iterable[str] = ()) -> None:
        """A node has answered a command or begun a session, so its next one need not wait.

        Those that are `awake` will soon sleep again, so they cannot wait, however many commands there are.
        """
        if 0 < len(self._pending) <= _MOST_TO_HURRY or any(node in self._awaited for node in awake):
            self.due = -math.inf

    def poll(self, now: float, utc: int) -> list[tuple[Link, list[bytes]]]:
        """Return the plaintexts to seal for each session."""
        self.due = now + _LOOK_INTERVAL + len(self._pending) * _PAUSE_PER_COMMAND
        try:
            self._look(now, utc)
            if not any(self._has_work(pending, peer, now, utc) for pending, peer in self._each(now, utc)):
                return []
            with self._backend.transaction():  # nothing leaves before the store says that it may have run
                sendings = [self._work(pending, peer, now, utc) for pending, peer in self._each(now, utc)]
            return list(filter(None, sendings))
        except StoreError as error:
            if self._errors.allows(now):
                log.error("commands wait until the store works again: %s", error.reason)
            self._version, self.due = None, now + _PAUSE_AFTER_FAILURE
            return []

    def _look(self, now: float, utc: int) -> None:
        served = self._fleet.served
        if (version := commands.queue_version(self._database)) != self._version or served is not self._served:
            found = [command for command in commands.open_commands(self._database) if command.node in self._fleet.nodes]
            watched = set(self._served) if found else ()
            self._pending = {
                command.id: self._pending.get(command.id) or self._meet(command, command.node in watched, now, utc)
                for command in found
            }
            for command in found:
                self._pending[command.id].command = command
            self._awaited = {command.node for command in found}
        self._looked_before = self._looked_at
        self._version, self._served, self._looked_at = version, served, now

    def _meet(self, command: OpenCommand, is_new: bool, now: float, utc: int) -> _Pending:
        """Only one that `is_new` is known to have been queued since the last look, whatever the clocks say."""
        lifetime = (command.expires - command.queued) / 1000
        is_from_the_future = command.queued > utc + _CLOCK_SLACK_MS
        queued_after = (self._looked_at if is_new else -math.inf) if is_from_the_future else now
        is_from_a_backup = command.state == UNKNOWN and command.journal is None
        # A Pi boots with the time at which it stopped, and cannot tell how long it was off.
        needs_synchronised_clock = bool(command.synchronised) and not is_new
        return _Pending(command, -math.inf if is_from_a_backup else queued_after + lifetime, needs_synchronised_clock)

    def _each(self, now: float, utc: int) -> Iterator[tuple[_Pending, Peer | None]]:
        """The first command of each node comes with that node."""
        seen = set()
        for pending in self._pending.values():
            node = pending.command.node
            pending.deadline = min(pending.deadline, now + (pending.command.expires - utc) / 1000)
            yield pending, None if node in seen else self._admission.peer(node)
            seen.add(node)

    def _has_work(self, pending: _Pending, peer: Peer | None, now: float, utc: int) -> bool:
        return bool(
            _new_journal(pending, peer, now) is not None
            or self._verdict(pending, peer, now)
            or _earlier_expiry(pending, now, utc)
            or self._link_to_send_on(pending, peer, now, utc)
        )

    def _work(self, pending: _Pending, peer: Peer | None, now: float, utc: int) -> tuple[Link, list[bytes]] | None:
        command = pending.command
        if (journal := _new_journal(pending, peer, now)) is not None:
            # The broker may hold a refusal that the last process could not save. This one may yet run the command.
            if peer and (newest := peer.listening(now)):
                peer.end_older(newest)
            commands.follow_journal(self._database, command, journal)
            self._version, self.due = None, -math.inf
            return None
        if verdict := self._verdict(pending, peer, now):
            self._finish(command, *verdict, utc)
            return None
        if expires := _earlier_expiry(pending, now, utc):  # for the next gateway
            commands.shorten(self._database, command.id, expires)
            self._version = None
        if not ((link := self._link_to_send_on(pending, peer, now, utc)) and link.status):
            return None
        if not (content := commands.content_of(self._database, command.id)):
            self._finish(command, REFUSED if command.state == QUEUED else UNKNOWN, "it is garbled in the store", utc)
            return None
        # After its expiry it only asks for the result.
        name, arguments = content
        deadline_ms, arguments = (link.least_age_ms(pending.deadline), arguments) if now < pending.deadline else (0, "")
        if cause := misfit(link.session.suite, link.status, name, arguments):
            verdict = (REFUSED, cause) if command.state == QUEUED else (UNKNOWN, f"it was sent once, but now {cause}")
            self._finish(command, *verdict, utc)
            return None
        if command.state == QUEUED:
            self._version = None
            if not commands.mark_sent(self._database, command.id, link.status.journal or 0):
                return None
        longest = _LAST_PAUSE if now < pending.deadline else _LAST_PAUSE_AFTER_EXPIRY
        first = _FIRST_METERED_PAUSE if link.status.metered else _FIRST_PAUSE
        pending.pause = min(2 * pending.pause, longest) if link is pending.link else first
        pending.link, pending.due = link, now + pending.pause
        encoded = [encode_command(Command(command.id, deadline_ms, name, arguments))]
        return link, pieces.plaintexts(encoded) if _takes_pieces(link.status) else [messages.pack(encoded, padded=True)]

    def _finish(self, command: OpenCommand, state: str, output: str, utc: int) -> None:
        commands.finish(self._database, command, state, output, utc)
        self._version, self.due = None, -math.inf

    def _verdict(self, pending: _Pending, peer: Peer | None, now: float) -> tuple[str, str] | None:
        """The state and output of a command that ends without a word from its node."""
        command, link = pending.command, peer and peer.listening(now)
        if command.state == QUEUED:
            if now >= pending.deadline:
                return EXPIRED, ""
            cause = peer and refusal(peer.key, link.status if link else None)
            return (REFUSED, cause) if cause else None
        if peer and peer.key.revoked:
            return UNKNOWN, "it was sent, and the node was revoked before it answered"
        if link and link.status and link.session.suite != UNPROTECTED_SUITE:
            is_another = link.status.journal is None or command.journal not in (None, link.status.journal)
            return (UNKNOWN, _OTHER_JOURNAL) if is_another else None
        return None

    def _link_to_send_on(self, pending: _Pending, peer: Peer | None, now: float, utc: int) -> Link | None:
        if not (peer and (link := peer.listening(now))) or (link is pending.link and now < pending.due):
            return None
        if link.status and link.status.sleeps and not self._is_awake(link, now):
            return None  # so the command stays queued, and can expire as one that never ran
        if refusal(peer.key, link.status) or self._fleet.nodes[peer.key.name].is_cloned(utc):
            return None
        if pending.needs_synchronised_clock and not self._admission.clock_synchronised and now < pending.deadline:
            if self._warnings.allows(now):
                log.warning("commands for %s wait until this machine's clock is synchronised", peer.key.name)
            return None
        return link

    def _is_awake(self, link: Link, now: float) -> bool:
        """It gets one try at each wake, even if the commit of its status took longer than it is sure to listen."""
        return link.heard is not None and (now - link.heard <= _AWAKE_TIME or link.heard > self._looked_before)


def _new_journal(pending: _Pending, peer: Peer | None, now: float) -> int | None:
    """The id that the command's journal has now, if its node has restarted."""
    status = link.status if peer and (link := peer.listening(now)) else None
    if status and status.journal != pending.command.journal in (status.earlier_journals or ()):
        return status.journal
    return None


def _earlier_expiry(pending: _Pending, now: float, utc: int) -> int | None:
    """If the clock was set back, or is behind the one that queued the command: its expiry by this clock."""
    expires = utc + round(max(pending.deadline - now, 0) * 1000)
    return expires if pending.command.expires > expires + _CLOCK_SLACK_MS else None
