"""Work that would take any amount of memory or time if nothing bounded it, at two sizes."""

import json
import re
import resource
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import hippos
from bench.results import Result, Samples, at_most, ratio, under
from bench.timing import expect_equal, progress
from bench.workspace import Settings, Workspace, open_workspace

FACTORS = (1, 10)
CELL_BYTES = 10_000_000
# The default budget, the write buffer, and what the program and its threads need besides.
NODE_LIMIT_MIB = 2048 + 256 + 512


def _resident_mib(node_pids: list[int]) -> float:
    """Of the largest node, with the processes that read its uploads."""
    kib = dict.fromkeys(node_pids, 0)
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            fields = dict(re.findall(r"(?m)^(Pid|PPid|VmRSS):\s*(\d+)", path.read_text()))
            for pid in kib.keys() & {int(fields["Pid"]), int(fields["PPid"])}:
                kib[pid] += int(fields.get("VmRSS", 0))
    return max(kib.values()) / 1024


class Node:
    """Of a new cluster of two. Requests go to the first, and memory is that of the larger."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.pids = list(workspace.node_pids().values())
        self.address = workspace.urls()[0].removeprefix("http://")

    def send(self, path: str, body: bytes) -> HTTPConnection:
        token = self.workspace.token_file.read_text().strip()
        connection = HTTPConnection(self.address)
        connection.request("POST", f"/v1{path}", body, {"Authorization": f"Bearer {token}"})
        return connection

    def post(self, path: str, body: bytes) -> HTTPResponse:
        return self.send(path, body).getresponse()

    @contextmanager
    def peak_into(self, samples: Samples, name: str) -> Iterator[None]:
        done = threading.Event()
        seen = [_resident_mib(self.pids)]

        def watch() -> None:
            while not done.wait(0.2):
                seen.append(_resident_mib(self.pids))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
        samples[name] = [max(seen)]


@contextmanager
def _new_node() -> Iterator[Node]:
    with open_workspace(nodes=2) as workspace:
        yield Node(workspace)


@contextmanager
def _peak_of_program(folder: Path, samples: Samples, name: str) -> Iterator[list[str | Path]]:
    """Gives the command to run it under."""
    report = folder / "peak-kib"
    yield ["time", "--format=%M", "--output", report]
    samples[name] = [int(report.read_text()) / 1024]


def _run_duckdb(query: str, folder: Path, samples: Samples, name: str) -> None:
    copy = f"SET enable_progress_bar = false; COPY ({query}) TO 'duckdb.parquet'"
    with _peak_of_program(folder, samples, name) as wrapper:
        program = [sys.executable, "-c", f"import duckdb; duckdb.execute({copy!r})"]
        subprocess.run([*wrapper, *program], cwd=folder, check=True)


def _memory_result(title: str, peaks: Samples, ours: str, notes: list[str]) -> Result:
    """`ours` begins the names of the node's two peaks."""
    small, large = (name for name in peaks if name.startswith(ours))
    target = under(NODE_LIMIT_MIB, f"{title}, {large}", peaks[large][0], " MiB")
    return Result(f"peak memory: {title}", "MiB", peaks, [target], notes, baseline=small)


def _dictionary() -> Result:
    peaks: Samples = {}
    for rows in (5000 * factor for factor in FACTORS):
        progress(f"publishing one long value in {rows:,} rows")
        with _new_node() as node:
            workspace, file = node.workspace, node.workspace.folder / "coded.parquet"
            values = pa.DictionaryArray.from_arrays([0] * rows, ["x" * (1 << 20)])
            pq.write_table(pa.table({"id": range(rows), "value": values}), file, store_schema=False)
            with node.peak_into(peaks, f"node and upload, {rows:,} rows"):
                *_, last = node.post("/tables/uploaded/upload", file.read_bytes())
            expect_equal(
                f"the rows in {last!r}", json.loads(last).get("result", {}).get("rows"), rows
            )
            if rows == 5000:
                with _peak_of_program(workspace.folder, peaks, "hh publish, 5,000 rows") as wrapper:
                    workspace.hh("publish", "t", file, wrapper=wrapper)
    return _memory_result("a Parquet dictionary's 1 MiB value in every row", peaks, "node", [])


