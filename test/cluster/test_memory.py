"""A node's memory budget: what does not fit gets `busy`, and the node goes on."""

import io
import json
import socket
from contextlib import ExitStack, contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import running_cluster, wait_until
from routes import Routes, at_once, bearer, metrics, outcome, refused

MIB = 1 << 20
BUDGET = 512 * MIB
CELLS = 8


def cell(rank):
    return "x" * 10_000_000 + f"{rank:03}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two nodes. The table `long` has cells of 10 MB, all on one of them."""
    home = tmp_path_factory.mktemp("small") / "home"
    with running_cluster(home, 2, 'memory = "512MiB"\n') as cluster, cluster.connect() as db:
        ranks = [row * 5 % CELLS for row in range(CELLS)]
        rows = pa.table({"k": [1] * CELLS, "rank": ranks, "cell": [*map(cell, ranks)]})
        db.publish("long", rows, shard_by="k", buckets=1, replicas=1)
        db.publish("short", pa.table({"id": range(100)}))
        yield cluster


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


def held(api, url):
    return metrics(url, api.token)["hh_memory_bytes"]


def wait_until_free(api):
    wait_until(lambda: not any(held(api, url) for url in api.urls), "all memory is given back")


@contextmanager
def stalled_scans(api, url):
    """As many clients as fit, which ask for `long` and stop reading."""
    host, port = url.removeprefix("http://").split(":")
    body = json.dumps(api.pinned("long"))
    headers = bearer(api.token) | {"Content-Length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with ExitStack() as stack:
        # One at a time, so that none is left waiting, to give up later and free what it read ahead.
        for _ in range(BUDGET // len(cell(0))):
            client = stack.enter_context(socket.create_connection((host, int(port))))
            client.sendall(f"POST /v1/scan HTTP/1.1\r\n{head}\r\n{body}".encode())
            start = client.recv(1 << 14, socket.MSG_WAITALL)  # Of its first block, or a refusal.
            if b'"busy"' in start:
                break
        assert held(api, url) > BUDGET - 60 * MIB
        yield


def test_stalled_scans_stay_within_the_budget_and_small_reads_go_on(api):
    with ExitStack() as stack:
        for url in api.urls:  # One has the part, and the other fetches it.
            stack.enter_context(stalled_scans(api, url))
        long, short = api.pinned("long"), api.pinned("short")

        def attempt(work):
            return outcome(*work[0], **work[1])

        too_large = [((api.post, "/scan", url), long) for url in api.urls] + [
            ((api.upload, "uploaded", b"a\n1\n"), {}),
            ((api.post, "/tables/long/compact"), {"sort_by": ["rank"]}),
        ]
        assert at_once(attempt, too_large) == ["busy"] * len(too_large)
        for url in api.urls:
            assert held(api, url) <= BUDGET
            assert api.post("/scan", url, **short).num_rows == 100
    wait_until_free(api)
    assert api.upload("uploaded", b"a\n1\n")["rows"] == 1


def test_more_readers_than_fit_take_turns(api):
    pinned = api.pinned("long")
    counts = at_once(lambda url: api.post("/scan", url, **pinned).num_rows, api.urls * 14)
    assert counts == [CELLS] * 28
    wait_until_free(api)


def test_long_cells_are_sorted_within_the_budget(cluster, api):
    cluster.run("compact", "long", "--sort-by", "cell")
    rows = api.post("/scan", **api.pinned("long"))
    assert rows["rank"].to_pylist() == list(range(CELLS))
    assert all(value.as_py() == cell(rank) for rank, value in enumerate(rows["cell"]))
    wait_until_free(api)


def test_an_upload_that_outgrows_the_budget_is_ended(cluster, api):
    """A Parquet reader holds a page of each column."""
    file = io.BytesIO()
    columns = dict.fromkeys((f"c{n}" for n in range(64)), pa.array([cell(0)]))
    pq.write_table(pa.table(columns), file, compression="zstd", write_statistics=False)
    with refused("invalid") as caught:
        api.upload("wide", file.getvalue())
    assert "more than the node's memory of 512.0 MiB" in str(caught.value)
    assert "wide" not in cluster.run("ls").stdout.decode()
    wait_until_free(api)
