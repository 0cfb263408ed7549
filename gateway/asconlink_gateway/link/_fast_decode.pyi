from collections.abc import Callable
from typing import Any

def fast_decode(form: Callable[..., Any], node: str, plaintext: bytes, received: int, /) -> list[list[Any]] | None: ...
