"""An instrument on a serial line."""

import time
from typing import Literal

import serial

from softgauge.errors import InputError, suggestion
from softgauge.live.links.frames import Gasboard, Lines
from softgauge.live.links.link import Link, LinkSettings
from softgauge.live.plant import Plant, Positive

ASK_AFTER = 1.0  # seconds of silence; some boards send only when asked


class SerialLine(Link):
    class Settings(LinkSettings, kw_only=True):
        port: str
        baud: int = 9600
        data_bits: Literal[7, 8] = 8
        parity: Literal["N", "E", "O"] = "N"
        stop_bits: Literal[1, 2] = 1
        format: Literal["lines", "gasboard"] = "lines"
        fields: tuple[str, ...] = ()
        flow_scale: Positive = 0.1

    writable, patience = False, 5.0

    def __init__(self, name: str, settings: Settings, plant: Plant) -> None:
        super().__init__(name, settings, plant)
        self.settings = settings

    def _decoder(self) -> Gasboard | Lines:
        given = self.settings
        return Gasboard(given.flow_scale) if given.format == "gasboard" else Lines(given.fields)

    def check_address(self, address: str, writing: bool) -> None:
        if (fields := self._decoder().fields) and address not in fields:
            raise InputError(
                f'the link "{self.name}" has no field "{address}". {suggestion(address, fields)}'
            )

    def connect(self) -> None:
        given = self.settings
        self._port = serial.Serial(
            given.port,
            given.baud,
            given.data_bits,
            given.parity,
            given.stop_bits,
            timeout=0.05,
            write_timeout=self.timeout,
            exclusive=True,
        )
        self._frames, self._ask_at = self._decoder(), 0.0
        if first := self._port.read(1):
            self._frames.join_midway()
            self._frames.feed(first)

    def receive(self) -> None:
        if self._frames.request and time.monotonic() > self._ask_at:
            self._port.write(self._frames.request)
            self._ask_at = time.monotonic() + ASK_AFTER
        before = self._frames.garbled
        for reading in self._frames.feed(self._port.read(self._port.in_waiting or 1)):
            self._ask_at = time.monotonic() + ASK_AFTER
            for name in reading.keys() & self.cells.keys():
                self.cells[name].put(reading[name])
        self.garbled += self._frames.garbled - before

    def close(self) -> None:
        self._port.close()
