"""The 22 TPC-H queries through a node's PostgreSQL port, against DuckDB on one local Parquet file
for each table, ClickHouse and PostgreSQL."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import psycopg

import hippos
from bench import clickhouse, postgresql, tpch, tpch_answers
from bench.results import OURS, Result, Samples, at_most, ratio
from bench.timing import Contender, expect_equal, in_milliseconds, progress, race
from bench.tpch import quoted
from bench.workspace import Settings, Workspace, open_duckdb, open_workspace
from hippos.sql.syntax import duckdb_type

UNCACHED = f"{OURS}, sql-cache = 0"
IN_PYTHON = f"{OURS}, db.sql"
PEER = "DuckDB, local Parquet"
CLICKHOUSE = "ClickHouse, MergeTree"

NOTES = [
    "All have the same column types. DuckDB's files keep the CSV's order.",
    "Before the race, our first node has read the tables often enough to have cached them.",
    "ClickHouse's tables are ordered by our first keys.",
    postgresql.FORM,
]

Rows = list[tuple[Any, ...]]


def _load(
    workspace: Workspace,
    peer: duckdb.DuckDBPyConnection,
    other: clickhouse.Session,
    url: str,
    csv: Path,
) -> None:
    columns = workspace.publish_exactly(csv)["columns"]
    same_types = [duckdb_type(column["type"]) for column in columns]
    parquet = quoted(workspace.folder / f"{csv.stem}.parquet")
    peer.execute(f"COPY (FROM read_csv({quoted(csv)}, types = {same_types})) TO {parquet}")
    peer.execute(f"CREATE VIEW {csv.stem} AS FROM {parquet}")
    order = (tpch.SHARD_KEYS[csv.stem] or ["tuple()"])[0]
    other.query(
        f"CREATE TABLE {csv.stem} ENGINE = MergeTree ORDER BY {order} AS SELECT * FROM "
        f"file({parquet}) SETTINGS schema_inference_make_columns_nullable = 0"
    )
    other.query(f"OPTIMIZE TABLE {csv.stem} FINAL")
    postgresql.load(url, csv, columns)


def _warm_cache(served: psycopg.Connection[Any]) -> float:
    """Reads every table until the node has a copy of each, and returns the seconds that it took."""
    start = time.perf_counter()
    for table in tpch.SHARD_KEYS:
        query = f"SELECT count(COLUMNS(*)) FROM {table}"
        for _ in range(3):
            served.execute(query)
        while "cached copy" not in str(served.execute(f"EXPLAIN {query}").fetchall()):
            time.sleep(0.2)
    return time.perf_counter() - start


def check_rows(name: str, expected: Rows, found: Rows) -> None:
    expect_equal(f"the number of {name}'s rows", len(found), len(expected))
    # Sorted, because ORDER BY leaves ties in any order.
    for row, expected_row in zip(sorted(found), sorted(expected), strict=True):
        for value, wanted in zip(row, expected_row, strict=True):
            if not (isinstance(value, float) and math.isclose(value, wanted, rel_tol=1e-12)):
                expect_equal(f"a value of {name}", value, wanted)


def _race(name: str, query: str, fetchers: dict[str, Callable[[str], Rows]], runs: int) -> Samples:
    expected = fetchers[PEER](query)

    def count_rows(found: Rows) -> None:  # The servers round their quotients differently.
        expect_equal(f"the number of {name}'s rows", len(found), len(expected))

    def run(who: str, _: int) -> Rows:
        return fetchers[who](query)

    check = partial(check_rows, name, expected)
    servers = (CLICKHOUSE, postgresql.NAME)
    contenders = [
        Contender(who, partial(run, who), count_rows if who in servers else check)
        for who in fetchers
    ]
    return in_milliseconds(race(contenders, runs))


def measure(settings: Settings) -> Iterator[Result]:
    with (
        open_workspace(settings={"node2": "sql-cache = 0\n"}) as workspace,
        open_duckdb() as peer,
        clickhouse.open_session(workspace.folder) as other,
        postgresql.open_server() as url,
        hippos.connect() as db,
        psycopg.connect(workspace.sql_url(), autocommit=True) as served,
        psycopg.connect(workspace.sql_url(node=1), autocommit=True) as uncached,
        psycopg.connect(url, autocommit=True) as server,
    ):
        for table in tpch.SHARD_KEYS:
            _load(workspace, peer, other, url, tpch.csv_file(table, settings.scale))
        notes = [*NOTES, f"Reading and caching them took {_warm_cache(served):.0f} s."]
        fetchers: dict[str, Callable[[str], Rows]] = {
            OURS: lambda query: served.execute(query).fetchall(),
            UNCACHED: lambda query: uncached.execute(query).fetchall(),
            IN_PYTHON: lambda query: db.sql(query).fetchall(),
            PEER: lambda query: peer.sql(query).fetchall(),
            CLICKHOUSE: lambda query: [tuple(row) for row in other.rows(query)[1].to_pylist()],
            postgresql.NAME: lambda query: server.execute(query).fetchall(),
        }
        queries = tpch.queries()
        if answers := settings.scale == 1 and tpch_answers.published():
            for (name, query), answer in zip(queries.items(), answers, strict=True):
                for who in (OURS, UNCACHED):
                    tpch_answers.check(name, answer, fetchers[who](query))
            notes.append("Our answers, with and without the cache, are the published ones.")
        else:
            notes.append("The published answers were not checked: that needs scale 1, and Cargo.")
        by_query = {}
        for name, query in queries.items():
            progress(name)
            by_query[name] = _race(name, query, fetchers, settings.runs or 3)
    for name, times in by_query.items():
        yield Result(f"TPC-H {name}", "ms", times, baseline=PEER)
    means: Samples = {
        who: [statistics.geometric_mean(statistics.median(each[who]) for each in by_query.values())]
        for who in fetchers
    }
    target = at_most(1, "TPC-H, geometric mean against DuckDB", ratio(means, OURS, PEER))
    yield Result("TPC-H, geometric mean of the 22", "ms", means, [target], notes, baseline=PEER)
