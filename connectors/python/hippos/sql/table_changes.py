"""Runs the statements that commit to a table: DuckDB finds their rows, and those are published."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from hippos import reads
from hippos.errors import Conflict, Invalid, NotFound
from hippos.holds import Holds
from hippos.nodes import Nodes
from hippos.parameters import Params
from hippos.plan import ReadStats, describe_table
from hippos.publish.publication import publish_frames
from hippos.publish.request import Request
from hippos.sql.engine import Engine
from hippos.sql.kinds import Query, TableChange, take_common_tables
from hippos.sql.names import Scope
from hippos.sql.row_changes import Target, changed_rows
from hippos.sql.syntax import identifier, replaced, tokens
from hippos.sql.table_definitions import Definition, read_definition
from hippos.sql.words import Words
from hippos.table import Table

MAX_TRIES = 5  # Of a statement whose table another commit has changed meanwhile.
BATCH_ROWS = 65536
_AFTER_NAME = ("set", "using", "where", "returning")
_QUERY_STARTS = ("select", "from", "with", "values")


@dataclass(frozen=True)
class _Rows:
    """What a statement does to its table."""

    inserted: pa.Table
    removed: pa.Table | None
    count: int
    read: list[reads.Read]


def _with_numbered_parameters(text: str) -> str:
    """The queries that are made of a statement have its parts in another order, and some twice."""
    marks = [token for token in tokens(text) if token.text == "?"]
    return replaced(text, [(mark.start, mark.end, f"${n} ") for n, mark in enumerate(marks, 1)])


class _Spool:
    """Rows in a file, since one result is both the rows to remove and those to insert."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._path = str(path)
        self._schema = schema
        self._writer = pa.ipc.new_stream(self._path, schema)

    def add(self, columns: list[pa.Array], wanted: pa.Array | None = None) -> None:
        rows = pa.record_batch(columns, schema=self._schema)
        self._writer.write_batch(rows if wanted is None else rows.filter(wanted))

    def rows(self) -> pa.Table:
        self._writer.close()
        return pa.ipc.open_stream(pa.memory_map(self._path)).read_all()


