"""The HTTP API, as a client without any library of ours would use it."""

import json
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import quote, urlencode

import pyarrow as pa
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import TIMEOUT_S


class RefusedError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code = error["code"]


@dataclass
class Reply:
    status: int
    headers: dict
    text: str


def connect(url, ca_file=None):
    scheme, address = url.split("://")
    if scheme == "http":
        return closing(HTTPConnection(address, timeout=TIMEOUT_S))
    context = ssl.create_default_context(cafile=ca_file)
    return closing(HTTPSConnection(address, timeout=TIMEOUT_S, context=context))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def get(url, path, headers=None):
    with connect(url) as connection:
        connection.request("GET", path, headers=headers or {})
        reply = connection.getresponse()
        return Reply(reply.status, dict(reply.headers), reply.read().decode())


def metrics(url, token):
    """As Prometheus's own parser reads them. A sample with labels has their values in its key."""
    return {
        (sample.name, *sample.labels.values()) if sample.labels else sample.name: sample.value
        for family in text_string_to_metric_families(get(url, "/metrics", bearer(token)).text)
        for sample in family.samples
    }


@contextmanager
def refused(code):
    with pytest.raises(RefusedError) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def outcome(action, *arguments, **options):
    """The code of its refusal, or "done"."""
    try:
        action(*arguments, **options)
    except RefusedError as error:
        return error.code
    return "done"


def at_once(work, items):
    """The results of `work` for each item, in threads that start together."""
    start = threading.Barrier(len(items))

    def run(item):
        start.wait()
        return work(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(run, items))


def path_of(*segments):
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)


def as_stream(rows, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write(rows)
    return sink.getvalue().to_pybytes()


class Routes:
    def __init__(self, cluster, ca_file=None):
        self.token = cluster.token
        self.ca_file = ca_file
        self.urls = [node["url"] for node in cluster.nodes().values()]

    @contextmanager
    def reply_to(self, method, path, body, url):
        with connect(url or self.urls[0], self.ca_file) as connection:
            connection.request(method, "/v1" + path, body, bearer(self.token))
            reply = connection.getresponse()
            if reply.status != 200:
                raise RefusedError(json.load(reply)["error"])
            with reply:
                yield reply

    def send(self, method, path, body=b"", url=None):
        with self.reply_to(method, path, body, url) as reply:
            if "arrow" in reply.headers["Content-Type"]:
                return self.read_rows(reply)
            return json.load(reply)

    def hold(self, table_id, version, url=None):
        """Holds a version for the length of a `with` block."""
        body = json.dumps({"table_id": table_id, "version": version})
        return self.reply_to("POST", "/holds", body, url)

    def last_event(self):
        return self.send("GET", "/events?limit=1")["last"]

    def post(self, path, url=None, **fields):
        return self.send("POST", path, json.dumps(fields), url)

    def put(self, path, **fields):
        return self.send("PUT", path, json.dumps(fields))

    @staticmethod
    def read_rows(reply):
        reader = pa.ipc.open_stream(reply)
        batches = []
        for batch, metadata in reader.iter_batches_with_custom_metadata():
            batches.append(batch)
            if metadata and b"hh.error" in metadata:
                raise RefusedError(json.loads(metadata[b"hh.error"]))
        rows = pa.Table.from_batches(batches, reader.schema)
        totals = json.loads(metadata[b"hh.end"])
        assert totals["rows"] == rows.num_rows
        return rows

    def open(self, table, **fields):
        return (
            "/transactions/" + self.post(f"/tables/{table}/transactions", **fields)["transaction"]
        )

    def attempt(self, transaction, rows, slice=0, url=None):
        """Sends and finishes one."""
        begun = self.post(f"{transaction}/attempts", url, slice=slice)
        self.send("POST", f"/attempts/{begun['attempt']}/rows", as_stream(rows), begun["urls"][-1])
        self.post(f"{transaction}/attempts/{begun['attempt']}/finish", url, rows=rows.num_rows)
        return begun["attempt"]

    def write(self, table, rows, **fields):
        transaction = self.open(table, **fields)
        return self.post(f"{transaction}/commit", attempts=[self.attempt(transaction, rows)])

    def upload(self, table, body, **query):
        path = f"{path_of('tables', table, 'upload')}?{urlencode(query, quote_via=quote)}"
        with self.reply_to("POST", path, body, None) as reply:
            *_, last = map(json.loads, reply)
        if "error" in last:
            raise RefusedError(last["error"])
        return last["result"]

    def pinned(self, table, **fields):
        plan = self.post(f"/tables/{table}/plan", **fields)
        parts = [part for partition in plan["partitions"] for part in partition["parts"]]
        return {"table_id": plan["table_id"], "version": plan["version"], "parts": parts}
