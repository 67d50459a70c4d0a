"""Publishing lineitem, against Spark writing a bucketed copy for each key."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pyspark.sql import DataFrame

from bench import publish, tpch
from bench.results import OURS, Result, at_least, ratio
from bench.spark_peers import iceberg_session, open_spark, write_iceberg
from bench.timing import Contender, expect_equal, race
from bench.tpch import quoted
from bench.workspace import Settings, open_workspace

CONNECTOR = f"{OURS}, written by Spark"
THREE_COPIES = "Spark, three bucketed copies"
ICEBERG = "Spark, one Iceberg copy"
KEYS = tpch.SHARD_KEYS["lineitem"]

NOTES = [
    "We sync three copies before the commit. The peers sync nothing.",
    "Spark is already running and is given the column types. It parses the CSV once, and makes "
    "its other copies from the first. Neither peer shuffles.",
    "Iceberg's one copy is bucketed on all three keys.",
]


def _check_and_remove(table: Path, csv: Path) -> None:
    files = f"read_parquet({quoted(table / '**/*.parquet')}, hive_partitioning = false)"
    expect_equal(f"the copy in {table}", tpch.fingerprint(files), tpch.csv_fingerprint(csv))
    shutil.rmtree(table)


def _three_copies(rows: DataFrame, warehouse: Path, csv: Path, buckets: int) -> Contender:
    def write(number: int) -> list[str]:
        source = rows
        names = [f"{key}_{number}" for key in KEYS]
        for key, name in zip(KEYS, names, strict=True):
            source.write.bucketBy(buckets, key).saveAsTable(name, "parquet", compression="snappy")
            source = rows.sparkSession.read.parquet(str(warehouse / names[0]))
        return names

    def check(names: list[str]) -> None:
        for name in names:
            _check_and_remove(warehouse / name, csv)

    return Contender(THREE_COPIES, write, check)


def _iceberg(rows: DataFrame, warehouse: Path, csv: Path, buckets: int) -> Contender:
    def write(number: int) -> Path:
        write_iceberg(rows, f"lineitem_{number}", KEYS, buckets, shuffle=False)
        return warehouse / "tpch" / f"lineitem_{number}"

    return Contender(ICEBERG, write, lambda table: _check_and_remove(table, csv))


def measure(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    with open_workspace() as workspace, open_spark(workspace) as spark:
        folder = workspace.folder
        layout = workspace.hh_json("describe", workspace.publish("layout", csv))
        buckets = layout["keys"][0]["buckets"]
        schema = spark.table("hh.default.layout").schema
        rows, iceberg_rows = (
            session.read.csv(str(csv), schema, header=True)
            for session in (spark, iceberg_session(spark, folder / "iceberg"))
        )

        def through_connector(number: int) -> str:
            rows.write.format("hh").partitionBy(*KEYS).save(f"written_{number}")
            return f"written_{number}"

        ours = publish.publisher(workspace, csv, {})
        contenders = [
            ours,
            replace(ours, name=CONNECTOR, run=through_connector),
            _three_copies(rows, folder / "warehouse", csv, buckets),
            _iceberg(iceberg_rows, folder / "iceberg", csv, buckets),
        ]
        times = race(contenders, settings.runs or 2)
    speed_up = ratio(times, THREE_COPIES, OURS)
    target = at_least(10, f"publish, speed against {THREE_COPIES}", speed_up)
    yield Result("publish lineitem, beside Spark", "s", times, [target], NOTES, baseline=OURS)
