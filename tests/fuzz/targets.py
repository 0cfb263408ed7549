"""Every decoder's contract as a function of bytes, for the property tests and the fuzzer.

A target returns True if the input was accepted, and False if it was refused in the documented way. Whatever it raises
is a bug. No state outlives a call, so one saved input is enough to repeat a finding.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from asconlink_common.address import parse_address
from asconlink_common.ciphers import SUITES
from asconlink_common.protocol import cbor, commands, frames, messages
from asconlink_common.protocol.frames import ASCON, NOISE
from asconlink_common.protocol.handshake import fits
from asconlink_common.protocol.status import decode_status
from asconlink_common.times import parse_duration, parse_instant
from asconlink_node.sources.spec import parse_spec
from fuzz import inputs, link
from fuzz.seeds import (
    ACK,
    ANSWERS,
    ASCON_BUNDLE,
    ASCON_HELLO,
    BUNDLE,
    COMMAND,
    DATA,
    DOWN,
    EACH_KIND,
    GATEWAY_SETTINGS,
    GPSD_LOG,
    HANDLE,
    HELLO,
    JSON_LINES,
    NEW_SECRET,
    NODE_SETTINGS,
    NOTES_SEED,
    OWNTRACKS,
    PASSWORDS,
    RADIO,
    RECORDS,
    RESULT,
    SENTENCES,
    SMALL_STATUS,
    SPECS,
    STATUS,
    STORED_TEXTS,
    TABLES,
    TABLES_WITH_OPTIONS,
    TRACK,
    UP,
    encoded_record,
    sentence,
)
from support.records import decode_record, pieces_agree, rows_agree, statuses_agree
from support.shapes import columns_agree, stored_message
from support.world import EPOCH, location, weather

_MEASURED = messages.pack([encoded_record(weather()), encoded_record(location())], padded=True)
_PIECES = [
    messages.pack([cbor.dumps([messages.PIECE, 0, 2, b"part", *more])], padded=True) for more in ([], [b"digest"])
]


def _shapes(data):
    text = data.decode(errors="replace")
    taken = [columns_agree(kind, [text]) for kind in ("custom", "weather", "message")]
    columns_agree("message", [stored_message("a/b", text)])
    return any(taken)


def _payloads(handshake):
    return [cbor.dumps([HANDLE, suite, EPOCH]) for suite in SUITES if fits(suite, handshake)]


class Target(NamedTuple):
    run: Callable[[bytes], bool]
    seeds: list[bytes]  # all of which it accepts
    is_cbor: bool = False
    is_slow: bool = False  # it makes databases for each input


TARGETS = {
    "frame_up": Target(partial(link.frame, frames.parse_up), [HELLO, ASCON_HELLO, DATA]),
    "frame_down": Target(partial(link.frame, frames.parse_down), [*ANSWERS, DATA]),
    "welcome_payload": Target(partial(link.welcome_payload, NOISE), _payloads(NOISE), is_cbor=True),
    "ascon_welcome_payload": Target(partial(link.welcome_payload, ASCON), _payloads(ASCON), is_cbor=True),
    "welcome": Target(partial(link.welcome, NOISE), ANSWERS[:1]),
    "ascon_welcome": Target(partial(link.welcome, ASCON), ANSWERS[-1:]),
    "plaintext": Target(link.plaintext, [*UP, *DOWN, messages.pack(RECORDS, padded=True)], is_cbor=True),
    "ack": Target(partial(link.message, messages.decode_ack, link.check_ack), [ACK], is_cbor=True),
    "new_secret": Target(
        partial(link.message, messages.decode_new_secret, link.check_new_secret), [NEW_SECRET], is_cbor=True
    ),
    "command": Target(partial(link.message, commands.decode_command, link.check_command), [COMMAND], is_cbor=True),
    "result": Target(partial(link.message, commands.decode_result, link.check_result), [RESULT], is_cbor=True),
    "record": Target(partial(link.message, decode_record, link.check_record), RECORDS, is_cbor=True),
    "fast_decode": Target(rows_agree, [_MEASURED, *EACH_KIND], is_cbor=True),
    "fast_piece": Target(pieces_agree, _PIECES, is_cbor=True),
    "fast_status": Target(statuses_agree, [messages.pack_alone(SMALL_STATUS)], is_cbor=True),
    "shapes": Target(_shapes, STORED_TEXTS),
    "status": Target(partial(link.message, decode_status, link.check_status), [STATUS, SMALL_STATUS], is_cbor=True),
    "gateway_plaintext": Target(link.gateway_plaintext, UP, is_cbor=True, is_slow=True),
    "node_plaintext": Target(link.node_plaintext, DOWN, is_cbor=True, is_slow=True),
    "admission": Target(partial(link.admission, NOISE), [HELLO, ASCON_HELLO, DATA]),
    "ascon_admission": Target(partial(link.admission, ASCON), [HELLO, ASCON_HELLO, DATA]),
    "bundle": Target(inputs.bundle, [BUNDLE, ASCON_BUNDLE]),
    "node_settings": Target(inputs.node_settings, NODE_SETTINGS),
    "gateway_settings": Target(inputs.gateway_settings, [GATEWAY_SETTINGS]),
    "source_spec": Target(partial(inputs.argument, parse_spec, inputs.check_spec), SPECS),
    "address": Target(
        partial(inputs.argument, parse_address, inputs.check_address), [b"pi.example:1883", b"[fe80::1%eth0]:80"]
    ),
    "duration": Target(
        partial(inputs.argument, parse_duration, inputs.check_duration), [b"10", b"250ms", b".5 h", b"1e-3"]
    ),
    "instant": Target(
        partial(inputs.argument, parse_instant, inputs.check_instant), [b"2024-06-09", b"2024-06-09T11:40:00.1+02:00"]
    ),
    "password_lines": Target(inputs.password_lines, [PASSWORDS]),
    "outbox_row": Target(inputs.outbox_row, [inputs.row_seed()], is_slow=True),
    "outbox_notes": Target(inputs.outbox_notes, [NOTES_SEED], is_slow=True),
    "csv": Target(partial(inputs.reader, "csv"), TABLES),
    "csv_with_options": Target(inputs.csv_with_options, TABLES_WITH_OPTIONS),
    "nmea": Target(partial(inputs.reader, "nmea"), [b"".join(map(sentence, SENTENCES))]),
    "nmea_with_checksums": Target(inputs.nmea_with_checksums, [b"\n".join(SENTENCES)]),
    "gpx": Target(partial(inputs.reader, "gpx"), [TRACK]),
    "jsonl": Target(partial(inputs.reader, "jsonl"), JSON_LINES),
    "rtl_433": Target(partial(inputs.reader, "rtl_433"), [RADIO]),
    "gpsd_log": Target(partial(inputs.reader, "jsonl", options=b"format=gpsd"), [GPSD_LOG]),
    "owntracks": Target(partial(inputs.reader, "owntracks"), [OWNTRACKS]),
    "any_file": Target(
        partial(inputs.reader, None), [TABLES[0], sentence(SENTENCES[0]), TRACK, JSON_LINES[0], GPSD_LOG, OWNTRACKS]
    ),
}
