"""Runs one statement, in a caller's process or in a node's worker. A query takes four steps:

1. fill in its parameters, find its tables and views, and hold a version of each table
   (parameters.py, names.py);
2. learn the columns and rows that it needs of them (needs.py, filters.py);
3. fetch those, verified, and make DuckDB's views of them (loader.py, part_layouts.py);
4. let DuckDB run the query's own text over the views.

All of it is one DuckDB transaction, so now() means the same in steps 2 and 4, and rolling back
leaves nothing for a later query to find.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from hippos import forks, reads
from hippos.acting import fold
from hippos.errors import Invalid, NotFound
from hippos.holds import Holds
from hippos.nodes import Json, Nodes
from hippos.parameters import Params
from hippos.plan import MAX_CONCURRENT_PARTITIONS, ReadStats, describe_table
from hippos.sql import earlier, explain
from hippos.sql.catalog import dialect
from hippos.sql.catalog.contents import Catalog
from hippos.sql.frames import load_frame
from hippos.sql.host import Host
from hippos.sql.kinds import Query, ViewChange
from hippos.sql.loader import Loader
from hippos.sql.names import Names, Resolver, Scope
from hippos.sql.needs import find_needs, sql_name, stand_ins
from hippos.sql.parameters import bind_query
from hippos.sql.part_layouts import PartLayouts
from hippos.sql.stored_views import StoredViews, check_view, with_changes
from hippos.sql.syntax import identifier, parse, values_query

Settings = dict[str, str | bool | int | float | list[str]]


def connect_duckdb(folder: str, settings: Settings | None = None) -> duckdb.DuckDBPyConnection:
    usual: Settings = {
        "temp_directory": f"{folder}/spill",
        "enable_external_file_cache": False,
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    with forks.postponed:  # DuckDB holds a lock of the whole process meanwhile.
        connection = duckdb.connect(config=usual | (settings or {}))
        forks.never_free_in_children(connection)
    # In Jupyter, to SET the progress bar even off needs ipywidgets.
    connection.execute(
        "SET parquet_metadata_cache = false; SET TimeZone = 'UTC'; PRAGMA disable_progress_bar"
    )
    return connection


class Engine:
    """For one thread of one process, and one statement at a time."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        nodes: Nodes,
        holds: Holds,
        folder: str,
        host: Host,
    ) -> None:
        self.connection = connection
        self._nodes = nodes
        self._holds = holds
        self._folder = folder
        self._host = host
        self._in_transaction = False
        self._layouts = PartLayouts(connection)
        self._requests = ThreadPoolExecutor(MAX_CONCURRENT_PARTITIONS, "hippos-sql")
        self.stored_views = StoredViews(nodes)
        self.catalog = Catalog(connection, nodes)

    @contextmanager
    def open(
        self, query: Query, params: Params | None, stats: ReadStats, scope: Scope
    ) -> Iterator[tuple[str, list[reads.Read]]]:
        """Yields a text that DuckDB can run inside the block, and the reads behind its rows."""
        began = time.perf_counter()
        self.end_transaction()  # Ctrl-C may have cut the last query's ending short.
        text, tree = bind_query(self.connection, dialect.translate(query.text), params)
        self._host.check_query(tree)
        text, tree = earlier.fold_into_names(self.connection, text, tree)
        with self._named(tree, scope) as names, self._scratch() as scratch:
            with self._standing_in(names):
                find_needs(self.connection, text, names.sources)
                if query.explain:
                    self.connection.sql(text)  # So that a wrong query is an error.
            lines = explain.explain_sources(self._nodes, names.sources) if query.explain else []
            if query.explain != "plan":
                self._loader(stats, scratch).create_views(names.sources)
            if query.explain == "analyze":
                batches = self.connection.sql(text).to_arrow_reader()
                rows = sum(batch.num_rows for batch in batches)
                lines += explain.explain_run(rows, time.perf_counter() - began, stats)
            if lines:
                yield values_query(["QUERY PLAN"], ([line] for line in lines)), []
            else:
                yield text, [source.read for source in names.sources if source.scans]

    @contextmanager
    def open_empty(self, query: str, scope: Scope) -> Iterator[str]:
        """As open(), over tables that have their columns but no rows. It fills in no parameter."""
        self.end_transaction()
        text = dialect.translate(query)
        tree = parse(self.connection, text)
        self._host.check_query(tree)
        text, tree = earlier.fold_into_names(self.connection, text, tree, has_values=False)
        with self._named(tree, scope) as names, self._standing_in(names):
            yield text

    def checked(self, change: ViewChange, scope: Scope) -> ViewChange:
        """With its project and columns filled in. Raises unless it could be committed now."""
        check_view(change)
        project = change.project or scope.project or self._nodes.address.project or "default"
        change = replace(change, project=project)
        changes = [*scope.uncommitted, change]
        with_changes(self.stored_views.of(project), project, changes)
        if change.query is None:
            return change
        name = f"{project}.{change.name}"
        with suppress(NotFound):
            describe_table(self._nodes, name)
            raise Invalid(f"{name} is a table; give the view another name")
        bind_query(self.connection, dialect.translate(change.query), None)
        # Under its own name, so that a view which would use itself is found out.
        trial = Scope(uncommitted=[*scope.uncommitted, replace(change, replaces=True)])
        with self.open_empty(f"FROM {sql_name((fold(project), change.name))}", trial) as text:
            relation = self.connection.sql(text)
            columns = zip(relation.columns, map(str, relation.types), strict=True)
            return replace(change, columns=tuple(columns))

    def end_transaction(self) -> None:
        if self._in_transaction:
            with suppress(duckdb.TransactionException):  # It had ended, or never began.
                self.connection.execute("ROLLBACK")
            self.connection.execute("RESET disabled_optimizers")
            self._in_transaction = False

    @contextmanager
    def _named(self, tree: Json, scope: Scope) -> Iterator[Names]:
        """Resolves the query's names, and then is its transaction."""
        with ExitStack() as held:
            resolver = Resolver(
                self.connection,
                self._nodes,
                self._holds,
                held,
                self._requests,
                self.stored_views,
                self._host,
                scope,
            )
            names = resolver.resolve(tree)
            if names.uses_catalog:
                self.catalog.prepare()
            try:
                self._in_transaction = True
                self.connection.begin()
                if names.uses_catalog:
                    self.catalog.fill(resolver.views_of, scope.project)
                for name, frame in scope.frames.items():
                    load_frame(self.connection, name, frame)
                yield names
            except BaseException:
                self.connection.interrupt()  # Or ROLLBACK would wait for DuckDB's other threads.
                raise
            finally:
                self.end_transaction()

    @contextmanager
    def _standing_in(self, names: Names) -> Iterator[None]:
        """The stored views outlast the block, and then read what has the stand-ins' names."""
        tables = [name for source in names.sources for name in source.names]
        for schema in {schema for schema, _ in [*tables, *names.views]} - {"main"}:
            self.connection.execute(f"CREATE SCHEMA {identifier(schema)}")
        with stand_ins(self.connection, names.sources):
            for name, query in names.views.items():
                self.connection.execute(f"CREATE VIEW {sql_name(name)} AS {query}")
            yield

    def _loader(self, stats: ReadStats, scratch: Path) -> Loader:
        return Loader(
            self.connection, self._nodes, stats, scratch, self._requests, self._layouts, self._host
        )

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """Not a TemporaryDirectory, which a forked child would remove when it exits."""
        folder = tempfile.mkdtemp(dir=self._folder)
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder)
