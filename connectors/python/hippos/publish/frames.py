"""Opens pandas, Polars, DuckDB and Arrow objects as Arrow batches.

None of those libraries is imported here: one that the caller has not loaded made no object.
"""

import datetime
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from hippos import reads
from hippos.errors import Invalid, plain_interrupts
from hippos.publish.nesting import inner_fields
from hippos.table import Table
from hippos.table_scan import Scan

BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Source:
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    in_memory: bool  # The frame holds all of the rows, so keeping its batches costs little.


def _is(frame: object, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(frame, getattr(sys.modules[module], kind))


def open_frame(frame: Any) -> Source:
    """Notes the reads that it is known to come from."""
    known = reads.marked(frame)
    reads.note(known or ())
    if _is(frame, "pandas", "DataFrame"):
        frame = _from_pandas(frame)
    elif _is(frame, "polars", "DataFrame") or _is(frame, "polars", "LazyFrame"):
        return _from_polars(frame)
    elif _is(frame, "duckdb", "DuckDBPyRelation"):
        return _from_duckdb(frame, is_marked=known is not None)
    elif isinstance(frame, Table):
        frame = frame.scan()

    if isinstance(frame, pa.RecordBatch):
        return Source(frame.schema, [frame], in_memory=True)
    if isinstance(frame, pa.Table):
        return Source(frame.schema, frame.to_batches(), in_memory=True)
    # These are read directly, because the C interface would flatten their exceptions to text.
    if not isinstance(frame, pa.RecordBatchReader | Scan):
        try:
            frame = pa.RecordBatchReader.from_stream(frame)
        except (pa.ArrowInvalid, TypeError) as error:
            raise Invalid(f"this {type(frame).__name__} is not a table ({error})") from None
    return Source(frame.schema, reads.pulled(frame), in_memory=False)


def _no_such_type(name: str, kind: object) -> Invalid:
    return Invalid(f"column {name!r} is {kind}, which tables cannot hold; cast it, or leave it out")


def _check_polars_type(name: str, kind: Any) -> None:
    if str(kind) in ("Object", "Int128", "UInt128"):  # Objects would arrive as their addresses.
        raise _no_such_type(name, kind)
    if hasattr(kind, "inner"):
        _check_polars_type(name, kind.inner)
    for field in getattr(kind, "fields", ()):
        _check_polars_type(f"{name}.{field.name}", field.dtype)


def _from_polars(frame: Any) -> Source:
    columns = frame.collect_schema()
    for name, kind in columns.items():
        _check_polars_type(name, kind)
    polars = sys.modules["polars"]
    schema = pa.RecordBatchReader.from_stream(polars.DataFrame(schema=columns)).schema
    lazy = isinstance(frame, polars.LazyFrame)
    slices = frame.collect_batches() if lazy else frame.iter_slices(BATCH_ROWS)
    batches = (batch for rows in slices for batch in pa.RecordBatchReader.from_stream(rows))
    return Source(schema, batches, in_memory=not lazy)


def _check_duckdb_type(name: str, kind: Any) -> None:
    # In Arrow, the first wraps round, the second loses its zone, and the rest are private bytes.
    if kind.id in ("uhugeint", "time with time zone", "bit", "bignum"):
        raise _no_such_type(name, kind)
    if kind.id in ("list", "array", "map", "struct"):
        for _, inner in kind.children[: 1 if kind.id == "array" else None]:  # Then comes its size.
            _check_duckdb_type(name, inner)


def _from_duckdb(relation: Any, is_marked: bool) -> Source:
    from hippos.sql.relations import reads_of

    for name, kind in zip(relation.columns, relation.types, strict=True):
        _check_duckdb_type(name, kind)
    with plain_interrupts():
        if not is_marked:
            reads.note(reads_of(relation))
        reader = relation.to_arrow_reader(BATCH_ROWS)
    return Source(reader.schema, reader, in_memory=False)


def _from_pandas(frame: Any) -> pa.Table:
    if frame.columns.nlevels > 1:
        raise Invalid("the frame's columns have several levels; give each column one name")
    columns = [*_index_columns(frame), *frame.items()]
    arrays = [_pandas_column(str(name), values) for name, values in columns]
    return pa.table(arrays, names=[str(name) for name, _ in columns])


def _index_columns(frame: Any) -> Iterable[tuple[object, Any]]:
    """Named levels are data. An unnamed index of integers only numbers the rows."""
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None:
            if len(values) and (values.dtype.kind not in "iu" or frame.index.nlevels > 1):
                raise Invalid(
                    "the frame's index has no name; keep it with frame.rename_axis('name'), "
                    "or leave it out with frame.reset_index(drop=True)"
                )
        elif name not in frame.columns or not values.equals(
            sys.modules["pandas"].Index(frame[name])
        ):
            yield name, values


def _pandas_column(name: str, values: Any) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise Invalid(
            f"column {name!r} has no one type that Arrow knows ({error}); convert it with astype()"
        ) from None
    if values.dtype == object and _has_times(array.type):
        _check_times(name, array.type, values.dropna())
    return array


def _has_times(kind: pa.DataType) -> bool:
    return pa.types.is_temporal(kind) or any(_has_times(f.type) for f in inner_fields(kind))


def _check_times(name: str, kind: pa.DataType, values: Iterable[Any]) -> None:
    """Arrow takes the first value's kind, and silently cuts the others to fit."""
    present = [value for value in values if not _is_missing(value)]
    for field in inner_fields(kind):
        if pa.types.is_struct(kind) and _has_times(field.type):
            _check_times(name, field.type, [row.get(field.name) for row in present])
        elif pa.types.is_list(kind):
            _check_times(name, field.type, chain.from_iterable(present))
    if any(isinstance(value, datetime.time) and value.tzinfo for value in present):
        raise _no_such_type(name, "a time of day with a zone")
    times = [value for value in present if isinstance(value, datetime.datetime)]
    mixed = len(times) != len(present) or len({t.tzinfo is None for t in times}) > 1
    if times and (mixed or any(getattr(time, "nanosecond", 0) for time in times)):
        raise Invalid(
            f"column {name!r} mixes dates, times with and without zones, or nanoseconds; "
            "convert it with pandas.to_datetime()"
        )


def _is_missing(value: object) -> bool:
    return sys.modules["pandas"].isna(value) is True  # For a list, it gives an array.
