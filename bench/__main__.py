"""Measures Hungry Hippos beside its peers, on TPC-H data and a temporary four-node cluster."""

import argparse
import json
import os
import platform
import re
import signal
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb

from bench import publish
from bench.timing import Result
from bench.workspace import Workspace, open_workspace

MEASURES: dict[str, Callable[[Workspace], Iterator[Result]]] = {"publish": publish.measure}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale factor; default: 1")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each; default: 5")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"there is no measure {min(unknown)}; choose from {', '.join(MEASURES)}")
    if arguments.runs < 1 or not arguments.scale > 0:
        parser.error("--runs and --scale must be above 0")
    return arguments


def conditions(arguments: argparse.Namespace) -> dict[str, object]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "duckdb": duckdb.__version__,
        "scale": arguments.scale,
        "runs": arguments.runs,
    }


def main() -> None:
    arguments = parse_arguments()
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that the cluster is stopped.
        signal.signal(number, signal.default_int_handler)
    duckdb.execute("SET enable_progress_bar = false")
    with open_workspace(arguments.scale, arguments.runs) as workspace:
        names = arguments.measures or MEASURES
        results = [result for name in names for result in MEASURES[name](workspace)]
    if arguments.json:
        print(json.dumps(conditions(arguments) | {"results": [r.to_json() for r in results]}))
    else:
        print(", ".join(f"{name}: {value}" for name, value in conditions(arguments).items()))
        print("Medians, then the least and the most.", *results, sep="\n\n")


if __name__ == "__main__":
    main()
