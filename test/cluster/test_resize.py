"""Adding and removing nodes, and resharding, while clients go on."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import assert_ids, assert_placed, is_running, running_cluster, wait_until, write_rows

BATCH = 50


@pytest.fixture
def loaded(tmp_path, large_csv):
    with running_cluster(tmp_path / "home") as cluster:
        cluster.run("publish", "t", large_csv, "--shard-by", "a,b", "--buckets", 8)
        cluster.run("alter", "t", "--auto-compact", "off")  # A new node has the default settings.
        yield cluster


@contextmanager
def traffic(cluster, table, folder):
    """Appends and scans without pause. Gives a list whose last entry is the row count."""
    counts, stop = [5000], threading.Event()

    def append():
        while not stop.is_set() or len(counts) < 2:
            cluster.run("publish", table, write_rows(folder / "more.csv", BATCH, first=counts[-1]))
            counts.append(counts[-1] + BATCH)
            stop.wait(0.2)

    def scan():
        while not stop.wait(0.05):
            acknowledged = counts[-1]
            rows = cluster.scan(table, "--columns", "id")
            assert rows.num_rows >= acknowledged and rows.num_rows % BATCH == 0
            assert_ids(rows, rows.num_rows)

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(append), pool.submit(scan)]
        try:
            yield counts
        finally:
            stop.set()
        for client in clients:
            client.result()


def test_a_joiner_gets_its_share_and_little_else_moves(loaded):
    plan = loaded.json("node", "add", "--weight", 1.5)
    status = loaded.json("status", "--wait", 60)
    assert_ids(assert_placed(loaded, "t"), 5000)
    [joiner] = [node for node in status["nodes"] if node["name"] == plan["name"] == "node5"]
    assert joiner["weight"] == 1.5
    assert 0 < joiner["bytes"] <= status["repair"]["bytes_moved"] <= 1.3 * joiner["bytes"]
    assert status["repair"]["bytes_left"] == 0 < plan["repair"]["least_bytes_left"]


def test_two_join_and_two_leave_under_traffic(loaded, tmp_path):
    leavers = {name: loaded.nodes()[name]["pid"] for name in ("node1", "node3")}
    with traffic(loaded, "t", tmp_path) as counts, ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: loaded.run("node", "add"), range(2)))
        list(pool.map(lambda name: loaded.run("node", "remove", name), leavers))
        wait_until(lambda: not any(map(is_running, leavers.values())), "both have left", 90)
    loaded.run("status", "--wait", 60)
    assert_ids(assert_placed(loaded, "t"), counts[-1])
    loaded.run("down")
    loaded.run("up")
    assert list(loaded.nodes()) == ["node2", "node4", "node5", "node6"]
    assert loaded.scan("t", "--version", 1).num_rows == 5000


def test_a_dead_node_can_be_removed_and_stays_out(loaded):
    loaded.run("node", "stop", "node2")
    loaded.run("node", "remove", "node2")
    loaded.run("status", "--wait", 60)
    loaded.run("up")
    assert list(loaded.nodes()) == ["node1", "node3", "node4"]
    assert all(len(part["copies"]) == 2 for part in loaded.json("parts", "t"))
    assert_ids(loaded.scan("t"), 5000)


def test_a_leaver_with_the_only_copy_stays_until_it_has_handed_it_over(loaded, large_csv):
    loaded.run("publish", "single", large_csv, "--shard-by", "a", "--replicas", 1)
    loaded.run("node", "stop", "node2")
    loaded.run("node", "remove", "node2")
    loaded.run("status", "--wait", 5, status=1)
    assert loaded.nodes()["node2"]["state"] == "leaving"
    loaded.run("node", "start", "node2")
    loaded.run("status", "--wait", 60)
    assert_ids(assert_placed(loaded, "single"), 5000)


def test_a_dropped_table_keeps_no_node_from_leaving(loaded, rows_csv):
    loaded.run("publish", "wide", rows_csv, "--replicas", 4)
    assert "keeps 4 replicas" in loaded.run("node", "remove", "node2", status=1).stderr
    loaded.run("drop", "wide")
    loaded.run("node", "remove", "node2")
    assert len(loaded.json("status", "--wait", 60)["nodes"]) == 3


def test_moves_are_throttled_and_show_progress(tmp_path, large_csv):
    with running_cluster(tmp_path / "home", nodes=3, settings='repair-rate = "1KiB"\n') as cluster:
        for _ in range(5):  # A node pauses only after the first four parts that it fetches.
            cluster.run("publish", "t", large_csv, "--shard-by", "a,b", "--buckets", 64)
        plan = cluster.json("node", "remove", "node3")["repair"]
        wait_until(lambda: cluster.json("status")["repair"]["bytes_moved"] > 0, "parts move")
        assert cluster.json("status")["repair"]["bytes_moved"] < plan["bytes_left"] / 2
        assert b"left to move" in cluster.run("status").stdout
        assert "keeps 2 replicas" in cluster.run("node", "remove", "node2", status=1).stderr
        assert "no node 'nope'" in cluster.run("node", "remove", "nope", status=1).stderr


def test_resharding_under_traffic_is_one_commit(loaded, tmp_path):
    with traffic(loaded, "t", tmp_path) as counts:
        wait_until(lambda: len(counts) > 2, "appends are under way")
        result = loaded.json("reshard", "t", "--shard-by", "c,d,a", "--buckets", 2)
    table = loaded.json("describe", "t")
    assert [(key["column"], key["buckets"]) for key in table["keys"]] == [(k, 2) for k in "cda"]
    assert (table["replicas"], table["version"]) == (3, len(counts) + 2)
    assert_ids(assert_placed(loaded, "t"), counts[-1])
    before, after = (loaded.scan("t", "--version", result["version"] - back) for back in (1, 0))
    assert before.sort_by("id") == after.sort_by("id")


def test_reshard_keeps_what_it_is_not_told_to_change(own_cluster, table, rows_csv):
    own_cluster.run("publish", table, rows_csv, "--shard-by", "d", "--buckets", 1, "--replicas", 3)
    assert "hh reshard" in own_cluster.json("describe", table)["advice"][0]
    with own_cluster.without("node4"):
        assert own_cluster.json("reshard", table, "--sharding", "frequency")["changed"]
    assert not own_cluster.json("reshard", table)["changed"]
    described = own_cluster.json("describe", table)
    [key] = described["keys"]
    assert (key["column"], key["buckets"], described["replicas"]) == ("d", 8, 3)
    assert key["pins"] > 0 and not described["advice"]
    own_cluster.run("status", "--wait", 60)
    assert_ids(assert_placed(own_cluster, table), 5000)
    assert "nope" in own_cluster.run("reshard", table, "--shard-by", "nope", status=1).stderr
