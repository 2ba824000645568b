"""Delimited text, and the tidying step that it shares with workbooks."""

import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gprior import InputError
from gprior.io import match_name, read_table

NAN = float("nan")
ROWS = "a,1.5,10\nb,2.25,30\nc,4.5,20\nd,0.5,70\n"
TABLE = "unit,y,x\n" + ROWS
CLEAN = {"unit": list("abcd"), "y": [1.5, 2.25, 4.5, 0.5], "x": [10, 30, 20, 70]}


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return write_and_read


def assert_holds(frame, expected):
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected), check_dtype=False, check_exact=True)


def assert_read_as_pandas_does(paths):
    assert paths
    for path in paths:
        frame = read_table(path)
        pd.testing.assert_frame_equal(frame, pd.read_csv(path), rtol=1e-12, atol=0)
        assert frame.attrs["notes"] == [], path


def test_awkward_data_are_left_alone():
    assert_read_as_pandas_does(list((Path(__file__).parent / "awkward").glob("*.csv")))


def test_real_data_are_left_alone(shared):
    assert_read_as_pandas_does(list((shared / "data").glob("*.csv*")))


def test_numbers_are_correctly_rounded(read):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=500) * 10.0 ** rng.integers(-6, 6, 500)).tolist()
    assert read("x\n" + "\n".join(map(repr, values)))["x"].tolist() == values


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Growth, revised\n\n" + TABLE, "above the names on line 3"),
        ("Exported by:,Ann\nRows:,4\n" + TABLE, "2 rows above"),
        ("unit,y,x\n-,-,--\n" + ROWS, "dashes on line 2"),
        (",Outcomes,\n" + TABLE, "1 row above"),
        (TABLE + "\nSource: tables 1, 2, 3, and 4\n* revised\n", "2 rows of notes"),
        (TABLE + "Source: tables 1, 2, 3 and 4\n", "a note"),
        (TABLE + "All figures are in euros,,\n", "a note"),
        (TABLE + "Total,8.75,130\n", "line 6"),
        (TABLE + "Total (all units),8.75,130\nNotes: none\n", "summarises"),
        (TABLE + "\nMean,2.19,32.5\nSD,1.7,26.3\n", "line 8"),
        (TABLE.replace("c,", ",,\n  \nc,"), "2 empty rows"),
        (",unit,y,x\n0,a,1.5,10\n1,b,2.25,30\n5,c,4.5,20\n7,d,0.5,70\n", "row index"),
        ("Unnamed: 0,unit,y,x\n0,a,1.5,10\n1,b,2.25,30\n2,c,4.5,20\n3,d,0.5,70\n", "row index"),
        ('"unit" "y" "x"\n"1" "a" 1.5 10\n"2" "b" 2.25 30\n"3" "c" 4.5 20\n"4" "d" 0.5 70\n', "row index"),
        ("unit,y,x,z\n" + ROWS.replace("\n", ",NA\n"), "no values: 'z'"),
        ("unit,y,x,\na,1.5,10,\nb,2.25,30,check\nc,4.5,20,\nd,0.5,70,\n", "remarks"),
    ],
)
def test_what_is_set_aside_is_noted(read, text, note):
    frame = read(text)
    assert_holds(frame, CLEAN)
    assert note in " ".join(frame.attrs["notes"])


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", " , "),
        TABLE.replace(",", "   "),
        "unit,y,x\n" + ROWS.replace("\n", ",\n"),
        "sep=^\n" + TABLE.replace(",", "^"),
        TABLE.encode("utf-16"),
        TABLE.encode("utf-8-sig"),
    ],
)
def test_other_spellings_of_the_same_file(read, text):
    assert_holds(read(text), CLEAN)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,5", "−2,5", "1.000"], [1234.5, -2.5, 1000]),
        (["1,234.5", "2.5-", "1,000"], [1234.5, -2.5, 1000]),
        (["1\u202f234,5", "1'000", "1,5e3"], [1234.5, 1000, 1500]),
        (["(1.5)", "２.５", "12,34,567"], [-1.5, 2.5, 1234567]),
        (["5%", "12.5%", "n/a"], [0.05, 0.125, NAN]),
        (["$5", "-$1,200.50", "#DIV/0!"], [5, -1200.5, NAN]),
        (["1", "None", "-", ".a", "NA"], [1, NAN, NAN, NAN, NAN]),
        (["TRUE", "FALSE", "NA"], [1, 0, NAN]),
        (["1,5", "2,5", "about 3"], ["1.5", "2.5", "about 3"]),
        (["(1.5)", "(2.5)"], ["(1.5)", "(2.5)"]),
        (["12²", "3", "4"], ["12²", "3", "4"]),
        (["New York", "New\xa0York "], ["New York", "New York"]),
        (["DE", "NA", "FR", ""], ["DE", "NA", "FR", None]),
        (["None", "mild", "NA", "-"], ["None", "mild", None, "-"]),
        (["01.02.2020", "02.02.2020"], ["01.02.2020", "02.02.2020"]),
    ],
)
def test_cells(read, cells, expected):
    frame = read("n;x\n" + "".join(f"7;{cell}\n" for cell in cells), encoding="utf-8")
    assert_holds(frame, {"n": 7, "x": expected})


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        (
            "n;x\n1;1.234\n2;5.678\n",
            r"'1.234' in column 'x', line 2.*--decimal ,",
            {"decimal": ","},
            [1234, 5678],
        ),
        ('n,x\n1,"1,234"\n2,17\n', "--decimal", {"decimal": "."}, [1234, 17]),
        ("n,x\nkg,m\n1,2\n3,4\n", "--skip-rows 2", {"skip_rows": 2}, [2, 4]),
        ("in,out\nn,x\n1,2\n3,4\n", "--header-row 2", {"header_row": 2}, [2, 4]),
        ("firm,x\nBP,1\nEni,2\nTotal,9\n", "--last-row 4", {"last_row": 4}, [1, 2, 9]),
        ("firm,x\nBP,1\nEni,2\nTotal,9\n", "--last-row 3", {"last_row": 3}, [1, 2]),
        ("g,x\na,1\nb,2\nTotal,3\nc,9\n", "--skip-rows 4", {"skip_rows": [4]}, [1, 2, 9]),
        ("n,x\n1,2\n3,4,5\n6,7\n", "line 3.*3 fields where 2", {"skip_rows": [3]}, [2, 7]),
        ("Title\nx,2020\n1,2\n3,4,5\n6,7\n", "line|--header-row", {"header_row": 2, "skip_rows": 4}, [1, 6]),
    ],
)
def test_two_readings_are_refused_until_an_option_settles_them(read, text, message, options, expected):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **options)["x"].tolist() == expected


