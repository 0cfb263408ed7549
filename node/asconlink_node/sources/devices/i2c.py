"""What the sources that talk to a chip over /dev/i2c-N have in common."""

import errno
import re
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from smbus2 import SMBus

from asconlink_common.errors import BadInput
from asconlink_node.sources.spec import SourceSpec


class Probe(NamedTuple):
    ids: dict[int, int]  # for each address that answers, what its id register holds
    claimed: list[int]  # the addresses that a kernel driver has


class Bus:
    """The bus of a source, and those of its chips' `addresses` that its option `address` leaves."""

    def __init__(self, spec: SourceSpec, chip: str, addresses: Collection[int]) -> None:
        spec.allow_options(["address"])
        self.path = bus_path(spec)
        written = spec.options.get("address", "").lower()
        # TOML turns 0x76 into 118, and i2cdetect prints it as 76.
        self.addresses = [a for a in addresses if written in ("", f"{a:#x}", f"{a:x}", str(a))]
        if not self.addresses:
            raise BadInput(f"{chip} cannot have the address {written}", f"write {_either(addresses)}")

    def __str__(self) -> str:
        return f"{_either(self.addresses)} on {self.path}"

    @contextmanager
    def opened(self) -> Iterator[SMBus]:
        """Each measurement opens it anew, since an adapter on USB comes and goes."""
        with closing(SMBus()) as bus:  # opened in two steps, or a file that is no bus would stay open
            bus.open(self.path)
            yield bus

    def probe(self, id_register: int) -> Probe:
        found = Probe({}, [])
        try:
            with self.opened() as bus:
                for address in self.addresses:
                    try:
                        found.ids[address] = bus.read_i2c_block_data(address, id_register, 1)[0]
                    except OSError as error:
                        if error.errno == errno.EBUSY:
                            found.claimed.append(address)
        except OSError as error:
            from asconlink_node.sources.devices.pi_setup import i2c_failure

            raise i2c_failure(Path(self.path), error) from None
        return found


def bus_path(spec: SourceSpec) -> str:
    where = spec.where or "1"
    return f"/dev/i2c-{where}" if re.fullmatch(r"[0-9]+", where) else where


def _either(addresses: Collection[int]) -> str:
    return " or ".join(f"{address:#x}" for address in addresses)
