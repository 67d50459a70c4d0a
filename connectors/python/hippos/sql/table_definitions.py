"""Reads CREATE TABLE."""

from dataclasses import dataclass
from typing import Any

from hippos.errors import Invalid
from hippos.sql.syntax import identifier
from hippos.sql.words import Words

_FORM = "CREATE [OR REPLACE] TABLE [IF NOT EXISTS] name [(columns)] [WITH (options)] [AS query]"
_LISTS = ("shard_by", "sort_by", "primary_key")
_NUMBERS = ("buckets", "replicas")
_CONSTRAINTS = ("primary", "not", "null", "unique", "default", "check", "references", "constraint")


@dataclass(frozen=True)
class Definition:
    project: str
    name: str
    query: str  # Of its columns and rows.
    options: dict[str, Any]  # Fields of a publish's Request.
    replaces: bool
    if_absent: bool


def _columns(words: Words) -> tuple[str, list[str]]:
    """A query with no rows, and the primary key."""
    columns, key, not_null = [], [], []
    for item in words.items():
        if item.take("primary", "key"):
            key += [each.take_word("a column").name for each in item.take_parentheses().items()]
        else:
            if item.left and item.left[0].word in _CONSTRAINTS:
                item.expect_end("only names, types and a PRIMARY KEY")
            name = item.take_word("a column").name
            columns.append(
                f"CAST(NULL AS {item.take_until(*_CONSTRAINTS).text()}) AS {identifier(name)}"
            )
            not_null += [name] if item.take("not", "null") else []
            key += [name] if item.take("primary", "key") else []
            item.take("null")
        item.expect_end("only names, types and a PRIMARY KEY")
    if unenforced := [name for name in not_null if name not in key]:
        raise Invalid(f"{unenforced[0]} cannot be NOT NULL: only a primary key refuses NULL")
    return f"SELECT {', '.join(columns)} LIMIT 0", key


def _options(words: Words) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for item in words.items():
        name = item.take_word("an option").word
        value = item.take_word("a value").text if item.take("=") else ""
        item.expect_end("option = 'value'")
        if value.startswith("'"):
            value = value[1:-1].replace("''", "'")
        if name in _LISTS:
            options[name] = [each.strip() for each in value.split(",")]
        elif name in _NUMBERS and value.isascii() and value.isdigit():
            options[name] = [int(value)] if name == "buckets" else int(value)
        elif name == "order_column":
            options[name] = value
        else:
            raise Invalid(
                f"{name} = {value!r} is no option; there are {', '.join(_LISTS)} and order_column, "
                f"which take names in quotes, and {' and '.join(_NUMBERS)}, which take a number"
            )
    return options


def read_definition(words: Words) -> Definition:
    replaces = words.take("create", "or", "replace", "table")
    words.take("create", "table")
    if_absent = words.take("if", "not", "exists")
    project, name = words.take_name("table")
    columns = words.take_parentheses()
    has_columns = bool(columns)
    query, key = _columns(columns)
    options = _options(words.take_parentheses()) if words.take("with") else {}
    if key:
        options["primary_key"] = key
    if not has_columns and words.take("as"):
        query = words.text()
    elif words or not has_columns:
        raise Invalid(f"write {_FORM}, with either columns or a query")
    return Definition(project, name, query, options, replaces, if_absent)
