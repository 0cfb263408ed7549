"""A site's folder, and the gateway's settings in it."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from asconlink_common import settings
from asconlink_common.address import Address, parse_address
from asconlink_common.disk import write_private
from asconlink_common.errors import BadInput, Failure
from asconlink_common.login import Login
from asconlink_common.protocol.topics import DEFAULT_PREFIX, GATEWAY, parse_prefix
from asconlink_common.settings import parse_flag, parse_size, parse_text, setting, to_toml
from asconlink_common.times import parse_age
from asconlink_common.tls import read_ca
from asconlink_gateway.retention import Retention

DEFAULT_BROKER = Address("127.0.0.1", 1883)
DEFAULT_HTTP = Address("127.0.0.1", 9883)
_VERSION = 1
_POSTGRES_NOTE = "\n# The site's keys and readings are here. Each further gateway needs a copy of this file.\n"
_POSTGRES_LINE = re.compile(rf"({re.escape(_POSTGRES_NOTE)})?^[ \t]*[\"']?postgres[\"']?[ \t]*=.*\n?", re.MULTILINE)


def _parse_store_size(value: object) -> int:
    if (size := parse_size(value)) < 1_000_000:
        raise BadInput(f"{value!r} is less than 1MB", 'write for instance "2GB"')
    return size


@dataclass(frozen=True)
class GatewaySettings:
    password: str = setting(parse_text, secret=True)
    username: str = setting(parse_text, GATEWAY)
    broker: Address = setting(parse_address, DEFAULT_BROKER)
    http: Address = setting(parse_address, DEFAULT_HTTP)
    prefix: str = setting(parse_prefix, DEFAULT_PREFIX)
    ca: str | None = setting(parse_text, None)
    postgres: str | None = setting(parse_text, None, secret=True)
    weather_metrics: bool = setting(parse_flag, False)
    retention_age: float | None = setting(parse_age, None)
    retention_size: int | None = setting(_parse_store_size, None)

    @property
    def retention(self) -> Retention:
        return Retention(self.retention_age, self.retention_size)


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings_file = folder / "gateway.toml"
        self.keystore_file = folder / "keystore.db"
        self.store_file = folder / "store.db"
        self.broker_folder = folder / "broker"
        self.bundles_folder = folder / "bundles"
        self.ca_file, self.ca_key_file = folder / "ca.crt", folder / "ca.key"
        self.dashboard_file, self.forward_file = folder / "dashboard.toml", folder / "forward.toml"
        self.retired_keys_file = folder / "retired-keys"
        self.backup_note = folder / "keys-from-backup"  # while it is there, later revocations are unknown
        self.restoring_folder = folder / "restoring"  # it is there while `restore` puts files in their places
        self.parts = (
            *(self.settings_file, self.keystore_file, self.store_file),
            *(self.broker_folder, self.bundles_folder, self.ca_file, self.ca_key_file),
        )

    @classmethod
    def existing(cls, folder: Path) -> "Site":
        site = cls(folder)
        if folder.is_file():
            raise BadInput(f"{folder} is a file, not a site", "name the folder that asconlink init made")
        site.check_not_restoring()
        if not (site.settings_file.exists() or site.store_file.exists()):
            cause = f"it has no {site.settings_file.name}" if folder.is_dir() else "there is no such folder"
            raise BadInput(f"{folder} is not a site: {cause}", f"create one with asconlink init {folder}")
        return site

    def check_not_restoring(self) -> None:
        if self.restoring_folder.exists():
            raise Failure(f"a restore of {self.folder} is not finished", "if it was cut short, run it again")

    def cursor_files(self) -> list[Path]:
        """How far `forward` has come, for each broker."""
        return sorted(self.folder.glob("forward-*.cursor"))

    def remove_parts(self) -> None:
        """Undo a site that could not be made whole."""
        for part in self.parts:
            shutil.rmtree(part) if part.is_dir() else part.unlink(missing_ok=True)

    def bundle_file(self, node: str) -> Path:
        return self.bundles_folder / f"{node}.toml"

    def settings(self, **flags: object) -> GatewaySettings:
        return settings.resolve(GatewaySettings, self._table(), str(self.settings_file), flags)

    def written_settings(self) -> GatewaySettings:
        """The file alone. A variable that points this gateway at its broker must not end up in a bundle."""
        return settings.from_table(GatewaySettings, self._table(), str(self.settings_file))

    def login(self, settings: GatewaySettings) -> Login:
        return Login(settings.username, settings.password, settings.ca and read_ca(settings.ca, self.folder))

    def broker_address(self) -> Address:
        """For those whose copy of the settings holds no login."""
        return parse_address(os.environ.get("ASCONLINK_BROKER") or self._table().get("broker", DEFAULT_BROKER))

    def postgres_address(self) -> str | None:
        """From the file alone: a stray variable must not lead a scratch site's keys into a real one's database."""
        if self.store_file.exists() and not os.access(self.settings_file, os.R_OK):  # enough to read the store
            return None
        address = self._table().get("postgres")
        if not isinstance(address, str | None):
            raise BadInput(f"postgres in {self.settings_file}: expected text in quotes")
        return address

    def settings_text(self, *, postgres: str | None) -> str:
        """The file with another address, or none. The operator's own lines stay."""
        text = _POSTGRES_LINE.sub("", settings.read_text(self.settings_file, "settings file")).rstrip() + "\n"
        return text + _POSTGRES_NOTE + to_toml({"postgres": postgres}) if postgres else text

    def write_settings(self, written: GatewaySettings) -> None:
        lines = {name: to_toml({name: str(value)}) if value else "" for name, value in vars(written).items()}
        lines["postgres"] = lines["postgres"] and _POSTGRES_NOTE + lines["postgres"]
        write_private(self.settings_file, _TEMPLATE.format(version=_VERSION, **lines))

    def _table(self) -> dict[str, object]:
        return settings.read_file(self.settings_file, "settings file", _VERSION)


_TEMPLATE = """\
# The gateway's settings. Flags and ASCONLINK_* variables take precedence.
version = {version}

# The broker's address, which new bundles also hold, and the gateway's login there.
{broker}{username}{password}{ca}
# Where /metrics and /healthz are served.
{http}
# The first level of every topic. Bundles and broker/acl hold it too.
{prefix}
# Also serve each node's latest weather in /metrics.
# weather_metrics = true

# Readings are kept for good, unless one of these is set.
# retention_age = "365d"
# retention_size = "10GB"
{postgres}"""
