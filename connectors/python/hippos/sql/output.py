"""Writes a relation in the formats of `hh scan`. Each writer returns the number of rows."""

import json
import os
import stat
import sys
import unicodedata
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from duckdb import DuckDBPyRelation
from duckdb.sqltypes import DuckDBPyType

from hippos.sql.syntax import text_literal

LINES_AT_ONCE = 16384
ARROW_BATCH_ROWS = 1 << 17
TABLE_PAGE_ROWS = 1000  # Columns are as wide as the rows so far need.

_INTEGERS = {"tinyint", "smallint", "integer", "bigint", "hugeint"}
_EXACT_NUMBERS = _INTEGERS | {f"u{name}" for name in _INTEGERS} | {"decimal"}
_FLOATS = {"float", "double"}


def _text(value: str, kind: DuckDBPyType) -> str:
    """SQL for a value as text."""
    if kind.id.startswith("timestamp"):
        zone = "Z" if kind.id == "timestamp with time zone" else ""
        if zone:
            value = f"{value}::TIMESTAMP"  # The session is in UTC.
        fraction = "%n" if kind.id == "timestamp_ns" else "%f"
        iso = f"strftime({value}, '%Y-%m-%dT%H:%M:%S.{fraction}{zone}')"
        return rf"regexp_replace({iso}, '\.0+(Z?)$', '\1')"
    if kind.id in _FLOATS:
        return f"replace({value}::VARCHAR, '-nan', 'nan')"
    if kind.id == "decimal" and len({digits for _, digits in kind.children}) == 1:
        return rf"regexp_replace({value}::VARCHAR, '^(-?)\.', '\10.')"  # DuckDB writes .25.
    return f"{value}::VARCHAR"


def _csv_field(value: str, kind: DuckDBPyType) -> str:
    text = _text(value, kind)
    if kind.id not in _EXACT_NUMBERS | _FLOATS:
        quoted = f"""'"' || replace({text}, '"', '""') || '"'"""
        text = rf"""if(regexp_matches({text}, '^$|[",\r\n]'), {quoted}, {text})"""
    return f"coalesce({text}, '')"


def _json_value(value: str, kind: DuckDBPyType) -> str:
    if kind.id in _FLOATS:
        text = (
            f"""CASE WHEN isnan({value}) THEN '"NaN"' WHEN {value} = 'inf' THEN '"Infinity"' """
            f"""WHEN {value} = '-inf' THEN '"-Infinity"' ELSE {value}::VARCHAR END"""
        )
    elif kind.id in _EXACT_NUMBERS or kind.id == "boolean":
        text = _text(value, kind)
    elif kind.id in ("list", "array", "struct", "map", "union"):
        text = f"to_json({value})::VARCHAR"
    else:
        text = f"to_json({_text(value, kind)})::VARCHAR"
    return f"coalesce({text}, 'null')"


def _each_column(
    relation: DuckDBPyRelation, render: Callable[[str, DuckDBPyType], str]
) -> list[str]:
    return [render(f"#{number}", kind) for number, kind in enumerate(relation.types, 1)]


def _write_lines(relation: DuckDBPyRelation, header: str, line: str, out: BinaryIO) -> int:
    """DuckDB formats whole lines, because Python would take a call for each value."""
    lines = relation.project(f"encode({line})")
    rows = lines.fetchmany(LINES_AT_ONCE)
    out.write(header.encode())  # Only now, so that a query that fails at once prints nothing.
    count = 0
    while rows:
        count += len(rows)
        out.write(b"\n".join([row[0] for row in rows]) + b"\n")
        rows = lines.fetchmany(LINES_AT_ONCE)
    return count


def write_csv(relation: DuckDBPyRelation, out: BinaryIO) -> int:
    header = ",".join(
        '"' + name.replace('"', '""') + '"' if set(name) & set('",\r\n') else name
        for name in relation.columns
    )
    fields = ", ".join(_each_column(relation, _csv_field))
    return _write_lines(relation, header + "\n", f"concat_ws(',', {fields})", out)


def _unique_names(relation: DuckDBPyRelation) -> DuckDBPyRelation:
    return relation.project("*")  # DuckDB renames the second `a` to `a_1`.


def write_jsonl(relation: DuckDBPyRelation, out: BinaryIO) -> int:
    relation = _unique_names(relation)
    pieces: list[str] = []
    for name, value in zip(relation.columns, _each_column(relation, _json_value), strict=True):
        label = ("," if pieces else "{") + json.dumps(name, ensure_ascii=False) + ":"
        pieces += [text_literal(label), value]
    return _write_lines(relation, "", f"concat({', '.join(pieces)}, '}}')", out)


def _printable(text: str | None) -> str:
    if text is None:
        return "NULL"
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) != 0 for c in text)


def write_table(relation: DuckDBPyRelation, out: BinaryIO) -> int:
    to_right = [kind.id in _EXACT_NUMBERS | _FLOATS for kind in relation.types]
    header = [_printable(name) for name in relation.columns]
    widths = [_width(name) for name in header]
    texts = relation.project(", ".join(_each_column(relation, _text)))
    count = 0
    while True:
        rows = [[_printable(text) for text in row] for row in texts.fetchmany(TABLE_PAGE_ROWS)]
        widths = [max([w, *(_width(row[i]) for row in rows)]) for i, w in enumerate(widths)]
        for row in rows if count else [header, ["-" * width for width in widths], *rows]:
            cells = []
            for text, width, right in zip(row, widths, to_right, strict=True):
                padding = " " * (width - _width(text))
                cells.append(padding + text if right else text + padding)
            out.write("  ".join(cells).rstrip().encode() + b"\n")
        count += len(rows)
        if len(rows) < TABLE_PAGE_ROWS:
            out.write(f"({count:,} {'row' if count == 1 else 'rows'})\n".encode())
            return count


def _write_batches(relation: DuckDBPyRelation, out: BinaryIO, parquet: bool) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    batches = _unique_names(relation).to_arrow_reader(ARROW_BATCH_ROWS)
    if parquet:
        writer = pq.ParquetWriter(out, batches.schema, write_page_checksum=True)
    else:
        writer = pa.ipc.new_stream(out, batches.schema)
    count = 0
    try:
        for batch in batches:
            count += batch.num_rows
            writer.write_batch(batch)
    except BaseException:
        out.close()  # Or the writer would end the output as if it were whole.
        with suppress(Exception):
            writer.close()
        raise
    writer.close()
    return count


WRITERS: dict[str, Callable[[DuckDBPyRelation, BinaryIO], int]] = {
    "table": write_table,
    "csv": write_csv,
    "jsonl": write_jsonl,
    "parquet": lambda relation, out: _write_batches(relation, out, parquet=True),
    "arrow": lambda relation, out: _write_batches(relation, out, parquet=False),
}


@contextmanager
def destination(path: Path | None) -> Iterator[BinaryIO]:
    """A file is replaced only if the block succeeds. Devices and pipes are written directly."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.is_relative_to("/dev/fd") or path == Path("/dev/stdout") or _is_special(path):
        with path.open("ab") as out:
            yield out
        return
    target = path.resolve()
    draft = target.with_name(f".hh-{uuid.uuid4().hex}")
    try:
        out = draft.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with out:
            if target.exists():
                os.fchmod(out.fileno(), stat.S_IMODE(target.stat().st_mode))
            yield out
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_special(path: Path) -> bool:
    return path.exists() and not path.is_file()
