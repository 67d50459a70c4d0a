"""ClickHouse, as chDB, with a table that is sorted by one key and has a projection for each other.

It runs in a process of its own, because chDB takes over signals and keeps threads.
"""

import importlib
import multiprocessing
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from bench import tpch
from bench.results import Samples
from bench.timing import Contender, expect_equal
from bench.tpch import quoted

NAME = "ClickHouse, a projection a key"
FORM = "ClickHouse loads a MergeTree table (LZ4) with two projections, and merges it to one part."

# LowCardinality strings took 45% longer to load.
_TYPES = {"BIGINT": "Int64", "DOUBLE": "Float64", "DATE": "Date32", "VARCHAR": "String"}
_SETTINGS = f"max_insert_threads = {len(os.sched_getaffinity(0))}"
_FINGERPRINT = "SELECT count(), sum(cityHash64(*)) FROM {}"


@cache
def _session(folder: Path) -> Any:
    return importlib.import_module("chdb.session").Session(str(folder))


def _query(folder: Path, text: str) -> str:
    return str(_session(folder).query(text, "CSV"))


def _timed_rows(folder: Path, text: str) -> tuple[float, pa.Table]:
    start = time.perf_counter()
    rows = pa.ipc.open_stream(_session(folder).query(text, "ArrowStream").bytes()).read_all()
    return time.perf_counter() - start, rows


@dataclass(frozen=True)
class Session:
    process: ProcessPoolExecutor
    folder: Path

    def query(self, text: str) -> str:
        return self.process.submit(_query, self.folder, text).result()

    def rows(self, text: str) -> tuple[float, pa.Table]:
        """Also the seconds, as its own process measures them, without the way here and back."""
        return self.process.submit(_timed_rows, self.folder, text).result()


@contextmanager
def open_session(folder: Path) -> Iterator[Session]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        session = Session(process, folder / "clickhouse")
        session.query("SET join_use_nulls = 1")  # As in standard SQL.
        yield session


@dataclass(frozen=True)
class Table(Session):
    source: str

    def load(self) -> None:
        self.query(f"INSERT INTO rows SELECT * FROM {self.source} SETTINGS {_SETTINGS}")
        self.query("OPTIMIZE TABLE rows FINAL")

    def files(self) -> list[Path]:
        listed = self.query("SELECT path FROM system.parts WHERE active AND table = 'rows'")
        folders = [Path(line.strip('"')) for line in listed.splitlines()]
        return [path for folder in folders for path in folder.rglob("*") if path.is_file()]

    def look_up(self, where: str) -> tuple[float, pa.Table]:
        return self.rows(f"SELECT * FROM rows WHERE {where}")

    def loader(self, sizes: Samples) -> Contender:
        expected = self.query(_FINGERPRINT.format(self.source))

        def check(_: None) -> None:
            expect_equal("ClickHouse's table", self.query(_FINGERPRINT.format("rows")), expected)
            active = "FROM system.parts WHERE active AND table = 'rows'"
            sizes[NAME] = [int(self.query(f"SELECT sum(bytes_on_disk) {active}")) / 1e6]
            self.query("TRUNCATE TABLE rows SYNC")

        return Contender(NAME, lambda _: self.load(), check)


@contextmanager
def open_table(folder: Path, csv: Path) -> Iterator[Table]:
    """It is empty at first."""
    columns = duckdb.sql(f"DESCRIBE FROM {quoted(csv)}").fetchall()
    structure = ", ".join(f"{name} {_TYPES[kind]}" for name, kind, *_ in columns)
    first, *others = tpch.SHARD_KEYS[csv.stem]
    projections = "".join(f", PROJECTION by_{key} (SELECT * ORDER BY {key})" for key in others)
    with open_session(folder) as session:
        source = f"file({quoted(csv)}, CSVWithNames, '{structure}')"
        table = Table(session.process, session.folder, source)
        table.query(
            f"CREATE TABLE rows ({structure}{projections}) ENGINE = MergeTree "
            f"ORDER BY {first} SETTINGS old_parts_lifetime = 0"
        )
        yield table
