"""A scan of one version of a table, and the forms in which it gives its rows."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING, Self

from hippos import reads
from hippos.forks import OneProcess
from hippos.holds import Hold, Holds
from hippos.nodes import Nodes
from hippos.plan import Plan, ReadStats, add_cost, plan_again

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

MAX_COLUMNS_SHOWN = 20


class Scan:
    """Rows of one version, from Table.scan(). Each use reads them from the start.

    It keeps its version from vacuum until the first use ends, or it is closed or collected. Each
    later use holds the version again, and fails if it has expired meanwhile. So does each use of a
    copy in another process. A lookup of a few rows gets them at once, and holds nothing.
    """

    def __init__(
        self,
        nodes: Nodes,
        holds: Holds,
        read: reads.Read,
        plan: Plan,
        stats: ReadStats,
        in_order: bool,
        limit: int | None,
    ) -> None:
        from hippos.arrow_types import arrow_schema

        self._nodes = nodes
        self._holds = holds
        self._reads = (read,)
        self._plan = plan
        self._stats = stats
        self._in_order = in_order or limit is not None
        self._limit = limit
        self.version: int = plan.version
        self.schema: pa.Schema = arrow_schema(plan.columns)
        self._until_first_use = self._hold()
        reads.note(self._reads)

    def _hold(self) -> Hold:
        plan = self._plan
        return self._holds.take(plan.table_id, plan.version) if plan.needs_nodes else Hold()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets vacuum have the version, once any iterators and readers have ended too."""
        self._until_first_use.release()

    def __repr__(self) -> str:
        columns = [f"{column.name} {column.type}" for column in self._plan.columns]
        if len(columns) > MAX_COLUMNS_SHOWN:
            columns[MAX_COLUMNS_SHOWN:] = [f"{len(columns) - MAX_COLUMNS_SHOWN} more"]
        where = f" where {self._plan.where}" if self._plan.where else ""
        limit = "" if self._limit is None else f" limit {self._limit}"
        what = f"{self._plan.table} version {self.version}{where}{limit}"
        return f"<hippos.Scan {what}: {', '.join(columns)}>"

    def __iter__(self) -> Generator[pa.RecordBatch, None, None]:
        """Dropping or closing the iterator stops the nodes."""
        return OneProcess(self._batches())

    def _batches(self) -> Generator[pa.RecordBatch, None, None]:
        from hippos import scan

        reads.note(self._reads)
        with self._until_first_use, self._hold():
            plan = self._plan
            if plan.needs_nodes and not self._until_first_use.is_held():
                plan = plan_again(self._nodes, plan)
            if self._in_order:
                batches = scan.read_in_order(self._nodes, plan, self._stats, self._limit)
            else:
                batches = scan.read_concurrently(self._nodes, plan, self._stats)
            with closing(batches):
                for batch in batches:
                    yield reads.mark(batch, self._reads)
                    reads.note(self._reads)  # A publish may have taken over the iterator.

    def __arrow_c_schema__(self) -> object:
        reads.note(self._reads)  # DuckDB asks for this on its caller's thread, and rows on others.
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def to_reader(self) -> pa.RecordBatchReader:
        import pyarrow as pa

        from hippos.exit_guard import for_foreign_threads

        reads.note(self._reads)
        batches = OneProcess(for_foreign_threads(self._batches()))
        return reads.mark(pa.RecordBatchReader.from_batches(self.schema, batches), self._reads)

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        if found := self._plan.looked_up:  # An iterator would add a tenth to a lookup's time.
            reads.note(self._reads)
            add_cost(self._stats, found.cost)
            batches = [found.rows]
        else:
            batches = list(self)
        return reads.mark(pa.Table.from_batches(batches, self.schema), self._reads)

    def read_all(self) -> pa.Table:
        """The same as to_arrow(), so that a scan can stand in for a pyarrow reader."""
        return self.to_arrow()

    def to_pandas(self) -> pd.DataFrame:
        """Nested columns, and integers with NULLs, keep exact types: floats would round ids."""
        import pandas as pd
        import pyarrow as pa

        nullable = {
            pa.int32(): pd.Int32Dtype(),
            pa.int64(): pd.Int64Dtype(),
            pa.bool_(): pd.BooleanDtype(),
        }

        def convert(column: pa.ChunkedArray) -> object:
            if pa.types.is_nested(column.type):
                return column.to_pandas(types_mapper=pd.ArrowDtype)
            return column.to_pandas(types_mapper=nullable.get if column.null_count else None)

        rows = self.to_arrow()
        columns = dict(zip(rows.column_names, map(convert, rows.columns), strict=True))
        frame = pd.DataFrame(columns, index=pd.RangeIndex(rows.num_rows), copy=False)
        return reads.mark(frame, self._reads)

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return reads.mark(pl.DataFrame(self.to_arrow()), self._reads)
