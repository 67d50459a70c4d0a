"""Writes a result for the PostgreSQL port: an Arrow stream in the few types that
apps/node/sql/pg_values.cpp knows."""

from typing import BinaryIO

import pyarrow as pa
from duckdb import DuckDBPyRelation
from duckdb.sqltypes import DuckDBPyType

from hippos.sql import value_text
from hippos.sql.catalog.pg_types import Shown, shown_as

BATCH_ROWS = 8192


def _fitted(interval: str) -> str:
    """Arrow counts an interval's time in nanoseconds, which would overflow after 292 years."""
    days = f"if(abs(hour({interval})) < 2000000, 0, hour({interval}) // 24)"
    return f"{interval} - to_hours(24 * {days}) + to_days({days}::INTEGER)"


def _expression(value: str, kind: DuckDBPyType, shown: Shown) -> str:
    if shown.type.name == "json" and kind.id != "varchar":
        return value_text.as_text(value, kind)
    wanted = {"uuid": "VARCHAR", "json": "VARCHAR"}.get(shown.type.name, shown.type.in_duckdb)
    if shown.type.name == "numeric":
        wanted = str(shown.element) if shown.digits else "DECIMAL(38,0)"
    wanted += "[]" * shown.is_array
    if shown.type.name == "interval":
        fitted = f"list_transform({value}, lambda item: {_fitted('item')})"
        return fitted if shown.is_array else _fitted(value)
    return value if str(kind) == wanted else f"{value}::{wanted}"


def _field(name: str, arrow_type: pa.DataType, shown: Shown) -> pa.Field:
    note = {"hh.type": shown.type.name} if shown.type.name in ("json", "uuid") else None
    if shown.is_array:
        return pa.field(name, pa.list_(pa.field("item", arrow_type.value_type, metadata=note)))
    return pa.field(name, arrow_type, metadata=note)


def write_wire(relation: DuckDBPyRelation, out: BinaryIO) -> int:
    names, kinds = relation.columns, relation.types
    shown = [shown_as(kind) for kind in kinds]
    values = [f"#{number}" for number in range(1, len(kinds) + 1)]
    cast = list(map(_expression, values, kinds, shown))
    if cast != values:
        relation = relation.project(", ".join(cast))
    batches = relation.to_arrow_reader(BATCH_ROWS)
    schema = pa.schema(map(_field, names, batches.schema.types, shown))
    count = 0
    with pa.ipc.new_stream(out, schema) as writer:
        for batch in batches:
            count += batch.num_rows
            writer.write_batch(pa.RecordBatch.from_arrays(batch.columns, schema=schema))
    return count
