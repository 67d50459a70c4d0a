"""Upserts of scattered rows, and what the rows that they replace cost a scan."""

import importlib
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

import hippos
from bench import clickhouse, tpch
from bench.results import OURS, Result, at_most, ratio
from bench.timing import Contender, expect_equal, race
from bench.tpch import quoted
from bench.workspace import Settings, Workspace, open_workspace, warm

KEY = ("l_orderkey", "l_linenumber")
ROWS_AN_UPSERT = 10_000
DELTA, CLICKHOUSE = "Delta Lake's MERGE, one copy", "ClickHouse's insert, one copy"
CLEAN, UPDATED = "clean", "1% updated"
_TOTALS = "SELECT count(*), sum(l_partkey) FROM {}"


def _publish(workspace: Workspace, name: str, csv: Path) -> str:
    return workspace.settle(workspace.publish(name, csv, "--primary-key", ",".join(KEY)))


def _corrections(csv: Path, count: int, each: int) -> list[pa.Table]:
    """No two have the same row. Each row moves to another bucket of l_partkey."""
    rows = duckdb.sql(
        f"SELECT * REPLACE (l_partkey + 1 AS l_partkey) FROM {quoted(csv)} "
        f"ORDER BY hash({', '.join(KEY)}) LIMIT {count * each}"
    ).to_arrow_table()
    return [rows.slice(number * each, each).combine_chunks() for number in range(count)]


def _ours(db: hippos.Database, table: str, corrections: list[pa.Table], name: str) -> Contender:
    return Contender(
        name,
        lambda number: db.publish(table, corrections[number]),
        lambda done: expect_equal("the rows replaced", done.replaced_rows, ROWS_AN_UPSERT),
    )


def _delta(folder: Path, plain: Path, corrections: list[pa.Table]) -> Contender:
    delta = importlib.import_module("deltalake")
    delta.write_deltalake(folder, pq.read_table(plain))
    table = delta.DeltaTable(folder)
    same_key = " AND ".join(f"old.{column} = new.{column}" for column in KEY)

    def merge(number: int) -> object:
        merger = table.merge(corrections[number], same_key, "new", "old")
        return merger.when_matched_update_all().when_not_matched_insert_all().execute()

    return Contender(
        DELTA,
        merge,
        lambda done: expect_equal("Delta's rows", done["num_target_rows_updated"], ROWS_AN_UPSERT),
    )


def _clickhouse(session: clickhouse.Session, plain: Path, corrections: list[pa.Table]) -> Contender:
    """It only appends, and a read with FINAL leaves out the old rows."""
    session.query(
        f"CREATE TABLE rows ENGINE = ReplacingMergeTree ORDER BY ({', '.join(KEY)}) AS "
        f"SELECT * FROM file({quoted(plain)}) SETTINGS schema_inference_make_columns_nullable = 0"
    )
    session.query("OPTIMIZE TABLE rows FINAL")
    files = [plain.with_stem(f"corrections{number}") for number in range(len(corrections))]
    for rows, file in zip(corrections, files, strict=True):
        pq.write_table(rows, file)
    return Contender(
        CLICKHOUSE,
        lambda number: session.query(
            f"INSERT INTO rows SELECT * FROM file({quoted(files[number])})"
        ),
        lambda _: None,  # upsert() compares the whole table at the end.
    )


def upsert(settings: Settings) -> Iterator[Result]:
    csv, runs = tpch.csv_file("lineitem", settings.scale), settings.runs or 5
    corrections = _corrections(csv, 1 + runs, ROWS_AN_UPSERT)
    with (
        open_workspace() as workspace,
        hippos.connect() as db,
        clickhouse.open_session(workspace.folder) as session,
    ):
        plain = workspace.folder / "lineitem.parquet"
        duckdb.execute(f"COPY (FROM {quoted(csv)}) TO {quoted(plain)}")
        contenders = [
            _ours(db, _publish(workspace, "lineitem", csv), corrections, OURS),
            _delta(workspace.folder / "delta", plain, corrections),
            _clickhouse(session, plain, corrections),
        ]
        times = race(contenders, runs)
        [(rows, keys)] = duckdb.sql(_TOTALS.format(quoted(plain))).fetchall()
        keys += len(corrections) * ROWS_AN_UPSERT
        expect_equal("our table", db.sql(_TOTALS.format("lineitem")).fetchall(), [(rows, keys)])
        expect_equal(
            "ClickHouse's", session.query(_TOTALS.format("rows FINAL")), f"{rows},{keys}\n"
        )
    target = at_most(0.2, "an upsert, against Delta Lake", ratio(times, OURS, DELTA))
    yield Result(f"upserting {ROWS_AN_UPSERT:,} rows", "s", times, [target], baseline=DELTA)


def upsert_scale(settings: Settings) -> Iterator[Result]:
    runs = settings.runs or 9
    with open_workspace() as workspace, hippos.connect() as db:
        contenders, files = [], []
        for number, scale in enumerate((settings.scale, 10 * settings.scale)):
            csv = tpch.csv_file("lineitem", scale)
            corrections = _corrections(csv, 1 + runs, ROWS_AN_UPSERT)
            table = _publish(workspace, f"lineitem{number}", csv)
            contenders.append(_ours(db, table, corrections, f"scale {scale:g}"))
            for key in tpch.SHARD_KEYS["lineitem"]:
                files += workspace.runs(table, key)
        warm(files)
        times = race(contenders, runs)
    small, large = times
    target = at_most(2, "an upsert into ten times the rows", ratio(times, large, small))
    yield Result(f"upserting {ROWS_AN_UPSERT:,} rows", "s", times, [target], baseline=small)


def scan_after_updates(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    with open_workspace() as workspace, hippos.connect() as db:
        clean, updated = (db.table(_publish(workspace, name, csv)) for name in ("clean", "updated"))
        rows = clean.describe()["rows"]
        db.publish(updated.name, _corrections(csv, 1, rows // 100))
        expect_equal("the marked rows", updated.describe()["marked_rows"], rows // 100)

        def scan(name: str, table: hippos.Table) -> Contender:
            return Contender(
                name,
                lambda _: table.scan().read_all().num_rows,
                lambda found: expect_equal("the rows of a full scan", found, rows),
            )

        def query(name: str, table: hippos.Table) -> Contender:
            return Contender(
                name,
                lambda _: db.sql(_TOTALS.format(table.name)).fetchall()[0][0],
                lambda found: expect_equal("the rows of a query", found, rows),
            )

        scans = race([scan(CLEAN, clean), scan(UPDATED, updated)], settings.runs or 9)
        queries = race([query(CLEAN, clean), query(UPDATED, updated)], settings.runs or 9)
    target = at_most(1.2, "a scan after updates, against clean", ratio(scans, UPDATED, CLEAN))
    yield Result("full scan of lineitem to Arrow", "s", scans, [target], baseline=CLEAN)
    yield Result("summing one column in Python's SQL", "s", queries, baseline=CLEAN)
