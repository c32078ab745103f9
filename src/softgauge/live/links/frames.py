"""From a serial line's bytes, however they are cut up, to readings."""

import math
import re
import struct
from collections.abc import Sequence

MOST_LINE_BYTES = 4096
NUMBER = r"[+\-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+\-]?\d+)?"
PAIR = re.compile(r'"?([^\s,;=:"{}]+)"?\s*[=:]\s*"?([^\s;"{}]*?)"?(?=,?[\s;}]|,?$|,\D)')


class Lines:
    """Lines of numbers in the order of `fields`; or, without these, of `name=value` pairs."""

    request = b""

    def __init__(self, fields: Sequence[str] = ()) -> None:
        self.fields, self.garbled = list(fields), 0
        self._rest = b""

    def join_midway(self) -> None:
        """The end of a line that began before we listened must not pass for a whole one."""
        self._rest = b"\0"

    def feed(self, data: bytes) -> list[dict[str, float]]:
        *lines, self._rest = re.split(rb"[\r\n]", self._rest + data)
        if len(self._rest) > MOST_LINE_BYTES:
            self.join_midway()
        readings = [self._reading(line) for line in lines if line.strip()]
        self.garbled += readings.count({})
        return [reading for reading in readings if reading]

    def _reading(self, line: bytes) -> dict[str, float]:
        text = line.decode(errors="replace").replace("\t", " ").strip()
        if "\ufffd" in text or not text.isprintable() or len(line) > MOST_LINE_BYTES:
            return {}
        if pairs := PAIR.findall(text):
            return {name: _number(value) for name, value in pairs}
        cells = re.split(r"\s*;\s*" if ";" in text else r"\s*,\s*|\s+", text.rstrip(";, "))
        numbers = list(map(_number, cells))
        whole = len(numbers) == len(self.fields) and not any(map(math.isnan, numbers))
        return dict(zip(self.fields, numbers, strict=True)) if whole else {}


def _number(text: str) -> float:
    return float(text) if re.fullmatch(NUMBER, text := text.replace(",", ".")) else math.nan


class Gasboard:
    """The measurement frames of the Cubic Gasboard 7500 series."""

    request = bytes.fromhex("11 01 01 ED")
    fields = ("oxygen", "flow", "temperature")
    START, SIZE = bytes.fromhex("16 09 01"), 12

    def __init__(self, flow_scale: float = 0.1) -> None:
        self._flow_counts, self.garbled = 1 / flow_scale, 0
        self._rest = b""

    def join_midway(self) -> None:
        """A frame shows where it starts."""

    def feed(self, data: bytes) -> list[dict[str, float]]:
        data, at, readings = self._rest + data, 0, []
        while 0 <= (start := data.find(self.START, at)) <= len(data) - self.SIZE:
            frame = data[start : start + self.SIZE]
            if sum(frame) % 256:
                self.garbled, at = self.garbled + 1, start + 1  # the next frame may begin within this one
                continue
            oxygen, flow, temperature = struct.unpack_from(">3H", frame, 3)
            readings.append(
                {
                    "oxygen": oxygen / 10 if oxygen <= 1000 else math.nan,
                    "flow": flow / self._flow_counts,
                    # How it sends a temperature below 0 °C is not known.
                    "temperature": temperature / 10 if temperature <= 1500 else math.nan,
                }
            )
            at = start + self.SIZE
        self._rest = data[max(at, len(data) - self.SIZE + 1) :]
        return readings
