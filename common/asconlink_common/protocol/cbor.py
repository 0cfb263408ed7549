"""CBOR as the link uses it: one plain tree of numbers, strings, arrays and maps, with no tags."""

import io
from typing import Any, NoReturn

import cbor2


class Unreadable(ValueError):
    """An authentic message that this version cannot understand."""


class _NoTags(dict[int, Any]):
    """Tags would let a stolen node make the gateway compile patterns or expand shared references."""

    def __missing__(self, tag: int) -> NoReturn:
        raise Unreadable(f"CBOR tag {tag}")


def _strictest_options() -> dict[str, Any]:
    options: dict[str, Any] = {"semantic_decoders": _NoTags()}
    try:
        cbor2.loads(b"\0", **options)
    except TypeError:  # cbor2 5, the newest that installs on a 32-bit Pi without Rust, cannot turn its tags off
        return {}
    return options


_OPTIONS = _strictest_options()
_LEAVES = (int, float, str, bytes, bool, type(None))


def dumps(value: object) -> bytes:
    return cbor2.dumps(value)


def loads(data: bytes) -> Any:
    stream = io.BytesIO(data)  # `cbor2.loads` would ignore what follows the item
    try:
        value = cbor2.load(stream, **_OPTIONS)
    except Exception as error:  # cbor2 5 lets the errors of its tag decoders through
        raise Unreadable("not plain CBOR") from error
    if stream.tell() != len(data) or not (_OPTIONS or _is_plain(value, len(data))):
        raise Unreadable("not one item of plain CBOR")
    return value


def _is_plain(value: object, size: int) -> bool:
    """Each item takes a byte. That bound ends the walk of a structure that holds itself."""
    items = [value]
    for item in items:
        if type(item) is list:
            items += item
        elif type(item) is dict:
            items += [*item, *item.values()]
        elif type(item) not in _LEAVES:
            return False
        if len(items) > size:
            return False
    return True
