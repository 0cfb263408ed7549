"""The contracts of what decodes frames and their messages."""

import csv
import io
import json
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from asconlink_common.ciphers import SUITES
from asconlink_common.protocol import cbor, commands, frames, handshake, messages
from asconlink_common.protocol.cbor import Unreadable
from asconlink_common.protocol.limits import MAX_FRAME
from asconlink_common.protocol.outcomes import Outcome, Rejected
from asconlink_common.protocol.status import decode_status, encode_status
from asconlink_common.protocol.topics import Route
from asconlink_common.readings import check
from asconlink_common.times import INSTANTS
from asconlink_deploy.lab.local import Metrics
from asconlink_gateway.export.formats import FORMATS
from asconlink_gateway.export.table import reading_columns
from asconlink_gateway.keys.key import NodeKey
from asconlink_gateway.link.admission import Admission, Opened, RejectedFrame
from asconlink_gateway.store.rows import STATUS_COLUMNS
from asconlink_gateway.store.selection import Selection
from fuzz.seeds import (
    ATTEMPT,
    HANDLE,
    ROUTE,
    SECRET,
    encoded_record,
)
from support.records import decode_record
from support.world import EPOCH, World, weather

TAG_SIZE = 16
MAX_PLAINTEXT = MAX_FRAME - frames.DATA_HEADER_SIZE - TAG_SIZE


@contextmanager
def linked_world():
    with TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        node = world.add_node()
        world.run(0.3)
        assert node.core.client.session
        yield world, node


def frame(parse, data):
    try:
        parsed = parse(data, TAG_SIZE)
    except Rejected as rejection:
        assert rejection.outcome == Outcome.MALFORMED
        return False
    assert len(data) <= MAX_FRAME
    if isinstance(parsed, frames.Data):
        assert len(parsed.sealed) > TAG_SIZE
        assert frames.data_header(parsed.handle, parsed.sequence) + parsed.sealed == data
    else:
        assert parsed.encode() == data
    return True


def welcome(name, data):
    """No WELCOME that was made without the secret starts a session."""
    try:
        if isinstance(parsed := frames.parse_down(data, TAG_SIZE), frames.Welcome):
            handshake.Initiator(ROUTE, SECRET, ATTEMPT, name).finish(parsed)
            raise AssertionError("a forged WELCOME is taken")
    except Rejected as rejection:
        return rejection.outcome == Outcome.BAD_TAG  # it passed every check before that
    return False


def welcome_payload(name, data):
    node = handshake.Initiator(ROUTE, SECRET, ATTEMPT, name)
    # A Responder would write only well-formed payloads.
    gateway = handshake.new_exchange(name, ROUTE, SECRET, ATTEMPT, Random(0))
    gateway.read_hello(node.hello.message)
    try:
        session, (time, _) = node.finish(frames.Welcome(ATTEMPT, gateway.write_welcome(data[:MAX_FRAME]), name))
    except (Rejected, handshake.UnknownSuite):
        return False
    assert len(session.handle) == 4 and session.suite in SUITES and time in INSTANTS
    assert cbor.loads(data[:MAX_FRAME])[:3] == [session.handle, session.suite, time]
    return True


def plaintext(data):
    try:
        found = messages.unpack(data)
    except Unreadable:
        return False
    assert all(type(message[0]) is int for message in found)
    # CBOR that is cut short cannot be read. If this can, bytes were skipped that would be acknowledged and lost.
    with suppress(Unreadable):
        cbor.loads(data.rstrip(b"\0")[:-2])
        raise AssertionError("bytes after the array are ignored")
    # Compared as bytes, because NaN does not equal itself.
    encoded = [cbor.dumps(message) for message in found]
    assert [cbor.dumps(message) for message in messages.unpack(messages.pack(encoded, padded=True))] == encoded
    return True


def message(decode, check_decoded, data):
    """The decoder gets only what `unpack` would give it."""
    try:
        decoded = decode(messages.unpack(messages.pack([data], padded=False))[0])
    except Unreadable:
        return False
    check_decoded(decoded)
    return True


def check_ack(ack):
    assert ack.held_us >= 0
    # A run may be far too long to list.
    sequences = {sequence for run in ack.ranges for sequence in run[:50]}
    again = [messages.decode_ack(cbor.loads(encoded)) for encoded in messages.encode_acks(sequences, ack.held_us)]
    assert all(part.held_us == ack.held_us for part in again)
    assert [sequence for part in again for run in part.ranges for sequence in run] == sorted(sequences)


