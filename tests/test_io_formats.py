"""Workbooks, Stata, Parquet, R data, compression, and files that cannot be read."""

import gzip
import sys
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gprior import InputError
from gprior.io import ParquetBlocks, _limits, _parquet, open_table, read_table

FRAME = pd.DataFrame({"y": [1.5, -2.25, 4.5], "n": [3, 1, 7], "group": ["a", "b", "a"]})
SHEET = [list(FRAME), *FRAME.to_numpy().tolist()]


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def save_ods(path, extra_rows=""):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in SHEET)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="data">'
            f"{rows}{extra_rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path


def save(path):
    if path.suffix == ".xlsx":
        save_workbook(path, data=SHEET)
    elif path.suffix == ".ods":
        save_ods(path)
    elif path.suffix == ".dta":
        FRAME.to_stata(path, write_index=False, version=118 if path.stem == "new" else 114)
    elif path.suffix == ".parquet":
        FRAME.to_parquet(path)
    elif path.suffix == ".rds":
        pytest.importorskip("pyreadr").write_rds(str(path), FRAME, compress="gzip")
    elif path.suffix == ".RData":
        pytest.importorskip("pyreadr").write_rdata(str(path), FRAME)
    else:
        FRAME.to_csv(path, index=False)
    return path


FILES = ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip", "t.xlsx", "t.ods", "old.dta", "new.dta"]
FILES += ["t.parquet", "t.rds", "t.RData"]


@pytest.mark.parametrize("name", FILES)
def test_each_format(tmp_path, name):
    frame = read_table(save(tmp_path / name))
    pd.testing.assert_frame_equal(frame, FRAME, check_dtype=False)
    assert frame.attrs == {"notes": []}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("share", [0.3, 0.9])
