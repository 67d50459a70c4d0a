"""Fills the catalog's base tables, for one query, with what its caller may see."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import duckdb

from hippos.acting import Acting, fold, project_of
from hippos.errors import Forbidden, NotFound
from hippos.nodes import Json, Nodes
from hippos.plan import table_path
from hippos.sql.catalog import dialect
from hippos.sql.catalog.pg_types import TYPES, shown_as
from hippos.sql.stored_views import VIEWS_TABLE, StoredViews, Views
from hippos.sql.syntax import duckdb_type, identifier, text_literal

FIRST_OID = 16384  # Lower ones are PostgreSQL's own.
_SCHEMA = identifier(dialect.SCHEMAS["pg_catalog"])


class _Relation(NamedTuple):
    project: str
    name: str
    columns: Sequence[tuple[str, str, str | None]]  # Names, DuckDB's types and descriptions.
    rows: int = -1
    bytes: int = 0
    description: str | None = None
    query: str | None = None  # Of a view.


def _oids(names: Iterable[str]) -> dict[str, int]:
    """From the names, so that a client's next query finds the same ones, on any node."""
    oids: dict[str, int] = {}
    taken: set[int] = set()
    for name in sorted(names):
        oid = FIRST_OID + zlib.crc32(fold(name).encode()) // 4
        while oid in taken:
            oid += 1
        taken.add(oids.setdefault(name, oid))
    return oids


class Catalog:
    def __init__(self, connection: duckdb.DuckDBPyConnection, nodes: Nodes) -> None:
        self._connection = connection
        self._nodes = nodes
        self._is_kept = self._has_relations = False
        self._described: dict[tuple[str, int, str], _Relation] = {}

    def keep(self) -> None:
        """For a worker. Functions such as version() then hide DuckDB's own from every query."""
        self._run_script("functions.sql")
        self._is_kept = True

    def prepare(self) -> None:
        """Before the transaction of a query that uses the catalog."""
        if self._is_kept and not self._has_relations:
            self._create_relations()
            self._has_relations = True

    def set_session(self, user: str, database: str, schema: str) -> None:
        values = {"user": user, "database": database, "schema": schema}
        for name, value in values.items():
            self._connection.execute(f"SET VARIABLE hh_{name} = {text_literal(value)}")

    def fill(self, views_of: Callable[[str], Views], schema: str) -> None:
        """Inside that transaction."""
        me = self._nodes.call("GET", "/v1/me")
        project = self._nodes.acting.project
        if not self._is_kept:
            self._run_script("functions.sql")
            self._create_relations()
            self.set_session(me["name"], project or "default", schema or "default")
        own = [each["name"] for each in me["projects"]]
        own = [name for name in own if project is None or fold(name) == fold(project)]
        listed = self._nodes.call("GET", "/v1/tables")
        relations = list(self._tables(listed))
        tables = {fold(table["name"]) for table in listed}
        for name in own:
            for view in (views_of(name) if project else self._listed_views(name)).values():
                columns = [(column, kind, None) for column, kind in json.loads(view.columns)]
                if fold(f"{name}.{view.name}") not in tables:
                    relations.append(_Relation(name, view.name, columns, query=view.query))
        self._insert_all({*own, *(each.project for each in relations)}, relations)

    def _listed_views(self, project: str) -> Views:
        """Listing must not choose the project that the connection acts in."""
        nodes = self._nodes.scope()
        nodes.acting = Acting(project)
        with suppress(Forbidden):  # The token is limited to another.
            return StoredViews(nodes).of(project)
        return {}

    def _insert_all(self, projects: set[str], relations: list[_Relation]) -> None:
        oids = _oids([*projects, *(f"{each.project}.{each.name}" for each in relations)])
        self._insert("hh_projects", [(oids[name], name) for name in projects])
        rows, columns = [], []
        for each in relations:
            oid = oids[f"{each.project}.{each.name}"]
            rows.append((oid, oids[each.project], *each[:2], len(each.columns), *each[3:]))
            for number, (name, kind, description) in enumerate(each.columns, 1):
                shown = shown_as(self._connection.sqltype(kind))
                precision, scale = shown.digits or (None, None)
                columns.append((oid, number, name, shown.oid, precision, scale, description))
        self._insert("hh_relations", rows)
        self._insert("hh_columns", columns)

    def _tables(self, listed: list[Json]) -> Iterator[_Relation]:
        known, self._described = self._described, {}
        for table in listed:
            key = table["name"], table["version"], table["time"]
            if table["name"].partition(".")[2] == VIEWS_TABLE:
                continue
            with suppress(NotFound, Forbidden):  # It has gone since it was listed.
                self._described[key] = known.get(key) or self._describe(table)
                yield self._described[key]

    def _describe(self, table: Json) -> _Relation:
        path = table_path(table["name"])
        notes = self._nodes.call("GET", f"{path}/meta")
        texts = {column["name"]: column["description"] or None for column in notes["columns"]}
        columns = [
            (column["name"], duckdb_type(column["type"]), texts.get(column["name"]))
            for column in self._nodes.call("GET", path)["columns"]
        ]
        name = table["name"].partition(".")[2]
        sizes = table["rows"], table["bytes"]
        return _Relation(
            project_of(table["name"]), name, columns, *sizes, notes["description"] or None
        )

    def _create_relations(self) -> None:
        self._run_script("relations.sql")
        self._insert("hh_types", TYPES)

    def _run_script(self, name: str) -> None:
        script = dialect.script(name)
        for schema, ours in dialect.SCHEMAS.items():
            script = script.replace(f" {schema}.", f" {identifier(ours)}.")
            script = script.replace(f"SCHEMA {schema}", f"SCHEMA {identifier(ours)}")
        self._connection.execute(script)

    def _insert(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        if columns := [list(column) for column in zip(*rows, strict=True)]:
            import pyarrow as pa

            data = pa.table(columns, names=[f"c{number}" for number in range(len(columns))])
            self._connection.from_arrow(data).insert_into(f"{_SCHEMA}.{table}")
