"""Publishing lineitem as three synced copies and sorting them, against peers that write files."""

from collections.abc import Iterator
from pathlib import Path

from bench import clickhouse, tpch
from bench.results import OURS, Result, Samples, at_most, ratio
from bench.timing import Contender, expect_equal, race
from bench.tpch import quoted
from bench.workspace import Settings, Workspace, open_duckdb, open_workspace

ONE_FILE = "DuckDB, one file"
THREE_COPIES = "DuckDB, three sorted copies"
SETTLED = f"{OURS}, then sorted"

NOTES = [
    "We sync every copy before the commit. The peers sync nothing.",
    "For three copies, DuckDB parses once into memory, then writes a sorted Snappy file a key.",
    clickhouse.FORM,
]


def publisher(workspace: Workspace, csv: Path, sizes: Samples) -> Contender:
    def check(name: str) -> None:
        workspace.check_table(name, csv)
        copies = workspace.copies(name)
        expect_equal("the number of copies", {len(files) for files in copies}, {3})
        sizes[OURS] = [sum(files[0].stat().st_size for files in copies) / 1e6]
        workspace.remove(name)

    return Contender(OURS, lambda number: workspace.publish(f"lineitem_{number}", csv), check)


def _settler(workspace: Workspace, csv: Path, sizes: Samples) -> Contender:
    def check(name: str) -> None:
        workspace.check_table(name, csv)
        table = workspace.hh_json("describe", name)
        expect_equal("the unsorted rows", table["unsorted_rows"], 0)
        sizes[SETTLED] = [table["stored_bytes"] / 1e6]
        workspace.remove(name)

    return Contender(
        SETTLED, lambda number: workspace.settle(workspace.publish(f"sorted_{number}", csv)), check
    )


def _one_file(parquet: Path, csv: Path, sizes: Samples) -> Contender:
    def copy(_: int) -> None:
        with open_duckdb("preserve_insertion_order = false") as peer:
            peer.execute(f"COPY (FROM {quoted(csv)}) TO {quoted(parquet)} (COMPRESSION snappy)")

    def check(_: None) -> None:
        expect_equal("DuckDB's file", tpch.fingerprint(quoted(parquet)), tpch.csv_fingerprint(csv))
        sizes[ONE_FILE] = [parquet.stat().st_size / 1e6]
        parquet.unlink()

    return Contender(ONE_FILE, copy, check)


def _three_copies(folder: Path, csv: Path) -> Contender:
    files = {key: folder / f"{key}.parquet" for key in tpch.SHARD_KEYS[csv.stem]}

    def copy(_: int) -> None:
        with open_duckdb() as peer:
            peer.execute(f"CREATE TABLE parsed AS FROM {quoted(csv)}")
            for key, file in files.items():
                peer.execute(
                    f"COPY (FROM parsed ORDER BY {key}) TO {quoted(file)} (COMPRESSION snappy)"
                )

    def check(_: None) -> None:
        for key, file in files.items():
            found = tpch.fingerprint(quoted(file))
            expect_equal(f"DuckDB's copy by {key}", found, tpch.csv_fingerprint(csv))
            file.unlink()

    return Contender(THREE_COPIES, copy, check)


def measure(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    sizes: Samples = {}
    with open_workspace() as workspace, clickhouse.open_table(workspace.folder, csv) as peer:
        contenders = [
            publisher(workspace, csv, sizes),
            _settler(workspace, csv, sizes),
            _one_file(workspace.folder / "lineitem.parquet", csv, sizes),
            _three_copies(workspace.folder, csv),
        ]
        # Runs vary by a fifth, so the targets need many. ClickHouse's are too long for that.
        times = race(contenders, settings.runs or 7)
        times |= race([peer.loader(sizes)], settings.runs or 1)
    targets = [
        at_most(0.75, f"publish, time against {ONE_FILE}", ratio(times, OURS, ONE_FILE)),
        at_most(0.6, f"and sort, against {THREE_COPIES}", ratio(times, SETTLED, THREE_COPIES)),
    ]
    yield Result("publish lineitem", "s", times, targets, NOTES, baseline=OURS)
    size = at_most(3, "all sorted copies, against DuckDB's file", ratio(sizes, SETTLED, ONE_FILE))
    notes = [f"{OURS} is one fresh replica; sorted, it is every run and guard on all nodes."]
    yield Result("bytes", "MB", sizes, [size], notes, baseline=ONE_FILE)
