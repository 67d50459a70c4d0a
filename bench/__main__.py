"""Measures Hungry Hippos beside its peers, on TPC-H data and temporary four-node clusters."""

import argparse
import json
import os
import platform
import re
import signal
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

import duckdb

from bench import (
    growth,
    ingest,
    jobs,
    kernel_programs,
    limits,
    placement,
    publish,
    queries,
    reads,
    replication,
    spark_publish,
    spark_queries,
    sql_lookups,
    updates,
    upkeep,
    users,
)
from bench.results import Result
from bench.spark_peers import ICEBERG_VERSION
from bench.timing import progress
from bench.workspace import ROOT, Settings

LAST_REPORT = ROOT / "build/bench.json"

MEASURES: dict[str, Callable[[Settings], Iterator[Result]]] = {
    "publish": publish.measure,
    "lookups": reads.lookups,
    "scan": reads.full_scan,
    "queries": queries.measure,
    "sql-lookups": sql_lookups.measure,
    "scale": growth.scale,
    "append": growth.append,
    "compaction": upkeep.compaction,
    "upsert": updates.upsert,
    "upsert-scale": updates.upsert_scale,
    "updated-scan": updates.scan_after_updates,
    "ingest": ingest.measure,
    "jobs": jobs.measure,
    "many-nodes": placement.many_nodes,
    "node-down": placement.node_down,
    "replication": replication.measure,
    "users": users.measure,
    "idle": growth.idle,
    "limits": limits.measure,
    "kernels": kernel_programs.measure,
    # Last, because Spark's JVM stays until this program ends.
    "spark-keys": spark_queries.by_key,
    "spark-queries": spark_queries.all_22,
    "spark-publish": spark_publish.measure,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale factor; default: 1")
    parser.add_argument("--runs", type=int, help="timed runs of each; default: by measure")
    parser.add_argument(
        "--json", action="store_true", help="print JSON, as kept in build/bench.json"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"there is no measure {min(unknown)}; choose from {', '.join(MEASURES)}")
    if (arguments.runs is not None and arguments.runs < 1) or not arguments.scale > 0:
        parser.error("--runs and --scale must be above 0")
    return arguments


def conditions(arguments: argparse.Namespace) -> dict[str, object]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        **{
            peer: version(peer)
            for peer in ("duckdb", "chdb-core", "deltalake", "pyarrow", "pyspark")
        },
        "iceberg": ICEBERG_VERSION,
        "scale": arguments.scale,
    }


def main() -> None:
    arguments = parse_arguments()
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that the cluster is stopped.
        signal.signal(number, signal.default_int_handler)
    duckdb.execute("SET enable_progress_bar = false")
    if not arguments.json:
        print(", ".join(f"{name}: {value}" for name, value in conditions(arguments).items()))
        print("Medians, the least and the most, and each median over the baseline's.")
    results: list[Result] = []
    for name in arguments.measures or MEASURES:
        progress(f"measuring {name}")
        for result in MEASURES[name](Settings(arguments.scale, arguments.runs)):
            results.append(result)
            if not arguments.json:
                print(f"\n{result}", flush=True)
    report = json.dumps(conditions(arguments) | {"results": [r.to_json() for r in results]})
    LAST_REPORT.write_text(report + "\n")
    if arguments.json:
        print(report)
    elif len(arguments.measures) != 1:
        print("\nTargets", *(target for r in results for target in r.targets), sep="\n  ")


if __name__ == "__main__":
    main()
