"""One node for each source of the demo."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from asconlink_common.errors import BadInput
from asconlink_common.protocol.topics import GATEWAY
from asconlink_node.sources.devices.discovery import Discovery
from asconlink_node.sources.registry import SIMULATED_TYPES, open_source
from asconlink_node.sources.spec import AUTO, SourceSpec, parse_spec


class Role(NamedTuple):
    node: str
    options: list[str]
    endless: bool
    reads_stdin: bool


def cast(sources: Sequence[str]) -> list[Role]:
    """Every source is checked here, before anything is started or created."""
    roles: list[Role] = []
    for text in sources or SIMULATED_TYPES:
        spec = parse_spec(text)
        endless = _is_sensor(spec)
        pace = ["--interval=1"] if endless and spec.interval is None else []
        name = _free_name(spec, taken={GATEWAY, "broker", "dashboard", *(role.node for role in roles)})
        options = [f"--source={text}", "--until-done", "--status-interval=1", *pace]
        roles.append(Role(name, options, endless, reads_stdin=spec.where == "-"))
    if sum(role.reads_stdin for role in roles) > 1:
        raise BadInput("only one source can read standard input")
    return roles


def _is_sensor(spec: SourceSpec) -> bool:
    logging.disable(logging.WARNING)  # its node will say what there is to say about it
    try:
        if spec.type == AUTO:
            if not Discovery(spec).new_sources():
                raise Discovery.NOTHING_FOUND
            return True
        return open_source(spec).nature == "sensor"
    finally:
        logging.disable(logging.NOTSET)


def _free_name(spec: SourceSpec, taken: set[str]) -> str:
    for wish in (spec.name, Path(spec.where or "").stem, spec.type, "node"):
        if stem := re.sub(r"[^a-z0-9]+", "-", (wish or "").lower()).strip("-")[:24].rstrip("-"):
            break
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name
