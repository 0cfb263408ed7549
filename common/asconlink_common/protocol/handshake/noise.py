"""The Noise handshake: Noise_NNpsk0_25519_ChaChaPoly_SHA256, with the node's secret as the pre-shared key.

    -> psk, e
    <- e, ee

It has forward secrecy. After a restart a gateway answers all its nodes at once, and a library that knows every pattern
spends much of its time on being general. A test holds both ends to `noiseprotocol`, byte for byte.
"""

from hashlib import sha256

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from asconlink_common.protocol.handshake.exchange import LABEL
from asconlink_common.protocol.outcomes import Outcome, Rejected
from asconlink_common.protocol.session import Derivation

PATTERN = b"Noise_NNpsk0_25519_ChaChaPoly_SHA256"
_KEY_SIZE = 32
_FIRST_HASH = sha256(PATTERN).digest()  # the name is longer than a hash
_FIRST_NONCE = bytes(12)  # no key here seals a second message
_SHA256 = SHA256()


class NoiseExchange:
    def __init__(self, secret: bytes, prologue: bytes) -> None:
        self._chaining_key = self._hash = _FIRST_HASH
        self._mix_hash(prologue)
        self._mix_hash(self._mix_key(secret))  # Noise's third output, a key, is replaced before any use

    def write_hello(self) -> bytes:
        self._ephemeral, ours = _new_key_pair()
        sealed = self._seal(self._mix_public_key(ours), b"")
        self._mix_hash(sealed)
        return ours + sealed

    def read_hello(self, message: bytes) -> None:
        self._theirs, sealed = message[:_KEY_SIZE], message[_KEY_SIZE:]
        self._open(self._mix_public_key(self._theirs), sealed)
        self._mix_hash(sealed)

    def write_welcome(self, payload: bytes) -> bytes:
        ephemeral, ours = _new_key_pair()
        self._mix_public_key(ours)
        shared = _shared_secret(ephemeral, self._theirs, Outcome.MALFORMED)
        return ours + self._seal(self._mix_key(shared), payload)

    def read_welcome(self, message: bytes) -> bytes:
        theirs, sealed = message[:_KEY_SIZE], message[_KEY_SIZE:]
        self._mix_public_key(theirs)
        shared = _shared_secret(self._ephemeral, theirs, Outcome.BAD_TAG)
        return self._open(self._mix_key(shared), sealed)

    def derivations(self, suite: str) -> tuple[Derivation, Derivation]:
        up, down = _hkdf(self._chaining_key, b"")
        return derivation(up, suite), derivation(down, suite)

    def _mix_hash(self, data: bytes) -> None:
        self._hash = sha256(self._hash + data).digest()

    def _mix_key(self, material: bytes) -> bytes:
        """Return the key for the next payload."""
        self._chaining_key, key = _hkdf(self._chaining_key, material)
        return key

    def _mix_public_key(self, public_key: bytes) -> bytes:
        self._mix_hash(public_key)
        return self._mix_key(public_key)

    def _seal(self, key: bytes, payload: bytes) -> bytes:
        return ChaCha20Poly1305(key).encrypt(_FIRST_NONCE, payload, self._hash)

    def _open(self, key: bytes, sealed: bytes) -> bytes:
        try:
            return ChaCha20Poly1305(key).decrypt(_FIRST_NONCE, sealed, self._hash)
        except InvalidTag:
            raise Rejected(Outcome.BAD_TAG) from None


def derivation(noise_key: bytes, suite: str) -> Derivation:
    info = LABEL + b" " + suite.encode()
    return lambda suffix, size: HKDF(_SHA256, size, salt=None, info=info + suffix).derive(noise_key)


def _new_key_pair() -> tuple[X25519PrivateKey, bytes]:
    private_key = X25519PrivateKey.generate()
    return private_key, private_key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)


def _shared_secret(ours: X25519PrivateKey, theirs: bytes, failure: Outcome) -> bytes:
    try:
        return ours.exchange(X25519PublicKey.from_public_bytes(theirs))
    except ValueError:  # a public key of low order
        raise Rejected(failure) from None


def _hkdf(chaining_key: bytes, material: bytes) -> tuple[bytes, bytes]:
    """Noise's HKDF is that of RFC 5869, with the chaining key as the salt and no info."""
    output = HKDF(_SHA256, 2 * _KEY_SIZE, salt=chaining_key, info=None).derive(material)
    return output[:_KEY_SIZE], output[_KEY_SIZE:]