@pytest.mark.parametrize("first", ["1.5,2,3", "1,NA,NA", "oops,2.5,3.5"])
def test_a_row_of_data_is_never_taken_for_names(read, first):
    text = first + "\n4.5,5,6\n7.5,8,1\n"
    with pytest.raises(InputError, match="--header-row 0"):
        read(text)
    assert read(text, header_row=0).shape == (3, 3)


@pytest.mark.parametrize(
    "text",
    [
        TABLE + "Zimbabwe,,\n",
        TABLE + "SD,3.5,40\n",
        TABLE + "Source: B,3.5,40\n",
        TABLE + "Panel: B,3.5,\n",
        TABLE + "#5,3.5,40\n",
        TABLE + '"two\nlines, here",3.5,\n',
        "rating,y\nAverage,1\nGood,3\nPoor,2\nGood,2\nAverage,2\n",
        "a,b,c,d,y\n1,1,1,1,3\n1,-1,-1,1,4\n-1,1,-1,-1,5\n-1,-1,1,-1,9\n0,0,0,0,6\n",
    ],
)
def test_data_that_resemble_a_footer_stay(read, text):
    frame = read(text)
    assert (len(frame), frame.attrs["notes"]) == (5, [])


def test_an_unlabelled_total(read):
    frame = read("a,b,c\n1.5,2,3\n2.5,3,1\n1,1,1\n4,2,2\n9,8,7\n")
    assert frame["a"].tolist() == [1.5, 2.5, 1, 4]


def test_oddities_far_down_the_file(read):
    frame = read("n;x;code\n" + "1;2;\n" * 400 + "1;2,5;NA\n1;1.000;ZA\n")
    assert frame["x"].tolist()[-3:] == [2, 2.5, 1000]
    assert frame["code"].tolist()[-2:] == ["NA", "ZA"]


@pytest.mark.parametrize(("written", "meant"), [(" far, away ", "far, away"), ("", None), ("N/A", None)])
def test_a_long_column_of_labels(read, written, meant):
    labels = [f"unit {row}, East" for row in range(20_000)]
    text = "unit,x\n" + "".join(f'"{label}",1\n' for label in labels) + f'"{written}",1\n'
    assert_holds(read(text + "Total,20001\n"), {"unit": [*labels, meant], "x": 1})
    with pytest.raises(InputError, match=r"line 19002 .* 1 field where 2"):
        read(text.replace('19000, East",1', '19000, East"'))


def test_missing_values_replace_the_usual_spellings(read):
    frame = read("x,code\n1,NA\n-999,DE\n3,FR\n", missing_values=["-999", "NA"])
    assert_holds(frame, {"x": [1, NAN, 3], "code": [None, "DE", "FR"]})


@pytest.mark.parametrize("name", ["größe", "été", "año", "Δgdp", "R²", "µ", "São", "€", "收入", "Kč", "°C", "½", "Ærø"])
@pytest.mark.parametrize("other", ["y", "naïve", "–x"])
def test_a_short_utf8_file_is_not_taken_for_windows_1252(read, name, other):
    assert list(read(f"{name},{other}\n0.512,0.234\n0.871,0.119\n0.305,0.948\n".encode())) == [name, other]


