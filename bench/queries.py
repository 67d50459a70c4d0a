"""The 22 TPC-H queries through db.sql, against DuckDB on one local Parquet file for each table."""

import math
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

import hippos
from bench import tpch
from bench.results import OURS, Result, Samples, at_most, ratio
from bench.timing import Contender, expect_equal, in_milliseconds, race
from bench.tpch import quoted
from bench.workspace import Settings, Workspace, open_duckdb, open_workspace
from hippos.sql.syntax import duckdb_type

PEER = "DuckDB, local Parquet"

NOTES = [
    "Both sides have the same column types. DuckDB's files keep the CSV's order.",
    "The client is on the nodes' machine, and gets its bytes over HTTP as any other does.",
]

Rows = list[tuple[Any, ...]]


def load(workspace: Workspace, peer: duckdb.DuckDBPyConnection, csv: Path) -> None:
    table = workspace.publish_exactly(csv)
    same_types = [duckdb_type(column["type"]) for column in table["columns"]]
    parquet = quoted(workspace.folder / f"{csv.stem}.parquet")
    peer.execute(f"COPY (FROM read_csv({quoted(csv)}, types = {same_types})) TO {parquet}")
    peer.execute(f"CREATE VIEW {csv.stem} AS FROM {parquet}")


def check_rows(name: str, expected: Rows, found: Rows) -> None:
    expect_equal(f"the number of {name}'s rows", len(found), len(expected))
    # Sorted, because ORDER BY leaves ties in any order.
    for row, expected_row in zip(sorted(found), sorted(expected), strict=True):
        for value, wanted in zip(row, expected_row, strict=True):
            if not (isinstance(value, float) and math.isclose(value, wanted, rel_tol=1e-12)):
                expect_equal(f"a value of {name}", value, wanted)


def _fetch(client: hippos.Database | duckdb.DuckDBPyConnection, query: str, _: int) -> Rows:
    return client.sql(query).fetchall()


def measure(settings: Settings) -> Iterator[Result]:
    means: Samples = {}
    by_query: dict[str, Samples] = {}
    with (
        open_workspace() as workspace,
        open_duckdb() as peer,
        hippos.connect() as db,
    ):
        for table in tpch.SHARD_KEYS:
            load(workspace, peer, tpch.csv_file(table, settings.scale))
        for name, query in tpch.queries().items():
            check = partial(check_rows, name, _fetch(peer, query, 0))
            contenders = [
                Contender(OURS, partial(_fetch, db, query), check),
                Contender(PEER, partial(_fetch, peer, query), check),
            ]
            by_query[name] = in_milliseconds(race(contenders, settings.runs or 3))
    for name, times in by_query.items():
        yield Result(f"TPC-H {name}", "ms", times, baseline=PEER)
    for who in (OURS, PEER):
        medians = [statistics.median(times[who]) for times in by_query.values()]
        means[who] = [statistics.geometric_mean(medians)]
    target = at_most(2, "TPC-H, geometric mean against DuckDB", ratio(means, OURS, PEER))
    yield Result("TPC-H, geometric mean of the 22", "ms", means, [target], NOTES, baseline=PEER)
