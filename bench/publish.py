"""Publishing lineitem as three synced copies, against peers that write one copy or three."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench import clickhouse, tpch
from bench.results import OURS, Result, Samples, at_least, at_most, ratio
from bench.timing import Contender, expect_equal, race
from bench.tpch import quoted
from bench.workspace import Settings, Workspace, open_duckdb, open_workspace

ONE_FILE = "DuckDB, one file"
THREE_COPIES = "DuckDB, three copies"

NOTES = [
    "We sync every copy before the commit. The peers sync nothing.",
    "All make the same number of buckets for each key, and need not keep the rows' order.",
    "For three copies, DuckDB parses once into memory, then writes partitioned Snappy Parquet.",
    clickhouse.FORM,
]


def publisher(workspace: Workspace, csv: Path, sizes: Samples) -> Contender:
    def check(name: str) -> None:
        workspace.check_table(name, csv)
        copies = workspace.copies(name)
        expect_equal("the number of copies", {len(files) for files in copies}, {3})
        sizes[OURS] = [sum(files[0].stat().st_size for files in copies) / 1e6]
        # Like the peers' files, so that every run finds the page cache in the same state.
        workspace.hh("drop", name)
        for files in copies:
            for file in files:
                file.unlink(missing_ok=True)

    return Contender(OURS, lambda number: workspace.publish(f"lineitem_{number}", csv), check)


def _one_file(parquet: Path, csv: Path, sizes: Samples) -> Contender:
    def copy(_: int) -> None:
        with open_duckdb("preserve_insertion_order = false") as peer:
            peer.execute(f"COPY (FROM {quoted(csv)}) TO {quoted(parquet)} (COMPRESSION snappy)")

    def check(_: None) -> None:
        expect_equal("DuckDB's file", tpch.fingerprint(quoted(parquet)), tpch.csv_fingerprint(csv))
        sizes[ONE_FILE] = [parquet.stat().st_size / 1e6]
        parquet.unlink()

    return Contender(ONE_FILE, copy, check)


def _three_copies(folder: Path, csv: Path, buckets: dict[str, int]) -> Contender:
    def copy(_: int) -> None:
        with open_duckdb("preserve_insertion_order = false") as peer:
            peer.execute(f"CREATE TABLE parsed AS FROM {quoted(csv)}")
            for key, count in buckets.items():
                peer.execute(
                    f"COPY (SELECT *, hash({key}) % {count} AS bucket FROM parsed) "
                    f"TO {quoted(folder / key)} "
                    "(FORMAT parquet, COMPRESSION snappy, PARTITION_BY bucket)"
                )

    def check(_: None) -> None:
        for key in buckets:
            files = f"read_parquet({quoted(folder / key / '*/*')}, hive_partitioning = false)"
            found = tpch.fingerprint(files)
            expect_equal(f"DuckDB's copy by {key}", found, tpch.csv_fingerprint(csv))
            shutil.rmtree(folder / key)

    return Contender(THREE_COPIES, copy, check)


def measure(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    sizes: Samples = {OURS: []}
    with open_workspace() as workspace:
        folder = workspace.folder
        table = workspace.hh_json("describe", workspace.publish("layout", csv))
        columns = {column["name"]: column["type"] for column in table["columns"]}
        buckets = {key["column"]: key["buckets"] for key in table["keys"]}
        with clickhouse.contender(folder / "clickhouse", csv, columns, buckets) as in_clickhouse:
            contenders = [
                publisher(workspace, csv, sizes),
                _one_file(folder / "lineitem.parquet", csv, sizes),
                _three_copies(folder, csv, buckets),
                in_clickhouse,
            ]
            times = race(contenders, settings.runs or 3)
    targets = [at_most(1.5, f"publish, time against {ONE_FILE}", ratio(times, OURS, ONE_FILE))]
    for peer in (THREE_COPIES, clickhouse.NAME):
        targets.append(at_least(1.8, f"publish, speed against {peer}", ratio(times, peer, OURS)))
    yield Result("publish lineitem", "s", times, targets, NOTES, baseline=OURS)
    size = at_most(1, "bytes per replica, against DuckDB's file", ratio(sizes, OURS, ONE_FILE))
    yield Result("bytes per replica", "MB", sizes, [size], baseline=ONE_FILE)
