"""The package's public calls. Arrow and DuckDB are imported when first needed: both are slow to
load, and many programs use only one."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Self

from hippos.address import find_address
from hippos.errors import Invalid
from hippos.nodes import Json, Nodes
from hippos.plan import ReadStats, plan_read, table_path

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

    from hippos.sql.engine import Engine


def connect(
    url: str | Sequence[str] | None = None,
    *,
    token: str | None = None,
    project: str | None = None,
    timeout: float = 60.0,
    local_files: bool = True,
) -> Database:
    """Finds the cluster: the arguments, else HH_URL, HH_TOKEN and HH_PROJECT, else HH_HOME.

    `timeout` is the seconds that a live node may stay silent before the next is tried; a frozen one
    is left after 4. With `local_files=False`, SQL never opens a local cluster's files, just as on
    another machine.
    """
    return Database(Nodes(find_address(url, token, project), timeout), local_files)


class Database:
    """A cluster, as one user sees it. Threads may share it."""

    def __init__(self, nodes: Nodes, local_files: bool) -> None:
        self._nodes = nodes
        self._local_files = local_files
        self._per_thread = threading.local()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._nodes.close()
        self._per_thread = threading.local()

    def tables(self) -> list[str]:
        """Every table's name, as project.table."""
        return [table["name"] for table in self._nodes.call("GET", "/v1/tables")]

    def table(self, name: str) -> Table:
        project = self._nodes.address.project
        return Table(self._nodes, name if "." in name else f"{project}.{name}")

    def sql(self, query: str, *, stats: ReadStats | None = None) -> duckdb.DuckDBPyRelation:
        """Runs a SELECT now. The relation holds its result in memory, and never changes."""
        return self._engine().run(query, stats or ReadStats())

    def sql_stream(
        self, query: str, *, stats: ReadStats | None = None
    ) -> AbstractContextManager[duckdb.DuckDBPyRelation]:
        """For a result too large for memory: a relation to be read once, inside the `with`."""
        return self._engine().stream(query, stats or ReadStats())

    def _engine(self) -> Engine:
        from hippos.sql.engine import Engine

        if not hasattr(self._per_thread, "engine"):
            self._per_thread.engine = Engine(self._nodes, self._local_files)
        engine: Engine = self._per_thread.engine
        return engine


class Table:
    """A table's name. Each call sees the table as it is then."""

    def __init__(self, nodes: Nodes, name: str) -> None:
        self._nodes = nodes
        self.name = name

    def describe(self) -> Json:
        """The same as `hh describe --json`."""
        description: Json = self._nodes.call("GET", table_path(self.name))
        return description

    def scan(
        self,
        where: str | None = None,
        columns: Sequence[str] | None = None,
        *,
        by: str | None = None,
        bucket: int | None = None,
        version: int | None = None,
        limit: int | None = None,
        stats: ReadStats | None = None,
    ) -> pa.RecordBatchReader:
        """Streams one version's rows; the arguments are `hh scan`'s flags.

        With `by`, the rows come bucket after bucket of that key. Otherwise several nodes send at
        once and the order varies.
        """
        import pyarrow as pa

        from hippos import scan

        if isinstance(columns, str):
            raise Invalid(f"columns is a list of names: write [{columns!r}]")
        if limit is not None and limit < 0:
            raise Invalid(f"limit is {limit}, but cannot be negative")
        names = None if columns is None else list(columns)
        request = {"where": where, "columns": names, "by": by, "bucket": bucket, "version": version}
        plan = plan_read(self._nodes, self.name, request)
        stats = stats or ReadStats()
        stats.parts_total += plan.parts_total
        if by is None and limit is None:
            batches = scan.read_concurrently(self._nodes, plan, stats)
        else:
            batches = scan.read_in_order(self._nodes, plan, stats, limit)
        return pa.RecordBatchReader.from_batches(scan.arrow_schema(plan.columns), batches)
