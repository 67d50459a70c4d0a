"""Writes names and text into SQL, and finds the tables in a query."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import duckdb

from hippos.acting import fold
from hippos.column_types import ColumnType, parse_type
from hippos.errors import Invalid
from hippos.nodes import Json
from hippos.parameters import text_literal as text_literal

_TOKEN = re.compile(rb"""(?:"[^"]*")+|(?:'[^']*')+|[\w$\x80-\xff]+|::|=>|!~|.""", re.DOTALL)

_DUCKDB_TYPES = {
    "bool": "BOOLEAN",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "float32": "FLOAT",
    "float64": "DOUBLE",
    "date": "DATE",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
    "string": "VARCHAR",
    "binary": "BLOB",
}


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def list_literal(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(text_literal, texts))}]"


def duckdb_type(name: str) -> str:
    return _DUCKDB_TYPES.get(name) or _in_duckdb(parse_type(name))


def _in_duckdb(parsed: ColumnType) -> str:
    inner = {name: _in_duckdb(kind) for name, kind in parsed.fields}
    match parsed.kind:
        case "decimal":
            return "DECIMAL({},{})".format(*parsed.digits)
        case "list":
            return f"{inner['element']}[]"
        case "map":
            return f"MAP({inner['key']}, {inner['value']})"
        case "struct":
            return f"STRUCT({', '.join(f'{identifier(n)} {kind}' for n, kind in inner.items())})"
    return _DUCKDB_TYPES[parsed.kind]


def objects(tree: Any) -> Iterator[Json]:
    """Every object in a JSON tree."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if type(node) is dict:
            yield node
            waiting.extend(node.values())
        elif type(node) is list:
            waiting.extend(node)


def values_query(names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A query that gives these texts, of which there is at least one row."""
    values = ", ".join(f"({', '.join(map(text_literal, row))})" for row in rows)
    return f"FROM (VALUES {values}) AS answer({', '.join(map(identifier, names))})"


def call_for_json(connection: duckdb.DuckDBPyConnection, call: str) -> Json:
    reply: Json = json.loads(connection.execute(f"SELECT {call}").fetchall()[0][0])
    return reply


class Token(NamedTuple):
    start: int  # In bytes.
    end: int
    text: str

    @property
    def word(self) -> str:
        """To compare with a keyword, which a quoted name never equals."""
        return fold(self.text)

    @property
    def name(self) -> str:
        return self.text[1:-1].replace('""', '"') if self.text.startswith('"') else self.text


def tokens(query: str) -> list[Token]:
    """DuckDB's own lexer knows every kind of quote and comment, but not where a token ends."""
    text = query.encode()
    found = (_TOKEN.match(text, start) for start, _ in duckdb.tokenize(query))
    return [Token(each.start(), each.end(), each[0].decode()) for each in found if each]


Edit = tuple[int, int, str]  # A start and an end in bytes, and the text to put there.


def replaced(query: str, edits: Iterable[Edit]) -> str:
    text = query.encode()
    pieces = []
    done = 0
    for start, end, replacement in sorted(edits):
        pieces += [text[done:start].decode(), replacement]
        done = end
    return "".join([*pieces, text[done:].decode()])


def closing_parenthesis(words: list[Token], opening: int) -> int:
    depth = 0
    for index in range(opening, len(words)):
        depth += {"(": 1, ")": -1}.get(words[index].text, 0)
        if depth == 0:
            return index
    raise Invalid("a parenthesis is never closed")


def normalise(query: str) -> str:
    """Quotes the project in `default.t`, a reserved word, and removes closing semicolons."""
    try:
        text = query.encode()  # Tokens are placed in bytes.
    except UnicodeEncodeError:
        raise Invalid("the query is not UTF-8") from None
    if b"\0" in text:
        raise Invalid("the query has a NUL character; write chr(0)")
    starts = [start for start, _ in duckdb.tokenize(query)]
    while starts and text[starts[-1] :].startswith(b";"):
        text = text[: starts.pop()]
    for start, following in reversed(list(pairwise(starts))):
        if text[start:following].rstrip().lower() == b"default" and text[following] == ord("."):
            text = text[:start] + b'"default"' + text[following:]
    return text.decode()


@dataclass(frozen=True)
class TableReference:
    project: str  # Empty if the query names none.
    table: str
    # It may instead be a common table expression, or a file that DuckDB reads by itself.
    optional: bool


def parse(connection: duckdb.DuckDBPyConnection, query: str) -> Json:
    """Raises unless `query` is one SELECT."""
    tree = call_for_json(connection, f"json_serialize_sql({text_literal(query)})")
    if tree["error"]:
        connection.extract_statements(query)  # Raises a syntax error, with its place.
        raise Invalid(
            "only a SELECT can stand here, and a PIVOT needs its IN list. The other statements are "
            "EXPLAIN, INSERT, UPDATE, DELETE, MERGE, and CREATE or DROP of a TABLE or a VIEW. "
            "Change columns with `hh alter`, and save a result with --output"
        )
    if len(tree["statements"]) != 1:
        raise Invalid(f"give one query, not {len(tree['statements'])}")
    return tree


def table_references(tree: Json) -> list[TableReference]:
    """In the order of the text."""
    named: list[tuple[int, str, str]] = []
    common_tables: set[str] = set()
    for node in objects(tree):
        if node.get("type") == "BASE_TABLE":
            project, table = node["schema_name"], node["table_name"]
            if node["catalog_name"]:
                raise Invalid(f"{node['catalog_name']}.{project}.{table}: write project.table")
            named.append((node["query_location"], project, table))
        elif node.get("type") == "SHOW_REF" and not node["query"]:
            raise Invalid("write SHOW TABLES by itself, or DESCRIBE a table")
        if "cte_map" in node:
            common_tables.update(fold(entry["key"]) for entry in node["cte_map"]["map"])
    names = {(fold(project), fold(table)): (project, table) for _, project, table in sorted(named)}
    return [
        TableReference(
            project,
            table,
            optional="." in table or (fold(project) in ("", "recurring") and key in common_tables),
        )
        for (_, key), (project, table) in names.items()
    ]
