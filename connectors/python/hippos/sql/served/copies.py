"""Copies of often-read tables on the node's disk, in DuckDB's own format.

DuckDB reads those two or three times as fast as Parquet, and verifies their checksums itself. A
copy is of one version, and is used only once the caller has been shown that very version. It is
made when queries have fetched as much as the whole table, so a table that changes all the time, or
of which queries read little, costs nothing.
"""

import os
import shutil
import uuid
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from hippos.database import Database
from hippos.holds import Holds
from hippos.nodes import Json, Nodes
from hippos.plan import Column, Plan
from hippos.sql.needs import Source
from hippos.sql.syntax import duckdb_type, identifier, text_literal

MAX_ATTACHED = 64
MAX_COUNTED = 10_000
LEAST_FETCHES = 3
SHARE_OF_CACHE = 4  # A table's own bytes may be at most one part in this many.

_UNFIT = ".unfit"  # An empty file, in place of a copy that would change a value.

_Key = tuple[str, int]  # A table's id and version.


def _has_negative_zero(values: pa.Array) -> bool:
    """DuckDB stores a stretch of 0.0 and -0.0 as one or the other."""
    if pa.types.is_floating(values.type):
        bits = values.view(pa.int64() if values.type == pa.float64() else pa.int32())
        return bool(pc.min(bits).as_py() == -(1 << bits.type.bit_width - 1))
    if pa.types.is_struct(values.type):
        return any(map(_has_negative_zero, values.flatten()))
    return pa.types.is_nested(values.type) and _has_negative_zero(values.values)


class Copies:
    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: str, most_bytes: int) -> None:
        self._connection = connection
        self._folder = Path(folder)
        self._most_bytes = most_bytes
        self._attached: OrderedDict[_Key, str] = OrderedDict()  # The one used last comes last.
        self._fetches: Counter[_Key] = Counter()
        self._fetched_bytes: Counter[_Key] = Counter()
        self.used: list[_Key] = []  # These two are of the present statement.
        self.wanted: list[Json] = []

    def begin_statement(self) -> None:
        self.used, self.wanted = [], []
        # A vacuum or the cache's limit may have removed some.
        gone = [key for key in self._attached if not self._path(key).exists()]
        for key in {*gone, *list(self._attached)[:-MAX_ATTACHED]}:
            self._connection.execute(f"DETACH {self._attached.pop(key)}")

    def table_for(self, source: Source) -> str | None:
        key = source.read.table_id, source.version
        try:
            os.utime(self._path(key))  # The node removes those that were used longest ago.
            if key not in self._attached:
                name = f"copy_{uuid.uuid4().hex}"
                path = text_literal(str(self._path(key)))
                self._connection.execute(f"ATTACH {path} AS {name} (READ_ONLY)")
                self._attached[key] = name
        except FileNotFoundError:
            return None
        except duckdb.Error:
            self._path(key).unlink(missing_ok=True)
            return None
        self._attached.move_to_end(key)
        self.used.append(key)
        return f"{self._attached[key]}.rows"

    def discard_used(self) -> None:
        for key in self.used:
            self._path(key).unlink(missing_ok=True)

    def note_fetch(self, source: Source, plan: Plan) -> None:
        if not source.is_latest or source.bytes * SHARE_OF_CACHE >= self._most_bytes:
            return
        if len(self._fetches) > MAX_COUNTED:
            self._fetches.clear()
            self._fetched_bytes.clear()
        key = source.read.table_id, source.version
        if self._path(key).with_suffix(_UNFIT).exists():
            return
        self._fetches[key] += 1
        self._fetched_bytes[key] += plan.bytes * len(plan.columns) // len(source.columns)
        if self._fetches[key] >= LEAST_FETCHES and self._fetched_bytes[key] >= source.bytes:
            del self._fetches[key], self._fetched_bytes[key]
            self.wanted.append({"table": source.read.table, "id": key[0], "version": key[1]})

    def make(self, nodes: Nodes, order: Json, scratch: Path) -> None:
        """`order` is one of `wanted`."""
        path = self._path((order["id"], order["version"]))
        table = Database(nodes).table(order["table"], version=order["version"])
        # Held until the copy is in its place, where a vacuum will find it.
        with Holds(nodes).take(order["id"], order["version"]):
            description = table.describe()
            if path.exists() or description["id"] != order["id"]:
                return
            draft = scratch / "draft.duckdb"
            is_fit = self._write(table.scan().to_reader(), description, draft)
            with suppress(FileNotFoundError):
                shutil.rmtree(path.parent)
            path.parent.mkdir()
            if not is_fit:
                path.with_suffix(_UNFIT).touch()
                return
            # Landlock's first version refuses to rename from one folder to another.
            shutil.move(draft, path.with_suffix(".new"))
            path.with_suffix(".new").rename(path)

    def _write(self, rows: pa.RecordBatchReader, description: Json, draft: Path) -> bool:
        is_fit = True

        def fit_batches() -> Iterator[pa.RecordBatch]:
            nonlocal is_fit
            for batch in rows:
                if not (is_fit := not any(map(_has_negative_zero, batch.columns))):
                    return
                yield batch

        columns = ", ".join(
            f"{identifier(column.name)}::{duckdb_type(column.type)} AS c{column.id}"
            for column in map(Column.from_json, description["columns"])
        )
        draft.unlink(missing_ok=True)
        self._connection.execute(f"ATTACH {text_literal(str(draft))} AS draft")
        try:
            reader = pa.RecordBatchReader.from_batches(rows.schema, fit_batches())
            self._connection.from_arrow(reader).project(columns).create("draft.rows")
            [(count,)] = self._connection.execute("SELECT count(*) FROM draft.rows").fetchall()
        finally:
            self._connection.execute("DETACH draft")
        if is_fit and count != description["rows"]:
            raise RuntimeError(f"the copy has {count} rows of {description['rows']}")
        return is_fit

    def _path(self, key: _Key) -> Path:
        return self._folder / key[0] / f"{key[1]}.duckdb"
