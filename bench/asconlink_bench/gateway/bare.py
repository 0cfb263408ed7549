"""The yardsticks: paho as its documentation shows it, in a process of its own, with only our bound on a packet."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from paho.mqtt.client import MQTTMessage, MQTTv5

from asconlink_bench.errands import errand
from asconlink_common.address import Address
from asconlink_common.errors import Failure
from asconlink_common.login import Login
from asconlink_common.mqtt import new_client, subscribe_on_connect

_SINK, _PING, _PONG = "plain/sink", "plain/ping", "plain/pong"
_PATIENCE = 10


def subscriber_cpu(broker: Address, login: Login, size: int, messages: int) -> float:
    """The CPU seconds that an MQTT 5 subscriber spends on each QoS 1 message."""
    with errand(_subscribe, broker, login, messages) as answers:
        next(answers)
        sender = new_client(login)
        sender.max_inflight_messages = 0
        sender.connect(*broker)
        sender.loop_start()
        try:
            for _ in range(messages):
                sender.publish(_SINK, bytes(size), qos=1)
            return float(next(answers)) / messages
        finally:
            sender.disconnect()
            sender.loop_stop()


def _subscribe(broker: Address, login: Login, messages: int) -> None:
    def only_count(_client: object, _data: object, _message: object) -> None:
        if next(received) == messages:
            client.disconnect()

    client, received = new_client(Login(*login), MQTTv5), count(1)
    subscribe_on_connect(client, [_SINK], qos=1)
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = only_count
    client.connect(*broker)
    began = time.process_time()
    client.loop_forever()
    print(time.process_time() - began, flush=True)


class Pinger:
    def __init__(self, broker: Address, login: Login) -> None:
        self._client, self._answers = new_client(login), 0
        subscribe_on_connect(self._client, [_PONG])
        self._client.on_subscribe = self._client.on_message = self._count
        self._client.connect(*broker)
        self._await(1)

    def close(self) -> None:
        self._client.disconnect()

    def round_trip(self, payload: bytes) -> None:
        self._client.publish(_PING, payload)
        self._await(self._answers + 1)

    def _count(self, *_: Any) -> None:
        self._answers += 1

    def _await(self, answers: int) -> None:
        deadline = time.monotonic() + _PATIENCE
        while self._answers < answers:
            if self._client.loop(1) or time.monotonic() > deadline:
                raise Failure("the plain echo does not answer")


@contextmanager
def echo(broker: Address, login: Login) -> Iterator[None]:
    with errand(_echo, broker, login) as answers:
        next(answers)
        yield


def _echo(broker: Address, login: Login) -> None:
    def send_back(_client: object, _data: object, message: MQTTMessage) -> None:
        client.publish(_PONG, message.payload)

    client = new_client(Login(*login))
    subscribe_on_connect(client, [_PING])
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = send_back
    client.connect(*broker)
    client.loop_forever()
