"""Usage: check_node.py SETTINGS [BUNDLE [INSTALLED_BUNDLE]]

Refuses what the node would refuse, before the installer puts it in the place of something that works.
"""

import sys
from pathlib import Path

from asconlink_common.bundle import Bundle
from asconlink_common.errors import BadInput, Failure
from asconlink_node.sampling.supervisor import Supervisor
from asconlink_node.settings import NodeSettings


def check(settings_file: Path, bundle_file: Path | None = None, installed_file: Path | None = None) -> None:
    settings = NodeSettings.load(settings_file)
    Supervisor(settings.source, settings.interval)
    if bundle_file:
        name = Bundle.load(bundle_file).node
        if installed_file and (owner := _owner(installed_file)) not in (name, None):
            raise BadInput(
                f"this is the node {owner}, and the bundle is for {name}",
                f"to rename it, remove {installed_file} and /var/lib/asconlink/node, with its undelivered readings",
            )


def _owner(bundle_file: Path) -> str | None:
    """A bundle that the card has garbled must not block its own replacement."""
    try:
        return Bundle.load(bundle_file).node
    except BadInput:
        return None


if __name__ == "__main__":
    try:
        check(*map(Path, sys.argv[1:]))
    except Failure as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
