"""Fetches what a query needs of a table, and gives DuckDB a view of exactly that."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import duckdb

from hippos.errors import Conflict, Invalid
from hippos.nodes import Nodes
from hippos.plan import Column, Plan, ReadStats, plan_read
from hippos.ranges import verified_files
from hippos.sql.filters import any_of
from hippos.sql.needs import Source, sql_name
from hippos.sql.syntax import duckdb_type, identifier, text_literal

# A lookup that finds more than this is quicker when DuckDB decodes the parts.
MAX_LOOKUP_BYTES = 32 << 20

# Parquet's bounds leave out NaN; without can_have_nan DuckDB skips blocks that hold it.
_PARQUET_OPTIONS = "hive_partitioning = false, can_have_nan = true"


@dataclass
class Loader:
    connection: duckdb.DuckDBPyConnection
    nodes: Nodes
    stats: ReadStats
    scratch: Path
    home: Path | None
    many_tables: bool  # So many that the order of joins matters.

    def create_views(self, source: Source) -> None:
        rows = self._fetch(source) if source.scans else None
        columns = ", ".join(
            f"{_expression(column, source, rows is None)} AS {identifier(column.name)}"
            for column in source.columns
        )
        if not source.scans:
            # Nothing should read this view. If something does, it must not find it empty.
            select = f"SELECT {columns} WHERE {_refusal(source.full_name)}::BOOLEAN"
        else:
            select = f"SELECT {columns} " + (f"FROM {rows}" if rows else "WHERE false")
        for name in source.names:
            self.connection.execute(f"CREATE VIEW {sql_name(name)} AS {select}")

    def _fetch(self, source: Source) -> str | None:
        """Returns a FROM clause with a column c<id> for each wanted one, or None for no rows."""
        where = any_of(source.scans)
        try:
            plan = self._plan(source, where.text if where else None)
        except Invalid:  # The filter is past one of the cluster's limits.
            where = None
            plan = self._plan(source, None)
        self.stats.parts_total += plan.parts_total
        if not plan.partitions:
            return None
        if where and where.lookup and (table := self._look_up(plan)):
            return table
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        files = verified_files(self.nodes, plan, self.stats, folder, self.home)
        listed = f"[{', '.join(map(text_literal, files))}]"
        if self.many_tables and plan.columns and self._names_match(listed, len(files), plan):
            return _read_by_name(listed, plan.columns)
        return _read_by_id(listed, plan.columns or source.columns[:1])

    def _names_match(self, files: str, file_count: int, plan: Plan) -> bool:
        """Whether every file calls each wanted field id by the column's present name."""
        pairs = " OR ".join(
            f"(field_id = {c.id} AND name = {text_literal(c.name)})" for c in plan.columns
        )
        matches = f"SELECT count(*) FROM parquet_schema({files}) WHERE {pairs}"
        return self.connection.execute(matches).fetchall() == [(file_count * len(plan.columns),)]

    def _plan(self, source: Source, where: str | None) -> Plan:
        columns = [column.name for column in source.columns if column in source.wanted]
        request = {"where": where, "columns": columns, "version": source.version}
        plan = plan_read(self.nodes, source.full_name, request)
        if plan.table_id != source.table_id:
            raise Conflict(f"{source.full_name} was replaced during the query; run it again")
        return plan

    def _look_up(self, plan: Plan) -> str | None:
        """Lets the nodes filter. Returns None if they find too much."""
        import pyarrow as pa

        from hippos.scan import arrow_schema, read_concurrently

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
        return f"{_refusal(f'{source.full_name}.{column.name}')}::{kind}"
    return f"NULL::{kind}" if empty else f"c{column.id}"


def _read_by_id(files: str, columns: list[Column]) -> str:
    fields = ", ".join(
        f"{c.id}: {{name: 'c{c.id}', type: '{duckdb_type(c.type)}', default_value: NULL}}"
        for c in columns
    )
    return f"read_parquet({files}, schema = MAP {{{fields}}}, {_PARQUET_OPTIONS})"


def _read_by_name(files: str, columns: list[Column]) -> str:
    """Only in this mode does DuckDB merge several files' bounds, which it orders joins by.

    Without them it took 25 times the work for TPC-H's query 5.
    """
    fields = ", ".join(f"{identifier(c.name)}::{duckdb_type(c.type)} AS c{c.id}" for c in columns)
    return f"(SELECT {fields} FROM read_parquet({files}, union_by_name = true, {_PARQUET_OPTIONS}))"
