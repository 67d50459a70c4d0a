"""Fetches what a query needs of a table, and gives DuckDB a view of exactly that."""

import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import duckdb

from hippos.errors import Invalid
from hippos.nodes import Nodes
from hippos.plan import Column, Plan, ReadStats, plan_read
from hippos.ranges import fetch_partition
from hippos.sql.host import Host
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


def plan_source(nodes: Nodes, source: Source, *, with_rows: bool = True) -> Plan:
    columns = [column.name for column in source.columns if column in source.wanted]
    request = {"table_id": source.read.table_id, "version": source.version, "columns": columns}
    if where := source.filter:
        with suppress(Invalid):  # The filter is past one of the cluster's limits.
            filtered = {"where": where.text, "with_rows": with_rows and where.lookup}
            return plan_read(nodes, source.read.table, request | filtered)
    return plan_read(nodes, source.read.table, request)


def is_lookup(source: Source, plan: Plan) -> bool:
    return bool(plan.where and source.filter and source.filter.lookup)


@dataclass
class Loader:
    connection: duckdb.DuckDBPyConnection
    nodes: Nodes
    stats: ReadStats
    scratch: Path
    requests: Executor
    layouts: PartLayouts
    host: Host
    _fetches: list[Future[list[str]]] = field(default_factory=list)

    def create_views(self, sources: list[Source]) -> None:
        """The nodes work on all of the tables at once. Only this thread calls DuckDB."""
        read = [source for source in sources if source.scans and not source.uses_copy]
        joins_matter = sum(len(source.scans) for source in sources) > 2
        try:
            with self.nodes.cancellable() as self.nodes:
                plans = in_parallel(self.requests, partial(plan_source, self.nodes), read)
                begun = [
                    self._begin(source, plan, joins_matter)
                    for source, plan in zip(read, plans, strict=True)
                ]
                for source, finish in zip(read, begun, strict=True):
                    self._create_view(source, finish())
        finally:
            wait(self._fetches)  # They write to the scratch folder.
        for source in sources:
            if not source.scans:
                self._create_view(source, None)
            elif source.uses_copy:
                self.stats.cached = sorted({*self.stats.cached, source.read.table})
                self._create_view(source, source.copy)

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

    def _begin(self, source: Source, plan: Plan, joins_matter: bool) -> Callable[[], str | None]:
        """The function gives a FROM clause with a c<id> for each wanted column, if any rows."""
        self.stats.parts_total += plan.parts_total
        if not plan.partitions:
            return lambda: None
        if is_lookup(source, plan) and (table := self._look_up(plan)):
            return lambda: table
        self.host.note_fetch(source, plan)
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
        name = identifier(f"\t{uuid.uuid4()}")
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
