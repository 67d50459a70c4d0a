"""Chooses a new table's columns, and matches the input's to a table's by name."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from hippos.arrow_types import ARROW_TYPES, arrow_type, type_name
from hippos.column_types import MAX_DECIMAL_DIGITS
from hippos.errors import Invalid
from hippos.publish.casts import cast_exactly, plain_type
from hippos.publish.names import NameIndex
from hippos.publish.nesting import inner_fields, with_inner_types

_WIDER = {
    **dict.fromkeys([pa.int8(), pa.int16(), pa.uint8(), pa.uint16()], pa.int32()),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
    pa.null(): pa.string(),
}


def _stored_type(field: pa.Field) -> pa.DataType:
    kind = plain_type(field)
    if inner := inner_fields(kind):
        named = [each.with_name(f"{field.name}.{each.name}") for each in inner]
        return with_inner_types(kind, [_stored_type(each) for each in named])
    if pa.types.is_time(kind):
        return ARROW_TYPES["time"]
    if pa.types.is_timestamp(kind):
        return ARROW_TYPES["timestamptz" if kind.tz else "timestamp"]
    if pa.types.is_decimal(kind):
        scale = max(kind.scale, 0)
        digits = max(kind.precision - kind.scale, 0) + scale
        if digits > MAX_DECIMAL_DIGITS:
            raise Invalid(
                f"column {field.name!r} has {digits} digits, and tables hold {MAX_DECIMAL_DIGITS}; "
                f"if its values fit, pass types={{{field.name!r}: 'decimal(38,s)'}}"
            )
        return pa.decimal128(digits, scale)
    if kind in _WIDER:
        return _WIDER[kind]
    if kind not in ARROW_TYPES.values():
        raise Invalid(
            f"column {field.name!r} is {kind}: a type that tables cannot hold; "
            "convert it, or leave it out"
        )
    return kind


def asked_types(schema: pa.Schema, types: Mapping[str, str], owner: str) -> dict[int, pa.DataType]:
    names = NameIndex(schema.names, owner)
    return {names.find(name): arrow_type(written) for name, written in types.items()}


def new_columns(schema: pa.Schema, types: Mapping[str, str]) -> tuple[pa.Schema, list[str]]:
    """The columns of a table made from this input, and notes on what was guessed."""
    if not schema.names:
        raise Invalid("the input has no columns")
    asked = asked_types(schema, types, "the input")
    fields, notes = [], []
    for index, field in enumerate(schema):
        kind = asked[index] if index in asked else _stored_type(field)
        if index not in asked and field.type in (pa.null(), pa.uint64()):
            notes.append(
                f"column {field.name!r} is {field.type}, stored as {type_name(kind)}; "
                "types= chooses another type"
            )
        fields.append((field.name, kind))
    return pa.schema(fields), notes


def check_types(table: pa.Schema, types: Mapping[str, str]) -> None:
    for index, kind in asked_types(table, types, "the table").items():
        if kind != table.types[index]:
            raise Invalid(
                f"types= makes {table.names[index]!r} {type_name(kind)}, "
                f"but it is already {type_name(table.types[index])}"
            )


class Outgrown(Exception):
    """A value does not fit the type of a column that may get another."""

    def __init__(self, column: str) -> None:
        self.column = column


class Matcher:
    """Gives rows a table's columns, in its order and with its types."""

    def __init__(
        self, table: pa.Schema, may_lack: Collection[str] = (), provisional: Collection[str] = ()
    ) -> None:
        self.table = table
        self._index = NameIndex(table.names, "the table")
        self._may_lack = may_lack
        self._provisional = provisional

    def order(self, names: list[str]) -> dict[int, int]:
        """For each of the table's columns that `names` has, its place there."""
        if names == self.table.names:
            return dict(enumerate(range(len(names))))
        places: dict[int, int] = {}
        for place, name in enumerate(names):
            column = self._index.find(name)
            if places.setdefault(column, place) != place:
                raise Invalid(f"two columns match {self.table.names[column]!r}; rename one")
        for column, name in enumerate(self.table.names):
            if column not in places and name not in self._may_lack:
                raise Invalid(f"column {name!r} of the table is missing; add it, even if all null")
        return places

    def convert(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        places = self.order(rows.schema.names)
        arrays = []
        for column, field in enumerate(self.table):
            values = rows.column(places[column]) if column in places else pa.nulls(len(rows))
            try:
                arrays.append(cast_exactly(values, field))
            except Invalid:
                if field.name in self._provisional:
                    raise Outgrown(field.name) from None
                raise
        return pa.record_batch(arrays, schema=self.table)
