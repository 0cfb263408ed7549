"""The other Ascons on PyPI, where they are installed."""

import importlib
import logging
from typing import Any, NamedTuple, Self

from asconlink_common.errors import Failure

log = logging.getLogger(__name__)

PURE_PEER, FAST_PEER = "ascon (PyPI)", "fast-ascon"


class Peers(NamedTuple):
    pure: Any
    fast: Any

    @classmethod
    def installed(cls) -> Self:
        return cls(
            _module("ascon", "install asconlink with its extra [bench]"),
            _module("fast-ascon", "run pip install fast-ascon, which may need a Rust compiler"),
        )


def require_same(who: str, theirs: object, ours: object) -> None:
    if theirs != ours:
        raise Failure(f"{who} gave a wrong answer, so its time means nothing")


def _module(package: str, hint: str) -> Any:
    try:
        return importlib.import_module(package.replace("-", "_"))
    except ImportError:
        log.warning("PyPI's %s is not installed, so it is left out (hint: %s)", package, hint)
        return None
