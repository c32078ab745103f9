"""A Modbus client, over TCP or a serial line (RTU)."""

import logging
import math
import re
import struct
from dataclasses import dataclass
from typing import Any, Literal

from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ModbusIOException

from softgauge.errors import InputError
from softgauge.live.links.link import HEARTBEATS, Link, LinkSettings
from softgauge.live.plant import Plant

logging.getLogger("pymodbus").setLevel(logging.CRITICAL + 1)  # the link says what is wrong, once
MOST_REGISTERS = 125
TYPES = {"int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "float32": "f", "float64": "d"}
READERS = {
    "coil": "read_coils",
    "discrete": "read_discrete_inputs",
    "input": "read_input_registers",
    "holding": "read_holding_registers",
}
REFERENCES = {"0": "coil", "1": "discrete", "3": "input", "4": "holding"}
ADDRESS = re.compile(
    rf"(?:({'|'.join(READERS)}):(\d{{1,5}})|([0134])(\d{{4,5}}))(?::({'|'.join(TYPES)}))?(?:@(\d{{1,3}}))?"
)
REFUSALS = {1: "illegal function", 2: "illegal address", 3: "illegal value", 4: "device failure", 6: "busy"}


@dataclass(frozen=True, order=True)
class Place:
    unit: int
    table: str
    start: int
    code: str  # of `struct`; empty for a bit

    @property
    def end(self) -> int:
        return self.start + (struct.calcsize(f">{self.code}") // 2 or 1)


class Modbus(Link):
    class Settings(LinkSettings, kw_only=True):
        host: str | None = None
        port: int | str = 502  # without a host, the serial port
        baud: int = 19200
        parity: Literal["N", "E", "O"] = "N"
        stop_bits: Literal[1, 2] = 1
        unit: int = 1
        first_address: Literal[0, 1] = 0
        word_order: Literal["big", "little"] = "big"
        timeout: str = "1s"

    polled, patience = True, 1.0

    def __init__(self, name: str, settings: Settings, plant: Plant) -> None:
        super().__init__(name, settings, plant)
        if (settings.host is None) == isinstance(settings.port, int):
            raise InputError(
                'give host, and port as a number, for TCP; or only port, such as "COM3", for RTU.'
            )
        self.settings, self._order = settings, 1 if settings.word_order == "big" else -1
        self._places: dict[str, Place] = {}

    def check_address(self, address: str, writing: bool) -> None:
        found = ADDRESS.fullmatch(address.lower().replace(" ", ""))
        table = found and (found[1] or REFERENCES[found[3]])
        if not found or not table or bool(found[5]) != (table in ("input", "holding")):
            raise InputError(
                f'"{address}" is not an address such as holding:0:float32, 40001:float32 or coil:7. '
                f"A register needs its type: {', '.join(TYPES)}."
            )
        start = int(found[2]) - self.settings.first_address if found[1] else int(found[4]) - 1
        place = Place(int(found[6] or self.settings.unit), table, start, TYPES.get(found[5], ""))
        if place.start < 0 or place.end > 65536 or not 0 <= place.unit <= 255:
            raise InputError(f'"{address}" lies outside what Modbus can address.')
        if writing and table not in ("holding", "coil"):
            raise InputError(f'"{address}": only holding registers and coils can be written.')
        self._places[address] = place
        if writing and any(self.overlap(address, other) for other in self.outputs):
            raise InputError(f'"{address}" overlaps another output. A 32-bit value takes two registers.')

    def overlap(self, one: str, other: str) -> bool:
        a, b = self._places[one], self._places[other]
        return (a.unit, a.table) == (b.unit, b.table) and a.start < b.end and b.start < a.end

    def counts(self, address: str) -> int:
        return HEARTBEATS if self._places[address].code else 2

    def connect(self) -> None:
        given, waits = self.settings, {"timeout": self.timeout, "retries": 0}
        line = {"baudrate": given.baud, "parity": given.parity, "stopbits": given.stop_bits}
        self._client: Any = (
            ModbusTcpClient(given.host, port=int(given.port), **waits)  # type: ignore[arg-type]
            if given.host
            else ModbusSerialClient(str(given.port), **line, **waits)  # type: ignore[arg-type]
        )
        if not self._client.connect():
            raise ConnectionError(f"{given.host or 'the port'} {given.port} cannot be reached")
        self._blocks = self._joined(sorted(self.cells, key=self._places.__getitem__))
        self._silent: set[int] = set()  # on a shared line, one dead unit must not stop the rest
        for address, place in ((address, self._places[address]) for address in self.outputs):
            self.outputs[address] = self._ask(place, place.end)[1]

    def receive(self) -> None:
        self._silent = set()
        for block in self._blocks:
            self._read(block)
        if self._silent >= {place.unit for place in self._places.values()} > set():
            raise TimeoutError

    def send(self, values: dict[str, float]) -> None:
        for address, value in values.items():
            place = self._places[address]
            if not place.code and value == value:
                self.outputs[address] = self._call("write_coil", place, bool(value))[1]
            elif place.code and (registers := self._registers(value, place.code)):
                self.outputs[address] = self._call("write_registers", place, registers)[1]
            else:
                self.outputs[address] = f"{value:g} does not fit its type"

    def holds_nan(self, address: str) -> bool:
        return self._places[address].code in ("f", "d")

    def close(self) -> None:
        self._client.close()

    def _joined(self, addresses: list[str]) -> list[list[str]]:
        """Only neighbours share a request: many devices refuse to be read across a hole."""
        blocks: list[list[str]] = []
        for address in addresses:
            place = self._places[address]
            first, last = (self._places[blocks[-1][end]] for end in (0, -1)) if blocks else (place, place)
            touches = (place.unit, place.table) == (last.unit, last.table) and place.start <= last.end
            if blocks and touches and place.end - first.start <= MOST_REGISTERS:
                blocks[-1].append(address)
            else:
                blocks.append([address])
        return blocks

    def _read(self, block: list[str]) -> None:
        first = self._places[block[0]]
        words, refusal = self._ask(first, max(self._places[address].end for address in block))
        for address in block:
            place, cell = self._places[address], self.cells[address]
            if refusal and len(block) > 1:  # find which of them is at fault
                self._read([address])
            elif refusal:
                cell.problem = refusal
            else:
                own = words[place.start - first.start : place.end - first.start][:: self._order]
                cell.put(struct.unpack(f">{place.code or 'H'}", struct.pack(f">{len(own)}H", *own))[0])

    def _ask(self, place: Place, end: int) -> tuple[list[int], str]:
        answer, refusal = self._call(READERS[place.table], place, count=end - place.start)
        if refusal:
            return [], refusal
        words = answer.registers if place.code else answer.bits
        return words, "the answer is too short" if len(words) < end - place.start else ""

    def _call(self, function: str, place: Place, *values: Any, **count: int) -> tuple[Any, str]:
        """The answer, or why there is none."""
        if place.unit not in self._silent:
            try:
                answer = getattr(self._client, function)(place.start, *values, **count, device_id=place.unit)
                return answer, _refusal(answer)
            except ModbusIOException:
                self._client.close()  # a late answer must not be taken for that to the next request
                self._silent.add(place.unit)
        return None, f"unit {place.unit} does not answer"

    def _registers(self, value: float, code: str) -> list[int] | None:
        try:
            packed = struct.pack(f">{code}", value if code in "fd" or math.isnan(value) else round(value))
        except struct.error, OverflowError:
            return None
        return list(struct.unpack(f">{len(packed) // 2}H", packed))[:: self._order]


def _refusal(answer: Any) -> str:
    if not answer.isError():
        return ""
    return f"the device refuses it ({REFUSALS.get(answer.exception_code, f'code {answer.exception_code}')})"
