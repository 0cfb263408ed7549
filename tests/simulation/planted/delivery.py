"""Bugs in sealing, delivery, time and rotation."""

from collections import Counter
from contextlib import suppress

from asconlink_common.protocol import messages, session
from asconlink_common.protocol.outcomes import Outcome, Rejected
from asconlink_common.protocol.packing import Packer
from asconlink_common.protocol.replay import ReplayWindow
from asconlink_common.protocol.session import Direction, Session
from asconlink_gateway.link import admission, peer
from asconlink_gateway.link.committer import Committer
from asconlink_gateway.link.rotation import Rotations
from asconlink_gateway.link.server import Server
from asconlink_gateway.store.rows import RECEIVED, TIME
from asconlink_gateway.store.sqlite.backend import SqliteBackend
from asconlink_gateway.store.writer import Changes, Committed
from asconlink_node.link.client import Client
from asconlink_node.link.clock import NodeClock
from asconlink_node.outbox import Outbox
from asconlink_node.outbox.metadata import Position
from asconlink_node.sampling.collector import Collector
from simulation.planted.bug import caught_by
from simulation.watches.commands import AT_MOST_ONCE, TRUE_STATE
from simulation.watches.link import HELLOS
from simulation.watches.store import EXACTLY_ONCE

NO_DELIVERY = "a failing card stops no delivery"


@caught_by("readings leave only when committed")
def ack_before_commit(patch):
    real, waiting = Committer.commit, {}

    def commit_one_batch_late(committer, changes):
        earlier, waiting[committer] = waiting.get(committer, Changes(0)), changes
        return real(committer, earlier) and Committed(Counter(), Counter(), Counter())

    patch.setattr(Committer, "commit", commit_one_batch_late)


@caught_by("forgeries change nothing", "only copies count as replays")
def mark_the_nonce_before_the_tag(patch):
    def open_frame(self, frame):
        if not self._seen.claim(frame.sequence):
            raise Rejected(Outcome.REPLAY)
        way = self._incoming
        with suppress(session.InvalidTag):
            return way.cipher.decrypt(way.nonce(frame.sequence), frame.sealed, frame.header + way.topic)
        raise Rejected(Outcome.BAD_TAG)

    patch.setattr(Session, "open", open_frame)


@caught_by("the node's secret is in the keystore")
def promote_a_secret_on_send(patch):
    def after_status(self, link, status, now, cloned):
        key = self._admission.key_of(link)
        if key.next_secret is None:
            return []
        self._keystore.backend.changes += 1  # so that the gateway reads the keys again
        self._keystore.promote({key.name: key.next_secret}, link.began_utc)
        return [messages.encode_new_secret(key.next_secret)]

    patch.setattr(Rotations, "after_status", after_status)


@caught_by("the node's secret is in the keystore", AT_MOST_ONCE, TRUE_STATE)
def save_a_secret_without_flushing(patch):
    """The journal of commands is saved in the same way."""
    patch.setattr("asconlink_common.disk.sync", lambda path: None)


@caught_by("frames are accepted once", "replays leave a node alone")
def forget_the_replay_window(patch):
    patch.setattr(ReplayWindow, "claim", lambda self, sequence: True)


@caught_by("only copies count as replays")
def reject_frames_that_come_out_of_order(patch):
    real = ReplayWindow.claim
    patch.setattr(ReplayWindow, "claim", lambda self, sequence: sequence >= self._newest and real(self, sequence))


@caught_by("nonces are unique", during="wear_a_session_out")
def keep_16_bits_of_the_sequence_number(patch):
    real = Direction.nonce
    patch.setattr(Direction, "nonce", lambda self, sequence: real(self, sequence % 2**16))


@caught_by("sealing stops", during="wear_a_session_out")
def seal_without_end(patch):
    patch.setattr(session, "REFUSE_AFTER_FRAMES", 2**24)


@caught_by("restored cards deliver", EXACTLY_ONCE, NO_DELIVERY)
def count_record_ids_from_the_outbox(patch):
    real = Collector.add_live

    def add_live(self, sample, sampled_at, wall_clock, expendable):
        positions = self._outbox.metadata.positions
        self._live_id = positions.get("next id", Position()).readings
        positions["next id"] = Position(self._live_id + 1)
        self._outbox.save_by(sampled_at)
        real(self, sample, sampled_at, wall_clock, expendable=expendable)

    patch.setattr(Collector, "add_live", add_live)


