"""What every link does: connect, exchange values, say what is wrong, and try again."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Lock, Thread
from typing import Any

from msgspec import Struct

from softgauge.durations import seconds
from softgauge.errors import InputError
from softgauge.live.plant import Plant

log = logging.getLogger("softgauge")
FIRST_RETRY, SLOWEST_RETRY = 0.1, 3.0
HEARTBEATS = 32768  # it counts up to what a 16-bit register holds, and starts again
MOST_TEXT = 200  # characters in a tag's value
ADD_A_STATUS = "Add a status or a heartbeat to the outputs."
NO_NAN = f"an integer or a bit cannot show that it is bad. {ADD_A_STATUS}"


class LinkSettings(Struct, kw_only=True):
    write: bool = False
    stale_after: str | None = None
    timeout: str = "4s"


@dataclass(slots=True)
class Cell:
    """The newest value of a tag. Its times are on the monotonic clock, so a clock step cannot age it."""

    value: float | str = math.nan
    problem: str = "no value has arrived yet"
    heard: float = -math.inf
    stamp: float | None = None  # the source's own time, in seconds since 1970
    stamped: float = -math.inf

    def put(self, value: Any, stamp: float | None = None) -> None:
        self.heard = time.monotonic()
        if stamp is None:
            self.stamped = self.heard
        elif stamp != self.stamp:
            self.stamped = self.heard - max(0.0, time.time() - stamp)
        self.stamp = stamp
        try:
            number = float(value)
        except TypeError, ValueError, OverflowError:
            if isinstance(value, str) and 0 < len(value.strip()) <= MOST_TEXT:
                self.value, self.problem = value.strip(), ""
                return
            number = math.nan
        if math.isfinite(number):
            self.value, self.problem = number, ""
        else:
            self.problem = "its value is not a number"


class Link:
    """A subclass supplies `connect`, `receive`, `send` and `close`, and raises when the peer is lost."""

    polled = False  # whether it asks for values, or is sent them
    writable = True
    patience = 60.0  # seconds without news that are always tolerated

    def __init__(self, name: str, settings: LinkSettings, plant: Plant) -> None:
        if settings.write and not self.writable:
            raise InputError("this kind of link cannot write.")
        self.name, self.plant, self.writes = name, plant, settings.write
        self.timeout = max(seconds(settings.timeout), 0.05)
        given = settings.stale_after
        self.stale_after = seconds(given) if given else max(3 * plant.period, self.patience)
        self.cells: dict[str, Cell] = {}
        self.outputs: dict[str, str] = {}  # for each address, why writing to it fails, if it does
        self.alone: set[str] = set()  # the outputs that have only NaN to say that they are bad
        self.problem = "not connected yet"
        self.failures = self.garbled = self.late = 0
        self.checking = False  # then it must leave no trace at the peer
        self.tried = Event()
        self._stopping, self._wake, self._lock = Event(), Event(), Lock()
        self._unsent: dict[str, float] = {}
        self._poll_at = self._scan_at = self._lead = 0.0
        self._thread = Thread(target=self._run, name=f"link {name}", daemon=True)

    def check_address(self, address: str, writing: bool) -> None:
        pass

    def connect(self) -> None:
        pass

    def receive(self) -> None:
        """Ask for every value; or, if the link is not polled, listen for a moment."""

    def send(self, values: dict[str, float]) -> None:
        pass

    def close(self) -> None:
        pass

    def overlap(self, one: str, other: str) -> bool:
        """Whether writing to one address would change the other."""
        return one.replace(" ", "") == other.replace(" ", "")

    def holds_nan(self, address: str) -> bool:
        """As far as is known. A link that learns it only by connecting must then look at `alone`."""
        return True

    def counts(self, address: str) -> int:
        """How many values a heartbeat can take there. In a bit, it toggles."""
        return HEARTBEATS

    def input(self, address: str) -> Cell:
        self.check_address(address, writing=False)
        return self.cells.setdefault(address, Cell())

    def output(self, address: str, alone: bool) -> None:
        if not self.writable:
            raise InputError(f'the link "{self.name}" is of a kind that cannot write.')
        if address in self.outputs:
            raise InputError(f'two outputs go to "{self.name}:{address}".')
        self.check_address(address, writing=True)
        self.outputs[address] = ""
        if alone and self.writes:
            if not self.holds_nan(address):
                raise InputError(f'"{self.name}:{address}": {NO_NAN}')
            self.alone.add(address)

    def write(self, address: str, value: float) -> None:
        """It leaves at the next `flush`. While the link is down it is dropped, and never arrives late."""
        if self.writes and not self.problem:
            with self._lock:
                self._unsent.pop(address, None)  # so that the order of writing is kept
                self._unsent[address] = value

    def flush(self) -> None:
        if self._unsent:
            self._wake.set()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()

    def join(self, deadline: float) -> None:
        if self._thread.is_alive():
            self._thread.join(max(0.0, deadline - time.monotonic()))

    def pause(self, length: float) -> None:
        self._stopping.wait(length)

    def _run(self) -> None:
        retry = FIRST_RETRY
        while not self._stopping.is_set():
            try:
                self.connect()
                self.receive()
                self.problem, retry = "", FIRST_RETRY
                self.tried.set()
                self._exchange()
            except Exception as error:  # whatever a peer or a library does, the link must come back
                self._lost(error)
            finally:
                with suppress(Exception):
                    self.close()
            self.tried.set()
            self.pause(retry)
            retry = min(2 * retry, SLOWEST_RETRY)

    def _exchange(self) -> None:
        self._plan_poll(0.0)
        while not self._stopping.is_set():
            if self.polled:
                self._wake.wait(max(0.0, self._poll_at - time.monotonic()))
            if self._wake.is_set():
                self._send_unsent()
            if not self.polled:
                self.receive()
            elif (started := time.monotonic()) >= self._poll_at:
                self.receive()
                self.late += time.monotonic() > self._scan_at
                self._plan_poll(time.monotonic() - started)
        self._send_unsent()

    def _send_unsent(self) -> None:
        self._wake.clear()
        with self._lock:
            values, self._unsent = self._unsent, {}
        if values:
            self.send(values)

    def _plan_poll(self, took: float) -> None:
        """Ask just early enough for the answer to be there at the next scan, which is on the clock's beat."""
        period, now = self.plant.period, time.monotonic()
        self._lead = min(0.95 * period, max(1.5 * took + min(0.3 * period, 0.5), 0.98 * self._lead))
        scan = now + period - time.time() % period
        self._scan_at = scan + period * (scan < self._scan_at + period / 2)
        self._poll_at = self._scan_at - self._lead

    def _lost(self, error: Exception) -> None:
        silent = isinstance(error, TimeoutError)
        self.problem = "it does not answer" if silent else str(error).rstrip(".") or type(error).__name__
        self.failures += 1
        log.debug("link %s", self.name, exc_info=error)
        with self._lock:
            self._unsent = {}
        for cell in self.cells.values():
            cell.problem = "no value has arrived since the link was lost"
