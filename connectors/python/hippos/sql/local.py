"""Runs statements in the caller's own process, which gets DuckDB's relations and may join its own
frames and files."""

import multiprocessing.util
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import duckdb

from hippos import forks, reads
from hippos.errors import Invalid, plain_interrupts
from hippos.holds import Holds
from hippos.nodes import Nodes
from hippos.parameters import Params
from hippos.plan import ReadStats
from hippos.sql import relations
from hippos.sql.engine import Engine, connect_duckdb
from hippos.sql.host import Host
from hippos.sql.kinds import TableChange, ViewChange, classify
from hippos.sql.names import Scope
from hippos.sql.syntax import text_literal, values_query
from hippos.sql.table_changes import TableChanges

Frames = Mapping[str, object]


class LocalSql:
    """For one thread of one process."""

    def __init__(self, nodes: Nodes, holds: Holds) -> None:
        with forks.postponed:
            folder = tempfile.mkdtemp(prefix="hippos-")
        # Unlike weakref's finaliser, this runs when a pool's worker ends, and never in a child.
        remove = partial(shutil.rmtree, folder, ignore_errors=True)
        multiprocessing.util.Finalize(self, remove, exitpriority=-1)
        self._connection = connect_duckdb(folder)
        relations.adopt(self._connection)
        self._engine = Engine(self._connection, nodes, holds, folder, Host())
        self._nodes, self._folder = nodes, folder
        self._busy = self._profiles = False
        forks.never_free_in_children(self)

    def run(
        self, query: str, params: Params | None, frames: Frames, stats: ReadStats
    ) -> duckdb.DuckDBPyRelation:
        # The relation of a SELECT would run again at each use, when its files have gone. That of a
        # CALL holds the rows.
        with plain_interrupts(), self._open(query, params, frames, stats) as (text, read):
            result = self._connection.sql(f"CALL query({text_literal(text)})")
            return reads.mark(result.filter(relations.tag(read)) if read else result, read)

    @contextmanager
    def stream(
        self, query: str, params: Params | None, frames: Frames, stats: ReadStats
    ) -> Iterator[duckdb.DuckDBPyRelation]:
        connection = self._connection
        with plain_interrupts(), forks.ParentsExitStack() as stack:
            text, read = stack.enter_context(self._open(query, params, frames, stats))
            self._profiles = True
            last_query = relations.watch_queries(connection)
            relation = reads.mark(connection.sql(text), read)
            stack.enter_context(relations.closed_to_children(connection, relation))
            stack.enter_context(reads.streaming(reads.Stream(read, last_query)))
            yield relation

    @contextmanager
    def _open(
        self, query: str, params: Params | None, frames: Frames, stats: ReadStats
    ) -> Iterator[tuple[str, list[reads.Read]]]:
        if self._busy:
            raise Invalid("this thread is inside sql_stream(); leave it, or connect() again")
        self._tidy()  # Ctrl-C may have cut the last query's ending short.
        statement = classify(query)
        if isinstance(statement, ViewChange):
            self._engine.stored_views.commit([self._engine.checked(statement, Scope())])
            yield values_query(["result"], [[statement.command]]), []
            return
        if isinstance(statement, TableChange):
            change = TableChanges(
                self._engine, self._nodes, Scope(frames=frames), statement, self._folder
            )
            yield values_query(["result"], [[change.run(params, stats)]]), []
            return
        try:
            self._busy = True
            with self._engine.open(statement, params, stats, Scope(frames=frames)) as (text, read):
                read += [each for frame in frames.values() for each in reads.marked(frame) or ()]
                reads.note(read)
                yield text, read
        finally:
            self._busy = False
            self._tidy()

    def _tidy(self) -> None:
        if self._profiles:
            self._engine.end_transaction()  # An open one may have failed, and would refuse this.
            self._connection.execute("PRAGMA disable_profiling")
            self._profiles = False