def _long_cells(count: int) -> pa.RecordBatchReader:
    """They differ only at the end, so that a sort has to keep all of each."""
    schema = pa.schema({"k": pa.int64(), "rank": pa.int64(), "cell": pa.string()})
    ranks = (row * 37 % count for row in range(count))
    rows = (pa.record_batch([[1], [r], ["x" * CELL_BYTES + f"{r:04}"]], schema) for r in ranks)
    return pa.RecordBatchReader.from_batches(schema, rows)


@contextmanager
def _node_with_long_cells(count: int) -> Iterator[Node]:
    with open_workspace(nodes=2) as workspace:
        with hippos.connect() as db:
            db.publish("long", _long_cells(count), shard_by="k", buckets=1)
            db.table("long").alter(auto_compact=False)
        workspace.hh("down")  # So that what the publish took is not counted.
        workspace.hh("up")
        yield Node(workspace)


def _stalled_scans() -> Result:
    peaks: Samples = {}
    notes = []
    for count in (24 * factor for factor in FACTORS):
        progress(f"stalling {count} scans")
        with _node_with_long_cells(24) as node, ExitStack() as stack:
            plan = json.load(node.post("/tables/long/plan", b"{}"))
            parts = [part for each in plan["partitions"] for part in each["parts"]]
            scan = {"table_id": plan["table_id"], "version": plan["version"], "parts": parts}
            with node.peak_into(peaks, f"node, {count} scans"):
                clients = [node.send("/scan", json.dumps(scan).encode()) for _ in range(count)]
                for client in clients:
                    stack.callback(client.close)
                time.sleep(30)  # Each has had its turn by then, and none has timed out.
            busy = sum(b'"busy"' in client.sock.recv(4096) for client in clients)
            notes.append(f"{busy} of {count} got `busy`.")
    return _memory_result("scans of 10 MB cells whose clients read nothing", peaks, "node", notes)


def _sort() -> Result:
    peaks: Samples = {}
    notes = []
    for count in (60 * factor for factor in FACTORS):
        progress(f"sorting {count} cells")
        with _node_with_long_cells(count) as node, hippos.connect() as db:
            start = time.perf_counter()
            with node.peak_into(peaks, f"node, {count} cells"):
                node.workspace.hh("compact", "long", "--sort-by", "cell")
            notes.append(f"{count} cells took {time.perf_counter() - start:.0f} s.")
            ranks = db.table("long").scan(columns=["rank"]).read_all()["rank"].to_pylist()
            expect_equal("the order", ranks, list(range(count)))
            if count == 60:
                files = [str(copies[0]) for copies in node.workspace.copies("long")]
                query = f"FROM read_parquet({files}) ORDER BY cell DESC"
                _run_duckdb(query, node.workspace.folder, peaks, f"DuckDB, {count} cells")
    return _memory_result("sorting by cells of 10 MB", peaks, "node", notes)


def _json_body(node: Node) -> Result:
    times: Samples = {}
    for count in (160_000 * factor for factor in FACTORS):
        body = b'{"columns": [' + b",".join([b"{}"] * count) + b"]}"
        for _ in range(5):
            start = time.perf_counter()
            expect_equal("the status", node.post("/tables/t/transactions", body).status, 400)
            times.setdefault(f"{count:,} objects", []).append(time.perf_counter() - start)
    small, large = times
    target = at_most(20, "ten times the objects, time", ratio(times, large, small))
    return Result("refusing a JSON body of empty objects", "s", times, [target], baseline=small)


def _idle_connections(node: Node) -> Result:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    host, port = node.address.split(":")
    times: Samples = {}
    for count in (270 * factor for factor in FACTORS):
        with ExitStack() as stack:
            for _ in range(count):
                stack.enter_context(socket.create_connection((host, int(port))))
            for _ in range(21):
                start = time.perf_counter()
                probe = HTTPConnection(node.address)
                probe.request("GET", "/health")
                expect_equal("/health", probe.getresponse().status, 200)
                times.setdefault(f"{count:,} idle", []).append(1000 * (time.perf_counter() - start))
    return Result("/health beside idle connections", "ms", times, baseline=next(iter(times)))


def measure(_: Settings) -> Iterator[Result]:
    yield _dictionary()
    yield _stalled_scans()
    yield _sort()
    with _new_node() as node:
        yield _json_body(node)
        yield _idle_connections(node)
