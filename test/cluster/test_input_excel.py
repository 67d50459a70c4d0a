"""Workbooks as openpyxl and XlsxWriter save them, and as other programs change their XML."""

import datetime as dt
import io
import math
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from test_input_formats import as_zip, refusal, types_of

SHEET = "xl/worksheets/sheet1.xml"


def saved(book):
    sink = io.BytesIO()
    book.save(sink)
    return sink.getvalue()


def by_openpyxl(rows, formats=None, **settings):
    book = openpyxl.Workbook()
    for name, value in settings.items():
        setattr(book, name, value)
    for row in rows:
        book.active.append(row)
    for cell, code in (formats or {}).items():
        book.active[cell].number_format = code
    return saved(book)


def by_xlsxwriter(fill, **options):
    sink = io.BytesIO()
    with xlsxwriter.Workbook(sink, options) as book:
        fill(book, book.add_worksheet())
    return sink.getvalue()


def edited(data, part, pattern, replacement):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files[part], count = re.subn(pattern, replacement, files[part])
    assert count > 0
    return as_zip(files)


@pytest.fixture
def publish(cluster, table):
    """Returns the table's rows, in the order of its first column."""

    def run(data, *flags):
        run.notes = cluster.run("publish", table, "-", *flags, stdin=data).stderr
        rows = cluster.scan(table)
        return [tuple(row.values()) for row in rows.sort_by(rows.column_names[0]).to_pylist()]

    return run


DAY = dt.date(2024, 1, 31)
MOMENT = dt.datetime(2024, 1, 31, 8, 26, 59, 123_000)
TYPED = {
    "id": ("int64", 1, 2.0),
    "large": ("int64", 2**53 - 1, 1_234_567_890_123_450_000),
    "price": ("float64", 1.234, 1e18),
    "tiny": ("float64", 1e-7, 6.02e23),
    "code": ("string", "12", "1.50"),
    "word": ("string", "TRUE", "false"),
    "text": ("string", ' a,"b"\\"\n', "Łódź <&> 🦛"),
    "paid": ("bool", True, False),
    "day": ("date", DAY, dt.date(1904, 3, 1)),
    "at": ("timestamp", MOMENT, dt.datetime(2024, 2, 1)),
    "clock": ("time", dt.time(8, 26), dt.time(23, 59, 59)),
    "gap": ("int64", None, 7),
}
ROWS = [tuple(column[i] for column in TYPED.values()) for i in (1, 2)]


def fill_typed(book, sheet):
    codes = {"date": "d mmm yyyy", "timestamp": 22, "time": "h:mm AM/PM", "float64": '0.0 "days"'}
    for column, (name, (kind, *values)) in enumerate(TYPED.items()):
        sheet.write(0, column, name)
        sheet.write_column(1, column, values, book.add_format({"num_format": codes.get(kind, 0)}))


@pytest.mark.parametrize(
    "write",
    [
        lambda: by_openpyxl([list(TYPED), *ROWS]),
        lambda: by_openpyxl([list(TYPED), *ROWS], epoch=CALENDAR_MAC_1904),
        lambda: by_openpyxl([list(TYPED), *ROWS], iso_dates=True),
        lambda: by_xlsxwriter(fill_typed),
        lambda: by_xlsxwriter(fill_typed, date_1904=True),
    ],
)
def test_cells_keep_their_types(cluster, table, publish, write):
    assert publish(write()) == ROWS
    assert types_of(cluster, table) == {name: column[0] for name, column in TYPED.items()}
    assert "the sheet stores '\"12\"' as text; --types converts it" in publish.notes
    # Options for text leave typed cells alone.
    flags = ["--decimal-mark", ",", "--delimiter", ";", "--escapes", "spark", "--no-quotes"]
    assert publish(write(), *flags, "--date-format", "%m/%d/%Y") == sorted(ROWS * 2)


def test_number_formats(publish):
    cells = [
        (1, "General", 1),
        (501, "00000", "00501"),
        (0.12, "0%", 0.12),
        (5, '[Red]#,##0.00 "days";\\h0', 5),
        (45322.5, "mmm-yy", dt.datetime(2024, 1, 31, 12)),
        (45322, "[$-F800]dddd\\,\\ mmmm", DAY),
        (59, "yyyy-mm-dd", dt.date(1900, 2, 28)),
        (-2, "yyyy-mm-dd", dt.date(1899, 12, 28)),
        (1e9, "yyyy-mm-dd", 10**9),
        (1.5, "[h]:mm", "36:00:00"),
        (0.5 / 86400, "mm:ss.00", dt.time(0, 0, 0, 500_000)),
    ]
    values, codes, meant = zip(*cells, strict=True)
    names = "ABCDEFGHIJK"
    formats = {f"{name}2": code for name, code in zip(names, codes, strict=True)}
    assert publish(by_openpyxl([list(names), values], formats)) == [meant]


