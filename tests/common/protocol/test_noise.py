"""Both ends of the Noise handshake do what `noiseprotocol` does."""

from unittest import mock

import pytest
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st
from noise.connection import NoiseConnection
from noise.functions.keypair import KeyPair

from asconlink_common.protocol.handshake.noise import PATTERN, NoiseExchange, derivation
from asconlink_common.protocol.outcomes import Outcome, Rejected

KEYS = st.binary(min_size=32, max_size=32)
SECRET = bytes(range(32))
LOW_ORDER = [point.to_bytes(32, "little") for point in (0, 1, 2**255 - 20)]


def reference(secret, prologue, *, initiator=False):
    noise = NoiseConnection.from_name(PATTERN)
    (noise.set_as_initiator if initiator else noise.set_as_responder)()
    noise.set_psks(psk=secret)
    noise.set_prologue(prologue)
    noise.start_handshake()
    return noise


def with_ephemeral(key):
    return mock.patch.object(X25519PrivateKey, "generate", return_value=X25519PrivateKey.from_private_bytes(key))


def spoiled(message):
    flipped = ((int.from_bytes(message) ^ 1 << bit).to_bytes(len(message)) for bit in range(8 * len(message)))
    return *flipped, message[:-1], message[:32], message + b"\0"


def outcome_of(step, *arguments):
    with pytest.raises(Rejected) as rejection:
        step(*arguments)
    return rejection.value.outcome


@settings(max_examples=50, deadline=None)
@given(secret=KEYS, keys=st.tuples(KEYS, KEYS), prologue=st.binary(max_size=200), payload=st.binary(max_size=200))
def test_the_messages_and_keys_are_the_same(secret, keys, prologue, payload):
    node, gateway = NoiseExchange(secret, prologue), NoiseExchange(secret, prologue)
    initiator, responder = reference(secret, prologue, initiator=True), reference(secret, prologue)
    with with_ephemeral(keys[0]):
        hello = node.write_hello()
        assert hello == initiator.write_message()
    gateway.read_hello(hello)
    responder.read_message(hello)
    with with_ephemeral(keys[1]):
        welcome = gateway.write_welcome(payload)
        assert welcome == responder.write_message(payload)
    assert node.read_welcome(welcome) == initiator.read_message(welcome) == payload
    ways = initiator.noise_protocol.cipher_state_encrypt, initiator.noise_protocol.cipher_state_decrypt
    expected = [derivation(way.k, "ascon-128")(b"", 32) for way in ways]
    for end in node, gateway:
        assert [derive(b"", 32) for derive in end.derivations("ascon-128")] == expected


def test_each_message_has_a_new_ephemeral_key():
    hellos = [NoiseExchange(SECRET, b"").write_hello() for _ in range(3)]
    keys = {hello[:32] for hello in hellos}
    for _ in range(3):
        (gateway := NoiseExchange(SECRET, b"")).read_hello(hellos[0])
        keys.add(gateway.write_welcome(b"")[:32])
    assert len(keys) == 6


def test_both_reject_a_spoiled_hello_another_secret_and_another_prologue():
    hello = NoiseExchange(SECRET, b"pi").write_hello()
    cases = [(SECRET, b"pi", wrong) for wrong in spoiled(hello)]
    for secret, prologue, message in (*cases, (bytes(32), b"pi", hello), (SECRET, b"other", hello)):
        with pytest.raises((InvalidTag, ValueError)):
            reference(secret, prologue).read_message(message)
        assert outcome_of(NoiseExchange(secret, prologue).read_hello, message) == Outcome.BAD_TAG


def test_a_node_rejects_a_spoiled_welcome_one_of_low_order_and_one_for_another_hello():
    def waiting_node(key=bytes(32)):
        with with_ephemeral(key):
            return (node := NoiseExchange(SECRET, b"pi")), node.write_hello()

    (responder := reference(SECRET, b"pi")).read_message(waiting_node()[1])
    welcome = bytes(responder.write_message(b"!"))
    assert waiting_node()[0].read_welcome(welcome) == b"!"
    for wrong in (*spoiled(welcome), *(point + welcome[32:] for point in LOW_ORDER)):
        assert outcome_of(waiting_node()[0].read_welcome, wrong) == Outcome.BAD_TAG
    assert outcome_of(waiting_node(SECRET)[0].read_welcome, welcome) == Outcome.BAD_TAG


@pytest.mark.parametrize("point", LOW_ORDER)
def test_a_public_key_of_low_order_gets_no_welcome(point):
    initiator = reference(SECRET, b"", initiator=True)
    initiator.noise_protocol.handshake_state.e = mock.Mock(KeyPair, public_bytes=point)
    (gateway := NoiseExchange(SECRET, b"")).read_hello(bytes(initiator.write_message()))
    assert outcome_of(gateway.write_welcome, b"") == Outcome.MALFORMED
