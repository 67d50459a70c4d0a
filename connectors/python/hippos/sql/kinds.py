"""Tells the kinds of statement apart. DuckDB can describe only a SELECT to us, so the few others
are read here."""

from dataclasses import dataclass
from typing import Literal

from hippos.errors import Invalid
from hippos.sql.syntax import identifier, normalise
from hippos.sql.words import Words

_SHOW_TABLES = """
    SELECT table_schema AS project, table_name AS name, table_type AS type
    FROM information_schema.tables ORDER BY ALL"""


@dataclass(frozen=True)
class Query:
    text: str
    explain: Literal["", "plan", "analyze"] = ""


@dataclass(frozen=True)
class ViewChange:
    project: str  # Empty if the statement names none.
    name: str
    query: str | None  # None to drop the view.
    replaces: bool = False
    if_possible: bool = False  # IF EXISTS, or IF NOT EXISTS.
    columns: tuple[tuple[str, str], ...] = ()  # Names and DuckDB's types, once it has been checked.

    @property
    def command(self) -> str:
        return "DROP VIEW" if self.query is None else "CREATE VIEW"


@dataclass(frozen=True)
class TableChange:
    """A statement that commits to a table. table_changes.py runs it."""

    text: str
    command: str


_TABLE_COMMANDS = {
    ("insert",): "INSERT",
    ("update",): "UPDATE",
    ("delete",): "DELETE",
    ("merge",): "MERGE",
    ("create", "table"): "CREATE TABLE",
    ("create", "or", "replace", "table"): "CREATE TABLE",
    ("drop", "table"): "DROP TABLE",
}


def take_common_tables(words: Words) -> str:
    """The WITH clause that a statement may start with."""
    clause = Words("")
    if words.starts("with"):
        clause = words.take_until("select", "from", "values", "insert", "update", "delete", "merge")
    return clause.text() if clause else ""


def classify(statement: str) -> Query | ViewChange | TableChange:
    text = normalise(statement)
    words = Words(text)
    if words.take("show", "tables") or words.take("show", "all", "tables"):
        return Query(text if words.left else _SHOW_TABLES)
    if words.take("explain"):
        analyzes = words.take("analyze") or words.take("(", "analyze", ")")
        return Query(words.rest(), "analyze" if analyzes else "plan")
    if words.take("drop", "view"):
        if_exists = words.take("if", "exists")
        change = ViewChange(*words.take_name("view"), None, if_possible=if_exists)
        if words.left:
            raise Invalid("write DROP VIEW [IF EXISTS] name")
        return change
    replaces = words.take("create", "or", "replace", "view")
    if replaces or words.take("create", "view"):
        return _creation(words, replaces)
    take_common_tables(words)
    for start, command in _TABLE_COMMANDS.items():
        if words.starts(*start):
            return TableChange(text, command)
    return Query(text)


def _creation(words: Words, replaces: bool) -> ViewChange:
    if_not_exists = words.take("if", "not", "exists")
    project, name = words.take_name("view")
    columns = words.take_parentheses().left[::2]
    if not words.take("as") or not words.left:
        raise Invalid("write CREATE [OR REPLACE] VIEW [IF NOT EXISTS] name [(columns)] AS query")
    query = words.rest()
    if columns:
        names = ", ".join(identifier(column.name) for column in columns)
        query = f"SELECT * FROM ({query}\n) AS renamed({names})"
    return ViewChange(project, name, query, replaces, if_not_exists)
