"""Guards against a file that is deleted under a running gateway."""

import os
from pathlib import Path

from asconlink_common.errors import Failure


class OpenFile:
    """Notices that a file which is held open was deleted or replaced, after which writes to it would be lost."""

    def __init__(self, path: Path) -> None:
        self._path, self._identity = path, path.stat()

    def check(self) -> None:
        try:
            if os.path.samestat(self._path.stat(), self._identity):
                return
        except FileNotFoundError:
            pass
        raise Failure(
            f"{self._path} was removed or replaced while in use", "stop the gateway first, then start it again"
        )
