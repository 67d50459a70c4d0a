"""A prepared lookup of one value of a key, through the PostgreSQL port, by 1 and by 32 clients."""

import random
import statistics
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import psycopg

from bench import clickhouse, postgresql, tpch
from bench.reads import LOOKUP_WARM_UPS, SORTED_FILE
from bench.results import OURS, Result, at_most, ratio
from bench.timing import Contender, expect_equal, in_milliseconds, race
from bench.tpch import quoted
from bench.workspace import Settings, open_duckdb, open_workspace, warm

IN_TEXT = f"{OURS}, the value in the text"
PREPARED = "DuckDB, the same, prepared"

CLIENTS = 32
LOAD_SECONDS = 10

Rows = list[tuple[Any, ...]]


def _one_client(
    key: str, by_key: Path, urls: dict[str, str], other: clickhouse.Table, runs: int
) -> Result:
    query = f"SELECT * FROM lineitem WHERE {key} = %s"
    with (
        open_duckdb() as peer,
        psycopg.connect(urls[OURS], autocommit=True) as served,
        psycopg.connect(urls[postgresql.NAME], autocommit=True) as server,
    ):
        every = peer.sql(f"SELECT DISTINCT {key} FROM {quoted(by_key)} ORDER BY ALL").fetchall()
        values = [value for (value,) in random.Random(key).choices(every, k=LOOKUP_WARM_UPS + runs)]
        del every
        in_duckdb = f"FROM {quoted(by_key)} WHERE {key} = "
        peer.execute(f"PREPARE lookup AS {in_duckdb} $1")
        in_clickhouse: list[float] = []

        def from_clickhouse(value: int) -> Rows:
            seconds, rows = other.look_up(f"{key} = {value}")
            in_clickhouse.append(seconds)
            return [tuple(row.values()) for row in rows.to_pylist()]

        fetchers: dict[str, Callable[[int], Rows]] = {
            OURS: lambda value: served.execute(query, [value], prepare=True).fetchall(),
            IN_TEXT: lambda value: served.execute(query % value).fetchall(),
            SORTED_FILE: lambda value: peer.execute(f"{in_duckdb} {value}").fetchall(),
            PREPARED: lambda value: peer.execute(f"EXECUTE lookup({value})").fetchall(),
            postgresql.NAME: lambda value: server.execute(query, [value], prepare=True).fetchall(),
            clickhouse.NAME: from_clickhouse,
        }
        expected = {value: sorted(fetchers[SORTED_FILE](value)) for value in values}

        def run(who: str, number: int) -> tuple[int, Rows]:
            return values[number], fetchers[who](values[number])

        def check(who: str, outcome: tuple[int, Rows]) -> None:
            value, rows = outcome
            expect_equal(f"{key} = {value} in {who}", sorted(rows), expected[value])

        contenders = [Contender(who, partial(run, who), partial(check, who)) for who in fetchers]
        seconds = race(contenders, runs, LOOKUP_WARM_UPS)
    times = in_milliseconds(seconds | {clickhouse.NAME: in_clickhouse[LOOKUP_WARM_UPS:]})
    worst = max(ratio(times, OURS, each) for each in (SORTED_FILE, PREPARED))
    target = at_most(0.5, f"one {key}, time against DuckDB's faster way", worst)
    notes = ["The time includes making Python's tuples, except for ClickHouse."]
    return Result(f"a prepared lookup of one {key}", "ms", times, [target], notes, baseline=OURS)


def _load(url: str, key: str, greatest: int, folder: Path) -> list[float]:
    """The milliseconds of each lookup. Of the order keys, one in four exists."""
    value = ":n / 8 * 32 + :n % 8" if key == "l_orderkey" else ":n"
    count = greatest // 4 if key == "l_orderkey" else greatest
    script = folder / "lookup.sql"
    script.write_text(
        f"\\set n random(1, {count})\n\\set k {value}\nSELECT * FROM lineitem WHERE {key} = :k;\n"
    )
    flags = ["-n", "-M", "prepared", f"-c{CLIENTS}", f"-T{LOAD_SECONDS}", "-l", "-f", script.name]
    command = [postgresql.program("pgbench"), *flags, url]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    [log] = folder.glob("pgbench_log.*")
    times = [int(line.split()[2]) / 1000 for line in log.read_text().splitlines()]
    log.unlink()
    return times


def measure(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    with (
        open_workspace() as workspace,
        clickhouse.open_table(workspace.folder, csv) as other,
        postgresql.open_server() as url,
    ):
        workspace.settle(workspace.publish("lineitem", csv))
        other.load()
        postgresql.load(url, csv, workspace.hh_json("describe", "lineitem")["columns"])
        urls = {OURS: workspace.sql_url(), postgresql.NAME: url}
        for key in tpch.SHARD_KEYS[csv.stem]:
            by_key = workspace.folder / f"{key}.parquet"
            duckdb.execute(f"COPY (FROM {quoted(csv)} ORDER BY {key}) TO {quoted(by_key)}")
            [(greatest,)] = duckdb.sql(f"SELECT max({key}) FROM {quoted(by_key)}").fetchall()
            warm([by_key, *workspace.runs("lineitem", key), *other.files()])
            yield _one_client(key, by_key, urls, other, settings.runs or 21)

            times = {who: _load(at, key, greatest, workspace.folder) for who, at in urls.items()}
            rates = {who: [len(each) / LOAD_SECONDS] for who, each in times.items()}
            slowest = {who: [statistics.quantiles(each, n=100)[-1]] for who, each in times.items()}
            title = f"{CLIENTS} clients looking up {key}"
            yield Result(title, "queries/s", rates, baseline=OURS)
            yield Result(f"{title}, the 99th percentile", "ms", slowest, baseline=OURS)
