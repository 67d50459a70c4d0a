"""Runs one query in four steps:

1. find its tables, fill in its parameters, and hold a version of each (syntax.py, parameters.py);
2. learn the columns and rows that it needs of them (needs.py, filters.py);
3. fetch those, verified, and make views of them (views.py, part_layouts.py);
4. let DuckDB run the query's own text over the views.

All of it is one DuckDB transaction, so now() means the same in steps 2 and 4, and rolling back
leaves nothing for a later query to find.
"""

import multiprocessing.util
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import duckdb

from hippos import forks, reads
from hippos.acting import fold
from hippos.errors import Forbidden, Invalid, NotFound, plain_interrupts
from hippos.holds import Holds
from hippos.nodes import Nodes
from hippos.parameters import Params
from hippos.plan import MAX_CONCURRENT_PARTITIONS, Column, ReadStats, describe_table
from hippos.sql import relations
from hippos.sql.needs import Source, find_needs
from hippos.sql.parameters import bind_query
from hippos.sql.part_layouts import PartLayouts
from hippos.sql.syntax import (
    TableReference,
    identifier,
    normalise,
    table_references,
    text_literal,
)
from hippos.sql.views import Loader, in_parallel
from hippos.versions import MAX_PIN_TRIES


def _connect(folder: str) -> duckdb.DuckDBPyConnection:
    with forks.postponed:  # DuckDB holds a lock of the whole process meanwhile.
        connection = duckdb.connect(
            config={
                "temp_directory": f"{folder}/spill",
                "enable_external_file_cache": False,
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        relations.adopt(connection)
    connection.execute(
        "SET parquet_metadata_cache = false; SET TimeZone = 'UTC'; SET enable_progress_bar = false"
    )
    return connection


class Engine:
    """For one thread of one process, and one query at a time."""

    def __init__(self, nodes: Nodes, holds: Holds) -> None:
        self._nodes = nodes
        self._holds = holds
        self._folder = tempfile.mkdtemp(prefix="hippos-")
        # Unlike weakref's finaliser, this runs when a pool's worker ends, and never in a child.
        remove = partial(shutil.rmtree, self._folder, ignore_errors=True)
        multiprocessing.util.Finalize(self, remove, exitpriority=-1)
        self._busy = self._in_transaction = self._profiles = False
        self._connection = _connect(self._folder)
        self._layouts = PartLayouts(self._connection)
        self._requests = ThreadPoolExecutor(MAX_CONCURRENT_PARTITIONS, "hippos-sql")
        forks.never_free_in_children(self)

    def run(self, query: str, params: Params | None, stats: ReadStats) -> duckdb.DuckDBPyRelation:
        # The relation of a SELECT would run again at each use, when its files have gone. That of a
        # CALL holds the rows.
        with plain_interrupts(), self._views_for(query, params, stats) as (text, read):
            result = self._connection.sql(f"CALL query({text_literal(text)})")
            return reads.mark(result.filter(relations.tag(read)) if read else result, read)

    @contextmanager
    def stream(
        self, query: str, params: Params | None, stats: ReadStats
    ) -> Iterator[duckdb.DuckDBPyRelation]:
        connection = self._connection
        with plain_interrupts(), forks.ParentsExitStack() as stack:
            text, read = stack.enter_context(self._views_for(query, params, stats))
            self._profiles = True
            last_query = relations.watch_queries(connection)
            relation = reads.mark(connection.sql(text), read)
            stack.enter_context(relations.closed_to_children(connection, relation))
            stack.enter_context(reads.streaming(reads.Stream(read, last_query)))
            yield relation

    @contextmanager
    def _views_for(
        self, query: str, params: Params | None, stats: ReadStats
    ) -> Iterator[tuple[str, list[reads.Read]]]:
        """Yields the text to run, and the reads that its rows come from."""
        if self._busy:
            raise Invalid("this thread is inside sql_stream(); leave it, or connect() again")
        self._end_transaction()  # Ctrl-C may have cut the last query's ending short.
        query, tree = bind_query(self._connection, normalise(query), params)
        with ExitStack() as held:
            sources = self._pin(table_references(tree), held)
            with self._transaction(query, sources, stats):
                read = [source.read for source in sources if source.scans]
                reads.note(read)
                yield query, read

    @contextmanager
    def _transaction(self, query: str, sources: list[Source], stats: ReadStats) -> Iterator[None]:
        schemas = {schema for source in sources for schema, _ in source.names} - {"main"}
        try:
            self._busy = self._in_transaction = True
            self._connection.begin()
            with self._scratch() as scratch:
                for schema in schemas:
                    self._connection.execute(f"CREATE SCHEMA {identifier(schema)}")
                find_needs(self._connection, query, sources)
                loader = Loader(
                    self._connection,
                    self._nodes,
                    stats,
                    scratch,
                    self._requests,
                    self._layouts,
                )
                loader.create_views(sources)
                yield
        except BaseException:
            self._connection.interrupt()  # Or ROLLBACK would wait for DuckDB's other threads.
            raise
        finally:
            self._busy = False
            self._end_transaction()

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """Not a TemporaryDirectory, which a forked child would remove when it exits."""
        folder = tempfile.mkdtemp(dir=self._folder)
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder)

    def _end_transaction(self) -> None:
        if self._in_transaction:
            with suppress(duckdb.TransactionException):  # It had ended, or never began.
                self._connection.execute("ROLLBACK")
            self._connection.execute("RESET disabled_optimizers")
            if self._profiles:
                self._connection.execute("PRAGMA disable_profiling")
            self._in_transaction = self._profiles = False

    def _pin(self, references: list[TableReference], held: ExitStack) -> list[Source]:
        """One source for each table, however many names the query has for it."""
        by_table: dict[str, list[TableReference]] = {}
        for reference in references:
            by_table.setdefault(fold(self._full_name(reference)), []).append(reference)
        # The first table chooses the acting project, so it goes alone, and ahead of any name that
        # may be no table at all.
        tables = sorted(by_table.values(), key=lambda names: all(name.optional for name in names))
        found: list[Source | None] = []
        while len(found) < len(tables) and self._nodes.acting.project is None:
            found.append(self._describe(tables[len(found)]))
        found += in_parallel(self._requests, self._describe, tables[len(found) :])
        # Only the nodes know which spellings, such as "sales " and sales, mean one table.
        by_id: dict[str, Source] = {}
        for names, described in zip(tables, found, strict=True):
            if source := self._hold(names, described, held):
                first = by_id.setdefault(source.read.table_id, source)
                first.names = list(dict.fromkeys(first.names + source.names))
        return list(by_id.values())

    def _hold(
        self, references: list[TableReference], source: Source | None, held: ExitStack
    ) -> Source | None:
        tries_left = MAX_PIN_TRIES
        while source:
            try:
                held.enter_context(self._holds.take(source.read.table_id, source.read.version))
                break
            except NotFound:
                if not (tries_left := tries_left - 1):
                    raise
                source = self._describe(references)
        return source

    def _full_name(self, reference: TableReference) -> str:
        if reference.project:
            return f"{reference.project}.{reference.table}"
        return self._nodes.address.full_name(reference.table)

    def _describe(self, references: list[TableReference]) -> Source | None:
        try:
            table = describe_table(self._nodes, self._full_name(references[0]))
        except (NotFound, Forbidden, Invalid):
            if all(reference.optional for reference in references):
                return None
            raise
        names = dict.fromkeys((fold(r.project) or "main", fold(r.table)) for r in references)
        columns = [Column.from_json(column) for column in table["columns"]]
        keys = [key["column"] for key in table["keys"]]
        read = reads.Read(self._nodes.cluster_id(), table["id"], table["name"], table["version"])
        return Source(read, columns, keys, list(names))
