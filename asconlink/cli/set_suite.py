import logging
from pathlib import Path

import click

from asconlink.cli._shared import PATH
from asconlink_common.ciphers import EXPERIMENTAL_SUITES
from asconlink_deploy.site.enrolment import set_suite
from asconlink_gateway.site import Site


@click.command("set-suite", short_help="Change the cipher of nodes, with no new bundle.")
@click.argument("site", type=PATH)
@click.argument("suite")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def command(site: Path, suite: str, names: tuple[str, ...]) -> None:
    """Make each NAME seal with SUITE. A running node changes over at once."""
    changed, already = set_suite(Site.existing(site), suite, names)
    for key in already:
        logging.info("%s uses %s already", key.name, suite)
    for key in changed:
        logging.info("%s changes from %s to %s", key.name, key.suite, suite)
    if changed and suite in EXPERIMENTAL_SUITES:
        logging.info("note: %s is not a standard, and is meant for experiments", suite)
