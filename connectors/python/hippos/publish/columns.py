"""Chooses a new table's columns, and matches the input's to a table's by name."""

import string
import unicodedata
from collections.abc import Mapping

import pyarrow as pa

from hippos.arrow_types import ARROW_TYPES, MAX_DECIMAL_DIGITS, find_type, type_name
from hippos.errors import Invalid
from hippos.publish.casts import cast_exactly, plain_type

MAX_NAMES_LISTED = 40

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

_WIDER = {
    **dict.fromkeys([pa.int8(), pa.int16(), pa.uint8(), pa.uint16()], pa.int32()),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
    pa.null(): pa.string(),
}


def _loose(name: str) -> str:
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return "".join(c for c in folded if c not in "_ \t\n\v\f\r" and unicodedata.category(c) != "Cf")


class NameIndex:
    """Finds a name whatever its case, spaces and underscores, as long as that leaves only one."""

    def __init__(self, names: list[str], owner: str) -> None:
        self._names = names
        self._owner = owner
        self._exact: dict[str, int] = {}
        self._loose: dict[str, int | None] = {}
        for index, name in enumerate(names):
            if self._exact.setdefault(name.translate(_ASCII_LOWER), index) != index:
                raise Invalid(f"{owner} has two columns named {name!r}; rename one")
            key = _loose(name)
            self._loose[key] = None if key in self._loose else index

    def find(self, name: str) -> int:
        index = self._exact.get(name.translate(_ASCII_LOWER), self._loose.get(_loose(name)))
        if index is None:
            listed = ", ".join(map(repr, self._names[:MAX_NAMES_LISTED]))
            more = ", ..." if len(self._names) > MAX_NAMES_LISTED else ""
            raise Invalid(f"{self._owner} has no column {name!r}, only {listed}{more}")
        return index


def _stored_type(field: pa.Field) -> pa.DataType:
    kind = plain_type(field)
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
        what = "nested, and tables hold no lists, structs or maps yet"
        what = what if pa.types.is_nested(kind) else "a type that tables cannot hold"
        raise Invalid(f"column {field.name!r} is {kind}: {what}; convert it, or leave it out")
    return kind


def asked_types(schema: pa.Schema, types: Mapping[str, str], owner: str) -> dict[int, pa.DataType]:
    names = NameIndex(schema.names, owner)
    asked = {}
    for name, written in types.items():
        if (kind := find_type(written.lower().replace(" ", ""))) is None:
            raise Invalid(
                f"{written!r} is not a type; use {', '.join(ARROW_TYPES)} or decimal(p,s)"
            )
        asked[names.find(name)] = kind
    return asked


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


class Matcher:
    """Gives rows a table's columns, in its order and with its types."""

    def __init__(self, table: pa.Schema) -> None:
        self.table = table
        self._index = NameIndex(table.names, "the table")

    def order(self, names: list[str]) -> list[int]:
        """For each of the table's columns, its place in `names`."""
        if names == self.table.names:
            return list(range(len(names)))
        places: dict[int, int] = {}
        for place, name in enumerate(names):
            column = self._index.find(name)
            if places.setdefault(column, place) != place:
                raise Invalid(f"two columns match {self.table.names[column]!r}; rename one")
        for column, name in enumerate(self.table.names):
            if column not in places:
                raise Invalid(f"column {name!r} of the table is missing; add it, even if all null")
        return [places[column] for column in range(len(places))]

    def convert(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        pairs = zip(self.order(rows.schema.names), self.table, strict=True)
        arrays = [cast_exactly(rows.column(place), field) for place, field in pairs]
        return pa.record_batch(arrays, schema=self.table)
