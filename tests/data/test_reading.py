import gzip
import json
import sqlite3
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import plants
import pytest
import xlwt

import softgauge as sg
from softgauge.data.describe import describe
from softgauge.data.labs import labs_of
from softgauge.data.options import ReadOptions
from softgauge.data.reading import read

FRAME = pd.DataFrame(
    {
        "time": pd.date_range("2024-03-01", periods=30, freq="h"),
        "TI": np.arange(30) ** 1.5 % 7,
        "FI": np.sin(np.arange(30)),
    }
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="export.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def assert_is_the_frame(found):
    assert found["time"].to_list() == FRAME.time.tolist()
    np.testing.assert_allclose(found["TI", "FI"].to_numpy(), FRAME[["TI", "FI"]])


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "xls", "parquet"])
def test_workbooks_and_parquet(suffix, tmp_path):
    path = tmp_path / f"book.{suffix}"
    if suffix == "parquet":
        sg.read(FRAME).write_parquet(path)
    elif suffix == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("data")
        for (row, column), cell in np.ndenumerate(np.vstack([FRAME.columns, FRAME.to_numpy()])):
            sheet.write(
                row, column, cell, xlwt.easyxf(num_format_str="general" if column else "yyyy-mm-dd hh:mm")
            )
        book.save(path)
    else:
        with pd.ExcelWriter(path) as book:
            FRAME.to_excel(book, sheet_name="data", startrow=2)
            FRAME.assign(TI=0).to_excel(book, sheet_name="other")
    assert_is_the_frame(sg.read(path, **({} if suffix == "parquet" else {"sheet": "DATA"})))


def test_a_database_is_only_read(tmp_path):
    with sqlite3.connect(tmp_path / "h.db") as connection:
        FRAME.to_sql("history", connection, index=False)
    assert_is_the_frame(sg.read(f"sqlite:///{tmp_path}/h.db#SELECT * FROM history"))
    with pytest.raises(sg.InputError, match="only reads"):
        sg.read(f"sqlite:///{tmp_path}/h.db", query="DROP TABLE history")


def test_files_join_by_time_and_by_tag(saved):
    parts = [
        FRAME[10:][["time", "TI"]],
        FRAME[:12][["time", "TI"]].rename(columns={"TI": "ti"}),
        FRAME[["time", "FI"]],
    ]
    assert_is_the_frame(
        sg.read([saved(part.to_csv(index=False), f"{k}.csv") for k, part in enumerate(parts)])
    )


def test_a_long_table_with_quality(saved):
    long = (
        FRAME.melt("time", var_name="Tag", value_name="Value")
        .assign(Quality="Good")
        .sample(frac=1, random_state=0)
    )
    assert_is_the_frame(sg.read(saved(long.to_csv(index=False))))
    long.loc[3, "Quality"] = "Bad"
    assert sg.read(saved(long.to_csv(index=False)))["TI"].is_null().arg_true().to_list() == [3]


def test_a_time_column_for_each_tag(saved):
    found = sg.read(
        saved("Time,A,Time,B\n2024-01-01 00:00,1.5,2024-01-01 00:05,7.5\n2024-01-01 00:10,2.5,,\n")
    )
    assert found["A", "B"].rows() == [(1.5, None), (None, 7.5), (2.5, None)]


@pytest.mark.parametrize(
    "written",
    [
        ["45365.5", "45365.75"],
        ["2024年3月14日 12:00", "2024年3月14日 18:00"],
        ["14 Mar 2024 12:00 PM", "14 Mar 2024 6:00 PM"],
    ],
)
def test_spellings_of_time(saved, written):
    found = sg.read(saved("timestamp,a\n" + "".join(f"{time},1.5\n" for time in written)))
    assert found["time"].to_list() == [datetime(2024, 3, 14, 12), datetime(2024, 3, 14, 18)]


@pytest.mark.parametrize("written", ["1710417600", "1710417600000", "2024-03-14T20:00:00+08:00"])
def test_epochs_and_offsets(saved, written):
    assert sg.read(saved(f"timestamp,a\n{written},1.5\n"))["time"][0] == datetime(2024, 3, 14, 12, tzinfo=UTC)


def test_day_against_month_is_refused_while_it_stays_open(saved):
    path = saved("time,a\n03/04/2024 08:00,1.5\n03/04/2024 09:00,2.5\n")
    with pytest.raises(sg.InputError, match="--date-order"):
        sg.read(path)
    assert sg.read(path, date_order="dmy")["time"][0] == datetime(2024, 4, 3, 8)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_the_repeated_autumn_hour_loses_no_row(saved, zone):
    times = pd.date_range("2024-10-27", periods=30, freq="10min", tz="Europe/Berlin")
    path = saved(FRAME.assign(time=times.tz_localize(None)).to_csv(index=False))
    np.testing.assert_allclose(sg.read(path, timezone=zone)["FI"], FRAME.FI)
    if zone:
        assert sg.read(path, timezone=zone)["time"].dt.epoch("s").to_list() == [
            time.timestamp() for time in times
        ]


