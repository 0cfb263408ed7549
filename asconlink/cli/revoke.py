import logging
from pathlib import Path

import click

from asconlink.cli._shared import PATH
from asconlink_deploy.enrolment import revoke
from asconlink_gateway.site import Site


@click.command("revoke", short_help="Shut nodes out of the gateway and the broker.")
@click.argument("site", type=PATH)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def command(site: Path, names: tuple[str, ...]) -> None:
    """Destroy the secret, the bundle and the broker login of each NAME, with no restart. Its readings stay."""
    revoked, already = revoke(Site.existing(site), names)
    for key in already:
        logging.info("%s was revoked already", key.name)
    for key in revoked:
        logging.info("revoked %s", key.name)
