"""Learns which columns and rows a query needs, from DuckDB's plan for it over empty stand-ins."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import duckdb

from hippos.acting import fold
from hippos.nodes import Json
from hippos.plan import Column
from hippos.reads import Read
from hippos.sql.filters import Filter, Translator, all_of, any_of
from hippos.sql.syntax import call_for_json, duckdb_type, identifier, objects, text_literal

# Only those that move filters down and drop columns. Others conclude things from the stand-ins
# being empty, hide a filter from its scan, or leave a plan that DuckDB fails to serialise.
_OPTIMIZERS = {
    "cte_filter_pusher",
    "cte_inlining",
    "empty_result_pullup",
    "expression_rewriter",
    "filter_pullup",
    "filter_pushdown",
    "unused_columns",
}
_every_optimizer: set[str] = set()  # Filled in on first use.

Name = tuple[str, str]  # A schema and a table in DuckDB, in folded case.


@dataclass
class Source:
    """One version of a table, and what one query needs of it."""

    read: Read
    columns: list[Column]
    keys: list[str]
    names: list[Name] = field(default_factory=list)
    wanted: set[Column] = field(default_factory=set)
    scans: list[Filter | None] = field(default_factory=list)  # A filter for each time it is read.
    version: int = 0
    is_latest: bool = True  # The query did not ask for a certain version.
    bytes: int = 0
    copy: str | None = None  # See Host.copy_of().

    @property
    def filter(self) -> Filter | None:
        return any_of(self.scans)

    @property
    def uses_copy(self) -> bool:
        """For a lookup, the key's owner has the rows in a better order."""
        return self.copy is not None and not (self.filter and self.filter.lookup)


def sql_name(name: Name) -> str:
    return ".".join(map(identifier, name))


@contextmanager
def stand_ins(connection: duckdb.DuckDBPyConnection, sources: list[Source]) -> Iterator[None]:
    """Empty tables under the sources' names."""
    creations, drops = [], []
    for source in sources:
        columns = ", ".join(f"{identifier(c.name)} {duckdb_type(c.type)}" for c in source.columns)
        creations += [f"CREATE TABLE {sql_name(name)} ({columns})" for name in source.names]
        drops += [f"DROP TABLE {sql_name(name)}" for name in source.names]
    connection.execute(";".join(creations))
    yield
    connection.execute(";".join(drops))


def find_needs(connection: duckdb.DuckDBPyConnection, query: str, sources: list[Source]) -> None:
    """Fills in each source's `wanted` and `scans`. Their stand-ins must exist."""
    if not sources:
        return
    try:
        _analyse(connection, query, {name: each for each in sources for name in each.names})
    except (LookupError, TypeError, ValueError, RecursionError):
        for source in sources:
            source.wanted = set(source.columns)
            source.scans = [None]
    connection.execute("RESET disabled_optimizers")


def _known_optimizers(connection: duckdb.DuckDBPyConnection) -> set[str]:
    if not _every_optimizer:
        names = connection.execute("FROM duckdb_optimizers()").fetchall()
        _every_optimizer.update([name for (name,) in names])
    return _every_optimizer


def _analyse(
    connection: duckdb.DuckDBPyConnection, query: str, by_name: dict[Name, Source]
) -> None:
    known = _known_optimizers(connection)
    serialise = f"json_serialize_plan({text_literal(query)}, optimize := true)"
    connection.execute(f"SET disabled_optimizers = '{','.join(known - _OPTIMIZERS)}'")
    plan = call_for_json(connection, serialise)
    if not plan["error"]:
        _read_plan(plan, by_name)
        return
    # DuckDB cannot serialise a CTE that has lost columns. So take the filters from a plan that
    # keeps them all, and the columns from EXPLAIN.
    connection.sql(query)  # So that an error quotes the user's text alone.
    [(_, explained)] = connection.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()
    unwanted = known - _OPTIMIZERS | {"unused_columns"}
    connection.execute(f"SET disabled_optimizers = '{','.join(unwanted)}'")
    plan = call_for_json(connection, serialise)
    if plan["error"]:
        raise ValueError(plan["error_message"])
    _read_plan(plan, by_name)
    _keep_explained_columns(json.loads(explained), by_name.values())


def _keep_explained_columns(explained: Json, sources: Iterable[Source]) -> None:
    """EXPLAIN is meant for people, so this keeps every name that occurs in any scan's text."""
    texts: list[str] = []
    for node in objects(explained):
        if node.get("name", "").strip() == "SEQ_SCAN":
            for field_name in ("Projections", "Filters"):
                value = node["extra_info"].get(field_name, [])
                texts += [value] if isinstance(value, str) else value
    text = " ".join(texts)
    for source in sources:
        source.wanted = {c for c in source.wanted if c.name in text or not c.name.isidentifier()}


def _read_plan(plan: Json, by_name: dict[Name, Source]) -> None:
    filters_above: dict[int, list[Json]] = {}
    for node in objects(plan):  # Parents come before their children.
        if node.get("type") == "LOGICAL_FILTER":
            filters_above[id(node["children"][0])] = node["expressions"]
        elif node.get("type") == "LOGICAL_GET" and node["name"] == "seq_scan":
            table = node["function_data"]
            source = by_name.get((fold(table["schema"]), fold(table["table"])))
            if source and table["catalog"] == "memory":
                _read_scan(node, filters_above.get(id(node), []), source)


def _read_scan(scan: Json, filters_above: list[Json], source: Source) -> None:
    def column(index: int) -> Column | None:  # Huge indexes are DuckDB's virtual columns.
        return source.columns[index] if index < len(source.columns) else None

    read = [column(entry["index"]) for entry in scan["column_indexes"]]
    output = [read[index] for index in scan["projection_ids"]] or list(read)
    filters = [Translator(output, source.keys).expression(node) for node in filters_above]
    for entry in scan["table_filters"]["filters"]:
        read.append(column(entry["key"]))
        filters.append(Translator(read[-1:], source.keys).table_filter(entry["value"]))
    source.wanted.update(each for each in read if each)
    source.scans.append(all_of(filters))
