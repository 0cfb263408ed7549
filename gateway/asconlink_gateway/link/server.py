"""The gateway's end of the link: it takes the frames that have arrived, and returns the frames to publish.

A reading goes one way through it, and no step writes back into an earlier one:

1. `admission` opens each frame, or rejects it.
2. The `pacer` keeps the authentic ones until a commit is due. Probes pass it by.
3. A `Batch` sorts what they hold.
4. The `committer` stores all of that in one transaction, and returns what became of it.
5. From that result come the fleet's counts and the acks.

It reaches the disk only through the keystore and the store, and the network not at all.
"""

import logging
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from random import Random

from asconlink_common.clock import Clock
from asconlink_common.protocol import messages
from asconlink_common.protocol.messages import Receipt
from asconlink_common.protocol.outcomes import Outcome
from asconlink_common.protocol.session import SessionSpent
from asconlink_common.times import format_duration
from asconlink_gateway.keys.key import NodeKey
from asconlink_gateway.keys.keystore import Keystore
from asconlink_gateway.link.admission import Admission, Opened, Verdict, Welcomed
from asconlink_gateway.link.assignment import Assignment
from asconlink_gateway.link.batch import Batch
from asconlink_gateway.link.commands import CommandSender, frame_size
from asconlink_gateway.link.committer import Committer
from asconlink_gateway.link.indexer import Indexer
from asconlink_gateway.link.pacer import Pacer
from asconlink_gateway.link.peer import Link
from asconlink_gateway.link.rotation import Rotations
from asconlink_gateway.monitoring.fleet import UNKNOWN_NODES, Fleet
from asconlink_gateway.monitoring.snapshot import Snapshot
from asconlink_gateway.store.errors import StoreError
from asconlink_gateway.store.retention import KEEP_EVERYTHING, Retention
from asconlink_gateway.store.writer import Changes, Store

log = logging.getLogger(__name__)

_KEY_CHECK_INTERVAL = 0.1
_HOUSEKEEPING_INTERVAL = 2.0
_CLOCK_STEP = 5.0


