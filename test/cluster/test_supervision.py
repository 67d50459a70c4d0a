"""Full disks, clients that stall or vanish, and overload."""

import json
import signal
import socket
from contextlib import ExitStack, contextmanager

import pyarrow as pa
import pytest

from faulty_front import front_of
from harness import (
    assert_ids,
    assert_placed,
    full_disk,
    running_cluster,
    small_disk,
    wait_until,
    write_rows,
)
from routes import RefusedError, Routes, as_stream, get, metrics, outcome

SETTINGS = 'client-timeout-s = 3\nreceive-buffer = "8MiB"\n'
IN_USE = ["hh_open_transactions", "hh_open_attempts", "hh_receive_buffer_bytes"]
COLUMNS = [{"name": "id", "type": "int64"}]


@pytest.fixture(scope="module")
def wide_csv(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("wide") / "wide.csv", 100_000, padding=500)


@pytest.fixture(scope="module")
def api(tmp_path_factory, wide_csv):
    with running_cluster(tmp_path_factory.mktemp("strict") / "home", 2, SETTINGS) as cluster:
        flags = ["--shard-by", "a", "--buckets", 1, "--chunk-size", "256k"]
        cluster.run("publish", "wide", wide_csv, *flags)
        routes = Routes(cluster)
        routes.cluster = cluster
        yield routes


def total(api, name):
    return sum(metrics(url, api.token)[name] for url in api.urls)


def wait_until_idle(api):
    def idle():
        scrapes = len(api.urls)
        busy = total(api, "hh_http_running_requests") > scrapes
        return not busy and not any(total(api, name) for name in IN_USE)

    wait_until(idle, "the nodes hold nothing for any client")


@contextmanager
def raw_request(api, path, body, sent=None):
    """Sends a POST, or its first `sent` bytes, and then neither sends nor reads."""
    host, port = api.urls[0].removeprefix("http://").split(":")
    head = f"POST /v1{path} HTTP/1.1\r\nAuthorization: Bearer {api.token}\r\n"
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body[:sent])
        yield connection


def test_a_reader_that_takes_nothing_is_cut_off(api):
    with raw_request(api, "/scan", json.dumps(api.pinned("wide")).encode()) as reader:
        assert reader.recv(12) == b"HTTP/1.1 200"
        assert metrics(api.urls[0], api.token)["hh_http_running_requests"] == 2
        assert_ids(api.cluster.scan("wide", "--columns", "id"), 100_000)
        wait_until_idle(api)
        with reader.makefile("rb") as rest:
            assert b"hh.end" not in rest.read()
    assert (
        metrics(api.urls[0], api.token)["hh_http_requests_total", "POST /v1/scan", "unavailable"]
        == 1
    )


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "vanished"])
def test_a_publisher_s_transaction_and_files_go_with_it(api, table, wide_csv, how):
    cluster = api.cluster
    before, abandoned = cluster.files(), total(api, "hh_abandoned_transactions_total")
    flags = ["--shard-by", "a", "--chunk-size", "16k", "--slice-size", "64k"]
    with cluster.start("publish", table, wide_csv, *flags) as publisher:
        wait_until(lambda: cluster.files() > before, "parts are being written")
        publisher.send_signal(how)
        wait_until(lambda: cluster.files() == before, "they are gone")
        wait_until_idle(api)
    assert total(api, "hh_abandoned_transactions_total") == abandoned + 1
    assert f"default.{table}" not in cluster.tables()


def test_a_silent_writer_over_http_is_aborted(api, table):
    before = api.cluster.files()
    transaction = api.open(table, columns=COLUMNS)
    attempt = api.attempt(transaction, pa.table({"id": [1]}))
    assert api.cluster.files() > before
    wait_until(lambda: api.cluster.files() == before, "its files are gone")
    with pytest.raises(RefusedError, match="has ended"):
        api.post(f"{transaction}/commit", attempts=[attempt])
    wait_until_idle(api)


def test_an_import_s_transaction_outlasts_a_slow_part(api, table, tmp_path):
    cluster, abandoned = api.cluster, total(api, "hh_abandoned_transactions_total")
    cluster.run("publish", f"{table}_source", "-", stdin=b"id\n0\n")
    cluster.run("export", f"{table}_source", tmp_path)

    def outwait_a_silent_transaction():
        api.open(f"{table}_silent", columns=COLUMNS)
        wait_until(lambda: total(api, "hh_abandoned_transactions_total") > abandoned, "one ends")

    with front_of(api.urls[0]) as front:
        front.before["parts"] = outwait_a_silent_transaction
        cluster.run("import", table, tmp_path, env={"HH_URL": front.url, "HH_TOKEN": api.token})
    assert total(api, "hh_abandoned_transactions_total") == abandoned + 1
    assert_ids(cluster.scan(table), 1)
    wait_until_idle(api)


