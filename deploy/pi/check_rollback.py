"""Usage: check_rollback.py OUTBOX

Refuses a rollback to a release that sends each reading in one frame, while a larger one waits in the outbox. Such a
release would send nothing that is queued behind it. A release that has this file needs no such check.
"""

import sys
from pathlib import Path

from asconlink_common.errors import BadInput, Failure, reason
from asconlink_node.outbox.storage import CARD_FAULTS, count_larger

# Those releases' frames hold 1,988 bytes, of which a record's type, id, time and clock take up to 21.
_LARGEST_CONTENT = 1988 - 21


def check(outbox: Path) -> None:
    try:
        large = count_larger(outbox, _LARGEST_CONTENT) if outbox.exists() else 0
    except CARD_FAULTS as error:
        raise Failure(f"cannot check the outbox: {reason(error)}", "let the node repair it, then roll back") from None
    if large:
        raise BadInput(
            f"the release before could never send {large:,} of the readings in the outbox, which have too many extras",
            "let the outbox drain first, to a gateway that is up to date; extra=none on a source stops new ones",
        )


if __name__ == "__main__":
    try:
        check(Path(sys.argv[1]))
    except Failure as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
