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
from hippos.parameters import Constant, Parameter, Params, pair, text_literal, time_constant
from hippos.sql.syntax import objects, parse, replaced, tokens

# Any other may take the name of a table or a file, or a whole query.
TABLE_FUNCTIONS_OF_VALUES = {"generate_series", "json_each", "json_tree", "range", "unnest"}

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
    takes_list: bool  # As in ANY(?) or ?::TEXT[].


def bind_query(
    connection: duckdb.DuckDBPyConnection, query: str, params: Params | None
) -> tuple[str, Json]:
    """The text to run, and the tree of the query as written. Raises unless it is a SELECT."""
    placeholders = list(_placeholders(query)) if "?" in query or "$" in query else []
    parameters = _paired(placeholders, params)
    written = parse(connection, query)
    if not placeholders:
        return query, written
    # Numbered, because the tree does not say where in the text a parameter is.
    numbers = [f" ${index + 1} " for index in range(len(placeholders))]
    tree = parse(connection, _replaced(query, placeholders, numbers))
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
        else f"({_constant_at(placeholders[index], parameter)})"
        for index, parameter in enumerate(parameters)
    ]
    return _replaced(query, placeholders, constants), written


def count_parameters(query: str) -> int:
    """Of a query whose placeholders are numbered."""
    names = [each.name or "" for each in _placeholders(query)]
    return max((int(name) for name in names if name.isdecimal()), default=0)


def _placeholders(query: str) -> Iterator[_Placeholder]:
    text = query.encode()
    words = tokens(query)
    for index, word in enumerate(words):
        found = _PLACEHOLDER.match(text, word.start)
        if not found:
            continue
        written = found[0].decode()
        if written != "?" and not re.fullmatch(r"\$([^0-9].*|[1-9][0-9]{0,4})", written):
            raise Invalid(f"the query has {written}; write ?, $1 or $name, with a bare name")
        before = [each.word for each in words[max(index - 2, 0) : index]]
        after = "".join(
            each.word for each in words[index + 1 : index + 6] if each.start >= found.end()
        )
        takes_list = before in (["any", "("], ["all", "("]) or re.match(r"::\w+\[", after)
        yield _Placeholder(
            word.start, found.end(), written[1:] or None, before[-1:] == ["in"], bool(takes_list)
        )


def _paired(placeholders: list[_Placeholder], params: Params | None) -> list[Parameter]:
    names = [each.name for each in placeholders]
    numbers = [int(name) for name in names if name and name.isdecimal()]
    if not numbers:
        return pair(names, params, "the query")
    if len(numbers) < len(names):
        raise Invalid("the query has both $1 and another kind of placeholder; use one kind")
    if not isinstance(params, list | tuple) or len(params) != max(numbers):
        raise Invalid(f"the query has ${max(numbers)}, so params must be a list of that length")
    parameters = pair([None] * len(params), params, "the query")
    return [parameters[number - 1] for number in numbers]


def _replaced(query: str, placeholders: list[_Placeholder], by: list[str]) -> str:
    pairs = zip(placeholders, by, strict=True)
    return replaced(query, ((each.start, each.end, text) for each, text in pairs))


def _constant_at(placeholder: _Placeholder, parameter: Parameter) -> str:
    value = parameter.value
    if isinstance(value, Constant) and value.as_list and placeholder.takes_list:
        return value.as_list
    return constant(value, parameter)


def _is_parameter(node: Json) -> bool:
    return node.get("class") == "PARAMETER"


def _indexes_in(tree: Any) -> list[int]:
    return [int(node["identifier"]) - 1 for node in objects(tree) if _is_parameter(node)]


def _parts_that_name_things(node: Json) -> Iterator[tuple[Any, str]]:
    """Where a constant would not be a mere value, each with the words for refusing it."""
    if node.get("type") == "TABLE_FUNCTION":
        name = node["function"].get("function_name")
        if name not in TABLE_FUNCTIONS_OF_VALUES:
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
    items = ", ".join(constant(item, parameter) for item in parameter.value)
    items = items or "SELECT NULL WHERE false"
    return items if enclosed else f"({items})"


def constant(value: Any, parameter: Parameter) -> str:
    """Integers and text get no cast, so that they take the type of what they are compared with."""
    match value:
        case None:
            return "NULL"
        case Constant():
            return value.sql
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
            return f"[{', '.join(constant(item, parameter) for item in value)}]"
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
