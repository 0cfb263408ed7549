"""Runs under Home Assistant's own Python: its core and its MQTT integration, and nothing that looks for devices.

Its argument is a folder with the broker's address in `mqtt.json`. It keeps `report.json` there up to date.
"""

import asyncio
import json
import logging
import os
import sys
import traceback
from pathlib import Path
from types import MappingProxyType

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.mqtt.const import CONFIG_ENTRY_MINOR_VERSION, CONFIG_ENTRY_VERSION


class Warnings(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.lines = []

    def emit(self, record):
        self.lines.append(f"{record.name}: {self.format(record)}")


def stay_on_loopback(event, arguments):
    """An audit hook. It ends the process, since Home Assistant would catch an exception and try again."""
    if event == "socket.bind" and arguments[1] == ("", 0):
        return  # as paho does before it connects
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1"):
        traceback.print_stack(limit=8)
        print(f"Home Assistant tried {event} with {arguments}", file=sys.stderr, flush=True)
        os._exit(1)


async def start(folder):
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    assert await bootstrap.async_load_base_functionality(hass)
    # MQTT needs these only for its set-up dialogue. The web server would listen on every address.
    hass.config.components.add("http")
    hass.config.components.add("file_upload")
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="MQTT",
        data={**json.loads((folder / "mqtt.json").read_text()), "protocol": "5"},
        version=CONFIG_ENTRY_VERSION,
        minor_version=CONFIG_ENTRY_MINOR_VERSION,
        source=config_entries.SOURCE_USER,
        discovery_keys=MappingProxyType({}),
        options={},
        subentries_data=None,
        unique_id=None,
    )
    await hass.config_entries.async_add(entry)
    assert entry.state is config_entries.ConfigEntryState.LOADED, entry.state
    await hass.async_start()
    return hass


async def main(folder):
    logging.basicConfig(level=logging.WARNING)
    logging.getLogger().addHandler(warnings := Warnings())
    hass = await start(folder)
    while True:
        entities = hass.states.async_all(("sensor", "device_tracker"))
        states = {state.name: {**state.attributes, "state": state.state} for state in entities}
        (draft := folder / "report.draft").write_text(
            json.dumps({"states": states, "warnings": warnings.lines}, default=str)
        )
        draft.replace(folder / "report.json")
        await asyncio.sleep(0.2)


if __name__ == "__main__":
    sys.addaudithook(stay_on_loopback)
    asyncio.run(main(Path(sys.argv[1])))
