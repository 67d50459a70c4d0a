"""Fetches what a query needs of a table, and gives DuckDB a view of exactly that."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import duckdb

from hippos.errors import Invalid
from hippos.nodes import Nodes
from hippos.plan import Column, Plan, ReadStats, plan_read
from hippos.ranges import fetch_partition
from hippos.sql.filters import any_of
from hippos.sql.needs import Source, sql_name
from hippos.sql.part_layouts import PartLayouts
from hippos.sql.relations import tag
from hippos.sql.syntax import duckdb_type, identifier, text_literal

# A lookup that finds more than this is quicker when DuckDB decodes the parts.
MAX_LOOKUP_BYTES = 32 << 20

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


def in_parallel(
    pool: Executor, ask: Callable[[_Item], _Answer], items: Sequence[_Item]
) -> Iterator[_Answer]:
    """A single request is quicker without a second thread."""
    return pool.map(ask, items) if len(items) > 1 else map(ask, items)


@dataclass
class Loader:
    connection: duckdb.DuckDBPyConnection
    nodes: Nodes
    stats: ReadStats
    scratch: Path
    requests: Executor
    layouts: PartLayouts
    _fetches: list[Future[list[str]]] = field(default_factory=list)

    def create_views(self, sources: list[Source]) -> None:
        """The nodes work on all of the tables at once. Only this thread calls DuckDB."""
        read = [source for source in sources if source.scans]
        joins_matter = sum(len(source.scans) for source in sources) > 2
        try:
            with self.nodes.cancellable() as self.nodes:
                plans = in_parallel(self.requests, self._plan, read)
                begun = [self._begin(plan, lookup, joins_matter) for plan, lookup in plans]
                for source, finish in zip(read, begun, strict=True):
                    self._create_view(source, finish())
        finally:
            wait(self._fetches)  # They write to the scratch folder.
        for source in sources:
            if not source.scans:
                self._create_view(source, None)

    def _create_view(self, source: Source, rows: str | None) -> None:
        columns = ", ".join(
            f"{_expression(column, source, rows is None)} AS {identifier(column.name)}"
            for column in source.columns
        )
        if not source.scans:
            # Nothing should read this view. If something does, it must not find it empty.
            select = f"SELECT {columns} WHERE {_refusal(source.read.table)}::BOOLEAN"
        else:
            select = f"SELECT {columns} " + (f"FROM {rows} WHERE " if rows else "WHERE false AND ")
            select += tag([source.read])
        for name in source.names:
            self.connection.execute(f"CREATE VIEW {sql_name(name)} AS {select}")

    def _begin(self, plan: Plan, lookup: bool, joins_matter: bool) -> Callable[[], str | None]:
        """The function gives a FROM clause with a c<id> for each wanted column, if any rows."""
        self.stats.parts_total += plan.parts_total
        if not plan.partitions:
            return lambda: None
        if lookup and (table := self._look_up(plan)):
            return lambda: table
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        fetches = [
            self.requests.submit(
                fetch_partition, self.nodes, plan, each, self.stats, folder / str(n)
            )
            for n, each in enumerate(plan.partitions)
        ]
        self._fetches += fetches

        def finish() -> str:
            files = [file for each in fetches for file in each.result()]
            return self.layouts.rows(plan, files, with_bounds=joins_matter)

        return finish

    def _plan(self, source: Source) -> tuple[Plan, bool]:
        """Also whether it is a lookup."""
        if where := any_of(source.scans):
            with suppress(Invalid):  # The filter is past one of the cluster's limits.
                return self._plan_where(source, where.text, where.lookup), where.lookup
        return self._plan_where(source, None, False), False

    def _plan_where(self, source: Source, where: str | None, with_rows: bool) -> Plan:
        columns = [column.name for column in source.columns if column in source.wanted]
        held = {"table_id": source.read.table_id, "version": source.read.version}
        request = {"where": where, "columns": columns, "with_rows": with_rows}
        return plan_read(self.nodes, source.read.table, request | held)

    def _look_up(self, plan: Plan) -> str | None:
        """Lets the nodes filter. Returns None if they find too much."""
        import pyarrow as pa

        from hippos.arrow_types import arrow_schema
        from hippos.scan import read_concurrently

        found = []
        size = 0
        with closing(read_concurrently(self.nodes, plan, self.stats)) as batches:
            for batch in batches:
                found.append(batch)
                size += batch.nbytes
                if size > MAX_LOOKUP_BYTES:
                    return None
        rows = pa.Table.from_batches(found, arrow_schema(plan.columns))
        rows = rows.rename_columns([f"c{column.id}" for column in plan.columns])
        # Copied into DuckDB, because it would hand its filters on an Arrow table to pyarrow, which
        # has other rules for NaN. No table's name has a control character, so this one is free.
        name = identifier(f"\t{plan.table_id}")
        self.connection.from_arrow(rows.__arrow_c_stream__()).create(name)
        return name


def _refusal(what: str) -> str:
    message = f"hippos did not foresee that this query reads {what}; please report it"
    return f"error({text_literal(message)})"


def _expression(column: Column, source: Source, empty: bool) -> str:
    kind = duckdb_type(column.type)
    if column not in source.wanted:
        # DuckDB checks no checksum, so it must have no way to reach bytes that were not verified.
        return f"{_refusal(f'{source.read.table}.{column.name}')}::{kind}"
    return f"NULL::{kind}" if empty else f"c{column.id}"
