"""Publishing lineitem as three synced copies, against DuckDB writing one plain file."""

import itertools
from collections.abc import Iterator

import duckdb

import hippos
from bench.timing import OURS, Contender, Result, expect_equal, race
from bench.workspace import Workspace
from hippos.sql.syntax import text_literal

KEYS = "l_orderkey,l_partkey,l_suppkey"
PEER = "DuckDB, one file"

# Depends on every value of every row, and not on their order.
FINGERPRINT = "select count(*), sum(hash(*columns(*))) from {}"


def measure(workspace: Workspace) -> Iterator[Result]:
    csv = workspace.tpch_csv("lineitem")
    source = f"read_csv({text_literal(str(csv))})"
    parquet = workspace.folder / "lineitem.parquet"
    expected = duckdb.sql(FINGERPRINT.format(source)).fetchall()
    names = (f"lineitem_{number}" for number in itertools.count())
    sizes: dict[str, list[float]] = {OURS: [], PEER: []}

    def publish() -> str:
        name = next(names)
        workspace.hh("publish", name, csv, "--shard-by", KEYS)
        return name

    def check_table(name: object) -> None:
        with hippos.connect() as db:
            expect_equal("our table", db.sql(FINGERPRINT.format(name)).fetchall(), expected)
            table = db.table(str(name)).describe()
        expect_equal("the number of replicas", table["replicas"], 3)
        sizes[OURS] = [table["bytes"] / 1e6]

    def copy() -> None:
        # We keep no order either, and DuckDB is quicker without.
        with duckdb.connect(config={"preserve_insertion_order": False}) as peer:
            peer.execute(
                f"SET enable_progress_bar = false; COPY (FROM {source}) "
                f"TO {text_literal(str(parquet))} (FORMAT parquet, COMPRESSION snappy)"
            )

    def check_file(_: object) -> None:
        found = duckdb.sql(FINGERPRINT.format(text_literal(str(parquet)))).fetchall()
        expect_equal("DuckDB's file", found, expected)
        sizes[PEER] = [parquet.stat().st_size / 1e6]
        parquet.unlink()

    contenders = [Contender(OURS, publish, check_table), Contender(PEER, copy, check_file)]
    yield race("publish lineitem", contenders, workspace.runs)
    yield Result("size of one replica", "MB", sizes)
