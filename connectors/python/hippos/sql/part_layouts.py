"""Reads parts whose columns have since been added to, renamed, dropped or widened.

DuckDB can match field ids itself, but then narrows a filter's constant to the type in the file,
so that a float32 0.1 equals the float64 0.1. It also keeps no bounds to order joins by. So parts
are read in groups of one layout, where it has nothing to reconcile.
"""

import duckdb

from hippos.plan import Column, Plan
from hippos.sql.syntax import duckdb_type, identifier, list_literal

MAX_PARTS = 100_000

# Parquet's bounds leave out NaN; without can_have_nan DuckDB skips blocks that hold it.
_OPTIONS = "hive_partitioning = false, can_have_nan = true"

# The id, name, type and number of children of each node of a part's schema, in the file's order.
# Only columns have ids, and not the fields inside them.
Layout = tuple[tuple[int | None, str, str | None, int | None], ...]


class PartLayouts:
    """Remembers each part's layout, as a part never changes."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._layouts: dict[tuple[str, str], Layout] = {}

    def rows(self, plan: Plan, files: list[str], with_bounds: bool) -> str:
        """A FROM clause with a c<id> for each of the plan's columns.

        `with_bounds` has DuckDB open every file first, for the bounds that it orders joins by.
        Without them it took 25 times the work for TPC-H's query 5.
        """
        options = f"union_by_name = {with_bounds}, {_OPTIONS}"
        selects = [
            f"SELECT {_columns(plan.columns, layout)} "
            f"FROM read_parquet({list_literal(group)}, {options}) AS part"
            for layout, group in self._grouped(plan, files).items()
        ]
        return f"({' UNION ALL '.join(selects)})"

    def _grouped(self, plan: Plan, files: list[str]) -> dict[Layout, list[str]]:
        if len(self._layouts) > MAX_PARTS:
            self._layouts.clear()
        ids = [(plan.table_id, part) for each in plan.partitions for part in each.parts]
        parts = dict(zip(files, ids, strict=True))
        # A name with a dot is a share of a part, which the node encodes anew for each query.
        if new := [
            file for file, part in parts.items() if part not in self._layouts or "." in part[1]
        ]:
            found = self._connection.execute(
                "SELECT layout, list(file_name) FROM ("
                "SELECT file_name, "
                "list((field_id, name, duckdb_type, num_children) ORDER BY column_id) AS layout "
                f"FROM parquet_schema({list_literal(new)}) "
                "GROUP BY file_name) GROUP BY layout"
            )
            for columns, alike in found.fetchall():
                self._layouts |= dict.fromkeys(map(parts.__getitem__, alike), tuple(columns))
        groups: dict[Layout, list[str]] = {}
        for file, part in parts.items():
            groups.setdefault(self._layouts[part], []).append(file)
        return groups


def _columns(wanted: list[Column], layout: Layout) -> str:
    # Qualified, as a part may have a column with the name of one of these aliases.
    stored = {number: f"part.{identifier(name)}" for number, name, _, _ in layout}
    columns = [f"{stored.get(c.id, 'NULL')}::{duckdb_type(c.type)} AS c{c.id}" for c in wanted]
    return ", ".join(columns) or "NULL"