@pytest.mark.parametrize("inline", [False, True])
def test_rich_text_formulas_and_errors(publish, inline):
    def fill(book, sheet):
        sheet.write_row(0, 0, ["n", "text", "ratio", "ok"])
        sheet.write_formula("A2", "=2-1", None, 1)
        sheet.write_rich_string("B2", "plain ", book.add_format({"bold": True}), "bold")
        sheet.write_formula("C2", "=1/0", None, "#DIV/0!")
        sheet.write_formula("D2", "=A2=1", None, True)
        sheet.write_row(2, 0, [2, "a\r\n\x01_x0041_", 0.5])
        sheet.write(3, 0, 3)
        sheet.write_formula("B4", '="0"&"7"', None, "x07")
        sheet.write(3, 2, "N/A")

    data = by_xlsxwriter(fill, constant_memory=inline)
    guide = b'bold</t></r><rPh sb="0" eb="1"><t>guide</t></rPh>'
    data = edited(data, SHEET if inline else "xl/sharedStrings.xml", b"bold</t></r>", guide)
    assert publish(data) == [
        (1, "plain bold", None, True),
        (2, "a\r\n\x01_x0041_", 0.5, None),
        (3, "x07", None, None),
    ]
    assert "1 in all, such as '#DIV/0!' in C2" in publish.notes


def test_infinity_is_a_number_though_pandas_saves_it_as_text(publish):
    sink = io.BytesIO()
    pd.DataFrame({"x": [1.5, math.inf]}).to_excel(sink, index=False)
    assert publish(sink.getvalue()) == [(1.5,), (math.inf,)]


def test_a_formula_that_was_never_calculated_is_an_error(cluster, table):
    def fill(_book, sheet):
        sheet.write_column(0, 0, ["n", "=1+1"])

    for data in (by_openpyxl([["n"], ["=1+1"]]), by_xlsxwriter(fill)):
        assert "cell A2: the formula has not been calculated" in refusal(cluster, table, data)


def test_the_table_is_found_among_titles_and_unused_cells(cluster, table, publish):
    def fill(book, sheet):
        sheet.merge_range("B2:D2", "Sales, 2024")
        for row, values in {3: ["id", "name", "n"], 4: [1, "a"], 6: [2, None, 5]}.items():
            sheet.write_row(row, 1, values)
        for cell in ("A1", "H5", "B1048576"):
            sheet.write_blank(cell, None, book.add_format({"border": 1}))

    rows = [(1, "a", None), (2, None, 5)]
    assert publish(by_xlsxwriter(fill)) == rows
    assert list(types_of(cluster, table)) == ["id", "name", "n"]
    other = by_openpyxl([["two\nlines", 1, 2, 3, 4], ["n", "id", "name"], [6, 3, "c"]])
    assert publish(other, "--skip-lines", 1) == [*rows, (3, "c", 6)]


def test_other_programs_leave_out_addresses_and_add_prefixes(publish):
    data = by_openpyxl([["id"], [7], [8]])
    data = edited(data, SHEET, rb' r="\w+"', b"")
    data = edited(data, SHEET, b"<v>8<", b"<v>1582218195625938945<")
    data = edited(edited(data, SHEET, rb"<(/?)(?=\w)", rb"<\1x:"), SHEET, b"xmlns=", b"xmlns:x=")
    assert publish(data) == [(7,), (1582218195625938945,)]


def test_a_late_text_cell_makes_the_column_text(cluster, table, publish):
    rows = [[i, "12" if i == 105 else i, "x" * 500] for i in range(10_000)]
    assert publish(by_openpyxl([["id", "code", "pad"], *rows]))[105][1] == "12"
    assert types_of(cluster, table)["code"] == "string"


def test_text_is_converted_when_asked_and_errors_name_the_row(cluster, table, publish, tmp_path):
    data = by_openpyxl([["n", "note"], ["1,5", "a\nb\nc"], [], ["lots", "d"], [1.234]])
    flags = ["--types", "n=float64"]
    assert "sheet 'Sheet' row 4, column 'n': 'lots'" in refusal(cluster, table, data, *flags)
    rejects = tmp_path / "rejects.csv"
    assert publish(data, *flags, "--rejects", rejects) == [(1.234, None), (1.5, "a\nb\nc")]
    assert rejects.read_text() == '"lots","d"\n'


