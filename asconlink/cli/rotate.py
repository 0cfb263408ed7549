import logging
from pathlib import Path

import click

from asconlink.cli._shared import PATH, Parsed
from asconlink_common.errors import BadInput
from asconlink_common.times import parse_age
from asconlink_deploy.site.enrolment import rotate
from asconlink_gateway.site import Site


@click.command("rotate", short_help="Give nodes new secrets, over the air.")
@click.argument("site", type=PATH)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", "everyone", is_flag=True, help="Every enrolled node.")
@click.option("--older-than", type=Parsed("age", parse_age), help="Only nodes whose secret is older, such as 90d.")
def command(site: Path, names: tuple[str, ...], everyone: bool, older_than: float | None) -> None:
    """Start a rotation for the nodes chosen, and print their names.

    The gateway hands each its new secret when it next reports, however long that takes. `asconlink status` shows
    which are pending. After a real compromise, use revoke and enroll instead.
    """
    if names and everyone:
        raise BadInput("--all takes no names")
    if not (names or everyone or older_than):
        raise BadInput("no node is chosen", "give names, --all or --older-than AGE")
    staged, pending = rotate(Site.existing(site), names or None, older_than or 0)
    for key in pending:
        logging.info("%s has a rotation pending already, which is left as it is", key.name)
    for key in staged:
        click.echo(key.name)
    logging.info("rotations started: %d", len(staged))
