import pytest

from asconlink_node.sources.devices import i2c
from support.hardware import smbus_with


@pytest.fixture
def chips(monkeypatch):
    """The chips on I2C bus 1, by address."""
    chips = {}
    monkeypatch.setattr(i2c, "SMBus", smbus_with(chips))
    return chips
