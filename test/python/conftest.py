"""A stand-in for a cluster, which can fail in ways that a real one is hard to catch at.

It holds one table, default.t, in three parts. It records filters and does not apply them.
"""

import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos

COLUMNS = [
    ("k", "int64", pa.int64()),
    ("s", "string", pa.string()),
    ("f", "float64", pa.float64()),
    ("d", "decimal(30,2)", pa.decimal128(30, 2)),
    ("day", "date", pa.date32()),
    ("ts", "timestamp", pa.timestamp("us")),
    ("tz", "timestamptz", pa.timestamp("us", "UTC")),
]
SCHEMA = pa.schema(
    pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})
    for number, (name, _, kind) in enumerate(COLUMNS, 1)
)
ROWS = pa.table(
    [
        range(30),
        [None if i % 7 == 0 else f"it's {i % 4}" for i in range(30)],
        [float("nan") if i % 10 == 5 else i / 4 for i in range(30)],
        *[range(30)] * 4,
    ],
    schema=SCHEMA,
)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, body, status=200):
        self.server.cluster.projects.append((self.path, self.headers["X-HH-Project"]))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def columns(self, names=None):
        every = {n: {"id": i, "name": n, "type": t} for i, (n, t, _) in enumerate(COLUMNS, 1)}
        return [every[name] for name in (every if names is None else names)]

    def do_GET(self):
        if self.path == "/v1/cluster":
            return self.send({"id": "fake"})
        if self.path == "/v1/tables":
            return self.send([{"name": "default.t"}])
        if self.path.lower() != "/v1/tables/default.t":
            return self.send({"error": {"code": "not_found", "message": "no such table"}}, 404)
        table = {"name": "default.t", "id": "1", "version": 1, "keys": [{"column": "k"}]}
        return self.send(
            table | {"bytes": 0, "columns": self.columns(), "acting_project": "default"}
        )

    def do_OPTIONS(self):
        self.server.cluster.requests.append(("probe", self.server.name))
        self.server.thawed.wait()
        self.send({})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.rpartition("/")[2]
        self.server.cluster.requests.append((route, request))
        if route == "holds":
            self.server.thawed.wait()
            self.send(b"{}\n")
            self.rfile.read(1)  # Until the client lets go.
            return
        self.server.thawed.wait()
        while len(self.server.cluster.asked("probe")) < self.server.slow_for_probes:
            time.sleep(0.005)
        self.send(getattr(self, route)(request))

    def plan(self, request):
        urls = self.server.cluster.urls
        order = {} if self.server.is_old else {"urls": list(urls.values())}
        return {
            "table": "default.t",
            "table_id": "1",
            "version": 1,
            "acting_project": "default",
            "by": None,
            "parts_total": 3,
            "columns": self.columns(request.get("columns")),
            "partitions": [
                {"parts": p, "rows": 0, "bytes": 0} | order for p in (["0", "1"], ["2"])
            ],
            "urls": urls,
        }

    def end(self, **more):
        costs = ["parts_read", "blocks_read", "bytes_read", "bytes_between_nodes"]
        return dict.fromkeys(costs, 0) | {"node": self.server.name} | more

    def scan(self, request):
        rows = ROWS.select(request["columns"])
        start = int(request.get("resume", "after 0").split()[1])
        batches = [
            rows.slice(int(part) * 10 + i, 1).to_batches()[0]
            for part in request["parts"]
            for i in range(10)
        ][0 if self.server.is_old else start : request.get("limit")]
        sink = io.BytesIO()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            for sent, batch in enumerate(batches[: self.server.cut_after], start + 1):
                marks = {"hh.part": "0"} if self.server.is_old else {"hh.resume": f"after {sent}"}
                writer.write_batch(batch, custom_metadata=marks)
            if self.server.cut_after is None or self.server.cut_after > len(batches):
                end = json.dumps(self.end(rows=len(batches) + self.server.miscount))
                empty = rows.to_batches()[0].slice(0, 0)
                writer.write_batch(empty, custom_metadata={"hh.end": end})
        return sink.getvalue()

    def ranges(self, request):
        body = b""
        for part in request["parts"][: self.server.cut_after]:
            # Only ids tell the columns apart.
            renamed = pa.schema(field.with_name(f"old {field.name}") for field in SCHEMA)
            sink = io.BytesIO()
            pq.write_table(pa.table(ROWS.slice(int(part) * 10, 10).columns, schema=renamed), sink)
            data = sink.getvalue()
            line = {"part": part, "size": len(data), "ranges": [[0, 9], [9, len(data) - 9]]}
            body += json.dumps(line).encode() + b"\n" + data
        if self.server.cut_after is None:
            body += json.dumps({"end": self.end()}).encode() + b"\n"
        return body


class FakeCluster:
    rows = ROWS

    def __init__(self):
        self.requests = []
        self.projects = []  # Each request's path, and the project that it acted in.
        self.nodes = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        self.urls = {}
        for name, node in zip("ab", self.nodes, strict=True):
            node.name, node.cluster, node.cut_after, node.miscount = name, self, None, 0
            node.slow_for_probes, node.thawed, node.is_old = 0, threading.Event(), False
            node.thawed.set()
            self.urls[name] = f"http://127.0.0.1:{node.server_port}"
            threading.Thread(target=node.serve_forever, args=[0.005]).start()

    def use_tls(self, context):
        """Call it before the first request."""
        for name, node in zip("ab", self.nodes, strict=True):
            # The descriptor stays the same, so the thread that is waiting on it carries on.
            node.socket = context.wrap_socket(node.socket, server_side=True)
            self.urls[name] = self.urls[name].replace("http:", "https:")

    def asked(self, route):
        return [request for name, request in self.requests if name == route]


@pytest.fixture
def fake(monkeypatch, tmp_path):
    cluster = FakeCluster()
    monkeypatch.setenv("HH_HOME", str(tmp_path))
    monkeypatch.setenv("HH_URL", ",".join(cluster.urls.values()))
    monkeypatch.setenv("HH_TOKEN", "token")
    monkeypatch.delenv("HH_PROJECT", raising=False)
    yield cluster
    for node in cluster.nodes:
        node.slow_for_probes = 0
        node.thawed.set()
        node.shutdown()
        node.server_close()


@pytest.fixture
def db(fake):
    with hippos.connect() as database:
        yield database
