"""A reading's extras on the wire: `[key, value, key, value, ...]`.

A key is a name, or a name and its unit. A value is an integer, or its digits as text. Within one plaintext each key is
spelled out once, and is its number from then on:

    [["VWC_10cm", "m3/m3"], "0.312", "RECORD", 7]    [0, "0.310", 1, 8]
"""

from collections.abc import Mapping
from typing import Any

from asconlink_common.extras import MAX_EXTRAS, MAX_NAME_BYTES, MAX_UNIT_BYTES, as_written, check_extras
from asconlink_common.protocol.cbor import Unreadable

_LARGEST_INTEGER = 2**63


def encode_extras(extra: Mapping[str, float], units: Mapping[str, str]) -> list[Any]:
    encoded: list[Any] = []
    for name, value in extra.items():
        is_small_integer = isinstance(value, int) and abs(value) < _LARGEST_INTEGER
        encoded += [name, units[name]] if name in units else name, value if is_small_integer else repr(value)
    return encoded


def decode_extras(encoded: object) -> tuple[dict[str, float], dict[str, str]]:
    """From keys that are spelled out. Raises a `TypeError` or a `ValueError`."""
    if type(encoded) is not list:
        raise Unreadable("extras")
    extra, units = dict[str, float](), dict[str, str]()
    for key, value in zip(encoded[::2], encoded[1::2], strict=True):
        if type(name := key) is list:
            name, units[name] = key
        if name in extra:
            raise Unreadable("an extra is there twice")
        extra[name] = value if type(value) is int else as_written(value)
    check_extras(extra, units)
    return extra, units


class KeyNumbers:
    """For the readings of one plaintext, in their order."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def shorten(self, encoded: list[Any]) -> None:
        for at in range(0, len(encoded), 2):
            key = encoded[at] if type(encoded[at]) is str else tuple(encoded[at])
            if key in self._numbers:
                encoded[at] = self._numbers[key]
            else:
                self._numbers[key] = len(self._numbers)


def spell_out(encoded: list[Any], keys: list[Any]) -> None:
    """Undo `KeyNumbers`. `keys` collects those of the plaintext. A number that stands for none stays."""
    is_allowed = len(encoded) <= 2 * MAX_EXTRAS
    for at in range(0, len(encoded), 2):
        if type(key := encoded[at]) is not int:
            keys.append(key if _is_short(key) else None)
        elif is_allowed and 0 <= key < len(keys) and keys[key] is not None:
            encoded[at] = keys[key]


def _is_short(key: object) -> bool:
    """Else a few frames could spell out to gigabytes."""
    parts: list[Any] = key if type(key) is list and len(key) == 2 else [key]
    return all(type(part) is str for part in parts) and len("".join(parts).encode()) <= MAX_NAME_BYTES + MAX_UNIT_BYTES
