"""The store's column types in Arrow."""

import re

import pyarrow as pa

from hippos.errors import Invalid
from hippos.plan import Column

MAX_DECIMAL_DIGITS = 38

ARROW_TYPES = {
    "bool": pa.bool_(),
    "int32": pa.int32(),
    "int64": pa.int64(),
    "float32": pa.float32(),
    "float64": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "string": pa.string(),
    "binary": pa.binary(),
}


def find_type(name: str) -> pa.DataType | None:
    if digits := re.fullmatch(r"decimal\((\d+),(\d+)\)", name):
        precision, scale = map(int, digits.groups())
        if max(scale, 1) <= precision <= MAX_DECIMAL_DIGITS:
            return pa.decimal128(precision, scale)
    return ARROW_TYPES.get(name)


def type_name(kind: pa.DataType) -> str:
    """The store's name for one of its types, and Arrow's for any other."""
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    return next((name for name, known in ARROW_TYPES.items() if known == kind), str(kind))


def arrow_schema(columns: list[Column]) -> pa.Schema:
    fields = []
    for column in columns:
        if (kind := find_type(column.type)) is None:
            raise Invalid(f"this version of hippos cannot read the type {column.type}; upgrade it")
        fields.append((column.name, kind))
    return pa.schema(fields)
