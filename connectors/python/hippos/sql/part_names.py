"""Remembers what each part calls its columns, as a part never changes."""

import duckdb

from hippos.plan import Plan
from hippos.sql.syntax import list_literal

MAX_PARTS = 100_000

Fields = frozenset[tuple[int | None, str]]  # Ids and names.


class PartNames:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._fields: dict[tuple[str, str], Fields] = {}

    def match(self, plan: Plan, files: list[str]) -> bool:
        """Whether every one of the plan's files calls each wanted field id by its present name."""
        if len(self._fields) > MAX_PARTS:
            self._fields.clear()
        parts = [(plan.table_id, part) for each in plan.partitions for part in each.parts]
        new = {f: part for f, part in zip(files, parts, strict=True) if part not in self._fields}
        if new:
            schemas = self._connection.execute(
                "SELECT file_name, list((field_id, name)) "
                f"FROM parquet_schema({list_literal(new)}) GROUP BY file_name"
            )
            shared: dict[Fields, Fields] = {}  # Most parts have the same.
            for file, pairs in schemas.fetchall():
                fields = frozenset(pairs)
                if file in new:
                    self._fields[new[file]] = shared.setdefault(fields, fields)
        wanted = {(column.id, column.name) for column in plan.columns}
        return all(wanted.issubset(self._fields.get(part, ())) for part in parts)