@caught_by(EXACTLY_ONCE, "restored cards deliver", "losses are counted")
def flush_the_outbox_late(patch):
    real = Outbox.add
    patch.setattr(Outbox, "add", lambda self, entry, sampled_at: real(self, entry, sampled_at + 20))


@caught_by("no reading looks newer")
def take_the_offset_from_the_middle_of_the_handshake(patch):
    real = NodeClock.hear_gateway

    def hear_gateway(self, time, took, now):
        real(self, time._replace(instant=time.instant + round(took * 500)), took, now)

    patch.setattr(NodeClock, "hear_gateway", hear_gateway)


@caught_by("sessions are bounded", during="restart_over_and_over")
def keep_every_session(patch):
    patch.setattr(peer, "_MAX_ACTIVE", 1000)


@caught_by("revocation holds", during="revoke_a_busy_node")
def look_at_the_keystore_rarely(patch):
    patch.setattr("asconlink_gateway.link.server._KEY_CHECK_INTERVAL", 10)


@caught_by("an old capture adds nothing")
def let_a_hello_mark_its_node_alive(patch):
    real = Server.process

    def process(self, batch):
        for topic, frame in batch:
            if frame[:1] in HELLOS and (name := topic.split("/")[1]) in self.fleet.nodes:
                self.fleet.heard(name, 1, self._clock.utc())
        return real(self, batch)

    patch.setattr(Server, "process", process)


@caught_by("none needs an experiment", during="try_the_suite_none")
def allow_none_everywhere(patch):
    patch.setattr(admission, "UNPROTECTED_SUITE", "")


@caught_by("changes are rejected", "replays leave a node alone", NO_DELIVERY)
def skip_the_tag_of_a_short_frame(patch):
    real = Session.open
    patch.setattr(Session, "open", lambda self, frame: b"\x80\x80" if len(frame.sealed) < 30 else real(self, frame))


@caught_by("right times stay right")
def date_no_reading_later_than_its_arrival(patch):
    real = SqliteBackend.insert_readings

    def add_readings(self, rows):
        return real(self, [(*row[:TIME], min(row[TIME], row[RECEIVED]), *row[RECEIVED:]) for row in rows])

    patch.setattr(SqliteBackend, "insert_readings", add_readings)


@caught_by("right times stay right")
def believe_every_welcome(patch):
    patch.setattr("asconlink_node.link.clock._beats", lambda *witnesses: True)


@caught_by("losses are counted")
def keep_no_manifest(patch):
    patch.setattr("asconlink_node.outbox.storage.write_manifest", lambda path, manifest, flush: False)


@caught_by(NO_DELIVERY, during="make_a_card_unreadable")
def wait_for_the_card_to_be_readable(patch):
    real = Outbox._read_on

    def read_on(self, most):
        found = real(self, most)
        return {} if self._is_unreadable else found

    patch.setattr(Outbox, "_read_on", read_on)


@caught_by("changes are rejected", "readings leave only when committed")
def pack_against_the_first_model(patch):
    real = Packer.pack

    def pack(self, record):
        first, packed = dict(self._models), real(self, record)
        self._models = {form: (model[0], *first.get(form, model)[1:]) for form, model in self._models.items()}
        return packed

    patch.setattr(Packer, "pack", pack)


@caught_by(EXACTLY_ONCE, "restored cards deliver", NO_DELIVERY)
def rest_through_a_new_session(patch):
    def is_resting(self):
        self.has_rested = getattr(self, "has_rested", False) or (self._rhythm.is_metered and self._is_unanswered)
        return self.has_rested

    patch.setattr(Client, "_is_resting", property(is_resting))


@caught_by("readings leave only when committed")
def forget_the_readings_beside_a_lost_status(patch):
    real = Client._requeue

    def requeue(self, lost, now):
        for payload in lost:
            if payload.status:
                self._frames.acknowledge(payload.entries, now)
        real(self, [payload._replace(entries={}) if payload.status else payload for payload in lost], now)

    patch.setattr(Client, "_requeue", requeue)
