"""One visit to a broker, step by step, so that each step can fail under its own name.

It speaks MQTT 5 where it can, because only there does a broker say that it denied a publication
or that nobody heard it.
"""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from paho.mqtt.client import MQTTv5, MQTTv311
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from asconlink_common.address import Address
from asconlink_common.errors import Failure
from asconlink_common.login import Login
from asconlink_common.mqtt.dial import LoginRefused, Unreachable, connect, new_client, refusal
from asconlink_common.protocol.limits import MAX_FRAME
from asconlink_deploy.doctor.findings import Caution

_TIMEOUT = 4.0
_LOGIN_HINT = "give the broker the site's current passwords file; a revoked or replaced node needs its new bundle"


class Visit:
    def __init__(self, address: Address, login: Login) -> None:
        self.nobody_listens = False
        self._address, self._login = address, login
        self._client = new_client(login, MQTTv5)
        self._codes: list[ReasonCode] = []
        self._payloads: list[bytes] = []

    def close(self) -> None:
        self._client.disconnect()

    def reach(self) -> str:
        try:
            socket.create_connection(self._address, _TIMEOUT).close()
        except OSError as error:
            raise Unreachable(self._address, error) from None
        return f"reached {self._address}"

    def log_in(self) -> str:
        for protocol in (MQTTv5, MQTTv311):
            self._client = new_client(self._login, protocol)
            if (code := self._connect()) is None:
                hint = "check the port" + ("" if self._login.ca else ", and whether it wants TLS")
                failure: Failure | None = Failure(f"what listens on {self._address} does not answer in MQTT", hint)
            else:
                failure = refusal(code, "the broker", self._login, _LOGIN_HINT)
            if failure is None or isinstance(failure, LoginRefused):
                break
        if failure:
            raise failure
        return f"accepted as {self._login.username}" + (", over TLS" if self._login.ca else "")

    def exchange(self, hears_on: str, sends_on: str, payload: bytes) -> str:
        fix = "restore the rules that init wrote in broker/acl"
        self._client.subscribe(hears_on)
        if (code := self._answer()) is None or code.is_failure:
            raise Failure(f"the broker's ACL denies the subscription to {hears_on}", fix)
        self._client.publish(sends_on, payload, qos=1)
        if (code := self._answer()) is None or code.is_failure:
            raise Failure(f"the broker's ACL denies publishing on {sends_on}", fix)
        if self._client.protocol != MQTTv5:
            raise Caution("this broker speaks only MQTT 3.1.1, which hides a denial")
        self.nobody_listens = code == "No matching subscribers"
        return f"may publish on {sends_on}"

    def payloads(self) -> Iterator[bytes]:
        """What arrives, until nothing has for a while."""
        deadline = time.monotonic() + _TIMEOUT
        while self._wait(lambda: self._payloads, deadline):
            yield self._payloads.pop(0)

    def _connect(self) -> ReasonCode | None:
        client = self._client
        client.on_connect = client.on_publish = self._note_code
        client.on_subscribe = lambda _client, _data, _id, codes, _properties: self._codes.extend(codes)
        client.on_message = lambda _client, _data, message: self._payloads.append(
            bytes(message.payload[: MAX_FRAME + 1])
        )
        try:
            connect(client, self._address, self._login)
        except Unreachable:
            return None
        return self._answer()

    def _note_code(self, _client: Any, _data: Any, _flags_or_id: Any, code: ReasonCode, _properties: Any) -> None:
        self._codes.append(code)

    def _answer(self) -> ReasonCode | None:
        return self._codes.pop(0) if self._wait(lambda: self._codes, time.monotonic() + _TIMEOUT) else None

    def _wait(self, arrived: Callable[[], object], deadline: float) -> bool:
        with suppress(Exception):  # the broker is untrusted, and paho lets some errors of its parser through
            while not arrived() and time.monotonic() < deadline:
                if self._client.loop(0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                    break
        return bool(arrived())
