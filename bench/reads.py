"""Rows of lineitem into the client, as Arrow: those of one key's value, and all of them."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs

import hippos
from bench import clickhouse, tpch
from bench.results import OURS, Result, at_most, ratio
from bench.timing import Contender, expect_equal, in_milliseconds, race
from bench.tpch import quoted
from bench.workspace import Settings, open_duckdb, open_workspace, warm

OURS_BY_SQL = f"{OURS}, through SQL"
ITS_FILE = "DuckDB, its file"
SORTED_FILE = "DuckDB, a file sorted by the key"
PYARROW = "pyarrow, the parts on disk"

LOOKUP_WARM_UPS = 10


def fingerprint(rows: pa.Table) -> list[tuple[int, ...]]:
    return duckdb.from_arrow(rows).query("found", tpch.FINGERPRINT.format("found")).fetchall()


def lookup_times(db: hippos.Database, key: str, values: Iterable[int]) -> list[float]:
    """In milliseconds, for values that all have rows."""
    times = []
    for value in values:
        start = time.perf_counter()
        rows = db.table("lineitem").scan(f"{key} = {value}").read_all()
        times.append(1000 * (time.perf_counter() - start))
        expect_equal(f"the {key} of a lookup", rows[key].unique().to_pylist(), [value])
    return times


def scan_seconds(table: hippos.Table, rows: int) -> float:
    start = time.perf_counter()
    found = table.scan().read_all().num_rows
    seconds = time.perf_counter() - start
    expect_equal("the rows of a full scan", found, rows)
    return seconds


def _look_up(
    db: hippos.Database, other: clickhouse.Table, plain: Path, key: str, runs: int
) -> Result:
    by_key = plain.with_stem(key)
    with open_duckdb() as peer:
        peer.execute(f"COPY (FROM {quoted(plain)} ORDER BY {key}) TO {quoted(by_key)}")
        every = peer.sql(f"SELECT DISTINCT {key} FROM {quoted(plain)} ORDER BY ALL").fetchall()
        values = [value for (value,) in random.Random(key).choices(every, k=LOOKUP_WARM_UPS + runs)]
        del every

        @cache
        def expected(value: int) -> list[tuple[int, ...]]:
            return tpch.fingerprint(f"{quoted(by_key)} WHERE {key} = {value}")

        def contender(name: str, read: Callable[[str], pa.Table]) -> Contender:
            def check(outcome: tuple[int, pa.Table]) -> None:
                value, rows = outcome
                expect_equal(f"{key} = {value} in {name}", fingerprint(rows), expected(value))

            return Contender(name, lambda n: (values[n], read(f"{key} = {values[n]}")), check)

        def from_file(file: Path, where: str) -> pa.Table:
            return peer.execute(f"FROM {quoted(file)} WHERE {where}").to_arrow_table()

        in_clickhouse: list[float] = []

        def from_clickhouse(where: str) -> pa.Table:
            seconds, rows = other.look_up(where)
            in_clickhouse.append(seconds)
            return rows

        contenders = [
            contender(OURS, lambda where: db.table("lineitem").scan(where).read_all()),
            contender(OURS_BY_SQL, lambda w: db.sql(f"FROM lineitem WHERE {w}").to_arrow_table()),
            contender(ITS_FILE, lambda where: from_file(plain, where)),
            contender(SORTED_FILE, lambda where: from_file(by_key, where)),
            contender(clickhouse.NAME, from_clickhouse),
        ]
        seconds = race(contenders, runs, LOOKUP_WARM_UPS)
    times = in_milliseconds(seconds | {clickhouse.NAME: in_clickhouse[LOOKUP_WARM_UPS:]})
    targets = [
        at_most(limit, f"one {key}, time against {peer}", ratio(times, OURS, peer))
        for limit, peer in ((0.3, SORTED_FILE), (1, clickhouse.NAME))
    ]
    notes = ["The targets are for table.scan(). DuckDB's files have its default row groups."]
    if key == "l_orderkey":
        notes.append("The CSV is in this key's order, so DuckDB's file is too.")
    return Result(f"all rows of one {key}", "ms", times, targets, notes, baseline=OURS)


def lookups(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    with (
        open_workspace() as workspace,
        hippos.connect() as db,
        clickhouse.open_table(workspace.folder, csv) as other,
    ):
        workspace.settle(workspace.publish("lineitem", csv))
        other.load()
        plain = workspace.folder / "lineitem.parquet"
        duckdb.execute(f"COPY (FROM {quoted(csv)}) TO {quoted(plain)}")
        for key in tpch.SHARD_KEYS[csv.stem]:
            warm([plain, *workspace.runs("lineitem", key), *other.files()])
            yield _look_up(db, other, plain, key, settings.runs or 41)


def full_scan(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)

    def check(rows: pa.Table) -> None:
        expect_equal("a full scan", fingerprint(rows), tpch.csv_fingerprint(csv))

    with open_workspace() as workspace, hippos.connect() as db:
        workspace.settle(workspace.publish("lineitem", csv))
        files = [str(copies[0]) for copies in workspace.copies("lineitem")]
        # Mapped and not buffered ahead is pyarrow's quickest way with files in the page cache.
        options = pyarrow.dataset.ParquetFragmentScanOptions(pre_buffer=False)
        parquet = pyarrow.dataset.ParquetFileFormat(default_fragment_scan_options=options)
        mapped = pyarrow.fs.LocalFileSystem(use_mmap=True)

        def from_disk(_: int) -> pa.Table:
            return pyarrow.dataset.dataset(files, format=parquet, filesystem=mapped).to_table()

        contenders = [
            Contender(OURS, lambda _: db.table("lineitem").scan().read_all(), check),
            Contender(PYARROW, from_disk, check),
        ]
        times = race(contenders, settings.runs or 5)
    target = at_most(1.5, "full scan, time against pyarrow", ratio(times, OURS, PYARROW))
    notes = ["Both end with the whole table in memory. pyarrow verifies no checksum."]
    yield Result("full scan of lineitem to Arrow", "s", times, [target], notes, baseline=PYARROW)
