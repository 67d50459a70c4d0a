"""The columns that an overwrite leaves a table with, by the rules of docs/guides/changing.md."""

from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa

from hippos.arrow_types import arrow_type
from hippos.nodes import Json
from hippos.publish.columns import asked_types
from hippos.publish.names import NameIndex
from hippos.publish.nesting import inner_fields
from hippos.publish.request import Request


@dataclass(frozen=True)
class Overwrite:
    given: pa.Schema  # The input's columns, with the names and types that they will have.
    columns: pa.Schema  # All that the table will have.
    provisional: frozenset[str]  # These get the input's type if a value does not fit the table's.
    redefines: bool  # Whether this is more than `add_columns` could do.


def _has_decimal(kind: pa.DataType) -> bool:
    return pa.types.is_decimal(kind) or any(_has_decimal(each.type) for each in inner_fields(kind))


def plan_overwrite(
    table: list[Json], own: pa.Schema, request: Request, outgrown: Collection[str]
) -> Overwrite:
    """`own` is what a new table would have. The table's types for `outgrown` have not fitted."""
    stored = pa.schema([(column["name"], arrow_type(column["type"])) for column in table])
    index = NameIndex(stored.names, "the table")
    places = [index.get(name) for name in own.names]
    same_columns = None not in places and all(
        place in places or column.get("added_later") for place, column in enumerate(table)
    )
    asked = asked_types(own, request.types, "the input")
    given, provisional = [], set()
    for number, (field, place) in enumerate(zip(own, places, strict=True)):
        kept = field if place is None else stored.field(place)
        if number in asked or kept.name in outgrown:
            kept = kept.with_type(field.type)
        given.append(kept)
        # Numbers for a text column may be codes that have already lost their leading zeros.
        is_fixed = request.add_columns or kept.type == pa.string()
        is_fixed |= same_columns and _has_decimal(kept.type)
        if kept.type != field.type and not is_fixed:
            provisional.add(kept.name)

    columns = given
    if same_columns or request.add_columns:
        by_name = {field.name: field for field in [*stored, *given]}
        columns = list(by_name.values())
    compared = columns[: len(stored)] if request.add_columns else columns
    redefines = pa.schema(compared) != stored
    return Overwrite(pa.schema(given), pa.schema(columns), frozenset(provisional), redefines)
