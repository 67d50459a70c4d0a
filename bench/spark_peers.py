"""One Spark, with a session each for our tables, plain Parquet and Iceberg."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import partitioning

import hippos
from bench import tpch
from bench.results import OURS
from bench.timing import progress
from bench.workspace import Workspace

PARQUET = "Spark, Parquet"
ICEBERG = "Spark, Iceberg"

ICEBERG_RUNTIME = "iceberg-spark-runtime-4.1_2.13"
ICEBERG_VERSION = "1.12.0"

# For every contender. Spark's defaults suit a large cluster, and slow the peers most.
SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.memory": "8g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:ReservedCodeCacheSize=512m",
    "spark.driver.host": "127.0.0.1",
    "spark.log.level": "ERROR",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": str(2 * len(os.sched_getaffinity(0))),
    "spark.sql.join.preferSortMergeJoin": "false",
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "256m",
    "spark.sql.codegen.cache.maxEntries": "2000",
}

STORAGE_PARTITIONED_JOINS = {
    "spark.sql.iceberg.planning.preserve-data-grouping": "true",
    "spark.sql.requireAllClusterKeysForCoPartition": "false",
    "spark.sql.sources.v2.bucketing.enabled": "true",
    "spark.sql.sources.v2.bucketing.pushPartValues.enabled": "true",
    "spark.sql.sources.v2.bucketing.allowJoinKeysSubsetOfPartitionKeys.enabled": "true",
}

NOTES = [
    "All run in one JVM, with two shuffle partitions a core and hash joins preferred.",
    "All have the same column types, in Snappy Parquet. Iceberg is bucketed on our keys, with "
    "equal counts in all tables, and has storage-partitioned joins on.",
]


def _iceberg_jar() -> Path:
    jar = tpch.CACHE / f"{ICEBERG_RUNTIME}-{ICEBERG_VERSION}.jar"
    if not jar.exists():
        progress(f"fetching {jar}")
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
        artifact = f"-Dartifact=org.apache.iceberg:{ICEBERG_RUNTIME}:{ICEBERG_VERSION}"
        command = ["mvn", "--batch-mode", "--quiet", goal, artifact, "-DoutputDirectory=."]
        subprocess.run(command, cwd=tpch.CACHE, check=True, stdout=2)
    return jar


@contextmanager
def open_spark(workspace: Workspace) -> Iterator[SparkSession]:
    places = {
        "spark.jars": _iceberg_jar().as_uri(),
        # The JVM keeps its first such folder, so this must outlast a workspace.
        "spark.local.dir": str(tpch.CACHE / "spark-shuffle"),
        "spark.sql.warehouse.dir": str(workspace.folder / "warehouse"),
    }
    with hippos.spark_session(**SETTINGS, **places) as spark:
        yield spark


def iceberg_session(spark: SparkSession, warehouse: Path) -> SparkSession:
    """Its current namespace is the folder `tpch` in the warehouse."""
    session = spark.newSession()
    catalog = {
        "spark.sql.catalog.iceberg": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.iceberg.type": "hadoop",
        "spark.sql.catalog.iceberg.warehouse": str(warehouse),
    }
    for name, value in (catalog | STORAGE_PARTITIONED_JOINS).items():
        session.conf.set(name, value)
    session.sql("CREATE NAMESPACE IF NOT EXISTS iceberg.tpch")
    session.sql("USE iceberg.tpch")
    return session


def write_iceberg(
    rows: DataFrame, name: str, keys: list[str], buckets: int, shuffle: bool = True
) -> None:
    """With a shuffle there is one file for each cell. Without, the write is quicker."""
    writer = rows.writeTo(name).tableProperty("write.parquet.compression-codec", "snappy")
    writer.tableProperty("write.distribution-mode", "hash" if shuffle and keys else "none")
    writer.tableProperty("write.spark.fanout.enabled", "true")
    if keys:
        writer.partitionedBy(*(partitioning.bucket(buckets, key) for key in keys))
    writer.create()


def _write_peers(spark: SparkSession, folder: Path, scale: float, buckets: int) -> None:
    # It holds the path, because Iceberg's metadata does: a moved folder must be written again.
    stamp = folder / "complete"
    if stamp.exists() and stamp.read_text() == str(folder):
        return
    progress(f"writing the peers' tables to {folder}")
    shutil.rmtree(folder, ignore_errors=True)
    iceberg = iceberg_session(spark, folder / "iceberg")
    for table, keys in tpch.SHARD_KEYS.items():
        schema = spark.table(f"hh.default.{table}").schema
        rows = spark.read.csv(str(tpch.csv_file(table, scale)), schema, header=True)
        rows.write.parquet(str(folder / table), compression="snappy")
        write_iceberg(iceberg.read.parquet(str(folder / table)), table, keys, buckets)
    stamp.write_text(str(folder))


@contextmanager
def open_sessions(workspace: Workspace, scale: float) -> Iterator[dict[str, SparkSession]]:
    """In each session, TPC-H's names are that contender's tables."""
    tables = {t: workspace.publish_exactly(tpch.csv_file(t, scale)) for t in tpch.SHARD_KEYS}
    buckets = tables["lineitem"]["keys"][0]["buckets"]
    folder = tpch.csv_file("lineitem", scale).with_name(f"spark-{ICEBERG_VERSION}-{buckets}")
    with open_spark(workspace) as spark:
        _write_peers(spark, folder, scale, buckets)
        parquet = spark.newSession()
        for table in tables:
            parquet.read.parquet(str(folder / table)).createTempView(table)
        iceberg = iceberg_session(spark, folder / "iceberg")
        spark.sql("USE hh.default")
        yield {OURS: spark, PARQUET: parquet, ICEBERG: iceberg}