def test_encodings(read):
    frame = read("größe;prix €\n1;2\n".encode("cp1252"))
    assert list(frame) == ["größe", "prix €"]
    assert "Windows-1252" in frame.attrs["notes"][0]
    with pytest.raises(InputError, match="--encoding cp1252"):
        read("größe;x\n1;2\n".encode("cp1252"), encoding="utf-8")
    assert list(read("výška;věk\n1;2\n".encode("cp1250"), encoding="cp1250")) == ["výška", "věk"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n", {}, "empty"),
        ("y,x\n", {}, "no rows of data"),
        ("y,x,x \n1,2,3\n", {}, "Duplicate column names: 'x'"),
        (TABLE + "e,1.5", {}, "line 6.*2 fields where 3.*truncated"),
        (TABLE.replace("2.25,", ""), {}, "line 3.*2 fields where 3"),
        ('u,y,x\n"a,b",1,2\nc,3\nd,4,5\n', {}, "line 3.*2 fields where 3"),
        ("y,x\n7,5,2\n2,5,3\n", {}, "line 2.*3 fields where 2"),
        (TABLE + '"e,1.5,3', {}, "quote.*line 6"),
        (TABLE.replace("b,", '"b,').replace("d,", '"d,'), {}, "quote.*line 3"),
        ("n;x\n1;1,5\n2;2,5\n3;3.25\n", {}, "'x' holds '3.25'"),
        ("n;x\n1;5%\n2;6%\n3;7\n", {}, "'x' holds '7'"),
        (TABLE, {"header_row": 40}, "past the end"),
        (TABLE, {"decimal": ";"}, "decimal must be"),
        (TABLE, {"separator": "::"}, "separator must be"),
        (TABLE, {"encoding": "klingon"}, "--encoding klingon"),
        (TABLE, {"skip_rows": [0]}, "counted from 1"),
    ],
)
def test_bad_input(read, text, options, message):
    with pytest.raises(InputError, match=r"table\.csv: .*" + message if not options else message):
        read(text, **options)


def test_match_name():
    names = ["GDP", "gdp", "Life  Exp"]
    assert [match_name(typed, names) for typed in ("gdp", " GDP", "life exp ")] == ["gdp", "GDP", "Life  Exp"]
    with pytest.raises(InputError, match="'GDP', 'gdp'"):
        match_name("Gdp", names)
    with pytest.raises(InputError, match="Did you mean 'Life  Exp'"):
        match_name("lifexp", names)


FORMS = ["title", "notes", "total", "index", "gap", "margin", "minus", "spaces", "quotes"]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    forms=st.sets(st.sampled_from(FORMS)),
    container=st.sampled_from([",", ";", "\t", "|", "xlsx"]),
    marks=st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\xa0")]),
    missing=st.sampled_from(["", "NA", "n/a", ".", "#N/A", "-"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_several_forms_at_once(tmp_path_factory, seed, forms, container, marks, missing, line_end, encoding):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(5, 15), rng.integers(2, 6)
    values = (rng.normal(size=(height, width)) * 10.0 ** rng.integers(0, 6, width)).round(2)
    values[rng.integers(height), rng.integers(width)] = NAN
    clean = pd.DataFrame(values, columns=[f"größe {column}" for column in range(width)])
    clean.insert(0, "place", [f"Town {row}, East" for row in range(height)])

    def spell(value):
        text = f"{value:,.2f}".translate({ord("."): marks[0], ord(","): marks[1]})
        text = text.replace("-", "−") if "minus" in forms else text
        return missing if np.isnan(value) else f" {text} " if "spaces" in forms else text

    rows = [
        list(clean),
        *([place, *map(spell, row)] for place, row in zip(clean["place"], values, strict=True)),
    ]
    if "total" in forms:
        rows.append(["Total", *map(spell, np.nansum(values, axis=0))])
    if "index" in forms:
        rows = [[str(at) if 0 < at <= height else "", *row] for at, row in enumerate(rows)]
    if "gap" in forms:
        rows.insert(3, [])
    if "title" in forms:
        rows = [["Table 1: towns, 2020"], [], *rows]
    if "notes" in forms:
        rows += [[], ["Source: census; own calculations"]]
    if "margin" in forms:
        rows = [["", *row, ""] for row in rows]

    path = tmp_path_factory.getbasetemp() / ("forms.xlsx" if container == "xlsx" else "forms.csv")
    if container == "xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
    else:
        text = io.StringIO()
        quoting = csv.QUOTE_ALL if "quotes" in forms else csv.QUOTE_MINIMAL
        csv.writer(text, delimiter=container, lineterminator=line_end, quoting=quoting).writerows(rows)
        path.write_bytes(text.getvalue().encode(encoding))
    assert_holds(read_table(path), clean)