def test_labs_and_history_in_different_zones_are_never_misaligned(saved):
    history, labs = (
        saved(FRAME.to_csv(index=False)),
        read(saved("sampled,q\n2024-03-01T05:00Z,1.5\n", "labs.csv")),
    )
    with pytest.raises(sg.InputError, match="--timezone"):
        labs_of(labs, "q", read(history), None)
    zoned = read(history, ReadOptions(timezone="Asia/Shanghai"))
    assert labs_of(labs, "q", zoned, None).sampled[0] == zoned.time[13]


def test_status_words_sentinels_and_censored_results_are_counted_and_states_are_usable(saved):
    cells = ["Bad Input", "I/O Timeout", "No Data", "#N/A", "-9999", "<0.5", "ND", *map(str, FRAME.TI[7:])]
    facts = describe(read(saved(FRAME.assign(TI=cells, pump=["ON", "off", "On"] * 10).to_csv(index=False))))[
        "tags"
    ]
    assert (facts["TI"]["valid"], sum(facts["TI"]["rejected"].values())) == (23, 7)
    assert (facts["TI"]["mean"], facts["pump"]["mean"]) == pytest.approx((FRAME.TI[7:].mean(), 2 / 3))


def test_inspect_names_gaps_spikes_and_frozen_stretches(softgauge):
    history = plants.plant()[0]
    history.iloc[100, 0], history.iloc[500:600, 1] = 200, 30.5
    history.drop(history.index[1000:1100]).to_csv("h.csv")
    facts = json.loads(softgauge("inspect", "h.csv", "--json").stdout)
    assert (facts["rows"], facts["start"], facts["period_seconds"], len(facts["gaps"])) == (
        3900,
        "2024-01-01T00:00:00",
        600,
        1,
    )
    assert [(tag["spikes"], tag["frozen_stretches"]) for tag in facts["tags"].values()] == [
        (1, 0),
        (0, 1),
        (0, 0),
    ]


@pytest.mark.parametrize(
    "content",
    [
        lambda: b"a," * 30_000 + b"\n" + b"1," * 30_000,
        lambda: b"a,b\n" + b"1" * 5_000_000,
        lambda: gzip.compress(b"a,b\n" + b"1,1\n" * 30_000_000, 5),
    ],
    ids=["columns", "line", "unpacked"],
)
def test_input_past_a_limit_is_refused(content, tmp_path):
    (tmp_path / "big.csv").write_bytes(content())
    with pytest.raises(sg.InputError, match="limit"):
        sg.read(tmp_path / "big.csv")


def test_every_public_process_file_is_read_as_it_is(public_data):
    paths = [
        path for path in (public_data / "process").rglob("*.*") if path.suffix in (".csv", ".txt", ".xlsx")
    ]
    assert len(paths) > 10
    for path in paths:
        assert any(np.isfinite(column).sum() > 50 for column in read(path).numbers.values()), path


@pytest.mark.parametrize("name", ["Δp", "Т1", "µS", "温度"])
def test_a_short_file_in_utf_8_is_not_taken_for_another_code_page(tmp_path, name):
    (path := tmp_path / "a.csv").write_text(f"{name},b\n1,2\n3,5\n", "utf-8")
    assert sg.read(path).columns == [name, "b"]


def test_a_large_file_whose_pieces_differ_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("softgauge.data.delimited.PIECE", 3000)
    monkeypatch.setattr("softgauge.data.delimited.MOST_LINE_BYTES", 2000)
    times, numbers = pd.date_range("2024", periods=900, freq="min"), np.random.default_rng(0).random((900, 3))
    numbers[700:705, 1:] = np.nan
    frame = pd.DataFrame(numbers, times.rename("time"), ["whole", "gappy", "worded"]).reset_index()
    written = frame.astype({"worded": object, "time": str}).fillna({"worded": "Bad Input"})
    written.loc[500, "time"] = times[500].strftime("%Y-%m-%d %H:%M")
    written.to_csv(tmp_path / "a.csv.gz", index=False)
    pd.testing.assert_frame_equal(
        pd.DataFrame(sg.read(tmp_path / "a.csv.gz").to_dict(as_series=False)), frame, check_dtype=False
    )


@pytest.mark.parametrize("gap", [0, 3])
def test_a_row_of_words_that_lacks_its_one_number_is_no_header(tmp_path, gap):
    rows = [
        f"{200 + k} V,{'yes' if k % 3 else 'no'},wide,hot,dry,{'' if k == gap else k * k}" for k in range(20)
    ]
    (path := tmp_path / "a.csv").write_text("\n".join(["volts,trips,extent,heat,air,ohm", *rows]))
    assert sg.read(path)["volts"].to_list() == list(range(200, 220))
