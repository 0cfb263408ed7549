from collections.abc import Callable
from typing import Any

def fast_decode(
    form: Callable[[int, int, int | str], Any],
    sensor_of: Callable[[str], str],
    node: str,
    plaintext: bytes,
    received: int,
    /,
) -> list[tuple[Any, ...]] | None: ...
def fast_piece(plaintext: bytes, /) -> list[Any] | None:
    """The message of a plaintext that holds one piece, as `unpack` gives it. None for any other."""