def check_new_secret(secret):
    assert len(secret) == 32
    assert messages.decode_new_secret(cbor.loads(messages.encode_new_secret(secret))) == secret


def check_command(command):
    assert commands.decode_command(cbor.loads(commands.encode_command(command))) == command


def check_result(result):
    assert len(result.output.encode()) <= commands.MAX_OUTPUT and "\0" not in result.output
    assert commands.decode_result(cbor.loads(commands.encode_result(result))) == result


def check_record(record):
    check(record.reading)
    json.dumps(record.reading.as_json(), allow_nan=False, ensure_ascii=False).encode()
    assert decode_record(cbor.loads(encoded_record(record.reading, record.id, record.clock))) == record


def check_status(status):
    assert decode_status(cbor.loads(encode_status(status))) == status


def gateway_plaintext(data):
    """An authentic frame is acknowledged whatever it holds, and the store can then be exported and opened again."""
    with linked_world() as (world, node):
        session = node.core.client.session
        sequence, sealed = session.next_sequence, session.seal(data[:MAX_PLAINTEXT] or b"\0")
        ((topic, answer),) = world.gateway.server.process([(node.up, sealed)])
        (ack,) = messages.unpack(session.open(frames.parse_down(answer, TAG_SIZE)))
        assert (topic, messages.decode_ack(ack).ranges) == (node.down, [range(sequence, sequence + 1)])

        metrics = Metrics(world.gateway.metrics())
        assert metrics.total("asconlink_store_failures_total") == 0
        world.gateway.restart()  # which tries the quarantine again
        store = world.gateway.store.reader
        readings = list(store.readings(Selection()))
        assert len(readings) == metrics.total("asconlink_readings_total", outcome="stored")
        check_export(readings, reading_columns([], messages=True))
        check_export(list(store.statuses(Selection())), STATUS_COLUMNS)
        return not store.quarantined()


def check_export(rows, columns):
    lines, table = io.StringIO(), io.StringIO()
    FORMATS["jsonl"](rows, columns, lines)
    FORMATS["csv"](rows, columns, table)
    assert [json.loads(line) for line in lines.getvalue().splitlines()] == rows
    assert [len(row) for row in csv.reader(io.StringIO(table.getvalue()))] == [len(columns)] * (len(rows) + 1)
    table.getvalue().encode()


def node_plaintext(data):
    """Whatever an authentic frame holds, the node takes it, carries on, and can start again."""
    with linked_world() as (world, node):
        client = node.core.client
        node.sample(weather())
        (in_flight,) = client.poll(node.now())
        link = world.gateway.server.admission.admit(node.up, in_flight, world.now(), world.utc()).link
        assert node.receive(node.down, link.session.seal(data[:MAX_PLAINTEXT] or b"\0")) == Outcome.ACCEPTED
        world.run(0.3)
        secret = node.core.secret.current
        node.restart()
        assert node.core.secret.current == secret
    return True


def admission(name, data):
    """No frame that was made without the session's keys is opened, and none harms the session."""
    gate = Admission(ROUTE.prefix, Random(0), experiment=False)
    gate.set_keys({"pi": NodeKey("pi", "ascon-128", SECRET, handshake=name), "old": NodeKey("old", "ascon-128", None)})
    node = handshake.Initiator(ROUTE, SECRET, ATTEMPT, name)
    session, _ = node.finish(frames.parse_down(gate.admit(ROUTE.up, node.hello.encode(), 0, EPOCH).reply, TAG_SIZE))
    data = data.replace(HANDLE, session.handle, 1)

    for other, outcome in (("old", Outcome.REVOKED), ("stranger", Outcome.UNKNOWN_NODE)):
        assert gate.admit(Route(ROUTE.prefix, other).up, data, 0, EPOCH).outcome in (outcome, Outcome.MALFORMED)
    verdict = gate.admit(ROUTE.up, data, 0, EPOCH)
    assert isinstance(verdict, RejectedFrame)
    assert verdict.reply in (None, frames.Refused(data[1:5], frames.Refusal.WRONG_SECRET).encode())
    assert isinstance(gate.admit(ROUTE.up, session.seal(b"\x80\x80"), 0, EPOCH), Opened)
    return verdict.outcome == Outcome.BAD_TAG  # it passed every check before that
