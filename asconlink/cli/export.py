import logging
import sys
from contextlib import closing
from pathlib import Path

import click

from asconlink.cli._shared import PATH, Parsed
from asconlink_common.database import failing_as
from asconlink_common.errors import BadInput
from asconlink_common.protocol.topics import parse_node_name
from asconlink_common.readings import KINDS
from asconlink_common.times import parse_instant
from asconlink_gateway.export import FORMATS, LOCATION_FORMATS, export
from asconlink_gateway.queries import Selection
from asconlink_gateway.site import Site
from asconlink_gateway.storage import storage_of

_TIME = Parsed("time", parse_instant)


@click.command("export", short_help="Stream stored readings to stdout.")
@click.argument("site", type=PATH)
@click.option(
    "--node", "nodes", type=Parsed("name", parse_node_name), multiple=True, help="Only this node. Repeatable."
)
@click.option(
    "--kind",
    "kinds",
    type=click.Choice([*KINDS, "status"]),
    multiple=True,
    help="Only this kind. status gives the nodes' history. Repeatable.",
)
@click.option("--since", type=_TIME, help="From this ISO 8601 time on. It is UTC unless it names a zone.")
@click.option("--until", type=_TIME, help="Before this time.")
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="jsonl", show_default=True)
def command(
    site: Path, nodes: tuple[str, ...], kinds: tuple[str, ...], since: int | None, until: int | None, form: str
) -> None:
    """Print the readings of SITE in order of time. The gateway may be running."""
    if since is not None and until is not None and since > until:
        raise BadInput("--since is later than --until")
    if form in LOCATION_FORMATS:
        if others := ", ".join(sorted(set(kinds) - {"location"})):
            misfit = BadInput(f"{form} holds only locations", f"choose jsonl or csv for {others}")
            if "location" not in kinds:
                raise misfit
            logging.warning("%s", misfit)
        kinds = ("location",)
    selection = Selection(nodes or None, kinds or None, since, until)
    storage = storage_of(Site.existing(site))
    with closing(storage.reader()) as store, failing_as(f"the export of {storage} is incomplete"):
        count = export(store, selection, form, sys.stdout)
        store.look_for_lost_readings()
    store.damage.raise_if_any(f"all that can be read was exported, {count} rows; see asconlink doctor {site}")
    if not count:
        logging.info("the store holds nothing%s", "" if selection == Selection() else " that matches")
