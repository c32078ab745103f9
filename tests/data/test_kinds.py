"""Each file holds the same two tags, written in the way of another historian, logger or lab."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import softgauge as sg
from softgauge.data.labs import labs_of
from softgauge.data.reading import read

TIMES = pd.date_range("2024-03-14 10:00", periods=24, freq="h")
A, B = np.round(80 + np.sin(np.arange(24)), 2), np.round(30 + np.cos(np.arange(24)), 2)
BAD_ROW = 5


@pytest.fixture
def written(tmp_path):
    """`line` is a format of the time `t`, the values `a` and `b`, and `mark`, which differs in one row."""

    def write(head, line, good="", bad="", name="export.csv"):
        rows = [
            line.format(t=t.to_pydatetime(), a=a, b=b, mark=bad if row == BAD_ROW else good)
            for row, (t, a, b) in enumerate(zip(TIMES, A, B, strict=True))
        ]
        (tmp_path / name).write_text("\n".join([head, *rows, ""]), "utf-8")
        return tmp_path / name

    return write


def assert_holds(found, **tags):
    assert found["time"].dt.replace_time_zone(None).to_list() == TIMES.tolist()
    for name, values in tags.items():
        np.testing.assert_array_equal(found[name].to_numpy(), values)


@pytest.mark.parametrize(
    ("head", "time"),
    [
        ("Time", "'{t}"),
        ("Time", '="{t}"'),
        ("Time", "DT#{t:%Y-%m-%d-%H:%M:%S}"),
        ("Time", "{t:%Y-%m-%d_%H-%M-%S}"),
        ("Time", "{t:%d.%m.%Y %H:%M} Uhr"),
        ("Time", "{t:%d %b %Y %Hh%M}"),
        ("Time", "{t:%d%b%Y:%H:%M:%S}"),
        ("Time", "{t:%d-%b-%y %I.%M.%S.000000000 %p}"),
        ("Time", "{t:%d %m %Y %H:%M}"),
        ("Time", "{t:%a %b %d %H:%M:%S CST %Y}"),
        ("Datum", "{t:%Y%m%d%H}"),
        ("Date,Hour", "{t:%F},{t.hour}"),
        ("Date,Day,Time", "{t:%F,%a,%H:%M}"),
        ("Date,Time,AM/PM", "{t:%F,%I:%M,%p}"),
        ("YY,MM,DD,hh,mm", "{t:%Y,%m,%d,%H,%M}"),
        ("Year,DOY,Hour", "{t:%Y,%j,%H}"),
        ("年,月,日,时", "{t:%Y,%m,%d,%H}"),
        ("_start,_time", "2024-03-01 00:00,{t}"),
        ("TIMESTAMP,Wind_TMx", "{t},{t:%F %H}:17:00"),
    ],
)
def test_a_time_in_any_spelling(written, head, time):
    assert_holds(sg.read(written(f"{head},A,B", time + ",{a},{b}")), A=A, B=B)


def test_a_zone_is_known_by_its_letters(written):
    found = sg.read(written("Time,A", "{t} EDT,{a}"), timezone="UTC")
    assert found["time"][0].replace(tzinfo=None) == datetime(2024, 3, 14, 14)


@pytest.mark.parametrize(
    ("head", "line", "good", "bad"),
    [
        ("Time,A,A Confidence,B", "{t},{a},{mark},{b}", "100", "-1"),
        ("Time,A,Sts_00,B,Sts_01", "{t},{a},{mark},{b},", "", "E"),
        ("Time,A,F_A,B", "{t},{a},{mark},{b}", "<0>", "<-3>"),
        ("Time,,A,B", "{t},{mark},{a},{b}", "", "<"),
        (",A,,B,\nTime,Value,Quality,Value,Quality", "{t},{a},{mark},{b},Good", "Good", "Bad"),
        ("Time,Analyte,Result,Qualifier", "{t},A,{a},{mark}\n{t},B,{b},", "", "U"),
        ("Time,Chemical,Result,detect_flag", "{t},A,{a},{mark}\n{t},B,{b},Y", "Y", "N"),
        ("Time,Name,Value,Good", "{t},A,{a},{mark}\n{t},B,{b},True", "True", "False"),
        (
            "Time,NodeId,Value,StatusCode",
            "{t},A,{a},{mark}\n{t},B,{b},0x00000000",
            "0x00000000",
            "0x80310000",
        ),
        ("", "A,{t},{a},{mark}\nB,{t},{b},Good", "Good", "Bad"),
    ],
)
def test_a_reading_that_its_file_marks_is_not_used(written, head, line, good, bad):
    assert_holds(
        sg.read(written(head, line, good, bad)), A=np.where(np.arange(24) == BAD_ROW, np.nan, A), B=B
    )


def test_a_products_grade_is_no_quality_of_the_tag_before_it(written):
    found = sg.read(written("Time,A,B,Quality", "{t},{a},{b},{mark}", "Good", "Bad"))
    assert_holds(found, A=A, B=B)
    assert found["Quality"][BAD_ROW] == "Bad"


@pytest.mark.parametrize(
    ("head", "line", "names"),
    [
        ("A,B", "{t},{a},{b}", "AB"),
        ("Time,A,B\nMin spec,70,0\nMax spec,95,40", "{t},{a},{b}", "AB"),
        ("A,,B,\nTimestamp,Value,Timestamp,Value", "{t},{a},{t},{b}", "AB"),
        ("A,,,B,\nNumber of Values:,24,,Number of Values:,24", "{t},{a},,{t},{b}", "AB"),
        ("Description,Top,Reflux\nTag,A,B", "{t},{a},{b}", "AB"),
        ('"Time,A,B"', '"{t},{a},{b}"', "AB"),
        ("Time,A,B;;", "{t},{a},{b};;", "AB"),
        ("Time,A,B", "{t},+ {a},{b} deg F", "AB"),
        ("Time,TagIndex,Val", "{t},0,{a}\n{t},1,{b}", "01"),
        ("Date,In,,Out,\n,COD,TSS,COD,TSS", "{t},{a},1,{b},2", ["In COD", "Out COD"]),
        ("Date,Where,COD,TSS", "{t},In,{a},1\n{t},Out,{b},2", ["In / COD", "Out / COD"]),
    ],
)
def test_each_tag_keeps_its_own_name_and_values(written, head, line, names):
    assert_holds(sg.read(written(head, line)), **dict(zip(names, (A, B), strict=True)))


def test_files_of_one_value_each_are_named_by_their_files(written):
    paths = [written("Time,Value", f"{{t}},{{{name.lower()}}}", name=f"{name}.csv") for name in "AB"]
    assert_holds(sg.read(paths), A=A, B=B)


def test_a_night_shifts_sample_belongs_to_the_next_day(tmp_path):
    (path := tmp_path / "lab.csv").write_text(
        "Date,Time,A\n2024-03-14,10:00,1.5\n,18:00,2.5\n,02:00,3.5\n2024-03-15,10:00,4.5\n,24:00,5.5\n"
    )
    assert [(time.day, time.hour) for time in sg.read(path)["time"]] == [
        (14, 10),
        (14, 18),
        (15, 2),
        (15, 10),
        (16, 0),
    ]


@pytest.mark.parametrize(("suffix", "clock"), [("xlsx", (8, 16, 24)), ("ods", (0, 8, 16))])
def test_a_workbooks_cells_of_time(tmp_path, suffix, clock):
    from odf import opendocument, table
    from openpyxl import Workbook

    if suffix == "xlsx":
        (book := Workbook()).active.append(["Date", "Time", "A"])
        for hours in clock:
            book.active.append([datetime(2024, 3, 14), hours / 24, 1.5])
            book.active.cell(book.active.max_row, 2).number_format = "hh:mm"
    else:
        (book := opendocument.OpenDocumentSpreadsheet()).spreadsheet.addElement(
            sheet := table.Table(name="lab")
        )
        rows = [[{"valuetype": "string", "stringvalue": name} for name in ("Date", "Time", "A")]]
        rows += [
            [
                {"valuetype": "date", "datevalue": "2024-03-14"},
                {"valuetype": "time", "timevalue": f"PT{hours:02}H00M00S"},
                {"valuetype": "float", "value": 1.5},
            ]
            for hours in clock
        ]
        for cells in rows:
            sheet.addElement(row := table.TableRow())
            for cell in cells:
                row.addElement(table.TableCell(**cell))
    book.save(path := tmp_path / f"lab.{suffix}")
    assert sg.read(path)["time"].to_list() == [datetime(2024, 3, 14) + timedelta(hours=h) for h in clock]


@pytest.mark.parametrize(
    ("head", "line", "cause"),
    [
        ("Time,A", "{t:%Y~%m~%d %H:%M},{a}", "seems to hold times"),
        ("<html><table>", "<tr><td>{t}</td><td>{a}</td></tr>", "web page"),
        ("Time,A,B", "{t},{a},{b}{mark}", "another table"),
        ("Test,2024-03-14,2024-03-15,2024-03-16", "A,{a},{b},{a}", "across the columns"),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_cause(written, head, line, cause):
    with pytest.raises(sg.InputError, match=cause):
        sg.read(written(head, line, "", "\nTime,B,A"))


def test_results_with_a_date_alone_are_not_taken_for_amendments(written):
    history, labs = written("Time,B", "{t},{b}"), written("Date,A,Shift", "{t:%F},{a},{t:%p}", name="lab.csv")
    with pytest.raises(sg.InputError, match="time of day"):
        labs_of(read(labs), "A", read(history), None)


def test_thousands_beside_money_are_no_decimals(tmp_path):
    (path := tmp_path / "jobs.csv").write_text('area,cost\n"2,981","$1,234,567"\n950,"$934,100"\n')
    assert sg.read(path).rows() == [(2981, 1234567), (950, 934100)]


def test_quality_counts_in_a_table_without_time(written):
    found = sg.read(written("A,A Quality,B", "{a},{mark},{b}", "Good", "Bad"))
    assert found.columns == ["A", "B"] and found["A"].is_null().arg_true().to_list() == [BAD_ROW]
