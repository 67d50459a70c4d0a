"""Writes `params` into a query as constants.

DuckDB's own parameters would hide the values from the plan that filters are pushed down from, and
would make a stream hold its whole result. So DuckDB parses the query with its placeholders, which
fixes what the statement is, and each is then replaced by one constant in parentheses.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import duckdb

from hippos.column_types import MAX_DECIMAL_DIGITS
from hippos.errors import Invalid
from hippos.nodes import Json
from hippos.parameters import Parameter, Params, pair, text_literal, time_constant
from hippos.sql.syntax import objects, parse

# Any other may take the name of a table or a file, or a whole query.
_TABLE_FUNCTIONS_OF_VALUES = {"generate_series", "json_each", "json_tree", "range", "unnest"}

_PLACEHOLDER = re.compile(rb"\?[0-9]*|\$[\w\x80-\xff]*+(?!\$)")
# NUL ends DuckDB's text. And it makes plain spaces of the others wherever it believes that they are
# outside quotes, which an apostrophe in a comment is enough to bring about.
_UNSAFE_IN_QUOTES = re.compile("([\0\xa0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff])")


@dataclass(frozen=True)
class _Placeholder:
    start: int  # In bytes.
    end: int
    name: str | None
    follows_in: bool


def bind_query(
    connection: duckdb.DuckDBPyConnection, query: str, params: Params | None
) -> tuple[str, Json]:
    """The text to run, and the tree of the query as written. Raises unless it is a SELECT."""
    text = query.encode()
    placeholders = list(_placeholders(text)) if b"?" in text or b"$" in text else []
    parameters = pair([each.name for each in placeholders], params, "the query")
    written = parse(connection, query)
    if not placeholders:
        return query, written
    # Numbered, because the tree does not say where in the text a parameter is.
    numbers = [f" ${index + 1} " for index in range(len(placeholders))]
    tree = parse(connection, _replaced(text, placeholders, numbers))
    if set(_indexes_in(tree)) != set(range(len(placeholders))):
        raise Invalid("a parameter is in a place where DuckDB takes no value")
    for node in objects(tree):
        for part, cause in _parts_that_name_things(node):
            for index in _indexes_in(part):
                raise parameters[index].refused(cause)
    after_in, enclosed = _lists_after_in(tree, placeholders)
    constants = [
        _for_in(parameter, index in enclosed)
        if index in after_in or (index in enclosed and isinstance(parameter.value, list))
        else f"({_constant(parameter.value, parameter)})"
        for index, parameter in enumerate(parameters)
    ]
    return _replaced(text, placeholders, constants), written


def _placeholders(text: bytes) -> Iterator[_Placeholder]:
    """DuckDB's own lexer knows every kind of quote and comment."""
    previous = 0
    for start, kind in duckdb.tokenize(text.decode()):
        found = _PLACEHOLDER.match(text, start) if kind == duckdb.token_type.operator else None
        if found:
            written = found[0].decode()
            if written != "?" and not re.match(r"\$[^0-9]", written):
                raise Invalid(f"the query has {written}; write ? or $name, with a bare name")
            follows_in = re.match(rb"in\b", text[previous:start].lower()) is not None
            yield _Placeholder(start, found.end(), written[1:] or None, follows_in)
        previous = start


def _replaced(text: bytes, placeholders: list[_Placeholder], by: list[str]) -> str:
    pieces = []
    done = 0
    for placeholder, replacement in zip(placeholders, by, strict=True):
        pieces += [text[done : placeholder.start].decode(), replacement]
        done = placeholder.end
    return "".join([*pieces, text[done:].decode()])


def _is_parameter(node: Json) -> bool:
    return node.get("class") == "PARAMETER"


def _indexes_in(tree: Any) -> list[int]:
    return [int(node["identifier"]) - 1 for node in objects(tree) if _is_parameter(node)]


