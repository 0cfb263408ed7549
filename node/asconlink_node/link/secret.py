"""The node's current secret: the bundle's, or the one that a rotation left in the state folder."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from asconlink_common import settings
from asconlink_common.bundle import Bundle, parse_secret
from asconlink_common.disk import write_private
from asconlink_common.errors import BadInput, TooNew, reason
from asconlink_common.settings import parse_text, setting

log = logging.getLogger(__name__)

SECRET_FILE = "secret.toml"
_VERSION = 1


@dataclass(frozen=True)
class _Rotated:
    bundle: str = setting(parse_text)
    secret: bytes = setting(parse_secret, secret=True)


class Secret:
    def __init__(self, bundle: Bundle, state: Path) -> None:
        self.current = bundle.secret
        self._bundle, self._path = bundle.fingerprint, state / SECRET_FILE
        rotated = self._load() if self._path.exists() else None
        if rotated and rotated.bundle == self._bundle:  # otherwise the node was enrolled again, and the new bundle wins
            self.current = rotated.secret

    def replace(self, secret: bytes) -> bool:
        """Switch only once the secret is on the disk: using it makes the gateway drop the old one."""
        table = settings.to_toml({"version": _VERSION, "bundle": self._bundle, "secret": secret.hex()})
        try:
            write_private(self._path, table)
        except OSError as error:
            log.error("cannot save the new secret in %s: %s; keeping the old one", self._path, reason(error))
            return False
        self.current = secret
        log.info("saved a new secret")
        return True

    def _load(self) -> _Rotated | None:
        """A garbled file must not stop the sampling."""
        try:
            table = settings.read_file(self._path, "rotated secret", _VERSION)
            return settings.from_table(_Rotated, table, str(self._path))
        except BadInput as error:
            if isinstance(error, TooNew) or not os.access(self._path, os.R_OK):
                raise
        log.error("%s is garbled, so the bundle's secret is used (hint: if refused, run enroll --replace)", self._path)
        return None
