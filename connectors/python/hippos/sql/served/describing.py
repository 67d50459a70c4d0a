"""What a PostgreSQL client may ask of a statement before it has the parameters' values."""

from contextlib import suppress
from typing import BinaryIO

from hippos.errors import Invalid
from hippos.parameters import Constant
from hippos.sql.catalog.pg_types import BY_NAME, scalar_for
from hippos.sql.engine import Engine
from hippos.sql.kinds import Query
from hippos.sql.names import Scope
from hippos.sql.parameters import bind_query, count_parameters
from hippos.sql.served.wire_params import UNTYPED, as_constant
from hippos.sql.served.wire_types import write_wire
from hippos.sql.syntax import call_for_json, objects, text_literal

MAX_ASKED_ALONE = 64
_TEXT = BY_NAME["text"].oid


def describe(
    engine: Engine, query: Query, given: list[int], scope: Scope, out: BinaryIO
) -> list[int]:
    """Writes the result's columns, and returns each parameter's type."""
    given = given + [0] * (count_parameters(query.text) - len(given))
    with engine.open_empty(query.text, scope) as text:
        found = _inferred(engine, text) if set(given) & set(UNTYPED) else {}
        types = [found.get(n, _TEXT) if oid in UNTYPED else oid for n, oid in enumerate(given, 1)]
        if query.explain:
            text = "SELECT '' AS \"QUERY PLAN\""
        else:
            nulls = [_null(number, oid) for number, oid in enumerate(types, 1)]
            text, _ = bind_query(engine.connection, text, nulls[: count_parameters(text)])
        write_wire(engine.connection.sql(text).limit(0), out)
    return types


def _null(number: int, oid: int) -> Constant:
    """Text is an empty string, which like a real value takes the type that it is compared with."""
    null = as_constant(number, oid, False, None)
    return Constant("''", "[]::VARCHAR[]") if null.sql == "NULL::VARCHAR" else null


def _inferred(engine: Engine, text: str) -> dict[int, int]:
    """The types that DuckDB gives the parameters, from what they are compared with."""
    if types := _types_in_plan(engine, text):
        return types
    # It gives up on all if one has no type, so ask about each with the others as NULL.
    count = count_parameters(text)
    for number in range(1, min(count, MAX_ASKED_ALONE) + 1):
        others = [Constant("$1" if each == number else "NULL") for each in range(1, count + 1)]
        with suppress(Invalid):
            alone = _types_in_plan(engine, bind_query(engine.connection, text, others)[0])
            types |= {number: alone[1]} if alone else {}
    return types


def _types_in_plan(engine: Engine, text: str) -> dict[int, int]:
    plan = call_for_json(engine.connection, f"json_serialize_plan({text_literal(text)})")
    types = {}
    for node in objects(plan):
        if node.get("expression_class") == "BOUND_PARAMETER":
            kind = node["return_type"]
            is_list = kind["id"] == "LIST"
            scalar = scalar_for(
                (kind["type_info"]["child_type"] if is_list else kind)["id"].lower()
            )
            types[int(node["identifier"])] = scalar.array_oid if is_list else scalar.oid
    return types
