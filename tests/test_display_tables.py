import csv
import io
import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import openpyxl
import pandas as pd
import pytest

import gprior as gp
from gprior._display import numbers
from gprior._display.grid import Column
from gprior._display.text import printable, width_of
from gprior.reporting import TABLE_SUFFIXES, Table

NAMES = [
    "<script>", "R&D_%", "$a^$", "[/red]", "=1+1", "a|b", "größe", "\x1b[31mred", "two\nlines", "*x*",
    "\\input{x}", "β₁ 收入",
]  # fmt: skip
VALUES = [1.234e-13, -0.000456789, 0.5, -12.345, 999.96, 123456.7, 1.23e8, 0.0, np.nan, np.inf, -1.0, 2.0]


@pytest.fixture
def awkward():
    frame = pd.DataFrame({"value": VALUES, "text": NAMES}, pd.Index(NAMES, name="term"))
    columns = [Column("=heading", group="<b>50%"), Column("Text", "text", group="<b>50%")]
    return Table("<i>&_ title", frame, columns, ["#1 note: 5% of </table>"])


def compiled(latex, folder):
    """The text of the PDF, and pdflatex's log."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (folder / "paper.tex").write_text(f"{preamble}\n{latex}\n\\end{{document}}", encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    environment = os.environ | {"TEXMFVAR": str(folder)}
    for _ in range(2):  # a longtable learns its widths in the first run
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=60)
    log = run.stdout.decode(errors="replace")
    assert run.returncode == 0, log
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder).decode(), log


def test_numbers_keep_three_digits_at_any_scale():
    assert [numbers.significant(value) for value in VALUES[:8]] == [
        "1.23e-13", "-0.000457", "0.500", "-12.3", "1,000", "123,457", "1.23e8", "0",
    ]  # fmt: skip
    for value in 10.0 ** np.random.default_rng(0).uniform(-20, 20, 500):
        assert float(numbers.significant(value).replace(",", "")) == pytest.approx(value, rel=5.1e-3)


def test_an_estimate_is_printed_as_finely_as_its_error():
    assert numbers.significant(1000000.1234, error=0.02) == "1,000,000.123"


def test_rounding_never_claims_certainty():
    shown = [numbers.bounded(value) for value in (0, 1e-9, 0.0006, 0.9994, 0.99999, 1)]
    assert shown == ["0.000", "<0.001", "0.001", "0.999", ">0.999", "1.000"]
    assert [numbers.ratio(value, 1e3) for value in (np.inf, 12.34, 0)] == [">1,000", "12.3", "<0.001"]
    assert numbers.fixed(-1e-9, 2) == "0.00"


def test_control_characters_are_spelt_out():
    assert printable("a\x1b[2J\n\u202eö\x9b") == "a\\x1b[2J\\n\\u202eö\\x9b"


def test_text_is_aligned_and_inert(awkward):
    text = awkward.to_text(80)
    rows = text.splitlines()[5:17]
    assert all(row.startswith(printable(name)) for row, name in zip(rows, NAMES, strict=True))
    assert "\x1b" not in text
    assert len({row.index(".") for row in rows if "." in row and row.isascii()}) == 1
    assert width_of(rows[-1][: rows[-1].rindex("β")]) == rows[0].rindex("<script>")


def test_a_wide_table_goes_on_in_panels():
    frame = pd.DataFrame(np.arange(1000.0, 1060).reshape(2, 30), ["first", "second"])
    text = Table("Wide", frame, [Column(f"c{i}") for i in range(30)]).to_text(60)
    assert max(map(len, text.splitlines())) <= 60
    assert all(text.count(f"{value:,}") == 1 for value in range(1000, 1060))


def test_html_holds_names_as_text(awkward):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(awkward._repr_html_())
    assert not tags & {"script", "b", "i"}
    assert all(texts.count(printable(name)) == 2 for name in NAMES)


def test_markdown_reads_back_as_the_same_text(awkward):
    markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    inline = [token.children for token in markdown.parse(awkward.to_markdown()) if token.type == "inline"]
    cells = ["".join(child.content for child in children) for children in inline]
    assert all(cells.count(printable(name)) == 2 for name in NAMES)
    assert {child.type for children in inline[1:] for child in children} == {"text"}


def test_csv_keeps_every_digit_and_starts_no_formula(awkward):
    head, *rows = csv.reader(io.StringIO(awkward.to_csv()))
    assert head == ["term", "value", "text"]
    np.testing.assert_array_equal([float(row[1] or "nan") for row in rows], VALUES)
    assert rows[4][::2] == ["'=1+1", "'=1+1"]


def test_excel_has_numbers_and_no_formula(awkward, tmp_path):
    awkward.save(tmp_path / "table.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "table.xlsx").active.iter_rows())
    assert not any(cell.data_type == "f" for row in rows for cell in row)
    assert [row[0].value for row in rows[3:15]] == [printable(name) for name in NAMES]
    assert [row[1].value for row in rows[3:11]] == VALUES[:8]


def test_latex_compiles_and_prints_names_as_text(awkward, tmp_path):
    text, _ = compiled(awkward.to_latex(label="tab:one"), tmp_path)
    for name in ("<script>", "[/red]", "=1+1", "a|b", "*x*", "\\input{x}", "[U+6536]", "5% of </table>"):
        assert name in text


def test_long_and_wide_latex_stays_on_the_page(tmp_path):
    frame = pd.DataFrame(np.arange(1800).reshape(90, 20) / 8 + 0.5, [f"row{i}x" for i in range(90)])
    wide = Table("Long", frame, [Column("Mean", group=f"Fit {i // 2}") for i in range(20)], ["A note."])
    fit = gp.bma("y ~ .", gp.datasets.uscrime(), prior="uip")
    tables = [wide, fit.table("models"), fit.table("intervals"), gp.side_by_side({"A": fit, "B": fit, "C": fit})]
    text, log = compiled("\n".join(table.to_latex() for table in tables), tmp_path)
    assert "Overfull" not in log and "too large" not in log
    assert text.count("row89x") == text.count("row0x") > 1
    assert "Table 2: The most probable models" in text


def test_saving(awkward, tmp_path):
    for suffix in TABLE_SUFFIXES:
        awkward.save(tmp_path / f"table{suffix}")
    assert pd.read_csv(tmp_path / "table.csv")["term"][6] == "größe"
    with pytest.raises(gp.InputError, match=r"\.xlsx"):
        awkward.save(tmp_path / "table.doc")
    with pytest.raises(gp.InputError, match="Cannot write"):
        awkward.save(tmp_path / "absent" / "table.xlsx")
    assert len(list(tmp_path.iterdir())) == len(TABLE_SUFFIXES)
