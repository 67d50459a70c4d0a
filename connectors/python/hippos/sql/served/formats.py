"""The formats of /v1/sql that `hh sql` does not have. Each writer returns the number of rows."""

import json
import math
from collections.abc import Callable, Iterator
from datetime import date
from typing import Any, BinaryIO

from duckdb import DuckDBPyRelation
from duckdb.sqltypes import DuckDBPyType

from hippos.errors import Invalid
from hippos.sql import value_text

ROWS_AT_ONCE = 4096
MAX_GRID_CHARACTERS = 10_000

# Excel's own limits.
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
EXACT_DIGITS = 15
FIRST_SHEET_DAY = "1900-03-01"


def _rows(relation: DuckDBPyRelation, render: Callable[[str, DuckDBPyType], str]) -> Iterator[Any]:
    columns = (render(f"#{number}", kind) for number, kind in enumerate(relation.types, 1))
    texts = relation.project(", ".join(columns))
    while some := texts.fetchmany(ROWS_AT_ONCE):
        yield from some


def _grid_value(value: str, kind: DuckDBPyType) -> str:
    text = value_text.as_text(value, kind)
    most = MAX_GRID_CHARACTERS
    cut = f"if(length({text}) > {most}, left({text}, {most}) || '...', {text})"
    return f"coalesce(to_json({cut})::VARCHAR, 'null')"


def write_json(relation: DuckDBPyRelation, out: BinaryIO, limit: int | None, as_texts: bool) -> int:
    """One object. `as_texts` is for JavaScript, which would round a large number."""
    described = zip(relation.columns, map(str, relation.types), strict=True)
    columns = [{"name": name, "type": kind} for name, kind in described]
    out.write(f'{{"columns":{json.dumps(columns)},"rows":['.encode())
    count, truncated = 0, False
    wanted = relation if limit is None else relation.limit(limit + 1)
    for row in _rows(wanted, _grid_value if as_texts else value_text.as_json):
        if not (truncated := count == limit):
            out.write(f"{',' if count else ''}[{','.join(row)}]".encode())
            count += 1
    out.write(f'],"truncated":{json.dumps(truncated)}}}'.encode())
    return count


def _is_exact(number: str) -> bool:
    """Whether a spreadsheet's number would keep all of its digits."""
    return len(number.replace("-", "").replace(".", "").strip("0")) <= EXACT_DIGITS


def write_xlsx(relation: DuckDBPyRelation, out: BinaryIO) -> int:
    """Unlike CSV, it says of each cell whether it is text, so 007 and =1+1 stay as they are."""
    from xlsxwriter import Workbook

    kinds = [kind.id for kind in relation.types]
    if len(kinds) > MAX_SHEET_COLUMNS:
        raise Invalid(f"a sheet holds {MAX_SHEET_COLUMNS:,} columns; download CSV")
    book = Workbook(out, {"constant_memory": True, "use_zip64": True})
    sheet = book.add_worksheet("Result")
    as_day, bold = book.add_format({"num_format": "yyyy-mm-dd"}), book.add_format({"bold": True})

    def write(row: int, column: int, kind: str, text: str) -> None:
        is_float = kind in ("float", "double")
        if kind in value_text.NUMBERS and (
            math.isfinite(float(text)) if is_float else _is_exact(text)
        ):
            sheet.write_number(row, column, float(text))
        elif kind == "boolean":
            sheet.write_boolean(row, column, text == "true")
        elif kind == "date" and len(text) == len(FIRST_SHEET_DAY) and text >= FIRST_SHEET_DAY:
            sheet.write_datetime(row, column, date.fromisoformat(text), as_day)
        elif len(text) > MAX_CELL_CHARACTERS:
            raise Invalid(f"a sheet's cell holds {MAX_CELL_CHARACTERS:,} characters; download CSV")
        elif text.startswith("<r>") and text.endswith("</r>"):  # It would pass as markup.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, column, text, bold if row == 0 else None)

    for column, name in enumerate(relation.columns):
        write(0, column, "varchar", name)
    count = 0
    for count, texts in enumerate(_rows(relation, value_text.as_text), 1):
        if count == MAX_SHEET_ROWS:
            raise Invalid(f"a sheet holds {MAX_SHEET_ROWS - 1:,} rows; download CSV")
        for column, (kind, text) in enumerate(zip(kinds, texts, strict=True)):
            if text is not None:
                write(count, column, kind, text)
    book.close()
    return count