def test_truncated_files(tmp_path, name, share):
    path = save(tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        read_table(path)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("t.xlsx", b"", "empty"),
        ("t.sav", b"$FL2", "not supported"),
        ("t.xls", b"<html><table>", "not supported"),
        ("t.csv", bytes(range(256)) * 4, "not supported"),
        ("absent.csv", None, "No such file"),
        ("", None, "directory"),
    ],
)
def test_files_that_hold_no_table(tmp_path, name, contents, message):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize(("name", "module", "extra"), [("t.parquet", "pyarrow", "parquet"), ("t.rds", "pyreadr", "r")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    path = save(tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install '\.\[{extra}\]'"):
        read_table(path)


def test_choice_of_sheet(tmp_path):
    frame = read_table(save_workbook(tmp_path / "t.xlsx", about=[["Read me"], ["Version", 2]], data=SHEET))
    pd.testing.assert_frame_equal(frame, FRAME)
    assert frame.attrs["notes"] == ["Read the sheet 'data', and not 'about'."]

    path = save_workbook(tmp_path / "t.xlsx", Old=SHEET[:3], New=SHEET)
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet Old"):
        read_table(path)
    assert [len(read_table(path, sheet=sheet)) for sheet in ("old ", "New", 1, "2")] == [2, 3, 2, 3]
    with pytest.raises(InputError, match="no sheet 3"):
        read_table(path, sheet=3)


def test_stored_numbers_are_not_respelled(tmp_path):
    path = save_workbook(tmp_path / "t.xlsx", data=[["x", 2020], [1.234, 1], ["2,5", 2], ["1.000", 5]])
    assert read_table(path).to_dict("list") == {"x": [1.234, 2.5, 1000], "2020": [1, 2, 5]}


def test_a_far_cell_is_refused_but_a_far_format_is_not(tmp_path):
    path = save(tmp_path / "t.xlsx")
    workbook = openpyxl.load_workbook(path)
    workbook.active["XFD1048576"].number_format = "0.00"
    workbook.save(path)
    assert read_table(path).shape == (3, 3)
    workbook.active["XFD1048576"] = 1
    workbook.save(path)
    with pytest.raises(InputError, match="row 1,048,576 and column 16,384"):
        read_table(path)

    repeated = (
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell office:value-type="float" '
        'office:value="1" table:number-columns-repeated="1000"/></table:table-row>'
    )
    with pytest.raises(InputError, match="row 1,000,004 and column 1,000"):
        read_table(save_ods(tmp_path / "t.ods", repeated))


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "FREELY_EXPANDED_BYTES", 100_000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"0" * 5_000_000))
    with zipfile.ZipFile(save(tmp_path / "t.xlsx"), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 5_000_000)
    for name in ("t.gz", "t.xlsx"):
        with pytest.raises(InputError, match="expands to more than 200 times"):
            read_table(tmp_path / name)
    monkeypatch.setattr(_limits, "MOST_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(save(tmp_path / "t.csv"))


def test_stata_types_and_value_labels(tmp_path):
    stored = pd.DataFrame({"region": [1, 2, 3], "male": [0, 1, 1], "age": [20, 99, 40]}, dtype="int8")
    stored["x"] = np.float32([0.1, np.nan, 0.3])
    labels = {
        "region": {1: "north", 2: "east", 3: "south"},
        "male": {0: "no", 1: "yes"},
        "age": {99: "refused"},
    }
    stored.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    frame = read_table(tmp_path / "t.dta")
    assert frame.dtypes.astype(str).tolist() == ["category", "int64", "int64", "float32"]
    assert frame["region"].cat.categories.tolist() == frame["region"].tolist() == ["north", "east", "south"]
    assert "'region'" in frame.attrs["notes"][0]
    assert "'male', 'age'" in frame.attrs["notes"][1]
    assert read_table(tmp_path / "t.dta", value_labels="codes")["region"].tolist() == [1, 2, 3]
    assert read_table(tmp_path / "t.dta", value_labels="labels")["age"].tolist() == ["20", "refused", "40"]
    assert read_table(tmp_path / "t.dta", missing_values="99")["age"].isna().tolist() == [False, True, False]


def test_parquet_types_and_index(tmp_path):
    stored = pd.DataFrame({"x": np.float32([0.1, 0.2, 0.3]), "price": [Decimal("1.25"), None, Decimal(2)]})
    stored.set_axis([5, 3, 9]).to_parquet(tmp_path / "t.parquet")
    frame = open_table(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(frame, stored.astype({"price": float}).set_axis([1, 2, 3]))
    assert frame.attrs["notes"] == ["Set aside a saved row index."]
    FRAME.set_index("group").to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.parquet"), FRAME)


def test_large_parquet_comes_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(_parquet, "STREAMED_ABOVE_CELLS", 100)
    monkeypatch.setattr(_parquet, "BLOCK_CELLS", 90)
    stored = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["y", "a", "b"])
    stored.to_parquet(tmp_path / "t.parquet")
    table = open_table(tmp_path / "t.parquet")
    assert isinstance(table, ParquetBlocks)
    assert (table.columns, table.attrs) == (["y", "a", "b"], {"notes": []})
    assert [len(block) for block in table.blocks()] == [30, 30, 30, 10]
    pd.testing.assert_frame_equal(pd.concat(table.blocks()), stored.set_axis(range(1, 101)))
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.parquet"), stored)


def test_an_option_for_another_format_is_noted(tmp_path):
    assert "--sheet" in read_table(save(tmp_path / "t.csv"), sheet="data").attrs["notes"][0]


@pytest.mark.parametrize(
    ("original", "prepared", "rows", "columns"),
    [
        ("dst.xlsx", "meta_dst.csv", 162, ["ESTIMATE", "MAIN", "DAYLIGHT", "USA", "IMPACT"]),
        ("eis_det.dta", "meta_eis.csv", 2735, ["eis", "habits", "micro", "ruleoflaw"]),
    ],
)
def test_authors_files_are_read_as_saved(shared, original, prepared, rows, columns):
    frame = read_table(shared / "data" / "original" / original)
    reference = pd.read_csv(shared / "data" / prepared)
    assert len(frame) == rows

    def distinct_rows(table):
        return set(table[columns].astype(float).round(9).fillna(-1).itertuples(index=False))

    assert distinct_rows(reference) <= distinct_rows(frame)
