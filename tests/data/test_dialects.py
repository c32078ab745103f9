"""A table is written in random dialects and read back, and damaged at random."""

import contextlib
import csv
import gzip
import io
import zipfile
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import softgauge as sg

TIMES = [datetime(2024, 2, 10, 6, 30) + timedelta(hours=7 * row) for row in range(40)]
VALUES = np.random.default_rng(0).normal([80, 1500, -2], [5, 400, 1], (40, 3)).round(2)
NAMES = {
    "utf-8": "温度 °C",
    "utf-8-sig": "Давление",
    "utf-16": "温度",
    "gbk": "塔顶温度",
    "cp1252": "Kopf °C",
}
TIME_FORMATS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M",
    "%d.%m.%Y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%d-%b-%y %H:%M:%S",
    "%B %d, %Y %H:%M",
    "%Y/%m/%d\t%H:%M",  # in two columns
]
seeded = settings(phases=[Phase.generate], max_examples=80, derandomize=True, deadline=None, database=None)


@st.composite
def exports(draw):
    encoding, separator = draw(st.sampled_from(list(NAMES))), draw(st.sampled_from(",;\t|"))
    comma, grouped = separator == ";" and draw(st.booleans()), draw(st.booleans())
    spelling, word = (
        draw(st.sampled_from(TIME_FORMATS)),
        draw(st.sampled_from(["", "Bad Input", "#N/A", "-9999"])),
    )

    def number(value):
        text = f"{value:,.2f}" if grouped else f"{value:.2f}"
        return text.translate(str.maketrans(",.", ".,")) if comma else text

    rows = [
        [*time.strftime(spelling).split("\t"), *map(number, values)]
        for time, values in zip(TIMES, VALUES, strict=True)
    ]
    rows[7][-3] = word
    clock = ["Date", "Time"] if "\t" in spelling else [draw(st.sampled_from(["Time", "TIMESTAMP", "when"]))]
    head = [[*clock, NAMES[encoding], "FI 204", "dp"]] + [[""] * len(clock) + ["degC", "t/h", "kPa"]] * draw(
        st.booleans()
    )
    rows = rows[:: draw(st.sampled_from([1, -1]))]
    rows[20:20] = [[]] * draw(st.integers(0, 2))
    title = [["Unit 4 daily report"], []] * draw(st.booleans())
    totals = [["Total", *[""] * (len(clock) - 1), *map(number, VALUES.sum(axis=0))]] * draw(st.booleans())
    style = {
        "lineterminator": draw(st.sampled_from(["\n", "\r\n"])),
        "quoting": draw(st.sampled_from([0, csv.QUOTE_ALL])),
    }
    csv.writer(text := io.StringIO(), delimiter=separator, **style).writerows(title + head + rows + totals)
    content = text.getvalue().encode(encoding)
    if (packing := draw(st.sampled_from(["", "", "gzip", "zip"]))) == "zip":
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("export.csv", content)
        content = packed.getvalue()
    return gzip.compress(content) if packing == "gzip" else content, NAMES[encoding]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("dialects") / "export.csv"


@seeded
@given(exports())
def test_any_dialect_reads_back(path, export):
    path.write_bytes(export[0])
    frame, expected = sg.read(path), VALUES.copy()
    expected[7, 0] = np.nan
    assert frame.columns == ["time", export[1], "FI 204", "dp"]
    assert frame["time"].to_list() == TIMES
    np.testing.assert_allclose(frame[:, 1:].to_numpy(), expected)


@seeded
@given(
    exports(),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=6)), min_size=1, max_size=4),
)
def test_damaged_bytes_are_read_or_refused_but_never_crash(path, export, damage):
    content = bytearray(export[0])
    for share, length, replacement in damage:
        content[(at := int(share * len(content))) : at + length] = replacement
    path.write_bytes(content)
    with contextlib.suppress(sg.InputError):
        assert len(sg.read(path)) <= 50
