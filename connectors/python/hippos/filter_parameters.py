"""Writes `params` into a filter as constants. docs/reference/filters.md describes the language."""

import math
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

from hippos.column_types import MAX_DECIMAL_DIGITS
from hippos.errors import Invalid
from hippos.parameters import Parameter, Params, pair, text_literal, time_constant

# As runtime/query/lexer.cpp cuts it, as far as quotes and names go. Each token takes the blanks
# before it. A quote that is never closed runs to the end, so no value can close it.
_TOKEN = re.compile(
    r"""\s*+(?:'(?:[^']|'')*+'?|"(?:[^"]|"")*+"?|[\w$\x80-\U0010ffff]+|\S)|\s+""", re.ASCII
)
_NAME = re.compile(r"\$.")
_BLANKS = " \t\n\v\f\r"


def bind_filter(where: str | None, params: Params | None) -> str | None:
    if where is None:
        pair([], params, "a call without a filter")
        return None
    if not isinstance(where, str):
        raise Invalid(f"a filter is text, not {where!r}")
    if params is None and "?" not in where:
        return where
    tokens = _TOKEN.findall(where)
    words = [token.lstrip(_BLANKS) for token in tokens]
    # A column's bare name may start with $, so only a dictionary makes placeholders of such words.
    by_name = isinstance(params, Mapping)
    places = [i for i, word in enumerate(words) if word == "?" or (by_name and _NAME.match(word))]
    parameters = pair([words[place][1:] or None for place in places], params, "the filter")
    for place, parameter in zip(places, parameters, strict=True):
        _fill(tokens, words, place, parameter)
    return "".join(tokens)


def _fill(tokens: list[str], words: list[str], place: int, parameter: Parameter) -> None:
    def word(index: int) -> str:
        return words[index].lower() if 0 <= index < len(words) else ""

    value = parameter.value
    enclosed = (word(place - 2), word(place - 1), word(place + 1)) == ("in", "(", ")")
    if not isinstance(value, list):
        if word(place - 1) == "in":
            raise parameter.refused("follows IN, so it must be a list")
        text = _constant(value, parameter, is_pattern=word(place - 1) in ("like", "escape"))
    elif enclosed or word(place - 1) == "in":
        text = ", ".join(_constant(item, parameter) for item in value)
        text = text if enclosed else f"({text})"
    else:
        raise parameter.refused("is a list, which can only follow IN")
    # The blanks keep it apart from its neighbours: X and 'ff' would be one constant.
    touches_next = word(place + 1) not in ("", ",", ")") and tokens[place + 1] == words[place + 1]
    tokens[place] = f"{'' if word(place - 1) == '(' else ' '}{text}{' ' * touches_next}"
    if value != []:
        return
    # The language has no empty list. This is as true or false for NULLs too, and checks the name.
    first = place - 1 - enclosed
    negated = word(first - 1) == "not"
    first -= negated
    closed = 0
    while word(first - 1 - closed) == ")":
        closed += 1
    column = first - 1 - 2 * closed
    if column < 0:
        raise Invalid("the filter needs a column before IN")
    tokens[column] = f" ({tokens[column].lstrip(_BLANKS)}"
    rest = " IS NULL OR TRUE)" if negated else " IS NULL AND FALSE)"
    tokens[first : place + enclosed + 1] = [rest] + [""] * (place + enclosed - first)


def _constant(value: Any, parameter: Parameter, is_pattern: bool = False) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case int():
            return str(value)
        case float() if math.isnan(value):
            return "'NaN'"
        case float() if math.isinf(value):
            return "'Infinity'" if value > 0 else "'-Infinity'"
        case float():  # A large one's shortest digits are another integer's.
            return str(int(value)) if value.is_integer() else _number(Decimal(repr(value)))
        case Decimal():
            return _number(value)
        case str() if is_pattern or "\0" not in value:
            return text_literal(value)
        case str():  # A NUL could not be among the arguments of `hh`.
            return f"X'{value.encode().hex()}'"
        case bytes():
            return f"X'{value.hex()}'"
        case date() | time():
            return time_constant(value)
    raise parameter.refused(f"has a {type(value).__name__}, which a filter cannot compare")


def _number(value: Decimal) -> str:
    """Without an exponent if it can be: with one, it would not be rounded for a float32 column."""
    return f"{value:f}" if abs(value.adjusted()) <= MAX_DECIMAL_DIGITS else str(value)
