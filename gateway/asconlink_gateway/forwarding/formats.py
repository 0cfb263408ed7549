"""The forwarder's own topics, and a reading as plain JSON."""

from collections.abc import Mapping
from typing import Any

from asconlink_common.extras import to_json
from asconlink_gateway.forwarding.outlet import Message
from asconlink_gateway.forwarding.settings import ForwardSettings


def status_topic(settings: ForwardSettings) -> str:
    """No node has this name."""
    return f"{settings.prefix}/gateway/status"


def availability_topic(settings: ForwardSettings, node: str) -> str:
    return f"{settings.prefix}/{node}/availability"


def plain(reading: Mapping[str, Any], settings: ForwardSettings) -> Message:
    return Message(f"{settings.prefix}/{reading['node']}/{reading['kind']}", to_json(reading))
