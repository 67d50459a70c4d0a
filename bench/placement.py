"""Where sorted copies go: how evenly they fill a large cluster, and what losing a node costs."""

import random
import shutil
import statistics
import time
from collections.abc import Iterator

import hippos
from bench import tpch
from bench.reads import lookup_times, scan_seconds
from bench.results import Result, Samples, at_most
from bench.timing import progress
from bench.workspace import Settings, Workspace, open_workspace

MANY_NODES = 32
LOOKUPS = 40
LOST = "node2"


def _newest_manifest_bytes(workspace: Workspace) -> int:
    manifests = [path.stat() for path in workspace.home.glob("node1/data/tables/*/manifests/*")]
    return max(manifests, key=lambda each: each.st_mtime_ns).st_size


def many_nodes(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    with open_workspace(nodes=MANY_NODES) as workspace:
        workspace.settle(workspace.publish("lineitem", csv))
        manifests = [f"the compaction {_newest_manifest_bytes(workspace):,}"]
        workspace.hh("vacuum", "lineitem", "--retain", "0")
        workspace.check_table("lineitem", csv)
        held = [node["bytes"] / 1e6 for node in workspace.hh_json("status")["nodes"]]
        table = workspace.hh_json("describe", "lineitem")
        workspace.publish("lineitem", workspace.first_rows(csv, 1000))
        manifests.append(f"the append {_newest_manifest_bytes(workspace):,}")
        appended = workspace.hh_json("describe", "lineitem")["files"] - table["files"]
    targets = [
        at_most(1.3, "the fullest node, against the mean", max(held) / statistics.mean(held)),
        at_most(table["replicas"], "files of a 1,000-row append", appended, ""),
    ]
    copies = table["stored_bytes"] / table["bytes"]
    notes = [f"{table['files']:,} files hold {copies:.2f} times the bytes of one copy."]
    notes.append(f"Bytes of manifest: {', '.join(manifests)}.")
    yield Result(f"lineitem on {MANY_NODES} nodes", "MB", {"a node": held}, targets, notes)


def node_down(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    values = random.Random(1).sample(range(1, int(200_000 * settings.scale)), LOOKUPS)
    lookups: Samples = {}
    seconds: Samples = {}
    with open_workspace() as workspace, hippos.connect() as db:
        workspace.settle(workspace.publish("lineitem", csv))
        workspace.hh("vacuum", "lineitem", "--retain", "0")
        rows = db.table("lineitem").describe()["rows"]

        def measure(state: str) -> None:
            progress(state)
            lookups[state] = lookup_times(db, "l_partkey", values)
            seconds[f"a full scan, {state}"] = [scan_seconds(db.table("lineitem"), rows)]

        measure("all up")
        workspace.hh("node", "stop", LOST)
        measure("one down, at first")
        measure("one down, later")
        shutil.rmtree(workspace.home / LOST / "data")
        start = time.perf_counter()
        workspace.hh("up")
        workspace.hh("status", "--wait", "3600")
        seconds["filling that node's emptied disk"] = [time.perf_counter() - start]
        workspace.check_table("lineitem", csv)
    yield Result("all rows of one l_partkey", "ms", lookups, baseline="all up")
    yield Result("with a node down", "s", seconds, baseline="a full scan, all up")