def test_rows_beyond_the_receive_buffer_get_busy(api, table, tmp_path):
    rows = pa.table({"id": range(100_000)})
    csv = write_rows(tmp_path / "rows.csv", 20_000)
    only_node1 = {"HH_URL": api.urls[0], "HH_TOKEN": api.token}
    flags = ["--chunk-size", "100k"]
    with ExitStack() as stack:

        def refusal_while_full(send):
            """The stalled upload is cut off after a few seconds, so a slow machine tries again."""
            for _ in range(10):
                wait_until(lambda: total(api, "hh_receive_buffer_bytes") == 0, "it is empty")
                stack.enter_context(raw_request(api, "/attempts/0/rows", bytes(8 << 20), sent=10))
                wait_until(lambda: total(api, "hh_receive_buffer_bytes") > 0, "it is full")
                if refusal := send():
                    return refusal
            return ""

        def over_http():
            with pytest.raises(RefusedError) as refused:
                api.send("POST", "/attempts/0/rows", as_stream(rows))
            assert api.send("GET", "/tables"), "small requests must still be answered"
            return str(refused.value) if "busy" in str(refused.value) else None

        def over_frames():
            return api.cluster.run(
                "publish", f"{table}_2", csv, *flags, env=only_node1, status=None
            )

        assert "receive-buffer of 8" in refusal_while_full(over_http)
        assert "busy" in refusal_while_full(lambda: (r := over_frames()).returncode and r.stderr)
    wait_until_idle(api)
    api.cluster.run("publish", table, csv, *flags)
    assert_ids(api.cluster.scan(table), 20_000)


def test_requests_beyond_the_limit_get_busy_but_idle_connections_make_room(api, table):
    host, port = api.urls[0].removeprefix("http://").split(":")
    long_poll = f"GET /v1/events?after={api.last_event()}&wait_s=30 HTTP/1.1\r\n"
    long_poll += f"Authorization: Bearer {api.token}\r\n\r\n"
    with ExitStack() as stack:

        def connect():
            return stack.enter_context(socket.create_connection((host, int(port)), timeout=30))

        for _ in range(300):
            connect()
        assert api.send("GET", "/tables")

        def is_busy():
            for _ in range(20):
                connect().sendall(long_poll.encode())
            return outcome(api.send, "GET", "/tables") == "busy"

        wait_until(is_busy, "the node is at its limit")
        assert get(api.urls[0], "/health").status == 200
        assert_ids(api.cluster.scan("wide", "--columns", "id"), 100_000)
    only_node2 = {"HH_URL": api.urls[1], "HH_TOKEN": api.token}
    api.cluster.run("publish", table, "-", stdin=b"id\n0\n", env=only_node2)  # It ends the polls.
    wait_until(lambda: outcome(api.send, "GET", "/tables") == "done", "it has room again")


def test_a_full_disk_fails_the_write_and_leaves_reads_working(tmp_path, rows_csv):
    data = tmp_path / "home/node1/data"
    with small_disk(data, "32m") as mounted:
        if not mounted:
            pytest.skip("this user cannot mount a file system")
        with running_cluster(tmp_path / "home", nodes=2) as cluster:
            cluster.run("publish", "t", rows_csv, "--shard-by", "a")
            more = write_rows(tmp_path / "more.csv", 5000, first=5000)
            url, before = cluster.nodes()["node1"]["url"], cluster.files()
            with full_disk(data):
                refusal = cluster.run("publish", "t", more, status=1).stderr
                assert "node1 cannot write" in refusal and "No space left" in refusal
                assert metrics(url, cluster.token)["hh_disk_free_bytes"] == 0
                wait_until(lambda: cluster.files() == before, "nothing is left of it")
                cluster.run("down")
                cluster.run("up")
                cluster.run("node", "stop", "node2")
                assert_ids(cluster.scan("t"), 5000)
            cluster.run("up")
            cluster.run("publish", "t", more)
            assert_ids(assert_placed(cluster, "t"), 10_000)
