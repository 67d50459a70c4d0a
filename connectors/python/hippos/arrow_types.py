"""The store's column types in Arrow."""

from functools import lru_cache

import pyarrow as pa

from hippos.column_types import ColumnType, field_name, parse_type
from hippos.plan import Column

ARROW_TYPES = {
    "bool": pa.bool_(),
    "int32": pa.int32(),
    "int64": pa.int64(),
    "float32": pa.float32(),
    "float64": pa.float64(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "string": pa.string(),
    "binary": pa.binary(),
}


def arrow_type(name: str) -> pa.DataType:
    return ARROW_TYPES[name] if name in ARROW_TYPES else _in_arrow(parse_type(name))


def _in_arrow(parsed: ColumnType) -> pa.DataType:
    fields = [pa.field(name, _in_arrow(kind)) for name, kind in parsed.fields]
    match parsed.kind:
        case "decimal":
            return pa.decimal128(*parsed.digits)
        case "list":
            return pa.list_(fields[0])
        case "map":
            return pa.map_(fields[0].type, fields[1].type)
        case "struct":
            return pa.struct(fields)
    return ARROW_TYPES[parsed.kind]


def type_name(kind: pa.DataType) -> str:
    """The store's name for one of its types, and Arrow's for any other."""
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_list(kind):
        return f"list<{type_name(kind.value_type)}>"
    if pa.types.is_map(kind):
        return f"map<{type_name(kind.key_type)},{type_name(kind.item_type)}>"
    if pa.types.is_struct(kind):
        return f"struct<{','.join(f'{field_name(f.name)}:{type_name(f.type)}' for f in kind)}>"
    return next((name for name, known in ARROW_TYPES.items() if known == kind), str(kind))


def arrow_schema(columns: list[Column]) -> pa.Schema:
    return _schema_of(tuple(columns))


@lru_cache(maxsize=64)  # Building one takes a tenth of a lookup's time.
def _schema_of(columns: tuple[Column, ...]) -> pa.Schema:
    return pa.schema([(column.name, arrow_type(column.type)) for column in columns])
