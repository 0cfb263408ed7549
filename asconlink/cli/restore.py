import logging
import signal
from pathlib import Path

import click

from asconlink.cli._shared import PATH
from asconlink_common.errors import BadInput
from asconlink_deploy.key_merge import CAME_BACK, FROM_BUNDLE
from asconlink_deploy.restore import restore
from asconlink_gateway.site import Site


@click.command("restore", short_help="Restore a backup, and keep newer keys and revocations.")
@click.argument("backup", type=PATH)
@click.argument("site", type=PATH)
def command(backup: Path, site: Path) -> None:
    """Put the readings of BACKUP into SITE, which may be damaged or gone. Its gateway must be stopped.

    Keys and revocations that are newer than the backup stay. What is replaced is kept in SITE/before-restore-N.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a half-made draft is removed
    if not backup.is_dir():
        raise BadInput(f"there is no backup at {backup}", "name the folder that asconlink backup made")
    done = restore(Site.existing(backup), site)
    logging.info("restored %d readings into %s; repeat any erase since the backup", done.readings, site)
    if done.newer_keys:
        logging.info("kept the site's newer key or revocation of: %s", " ".join(done.newer_keys))
    if done.kept_settings:
        logging.info("kept these, which differ from the backup's: %s", " ".join(map(str, done.kept_settings)))
    if done.set_aside:
        logging.info(
            "what was replaced is in %s, with any later readings; it holds secrets and locations", done.set_aside
        )
    for note, nodes in done.notes.items():
        hint = "" if note in (CAME_BACK, FROM_BUNDLE) else " (hint: enroll --replace each that should have access)"
        logging.warning("%s: %s%s", note, " ".join(nodes), hint)
    if done.revocations_unknown:
        logging.warning(
            "REVOCATIONS SINCE THE BACKUP MAY BE UNKNOWN: before you start the gateway, revoke each node that was"
            " revoked or replaced since, and then delete %s; a node that was rotated since needs enroll --replace",
            Site(site).backup_note,
        )
    if done.left_postgres:
        logging.warning(
            "the site is in SQLite now, and %s is left as it was: move the site into an empty database,"
            " and copy gateway.toml to each gateway's host before any of them starts",
            done.left_postgres,
        )
