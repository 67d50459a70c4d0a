"""`FROM t AT (VERSION => 3)` and `AT (TIMESTAMP => ...)`.

DuckDB parses the clause, but refuses it on views. So each is folded into its table's name, after a
tab, which no table's name has.
"""

from collections.abc import Iterator
from urllib.parse import urlencode

import duckdb

from hippos.errors import Invalid
from hippos.nodes import Json
from hippos.sql.syntax import (
    Edit,
    Token,
    closing_parenthesis,
    identifier,
    objects,
    parse,
    replaced,
    tokens,
)


def split_name(name: str) -> tuple[str, str]:
    """The table's own name, and the query string that describes its version."""
    table, _, which = name.partition("\t")
    return table, f"?{which}" if which else ""


def _earlier_tables(tree: Json) -> list[Json]:
    return [node for node in objects(tree) if node.get("at_clause")]


def fold_into_names(
    connection: duckdb.DuckDBPyConnection, query: str, tree: Json, *, has_values: bool = True
) -> tuple[str, Json]:
    """Unless parameters have their values, a clause with one stands for the latest version."""
    if not _earlier_tables(tree):
        return query, tree
    words = tokens(query)
    tables = _earlier_tables(parse(connection, query))  # For their places in this very text.
    edits = [
        edit for table in tables for edit in _edits(connection, query, words, table, has_values)
    ]
    query = replaced(query, edits)
    return query, parse(connection, query)


def _edits(
    connection: duckdb.DuckDBPyConnection,
    query: str,
    words: list[Token],
    table: Json,
    has_values: bool,
) -> Iterator[Edit]:
    first = next(i for i, word in enumerate(words) if word.start >= table["query_location"])
    name = first + 2 * bool(table["schema_name"])
    at = next(i for i in range(name + 1, len(words)) if words[i].word == "at")
    end = closing_parenthesis(words, at + 1)
    kinds = {node.get("class") for node in objects(table["at_clause"])}
    if "SUBQUERY" in kinds:
        raise Invalid("AT takes a constant, such as AT (VERSION => 3)")
    yield words[at].start, words[end].end, ""
    if has_values or "PARAMETER" not in kinds:
        value = query.encode()[words[at + 3].end : words[end].start].decode()
        which = _which(connection, table["at_clause"]["unit"], value)
        alias = "" if table["alias"] else f" AS {identifier(table['table_name'])}"
        folded = identifier(f"{table['table_name']}\t{which}")
        yield words[name].start, words[name].end, folded + alias


def _which(connection: duckdb.DuckDBPyConnection, unit: str, value: str) -> str:
    if unit == "VERSION":
        field, text = "version", f"({value})::VARCHAR"
    else:
        field = "as_of"
        text = f"strftime(timezone('UTC', ({value})::TIMESTAMPTZ), '%Y-%m-%dT%H:%M:%S.%gZ')"
    [(found,)] = connection.execute(f"SELECT {text}").fetchall()
    if found is None:
        raise Invalid(f"the {unit} of an AT clause is NULL")
    return urlencode({field: found})
