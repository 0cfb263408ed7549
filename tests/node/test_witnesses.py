from types import SimpleNamespace

import pytest

from asconlink_common.protocol.messages import Receipt
from asconlink_node.outbox import Outbox
from asconlink_node.outbox.metadata import Position
from asconlink_node.sampling.witnesses import Hearing


@pytest.mark.parametrize(
    ("session", "receipt", "gives_receipts", "is_stored"),
    [
        ("first", Receipt(), True, True),
        ("first", Receipt(stored=1), True, False),
        ("first", Receipt(), False, False),
        ("second", Receipt(), True, False),  # the ack of a witness that was stored may have gone with the first
    ],
)
def test_only_an_unchanged_receipt_of_one_session_spares_a_file(tmp_path, session, receipt, gives_receipts, is_stored):
    outbox, verdicts = Outbox(tmp_path / "outbox.db"), []
    outbox.metadata.confirmed["file"] = Position(9, 9)
    outbox.flush(0)
    client = SimpleNamespace(session="first", receipts=SimpleNamespace(total=Receipt(), are_given=gives_receipts))
    file = SimpleNamespace(awaits_hearing=True, call_witnesses=lambda: None, conclude=lambda **v: verdicts.append(v))
    hearing = Hearing(outbox, client, lambda: 0)
    hearing.advance({"file": file})
    client.session, client.receipts.total = session, receipt
    hearing.advance({"file": file})
    outbox.close()
    assert verdicts == [{"is_stored": is_stored}]
    reopened = Outbox(tmp_path / "outbox.db")
    assert reopened.metadata.confirmed == {}  # so a run that ends here vouches for nothing
    reopened.close()
