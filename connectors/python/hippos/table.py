"""A table, and a scan of it."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hippos.errors import Invalid, NotFound
from hippos.nodes import Json, Nodes
from hippos.plan import Column, Plan, ReadStats, plan_read, table_path

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

MAX_COLUMNS_SHOWN = 20


@dataclass(frozen=True)
class Version:
    """A table's totals after one commit. `bytes` is one replica's."""

    version: int
    rows: int
    parts: int
    bytes: int


class Table:
    """A table's name. Each call sees the table as it is then."""

    def __init__(self, nodes: Nodes, name: str) -> None:
        self._nodes = nodes
        self.name = name

    def __repr__(self) -> str:
        return f"<hippos.Table {self.name}>"

    def describe(self, version: int | None = None) -> Json:
        """The same as `hh describe --json`."""
        query = "" if version is None else f"?version={version:d}"
        description: Json = self._nodes.call("GET", table_path(self.name) + query)
        return description

    def exists(self) -> bool:
        try:
            self.describe()
        except NotFound:
            return False
        return True

    @property
    def schema(self) -> pa.Schema:
        from hippos.arrow_types import arrow_schema

        return arrow_schema([Column.from_json(column) for column in self.describe()["columns"]])

    def versions(self, limit: int = 20) -> list[Version]:
        """The latest versions, newest first. Each costs a request."""
        found: list[Version] = []
        wanted = None
        while len(found) < limit and wanted != 0:
            try:
                table = self.describe(wanted)
            except NotFound:
                if not found:
                    raise
                break
            found.append(Version(table["version"], table["rows"], table["parts"], table["bytes"]))
            wanted = table["version"] - 1
        return found

    def drop(self, *, missing_ok: bool = False) -> None:
        try:
            self._nodes.call("DELETE", table_path(self.name))
        except NotFound:
            if not missing_ok:
                raise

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
    ) -> Scan:
        """Pins a version and plans a read of it; the arguments are `hh scan`'s flags.

        With `by`, the rows come bucket after bucket of that key. Otherwise several nodes send at
        once and the order varies.
        """
        if isinstance(columns, str):
            raise Invalid(f"columns is a list of names: write [{columns!r}]")
        if limit is not None and limit < 0:
            raise Invalid(f"limit is {limit}, but cannot be negative")
        names = None if columns is None else list(columns)
        request = {"where": where, "columns": names, "by": by, "bucket": bucket, "version": version}
        plan = plan_read(self._nodes, self.name, request)
        stats = stats or ReadStats()
        stats.parts_total += plan.parts_total
        return Scan(self._nodes, self.name, plan, stats, by is not None, limit)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pa.Table:
        return self.scan().to_arrow()

    def to_pandas(self) -> pd.DataFrame:
        return self.scan().to_pandas()

    def to_polars(self) -> pl.DataFrame:
        return self.scan().to_polars()


class Scan:
    """Rows of one version. Each use reads them from the start, so none finds a spent stream."""

    def __init__(
        self,
        nodes: Nodes,
        table: str,
        plan: Plan,
        stats: ReadStats,
        in_order: bool,
        limit: int | None,
    ) -> None:
        from hippos.arrow_types import arrow_schema

        self._nodes = nodes
        self._table = table
        self._plan = plan
        self._stats = stats
        self._in_order = in_order or limit is not None
        self._limit = limit
        self.version = plan.version
        self.schema: pa.Schema = arrow_schema(plan.columns)

    def __repr__(self) -> str:
        columns = [f"{column.name} {column.type}" for column in self._plan.columns]
        if len(columns) > MAX_COLUMNS_SHOWN:
            columns[MAX_COLUMNS_SHOWN:] = [f"{len(columns) - MAX_COLUMNS_SHOWN} more"]
        where = f" where {self._plan.where}" if self._plan.where else ""
        limit = "" if self._limit is None else f" limit {self._limit}"
        what = f"{self._table} version {self.version}{where}{limit}"
        return f"<hippos.Scan {what}: {', '.join(columns)}>"

    def __iter__(self) -> Generator[pa.RecordBatch, None, None]:
        """Dropping or closing the iterator stops the nodes."""
        from hippos import scan

        if self._in_order:
            return scan.read_in_order(self._nodes, self._plan, self._stats, self._limit)
        return scan.read_concurrently(self._nodes, self._plan, self._stats)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def to_reader(self) -> pa.RecordBatchReader:
        import pyarrow as pa

        from hippos.exit_guard import for_foreign_threads

        return pa.RecordBatchReader.from_batches(self.schema, for_foreign_threads(iter(self)))

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_batches(list(self), self.schema)

    read_all = to_arrow  # As on a pyarrow reader.

    def to_pandas(self) -> pd.DataFrame:
        """Integers and booleans with NULLs get nullable types: floats would round large ids."""
        import pandas as pd
        import pyarrow as pa

        nullable = {
            pa.int32(): pd.Int32Dtype(),
            pa.int64(): pd.Int64Dtype(),
            pa.bool_(): pd.BooleanDtype(),
        }
        rows = self.to_arrow()
        columns = {
            name: column.to_pandas(types_mapper=nullable.get if column.null_count else None)
            for name, column in zip(rows.column_names, rows.columns, strict=True)
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(rows.num_rows), copy=False)

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.to_arrow())