def test_a_sheet_is_chosen_by_name(cluster, table, publish, db, tmp_path):
    book = openpyxl.Workbook()
    book.active["C3"].number_format = "0.0"
    assert "no sheet has a value" in refusal(cluster, table, saved(book))
    for n, name in enumerate(["Jan & Feb", "März"]):
        sheet = book.create_sheet(name)
        sheet.append(["n"])
        sheet.append([n])
        if n == 0:
            assert publish(saved(book)) == [(0,)]
    data = saved(book)
    assert "the sheets 'Jan & Feb', 'März'; choose one with --sheet" in refusal(
        cluster, table, data
    )
    assert "no sheet 'May', only 'Sheet', " in refusal(cluster, table, data, "--sheet", "May")
    assert "is empty" in refusal(cluster, table, data, "--sheet", "Sheet")
    assert publish(data, "--sheet", "märz", "--id", "x") == [(0,), (1,)]
    assert "'x'" in refusal(cluster, table, data, "--sheet", "Jan & Feb", "--id", "x")
    (tmp_path / "book.xlsx").write_bytes(data)
    (tmp_path / "~$book.xlsx").write_bytes(b"\x03ana")
    assert db.publish(table, tmp_path, sheet="März").rows == 1


def test_workbooks_mix_with_other_files_in_an_archive(publish):
    files = {"a.xlsx": by_openpyxl([["id", "v"], [1, 1.234]]), "b.csv": b"id;v\n2;2,5\n"}
    assert publish(as_zip(files)) == [(1, 1.234), (2, 2.5)]


def test_damage_is_an_error(cluster, table, tmp_path):
    def fill(_book, sheet):
        sheet.write_column(0, 0, ["n", 1, 2])

    data = by_xlsxwriter(fill)
    assert "cut short" in refusal(cluster, table, data[:-30])
    for pattern, replacement in [
        (b"</sheetData>.*", b""),
        (b"<v>0</v>", b"<v>9</v>"),
        (b"<v>2</v>", b"<v>two</v>"),
        (b'r="A3"', b'r="A2"'),
        (b'r="A3"', b'r="A4000000000"'),
        (b'r="A3"', b'r="A3" s="9"'),
        (b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet'),
        (b"<sheetData>", b"<a>" * 200),
        (b"<v>2", b"<v>" + b" " * 2**25),
    ]:
        assert "damaged" in refusal(cluster, table, edited(data, SHEET, pattern, replacement))
    lost = edited(data, "xl/_rels/workbook.xml.rels", b"sheet1", b"sheet2")
    assert "'xl/worksheets/sheet2.xml' is missing" in refusal(cluster, table, lost)
    document = edited(data, "_rels/.rels", b"xl/workbook", b"word/document")
    assert "other than .xlsx" in refusal(cluster, table, document)
    (tmp_path / "book.xlsx").write_bytes(b"<html>Sign in")
    assert "cannot be read" in cluster.run("publish", table, tmp_path, status=1).stderr
    (tmp_path / "book.xlsx").write_bytes(b"")
    assert "is empty" in cluster.run("publish", table, tmp_path, status=1).stderr
    assert f"default.{table}" not in cluster.tables()


def test_a_small_workbook_that_unpacks_to_a_huge_one_is_refused(cluster, table):
    def fill(_book, sheet):
        sheet.write_column(0, 0, ["n", 1])

    data = by_xlsxwriter(fill)
    texts = edited(data, "xl/sharedStrings.xml", b"</sst>", b"<si/>" * 2**26 + b"</sst>")
    assert "more than the limit of 256" in refusal(cluster, table, texts)
    wide = b'<row><c r="XFD3"><v>1</v></c></row>' + b"<row><c><v>1</v></c></row>" * 200_000
    sparse = edited(data, SHEET, b"</sheetData>", wide + b"</sheetData>")
    assert "more than the limit of 2" in refusal(cluster, table, sparse)


def test_a_sheet_neither_takes_nor_changes_the_tables_decimal_mark(publish):
    publish(b"id;n\n1;2,5\n")
    publish(by_openpyxl([["id", "n"], [2, 1.234]]))
    assert publish(b"id;n\n3;1.250\n") == [(1, 2.5), (2, 1.234), (3, 1250)]
