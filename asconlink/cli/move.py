import logging
from pathlib import Path

import click

from asconlink.cli._shared import PATH
from asconlink_deploy.site.moving import move
from asconlink_gateway.site import Site


@click.command("move", short_help="Move a site's keys and readings into PostgreSQL.")
@click.argument("site", type=PATH)
@click.option(
    "--postgres",
    required=True,
    metavar="URL",
    envvar="ASCONLINK_POSTGRES",
    show_envvar=True,
    help="A database that holds no site. If the address has a password, use the variable.",
)
def command(site: Path, postgres: str) -> None:
    """Copy all of SITE into PostgreSQL, and switch it over. Its gateway must be stopped. Nodes need no change."""
    moved = move(Site.existing(site), postgres)
    logging.info(
        "moved %d nodes and %d readings; start the gateway, and restart any dashboard or forwarder",
        moved.nodes,
        moved.readings,
    )
    logging.info("the old files hold secrets and locations, so delete them: %s", " ".join(map(str, moved.leftovers)))
