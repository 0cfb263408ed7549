"""Adds up what the gateway says has become of this process's readings, and passes its warnings on."""

import logging

from asconlink_common.protocol.messages import Receipt
from asconlink_common.throttle import Throttle

log = logging.getLogger(__name__)

_WARNING_INTERVAL = 3600


class Receipts:
    def __init__(self) -> None:
        self.are_given = False  # an older gateway gives none
        self._of_ended_sessions = self._of_this_session = Receipt()
        self._conflict_warnings, self._quarantine_warnings = Throttle(_WARNING_INTERVAL), Throttle(_WARNING_INTERVAL)

    @property
    def total(self) -> Receipt:
        return self._of_ended_sessions.plus(self._of_this_session)

    def begin_session(self) -> None:
        self._of_ended_sessions, self._of_this_session = self.total, Receipt()

    def take(self, receipt: Receipt | None, now: float) -> None:
        """Each counts from the start of its session, so a lost or late one does no harm."""
        if receipt is None:
            return
        before, self.are_given = self._of_this_session, True
        self._of_this_session = Receipt(*map(max, before, receipt))
        if receipt.conflicting > before.conflicting and self._conflict_warnings.allows(now):
            log.warning(
                "some readings differ from those that are stored for the same source and time, and both are kept"
                " (hint: another station's file may need a name=; to replace an earlier import, erase it first)"
            )
        if receipt.quarantined > before.quarantined and self._quarantine_warnings.allows(now):
            log.warning("the gateway cannot read some readings, and keeps them in quarantine (hint: upgrade it)")