def _parts_that_name_things(node: Json) -> Iterator[tuple[Any, str]]:
    """Where a constant would not be a mere value, each with the words for refusing it."""
    if node.get("type") == "TABLE_FUNCTION":
        name = node["function"].get("function_name")
        if name not in _TABLE_FUNCTIONS_OF_VALUES:
            yield node["function"], f"is given to {name}(), but cannot name a table or a file"
    names_columns = "would choose columns, but can only be a value"
    if node.get("class") == "STAR":
        yield node.get("expr"), names_columns
    children = node.get("children") or [{}]
    if node.get("class") == "FUNCTION" and children[0].get("class") == "STAR":
        yield [] if children[0]["columns"] else children, names_columns  # As in * LIKE ?.
    keys = [order["expression"] for order in node.get("orders", ())]
    for key in [*keys, *node.get("group_expressions", ()), *node.get("distinct_on_targets", ())]:
        if _would_be_a_position(key):
            yield key, "is a key to order or group by, but cannot name or number a column"


def _would_be_a_position(key: Json) -> bool:
    """DuckDB looks through a collation, and its parser folds a sign into a number."""
    if key["class"] == "COLLATE":
        return _would_be_a_position(key["child"])
    if key.get("function_name") == "-" and len(key["children"]) == 1:
        return _would_be_a_position(key["children"][0])
    return _is_parameter(key)


def _lists_after_in(tree: Json, placeholders: list[_Placeholder]) -> tuple[set[int], set[int]]:
    """The indexes of those in `x IN ?`, and of those in `x IN (?)`."""
    bare: set[int] = set()
    enclosed: set[int] = set()
    for node in objects(tree):
        children = node.get("children", ())
        if len(children) != 2:
            continue
        if node.get("function_name") == "contains" and _is_parameter(children[0]):
            bare.update(i for i in _indexes_in(children[0]) if placeholders[i].follows_in)
        elif node.get("type") in ("COMPARE_IN", "COMPARE_NOT_IN") and _is_parameter(children[1]):
            enclosed.update(_indexes_in(children[1]))
    return bare, enclosed


def _for_in(parameter: Parameter, enclosed: bool) -> str:
    if not isinstance(parameter.value, list):
        raise parameter.refused("follows IN, so it must be a list")
    items = ", ".join(_constant(item, parameter) for item in parameter.value)
    items = items or "SELECT NULL WHERE false"
    return items if enclosed else f"({items})"


def _constant(value: Any, parameter: Parameter) -> str:
    """Integers and text get no cast, so that they take the type of what they are compared with."""
    match value:
        case None:
            return "NULL"
        case bool():
            return "true" if value else "false"
        case int() if -(2**127) <= value < 2**127:
            return str(value)
        case float():
            return f"'{value!r}'::DOUBLE"
        case Decimal():
            return _decimal(value, parameter)
        case str():
            pieces = enumerate(_UNSAFE_IN_QUOTES.split(value))
            texts = [f"chr({ord(each)})" if i % 2 else text_literal(each) for i, each in pieces]
            return texts[0] if len(texts) == 1 else f"concat({', '.join(texts)})"
        case bytes():
            return f"from_hex('{value.hex()}')"
        case date() | time():
            return time_constant(value)
        case timedelta():
            return f"(to_days({value.days}) + to_microseconds({_within_day_us(value)}))"
        case list():
            return f"[{', '.join(_constant(item, parameter) for item in value)}]"
    raise parameter.refused("has an integer of over 128 bits; give it as a float")


def _within_day_us(value: timedelta) -> int:
    return value.seconds * 1_000_000 + value.microseconds


def _decimal(value: Decimal, parameter: Parameter) -> str:
    scale = max(-int(value.as_tuple().exponent), 0)
    digits = max(max(value.adjusted() + 1, 0) + scale, 1)
    if digits > MAX_DECIMAL_DIGITS:
        raise parameter.refused(
            f"has a decimal of {digits} digits, and DuckDB holds {MAX_DECIMAL_DIGITS}; round it"
        )
    return f"'{value:f}'::DECIMAL({digits},{scale})"
