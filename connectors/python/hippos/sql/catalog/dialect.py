"""Rewrites the PostgreSQL spellings that clients use in catalog queries, and DuckDB lacks."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise

from hippos.acting import fold
from hippos.errors import NotFound
from hippos.nodes import Json
from hippos.sql.syntax import (
    Edit,
    TableReference,
    Token,
    closing_parenthesis,
    identifier,
    objects,
    replaced,
    tokens,
)

# DuckDB has schemas of the usual names, which describe DuckDB. No project's name has a tab.
SCHEMAS = {name: f"\t{name}" for name in ("pg_catalog", "information_schema")}

_NEEDS_A_LOOK = re.compile("pg_catalog|information_schema|regclass", re.I)
_ARRAY = re.compile(r"'{[^'\[\]{}]*}'")


@cache
def script(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


@cache
def _relations() -> set[tuple[str, str]]:
    return set(re.findall(r"CREATE (?:VIEW|TABLE) (\w+)\.(\w+)", script("relations.sql")))


@cache
def _functions() -> set[str]:
    return set(re.findall(r"CREATE MACRO (\w+)", script("relations.sql")))


def calls_catalog(tree: Json) -> bool:
    """Whether it has a function that reads one of the relations."""
    return any(node.get("function_name") in _functions() for node in objects(tree))


def is_in_catalog(reference: TableReference) -> bool:
    schema = reference.project.removeprefix("\t")
    if reference.project not in SCHEMAS.values():
        return False
    if (schema, fold(reference.table)) not in _relations():
        raise NotFound(f"the catalog has no {schema}.{reference.table} here")
    return True


def unqualified(name: str) -> str | None:
    """The query for a name such as pg_class."""
    if ("pg_catalog", fold(name)) not in _relations():
        return None
    return f"FROM {identifier(SCHEMAS['pg_catalog'])}.{fold(name)}"


def translate(query: str) -> str:
    if not _NEEDS_A_LOOK.search(query):
        return query
    pairs = {(fold(one.name), other.word) for one, other in pairwise(tokens(query))}
    if pairs.isdisjoint([("::", "regclass"), *((schema, ".") for schema in SCHEMAS)]):
        return query
    for step in (_schemas, _operators_and_casts, _patterns, _series):
        query = replaced(query, step(tokens(query)))
    return query


def _schemas(words: list[Token]) -> Iterator[Edit]:
    """Relations move to our schemas. Functions, types and operators lose the prefix."""
    padded = [*words, Token(0, 0, "")]
    for word, dot, name, following in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
        schema = fold(word.name)
        if schema not in SCHEMAS or dot.text != ".":
            continue
        is_table = schema == "information_schema" or fold(name.name).startswith("pg_")
        if is_table and following.text != "(":
            yield word.start, word.end, identifier(SCHEMAS[schema])
        else:
            yield word.start, dot.end, ""


def _operators_and_casts(words: list[Token]) -> Iterator[Edit]:
    texts = [fold(word.name) for word in words] + [""] * 4
    for at, word in enumerate(words):
        if word.word == "operator" and texts[at + 1] == "(" and texts[at + 3] == ")":
            yield word.start, words[at + 1].end, " "
            yield words[at + 3].start, words[at + 3].end, " "
        elif word.word == "collate" and texts[at + 1] in ("default", "c"):
            yield word.start, words[at + 1].end, ""
        elif word.word == "json_build_object":
            yield word.start, word.end, "json_object"
        elif _ARRAY.fullmatch(word.text) and (texts[at + 1], texts[at + 3]) == ("::", "["):
            yield word.start, word.end, f"'[{word.text[2:-2]}]'"
        elif word.text[0] in "'$" and texts[at + 1 : at + 3] == ["::", "regclass"]:
            yield word.start, word.start, "to_regclass("
            yield words[at + 1].start, words[at + 2].end, ")"
        elif word.word == "cast" and texts[at + 3 : at + 5] == ["as", "regclass"]:
            yield word.start, word.end, "to_regclass"
            yield words[at + 3].start, words[at + 4].end, ""


def _patterns(words: list[Token]) -> Iterator[Edit]:
    """DuckDB's ~ matches the whole text, and PostgreSQL's any part of it."""
    for operator, pattern in pairwise(words):
        if operator.text in ("~", "!~") and pattern.text.startswith("'"):
            yield pattern.start, pattern.end, f"'(?s).*(?:{pattern.text[1:-1]}).*'"


def _series(words: list[Token]) -> Iterator[Edit]:
    """In PostgreSQL, the alias of generate_series() also names its column."""
    for at, (name, opening) in enumerate(pairwise(words)):
        if name.word == "generate_series" and opening.text == "(":
            after = words[closing_parenthesis(words, at + 1) + 1 :][:2]
            if len(after) == 2 and after[0].text.isalpha() and after[1].word in (",", "where"):
                yield after[0].end, after[0].end, f"({after[0].text})"