class TableChanges:
    """For one statement."""

    def __init__(
        self, engine: Engine, nodes: Nodes, scope: Scope, change: TableChange, folder: str
    ) -> None:
        self._engine = engine
        self._nodes = nodes
        self._scope = scope
        self._command = change.command
        self._text = _with_numbered_parameters(change.text)
        self._folder = folder

    def query(self) -> Query | None:
        """The one that finds its rows, and has all its parameters."""
        if self._command == "DROP TABLE":
            return None
        if self._command == "CREATE TABLE":
            return Query(read_definition(Words(self._text)).query)
        return Query(self._plan()[1])

    def run(self, params: Params | None, stats: ReadStats) -> str:
        """Returns what PostgreSQL would, such as UPDATE 3."""
        if self._command == "DROP TABLE":
            self._drop()
            return self._command
        tries_left = MAX_TRIES
        while True:
            try:
                with tempfile.TemporaryDirectory(dir=self._folder) as folder:
                    return self._run_once(params, stats, Path(folder))
            except Conflict:
                if not (tries_left := tries_left - 1):
                    raise

    def _full_name(self, project: str, name: str) -> str:
        return (
            f"{project or self._scope.project or self._nodes.address.project or 'default'}.{name}"
        )

    def _drop(self) -> None:
        words = Words(self._text)
        words.take("drop", "table")
        if_exists = words.take("if", "exists")
        name = self._full_name(*words.take_name("table"))
        words.expect_end("DROP TABLE [IF EXISTS] name")
        Table(self._nodes, Holds(self._nodes), name).drop(missing_ok=if_exists)

    def _plan(self) -> tuple[Target, str, list[str] | None]:
        """With an INSERT's columns, unless it goes BY NAME."""
        words = Words(self._text)
        common_tables = take_common_tables(words)
        words.take_word("a command")
        if self._command != "UPDATE" and not (words.take("into") or words.take("from")):
            raise Invalid("write INSERT INTO, MERGE INTO or DELETE FROM, and then the table")
        project, name = words.take_name("table")
        described = describe_table(self._nodes, self._full_name(project, name))
        has_alias = words.take("as") or (
            self._command != "INSERT" and words and words.left[0].word not in _AFTER_NAME
        )
        alias = identifier(words.take_word("an alias").name if has_alias else name)
        # With its project, since a common table may have its name.
        relation = ".".join(map(identifier, described["name"].split(".", 1)))
        target = Target(described, f"{relation} AS {alias}", alias)
        columns: list[str] | None = None
        if self._command != "INSERT":
            query = changed_rows(self._command, target, words)
        else:
            if not words.take("by", "name"):
                is_query = any(words.starts("(", word) for word in _QUERY_STARTS)
                columns = list(target.types) if is_query else target.take_columns(words)
            query = words.take_until("returning", "conflict").text()
            words.expect_end(
                "INSERT without it; in a table with a primary key, every INSERT upserts"
            )
        return target, f"{common_tables} FROM ({query})" if common_tables else query, columns

    @contextmanager
    def _relation(
        self, query: str, params: Params | None, stats: ReadStats
    ) -> Iterator[tuple[duckdb.DuckDBPyRelation, list[reads.Read]]]:
        with self._engine.open(Query(query), params, stats, self._scope) as (text, read):
            yield self._engine.connection.sql(text), read

    def _run_once(self, params: Params | None, stats: ReadStats, folder: Path) -> str:
        with ExitStack() as stack:
            if self._command == "CREATE TABLE":
                definition = read_definition(Words(self._text))
                if not (request := self._creation(definition)):
                    return self._command
                relation, read = stack.enter_context(
                    self._relation(definition.query, params, stats)
                )
                rows = _all_rows(relation, read, folder)
            else:
                target, query, columns = self._plan()
                request = Request(target.described["name"])
                relation, read = stack.enter_context(self._relation(query, params, stats))
                if self._command == "INSERT":
                    rows = _all_rows(_in_columns_of(target, relation, columns), read, folder)
                else:
                    rows = _changed_rows(target, relation, read, folder)
        if rows.count or self._command == "CREATE TABLE":
            frames, noted = iter([rows.inserted]), set(rows.read)
            publish_frames(self._nodes, request, rows.inserted, frames, True, noted, rows.removed)
        if self._command == "CREATE TABLE":
            return self._command
        return f"{self._command}{' 0' if self._command == 'INSERT' else ''} {rows.count}"

    def _creation(self, definition: Definition) -> Request | None:
        """None if there is nothing to do."""
        name = self._full_name(definition.project, definition.name)
        request = Request(name, if_version=0, **definition.options)
        project, _, table = name.partition(".")
        try:
            with self._engine.open_empty(
                f"FROM {identifier(project)}.{identifier(table)}", self._scope
            ):
                pass
        except NotFound:
            return request
        if definition.if_absent:
            return None
        if definition.replaces and Table(self._nodes, Holds(self._nodes), name).exists():
            return replace(request, overwrite=True, if_version=None)
        raise Invalid(f"there is already a table or a view {name}")


def _in_columns_of(
    target: Target, relation: duckdb.DuckDBPyRelation, columns: list[str] | None
) -> duckdb.DuckDBPyRelation:
    names = columns or target.columns_named(relation.columns)
    if len(names) != len(relation.columns):
        raise Invalid(
            f"the statement gives {len(relation.columns)} values for {len(names)} columns"
        )
    values = {name: f"#{place}" for place, name in enumerate(names, 1)}
    casts = (
        f"CAST({values.get(name, 'NULL')} AS {kind}) AS {identifier(name)}"
        for name, kind in target.types.items()
    )
    return relation.project(", ".join(casts))


def _all_rows(relation: duckdb.DuckDBPyRelation, read: list[reads.Read], folder: Path) -> _Rows:
    batches = relation.to_arrow_reader(BATCH_ROWS)
    spool = _Spool(folder / "inserted", batches.schema)
    for batch in batches:
        spool.add(batch.columns)
    rows = spool.rows()
    return _Rows(rows, None, rows.num_rows, read)


def _changed_rows(
    target: Target, relation: duckdb.DuckDBPyRelation, read: list[reads.Read], folder: Path
) -> _Rows:
    batches = relation.to_arrow_reader(BATCH_ROWS)
    half = 1 + len(target.types)
    schema = pa.schema(zip(target.types, batches.schema.types[half + 1 :], strict=True))
    removed, inserted = (_Spool(folder / name, schema) for name in ("removed", "inserted"))
    changed = 0
    for batch in batches:
        removes, inserts = (batch.column(index).fill_null(False) for index in (0, half))
        removed.add(batch.columns[1:half], removes)
        inserted.add(batch.columns[half + 1 :], inserts)
        changed += pc.or_(removes, inserts).true_count
    return _Rows(inserted.rows(), removed.rows(), changed, read)
