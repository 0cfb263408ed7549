import logging
import signal
from contextlib import closing
from pathlib import Path

import click

from asconlink.cli._shared import PATH
from asconlink_deploy.backup import back_up
from asconlink_gateway.site import Site
from asconlink_gateway.storage import storage_of


@click.command("backup", short_help="Take a consistent copy of a site, also while it runs.")
@click.argument("site", type=PATH)
@click.argument("dest", type=PATH)
def command(site: Path, dest: Path) -> None:
    """Copy SITE into the new or empty folder DEST, which is then a site itself."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a half-made copy is removed
    back_up(original := Site.existing(site), dest)
    logging.info("copied %s to %s; it holds every secret and location, so guard it as you do the site", site, dest)
    if original.postgres_address():
        logging.info("the copy is in SQLite; after asconlink restore, move the site into an empty database")
    if not original.broker_folder.exists():
        logging.warning("it lacks the broker's logins (hint: take it on the host where init made the site)")
    with closing(storage_of(original).reader()) as store:
        store.damage.quiet = True
        store.look_for_lost_readings()
    store.damage.raise_if_any("the copy holds all the rest; keep your earlier backups")
