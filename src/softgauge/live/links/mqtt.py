"""An MQTT client. An address is a topic, or `TOPIC#FIELD` for a field of a JSON message."""

import hashlib
import math
import socket
import sqlite3
import ssl
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from softgauge.errors import InputError
from softgauge.live.links.link import Cell, Link
from softgauge.live.links.login import Login, key_file
from softgauge.live.plant import Plant

MOST_BYTES = 1_000_000  # of a message
MOST_UNTAKEN = 1000
TIME_FIELDS = ("time", "timestamp", "ts")
type Taker = Callable[[bytes, bool], None]  # given a payload, and whether it is a retained one


class Mqtt(Link):
    class Settings(Login, kw_only=True):
        host: str
        port: int | None = None
        tls: bool = False
        ca: str | None = None
        client_id: str | None = None

    def __init__(self, name: str, settings: Settings, plant: Plant) -> None:
        super().__init__(name, settings, plant)
        self.settings = settings
        ca, certificate, key = (
            file and key_file(plant, file) for file in (settings.ca, settings.certificate, settings.key)
        )
        try:
            self._tls = ssl.create_default_context(cafile=ca) if settings.tls or ca or certificate else None
            if self._tls and certificate:
                self._tls.load_cert_chain(certificate, key)
        except ssl.SSLError as error:
            raise InputError(
                f"ca, certificate and key must be PEM files that belong together ({error})."
            ) from error
        self._password = settings.password(settings.host, bool(self._tls))
        self._fields: dict[str, dict[str, Cell]] = {}
        self._takers: dict[str, list[Taker]] = {}

    def check_address(self, address: str, writing: bool) -> None:
        topic, mark, field = address.partition("#")
        if not topic or "+" in topic or (mark and (writing or not field)):
            raise InputError(f'"{address}" must be one topic, with no wildcard. To read a field, add #FIELD.')

    def input(self, address: str) -> Cell:
        topic, _, field = address.partition("#")
        return self._fields.setdefault(topic, {}).setdefault(field, super().input(address))

    def deliver(self, topic: str, take: Taker) -> None:
        """A message is acknowledged once `take` has returned. The broker keeps those that come meanwhile."""
        self.check_address(topic, writing=True)
        self._takers.setdefault(topic, []).append(take)

    def connect(self) -> None:
        given, lasting = self.settings, bool(self._takers) and not self.checking
        own = hashlib.sha256(f"{socket.gethostname()} {self.plant.store} {self.name}".encode()).hexdigest()
        identity = "" if self.checking else given.client_id or f"softgauge{own[:14]}"
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2, identity, not lasting, manual_ack=True
        )
        client.connect_timeout, self._retry_at = self.timeout, 0.0
        self._untaken: deque[paho.MQTTMessage] = deque(maxlen=MOST_UNTAKEN)
        client.on_connect = self._greeted
        client.on_subscribe = self._subscribed
        client.on_message = self._heard
        if given.user:
            client.username_pw_set(given.user, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        client.connect(given.host, given.port or (8883 if self._tls else 1883), math.ceil(self.timeout))
        deadline = time.monotonic() + self.timeout
        while not client.is_connected():
            self.receive()
            if time.monotonic() > deadline:
                raise TimeoutError

    def receive(self) -> None:
        if code := self._client.loop(0.02):
            raise ConnectionError(paho.error_string(code))
        self._hand_over()

    def send(self, values: dict[str, float]) -> None:
        for topic, value in values.items():  # not retained: an old estimate must not pass for a new one
            self._client.publish(topic, "null" if math.isnan(value) else f"{value:.15g}")

    def close(self) -> None:
        self._client.disconnect()

    def _greeted(self, client: paho.Client, _: Any, flags: Any, answer: Any, properties: Any) -> None:
        if answer.is_failure:
            raise ConnectionError(f"the broker refuses us: {answer}")
        # Readings are asked for at QoS 0, so that the broker keeps no old ones for us.
        if topics := dict.fromkeys(self._fields, 0) | dict.fromkeys(self._takers, 1):
            client.subscribe(list(topics.items()))

    def _subscribed(self, client: paho.Client, _: Any, number: int, answers: Any, properties: Any) -> None:
        if any(answer.is_failure for answer in answers):
            raise ConnectionError("the broker refuses a subscription")

    def _heard(self, client: paho.Client, _: Any, message: paho.MQTTMessage) -> None:
        fits = len(message.payload) <= MOST_BYTES
        self.garbled += not fits
        if fits and message.topic in self._fields:
            self._read(self._fields[message.topic], bytes(message.payload), message.retain)
        if fits and message.topic in self._takers and not self.checking:
            self._untaken.append(message)
        else:
            client.ack(message.mid, message.qos)

    def _hand_over(self) -> None:
        """While the store refuses, the messages wait, and the readings go on."""
        while self._untaken and time.monotonic() >= self._retry_at:
            message = self._untaken[0]
            try:
                for take in self._takers[message.topic]:
                    take(bytes(message.payload), message.retain)
            except sqlite3.Error:
                self._retry_at = time.monotonic() + 1
                return
            self._client.ack(self._untaken.popleft().mid, message.qos)

    def _read(self, cells: dict[str, Cell], payload: bytes, retained: bool) -> None:
        try:
            content = msgspec.json.decode(payload)
        except ValueError, RecursionError:
            content = payload.decode(errors="replace")
        fields = content if isinstance(content, dict) else {"value": content}
        fields = {name.lower(): value for name, value in fields.items()} | fields
        try:
            stamp = next((self._stamp(fields[name]) for name in TIME_FIELDS if name in fields), None)
        except TypeError, ValueError, OverflowError:
            stamp, fields = None, dict.fromkeys(fields)
        for field, cell in cells.items():
            if retained and stamp is None:
                cell.problem = cell.problem and "the retained message has no time, and may be old"
            elif str(fields.get("quality", "good")).lower() not in ("good", "192", "true"):
                cell.problem = "its quality is not good"
            elif (field or "value") in fields:
                cell.put(fields[field or "value"], stamp)
            elif not isinstance(content, dict) or not field:
                self.garbled += 1
                cell.problem = "the message does not hold it"

    def _stamp(self, written: Any) -> float:
        if isinstance(written, str):
            return self.plant.instant(datetime.fromisoformat(written)) / 1e6
        return written / 1000 if written > 1e11 else float(written)
