"""Tells the kinds of statement apart. DuckDB can describe only a SELECT to us, so the few others
are read here."""

from dataclasses import dataclass
from typing import Literal

from hippos.errors import Invalid
from hippos.sql.syntax import Token, closing_parenthesis, identifier, normalise, tokens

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


def classify(statement: str) -> Query | ViewChange:
    text = normalise(statement)
    words = _Words(text)
    if words.take("show", "tables") or words.take("show", "all", "tables"):
        return Query(text if words.left else _SHOW_TABLES)
    if words.take("explain"):
        analyzes = words.take("analyze") or words.take("(", "analyze", ")")
        return Query(words.rest(), "analyze" if analyzes else "plan")
    if words.take("drop", "view"):
        if_exists = words.take("if", "exists")
        change = ViewChange(*words.view_name(), None, if_possible=if_exists)
        if words.left:
            raise Invalid("write DROP VIEW [IF EXISTS] name")
        return change
    replaces = words.take("create", "or", "replace", "view")
    if replaces or words.take("create", "view"):
        return _creation(words, replaces)
    return Query(text)


class _Words:
    def __init__(self, text: str) -> None:
        self._text = text
        self.left: list[Token] = tokens(text)

    def take(self, *wanted: str) -> bool:
        found = tuple(token.word for token in self.left[: len(wanted)]) == wanted
        if found:
            del self.left[: len(wanted)]
        return found

    def rest(self) -> str:
        return self._text.encode()[self.left[0].start :].decode() if self.left else ""

    def view_name(self) -> tuple[str, str]:
        names: list[str] = []
        while self.left and (not names or self.take(".")) and self.left:
            names.append(self.left.pop(0).name)
        if not 1 <= len(names) <= 2:
            raise Invalid("name the view as view or project.view")
        return names[0] if len(names) == 2 else "", names[-1]


def _creation(words: _Words, replaces: bool) -> ViewChange:
    if_not_exists = words.take("if", "not", "exists")
    project, name = words.view_name()
    columns: list[Token] = []
    if words.left and words.left[0].text == "(":
        end = closing_parenthesis(words.left, 0)
        columns, words.left = words.left[1:end:2], words.left[end + 1 :]
    if not words.take("as") or not words.left:
        raise Invalid("write CREATE [OR REPLACE] VIEW [IF NOT EXISTS] name [(columns)] AS query")
    query = words.rest()
    if columns:
        names = ", ".join(identifier(column.name) for column in columns)
        query = f"SELECT * FROM ({query}\n) AS renamed({names})"
    return ViewChange(project, name, query, replaces, if_not_exists)