class Server:
    def __init__(
        self,
        prefix: str,
        assignment: Assignment,
        keystore: Keystore,
        store: Store,
        clock: Clock,
        rng: Random,
        retention: Retention = KEEP_EVERYTHING,
        commit_interval: float | None = 0,
    ) -> None:
        """A `commit_interval` of None follows the load."""
        self.admission = Admission(prefix, rng, experiment=keystore.experiment)
        self.fleet = Fleet()
        self.pacer = Pacer(commit_interval)
        self.committer = Committer(store)
        self.indexer = Indexer(store, clock.now)
        self.keystore_failing = False
        self._assignment, self._store, self._clock, self._retention = assignment, store, clock, retention
        self._new_keys: dict[str, NodeKey] | None = None
        self._rotations = Rotations(keystore, self.admission)
        self._commands = CommandSender(store.backend, self.admission, self.fleet)
        self._keys_due = self._housekeeping_due = -math.inf
        self._outgoing: list[tuple[str, bytes]] = []
        self._check_keys()
        self._clock_offset = clock.utc() / 1000 - clock.now()
        self._watch_clock()
        self.committer.retry_quarantine()

    @property
    def chores_due(self) -> float:
        """When it will next look for new keys or commands. A call of `process` then spares a frame that wait."""
        return min(self._keys_due, math.inf if self.keystore_failing else self._commands.due)

    def process(self, frames: Sequence[tuple[str, bytes]]) -> list[tuple[str, bytes]]:
        """Call it at least once a second and when the pacer is `due`, with or without frames."""
        now, utc = self._clock.now(), self._clock.utc()
        if abs(utc / 1000 - now - self._clock_offset) > _CLOCK_STEP:  # it may no longer be synchronised
            self._watch_clock()
        self._check_keys()
        admit = self.admission.admit
        verdicts = [] if self.keystore_failing else [admit(topic, payload, now, utc) for topic, payload in frames]
        probes, replies = self._sort(verdicts, now)
        if self._check_keys():  # a slow batch must not outlast a revocation
            probes = self._still_live(probes, now)
        if probes:
            self._answer_probes(probes, utc)
        if opened := self.pacer.release(now):
            self._deliver(opened, now, utc)
        if now >= self._housekeeping_due:
            self._do_housekeeping(now, utc)
        if now >= self._commands.due and not self.keystore_failing:
            self._send_commands()
        # Acks go before a WELCOME, after which the node would no longer listen for them.
        outgoing, self._outgoing = self._outgoing + replies, []
        return outgoing

    def answer_waiting_hellos(self) -> list[tuple[str, bytes]]:
        """Some of them. The acks that their nodes wait for come first."""
        now = self._clock.now()
        _, replies = self._sort(self.admission.answer_waiting_hellos(now, self._clock.utc()), now)
        return self.process([]) + replies

    def see_broker(self, error: str) -> None:
        """`error` says why the gateway is not subscribed, or is empty. A change is saved on the next turn."""
        if bool(error) != bool(self.committer.link.broker_error):
            self._housekeeping_due = -math.inf
        self.committer.link.broker_error = error

    def save_counts(self, utc: int, *, stopping: bool = False) -> None:
        if self.committer.save(self.fleet.unsaved(), utc, admitting=not self.keystore_failing, stopping=stopping):
            self.fleet.mark_saved()

    def snapshot(self, *, subscribed: bool) -> Snapshot:
        fleet, committer = self.fleet, self.committer
        return Snapshot(
            nodes=fleet.figures(self._clock.utc()),
            served=fleet.served,
            handshakes=fleet.handshakes,
            commits=committer.commits,
            expired_readings=fleet.expired_readings,
            store_failures=committer.failures,
            sessions=self.admission.session_count,
            store_failing=committer.failing or self.keystore_failing,
            subscribed=subscribed,
            span=committer.link.saved,
        )

    def _do_housekeeping(self, now: float, utc: int) -> None:
        self.admission.end_expired(now)
        self._watch_clock()
        is_retrying = self.committer.retry_quarantine()
        swept = self.committer.sweep(self._retention, utc)
        self.fleet.expired_readings += swept.readings
        if not (swept.unfinished and self.committer.failing):  # the test for room would take what the sweep needs
            self.save_counts(utc)
        self._housekeeping_due = now if swept.unfinished or is_retrying else now + _HOUSEKEEPING_INTERVAL

    def _watch_clock(self) -> None:
        """Nodes learn the time from a WELCOME. So when NTP or anyone else sets the clock, each needs a new one."""
        self.admission.clock_synchronised = bool(self._clock.synchronised())
        before, self._clock_offset = self._clock_offset, self._clock.utc() / 1000 - self._clock.now()
        if abs(step := self._clock_offset - before) > _CLOCK_STEP:
            log.warning(
                "this machine's clock was set %s by %s", "on" if step > 0 else "back", format_duration(abs(step))
            )
            for link in self.admission.sessions():
                self._send(link, [messages.encode_renew()])

    def _sort(self, verdicts: Sequence[Verdict], now: float) -> tuple[list[Opened], list[tuple[str, bytes]]]:
        """Give the pacer its frames. Return the probes, and the replies to HELLOs."""
        opened: list[Opened] = []
        probes: list[Opened] = []
        replies, welcomed = [], set()
        for verdict in verdicts:
            if isinstance(verdict, Opened):
                (probes if verdict.plaintext[:3] == messages.LONE_PROBE else opened).append(verdict)
                continue
            if not isinstance(verdict, Welcomed):
                self.fleet.rejected(verdict.route.node if verdict.route else UNKNOWN_NODES, verdict.outcome, now)
            elif verdict.reply:
                self.fleet.handshakes += 1
                welcomed.add(verdict.route)
            if verdict.route and verdict.reply:
                replies.append((verdict.route.down, verdict.reply))
        self.pacer.add(opened)
        if welcomed and any(frame.link.route in welcomed for frame in self.pacer.waiting):
            self.pacer.hurry()  # their acks must not come after the WELCOME
        return probes, replies

    def _still_live(self, opened: list[Opened], now: float) -> list[Opened]:
        for frame in opened:
            if not self.admission.is_live(frame.link) and frame.link.route.node in self.fleet.nodes:
                self.fleet.rejected(frame.link.route.node, Outcome.NO_SESSION, now)
        return [frame for frame in opened if self.admission.is_live(frame.link)]

    def _answer_probes(self, probes: list[Opened], utc: int) -> None:
        """Their filling means nothing, so it is not even decoded."""
        sequences: dict[Link, list[int]] = {}
        for probe in probes:
            self.fleet.heard(probe.link.route.node, 1, utc)
            sequences.setdefault(probe.link, []).append(probe.sequence)
        now = self._clock.now()
        for link, some in sequences.items():
            self._send_acks(link, some, link.held_us(now), None)

    def _deliver(self, opened: list[Opened], now: float, utc: int) -> None:
        batch, heard = Batch(opened, utc), self.fleet.heard
        for link, sequences in (*batch.awaiting_commit.items(), *batch.answerable.items()):
            heard(link.route.node, len(sequences), utc)
        for link in batch.pieces:
            heard(link.route.node, 1, utc)
        is_committed = bool(batch.awaiting_commit) and self._commit(batch, now, utc)
        self._acknowledge(batch.awaiting_commit if is_committed else {}, batch.answerable, _mean_reads(opened))
        if is_committed and self.admission.rotating:
            self._rotate(batch, now, utc)

    def _rotate(self, batch: Batch, now: float, utc: int) -> None:
        for link, status, _ in batch.statuses:
            if (node := link.route.node) in self.admission.rotating and self.admission.is_live(link):
                cloned = self.fleet.nodes[node].is_cloned(utc)
                self._send(link, self._rotations.after_status(link, status, now, cloned=cloned))
        self.fleet.note_keys(self._rotations.finish(utc))

    def _acknowledge(
        self, stored: dict[Link, list[int]], answerable: dict[Link, list[int]], reads: dict[Link, float]
    ) -> None:
        now = self._clock.now()
        both = stored | {link: some + stored.get(link, []) for link, some in answerable.items()}
        for link, sequences in both.items():
            receipt = link.receipt if link.wants_receipts and link in stored else None
            self._send_acks(link, sequences, link.held_us(now, reads.get(link)), receipt)

    def _send_acks(self, link: Link, sequences: list[int], held_us: int, receipt: Receipt | None) -> None:
        if len(sequences) > 1:
            self._send(link, self._acks(link, sequences, held_us, receipt))
            return
        try:  # as for nearly every frame of a large fleet
            ack = link.session.seal(messages.pack_lone_ack(sequences[0], held_us, receipt))
        except SessionSpent:
            return
        self._outgoing.append((link.route.down, ack))

    def _acks(self, link: Link, sequences: list[int], held_us: int, receipt: Receipt | None) -> list[bytes]:
        """Each fits a frame that the node can take. The session's own status may have been lost."""
        acks = messages.encode_acks(sequences, held_us, receipt)
        status = link.status or self.fleet.nodes[link.route.node].status
        if len(sequences) == 1 or not status or status.longest_frame is None:
            return acks
        if frame_size(link.session.suite, messages.pack(acks, padded=False)) <= status.longest_frame:
            return acks
        ordered, middle = sorted(sequences), len(sequences) // 2
        return [
            ack for half in (ordered[:middle], ordered[middle:]) for ack in self._acks(link, half, held_us, receipt)
        ]

    def _commit(self, batch: Batch, now: float, utc: int) -> bool:
        links = {link.route.node: link for link in batch.awaiting_commit}
        began = {node: link.began_utc for node, link in links.items()}
        reports = self.fleet.reports(batch.statuses, utc)
        changes = Changes(utc, batch.rows, batch.unreadable, reports, began, batch.results)
        if not (committed := self.committer.commit(changes)):
            return False
        self.fleet.count(committed.readings, reports)
        if batch.results or any(not link.status or status.sleeps for link, status, _ in batch.statuses):
            self._commands.hurry(node for node in links if (last := self.fleet.nodes[node].status) and last.sleeps)
        self.indexer.waiting += len(batch.rows)
        for link, status, _ in batch.statuses:
            if not link.status:
                self.admission.supersede(link, status, now)
            link.take(status, now)
            self.fleet.watch_for_clones(link, status, now, utc)
        for (node, _, outcome), count in committed.readings.items():
            stored, quarantined, conflicting, completed = (link := links[node]).receipt
            if outcome == "stored":
                conflicting += committed.conflicts.pop(node, 0)
                link.receipt = Receipt(stored + count, quarantined, conflicting, completed)
            elif outcome != "duplicate":
                link.receipt = Receipt(stored, quarantined + count, conflicting, completed)
        for node, count in committed.completed.items():
            links[node].receipt = links[node].receipt.plus(Receipt(completed=count))
        return True

    def _send(self, link: Link, encoded: Iterable[bytes]) -> None:
        try:
            for message in encoded:
                self._outgoing.append((link.route.down, link.session.seal(messages.pack_alone(message))))
        except SessionSpent:  # missing its acks, the node will start a new one
            pass

    def _send_commands(self) -> None:
        for link, plaintexts in self._commands.poll(self._clock.now(), self._clock.utc()):
            with suppress(SessionSpent):
                self._outgoing += [(link.route.down, link.session.seal(plaintext)) for plaintext in plaintexts]
        if self._commands.has_open:  # a command ends older sessions
            self.pacer.waiting = self._still_live(self.pacer.waiting, self._clock.now())

    def _check_keys(self) -> bool:
        """Take up what the key commands have changed, and return True if there was anything."""
        now = self._clock.now()
        if now < self._keys_due:
            return False
        self._keys_due = now + _KEY_CHECK_INTERVAL
        try:
            if (keys := self._assignment.refresh()) is not None:
                self._new_keys = keys
            if (keys := self._new_keys) is not None:
                self.fleet.serve(keys, self._store.reader)
        except StoreError as error:
            if not self.keystore_failing:
                log.error("cannot read the keystore: %s; admitting nothing, since a node may be revoked", error.reason)
            self.keystore_failing, self.pacer.waiting = True, []
            self.admission.hellos.clear()
            return False
        if self.keystore_failing:
            log.info("the keystore can be read again")
        self.keystore_failing, self._new_keys = False, None
        if keys is None:
            return False
        for link in self.admission.set_keys(keys):
            self._send(link, [messages.encode_renew()])
        self.pacer.waiting = self._still_live(self.pacer.waiting, now)
        return True


def _mean_reads(opened: list[Opened]) -> dict[Link, float]:
    """Of the sessions whose frames have not all waited equally long. A node counts an ack's `held` for each frame."""
    reads: dict[Link, list[float]] = {frame.link: [] for frame in opened if frame.read != frame.link.heard}
    for frame in opened if reads else ():
        if frame.link in reads:
            reads[frame.link].append(frame.read)
    return {link: sum(times) / len(times) for link, times in reads.items()}
