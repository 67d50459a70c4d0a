"""ClickHouse, as chDB, writing a CSV file's rows as a bucketed copy for each key.

It runs in a process of its own, because chDB takes over signals and keeps threads.
"""

import importlib
import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from bench.timing import Contender, expect_equal
from bench.tpch import quoted

NAME = "ClickHouse, three copies"
FORM = (
    "ClickHouse parses once into a Null table, whose materialised views fill three unsorted "
    "MergeTree tables (LZ4, merges stopped), each partitioned by a key."
)

# LowCardinality strings took 45% longer, and writing Parquet from a Memory table longer still.
_TYPES = {"int64": "Int64", "float64": "Float64", "date": "Date", "string": "String"}
_SETTINGS = f"max_insert_threads = {len(os.sched_getaffinity(0))}, parallel_view_processing = 1"
_FINGERPRINT = "SELECT count(), sum(cityHash64(*)) FROM {}"


@cache
def _session(folder: Path) -> Any:
    return importlib.import_module("chdb.session").Session(str(folder))


def _query(folder: Path, text: str) -> str:
    return str(_session(folder).query(text, "CSV"))


@contextmanager
def contender(
    folder: Path, csv: Path, columns: dict[str, str], buckets: dict[str, int]
) -> Iterator[Contender]:
    structure = ", ".join(f"{name} {_TYPES[kind]}" for name, kind in columns.items())
    source = f"file({quoted(csv)}, CSVWithNames, '{structure}')"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:

        def query(text: str) -> str:
            return process.submit(_query, folder, text).result()

        query(f"CREATE TABLE input ({structure}) ENGINE = Null")
        for key, count in buckets.items():
            query(
                f"CREATE TABLE by_{key} ({structure}) ENGINE = MergeTree "
                f"PARTITION BY intHash32({key}) % {count} ORDER BY () "
                "SETTINGS old_parts_lifetime = 0"
            )
            query(f"CREATE MATERIALIZED VIEW to_{key} TO by_{key} AS SELECT * FROM input")
            query(f"SYSTEM STOP MERGES by_{key}")
        expected = query(_FINGERPRINT.format(source))

        def insert(_: int) -> None:
            query(f"INSERT INTO input SELECT * FROM {source} SETTINGS {_SETTINGS}")

        def check(_: None) -> None:
            for key in buckets:
                found = query(_FINGERPRINT.format(f"by_{key}"))
                expect_equal(f"ClickHouse's copy by {key}", found, expected)
                query(f"TRUNCATE TABLE by_{key} SYNC")

        yield Contender(NAME, insert, check)
