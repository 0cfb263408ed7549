from pathlib import Path

import click

from asconlink.cli._shared import ADDRESS, PATH, stop_signal
from asconlink_common.address import Address
from asconlink_gateway.service import run_gateway
from asconlink_gateway.settings import DEFAULT_HTTP
from asconlink_gateway.site import Site


@click.command("gateway", short_help="Verify, store and acknowledge a site's readings.")
@click.argument("folder", metavar="SITE", type=PATH)
@click.option("--http", type=ADDRESS, help=f"Where to serve /metrics and /healthz. Default: {DEFAULT_HTTP}.")
@click.option("--broker", type=ADDRESS, help="Default: the address in SITE/gateway.toml.")
def command(folder: Path, http: Address | None, broker: Address | None) -> None:
    """Run the gateway of SITE. If the broker is not there, it waits."""
    stop = stop_signal()
    site = Site.existing(folder)
    run_gateway(site, site.settings(http=http, broker=broker), stop)
