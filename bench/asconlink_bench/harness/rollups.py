"""A gateway makes its rollups a while after the acks. A measure of its CPU must wait for them."""

import time
from contextlib import closing

from asconlink_common.errors import Failure
from asconlink_deploy.lab.local import Lab
from asconlink_gateway.link.indexer import WORTH_A_PAUSE
from asconlink_gateway.store.blocks.coverage import Coverage
from asconlink_gateway.store.opening import storage_of

_LONGEST_WAIT = 90


def wait_for_rollups(lab: Lab) -> None:
    """Until so few readings are in none that the gateway leaves them for later."""
    deadline = time.monotonic() + _LONGEST_WAIT
    with closing(storage_of(lab.site).reader()) as store:
        while store.backend.last_row_id() - Coverage.load(store.backend.database).done >= WORTH_A_PAUSE:
            if time.monotonic() > deadline:
                raise Failure(f"the gateway made no rollups for {_LONGEST_WAIT} s")
            time.sleep(0.05)
