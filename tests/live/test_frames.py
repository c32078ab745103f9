import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softgauge.live.links.frames import Gasboard, Lines


def frame(oxygen, flow, temperature):
    body = b"\x16\x09\x01" + b"".join(each.to_bytes(2) for each in (oxygen, flow, temperature, 0))
    return body + bytes([-sum(body) % 256])


def test_a_frame_from_a_real_board_is_read():
    air = Gasboard().feed(bytes.fromhex("16 09 01 00 D2 00 00 00 C8 00 00 46"))
    assert air == [{"oxygen": 21.0, "flow": 0.0, "temperature": 20.0}]
    assert Gasboard(flow_scale=0.01).feed(frame(930, 610, 223))[0]["flow"] == 6.1


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 1000), min_size=1, max_size=8), st.integers(1, 30))
def test_frames_are_found_however_the_bytes_are_cut(oxygens, size):
    stream, board = b"\x00\x16\x09" + b"".join(frame(each, 0x16, 0x0116) for each in oxygens), Gasboard()
    found = [each for at in range(0, len(stream), size) for each in board.feed(stream[at : at + size])]
    assert [each["oxygen"] for each in found] == [each / 10 for each in oxygens]


def test_a_broken_frame_costs_only_itself():
    board, good = Gasboard(), frame(930, 61, 223)
    flipped = good[:4] + b"\x00" + good[5:]
    assert [each["oxygen"] for each in board.feed(good[:7] + good + flipped + good)] == [93.0, 93.0]
    assert board.garbled == 2


def test_a_checksum_of_zero_is_valid_and_impossible_values_are_not():
    assert frame(224, 0, 0)[-1] == 0 and Gasboard().feed(frame(224, 0, 0))
    (reading,) = Gasboard().feed(frame(1001, 0, 0xFFF6))
    assert math.isnan(reading["oxygen"]) and math.isnan(reading["temperature"])


@pytest.mark.parametrize(
    "line",
    [b"612.5,-3\n", b"612.5 -3\r", b" 612.5\t-3\r\n", b"612,5; -3;\n", b"t=612.5 c=-3\n",
     b"t: 612.5, c: -3\n", b"t=612.5,c=-3\n", b'{"t": 612.5, "c": -3}\n'],
)  # fmt: skip
def test_lines_are_read_as_instruments_write_them(line):
    assert Lines(["t", "c"]).feed(line) == [{"t": 612.5, "c": -3.0}]


@pytest.mark.parametrize(
    "line", [b"612.5\n", b"612,5,3\n", b"61\x002.5,3\n", b"61x.5,3\n", b"9" * 5000 + b",3\n"]
)
def test_a_garbled_line_gives_nothing_and_the_next_is_read(line):
    lines = Lines(["t", "c"])
    assert lines.feed(line + b"1,2\n") == [{"t": 1.0, "c": 2.0}] and lines.garbled == 1


def test_the_tail_of_a_line_is_not_taken_for_a_line():
    lines = Lines(["t", "c"])
    lines.join_midway()
    assert lines.feed(b"2.5,3\n612.5,3\n") == [{"t": 612.5, "c": 3.0}]
