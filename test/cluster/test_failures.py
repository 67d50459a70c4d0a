import json
import os
import time
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos
from harness import TIMEOUT_S, assert_ids, kill, wait_until, write_rows

NODES = ["node1", "node2", "node3", "node4"]
MANY = 300_000
QUERY = "select b, count(*), sum(id) from steady where a < 500 group by b order by b"


@pytest.fixture(scope="module")
def steady(own_cluster, large_csv):
    own_cluster.run("publish", "steady", large_csv, "--shard-by", "a,b")
    return own_cluster


def answers(cluster):
    wheres = ["id >= 0", *(f"a = {a}" for a in range(4)), "b = 'item 7'"]
    scans = [cluster.scan("steady", "--where", where).sort_by("id") for where in wheres]
    return scans, cluster.sql(QUERY)


@pytest.fixture(scope="module")
def expected(steady):
    scans, totals = answers(steady)
    assert_ids(scans[0], 5000)
    return scans, totals


@pytest.mark.parametrize("victim", NODES)
def test_one_dead_node_changes_no_answer_and_stops_no_publish(
    steady, expected, table, large_csv, victim
):
    with steady.without(victim):
        assert answers(steady) == expected
        steady.run("publish", table, large_csv, "--shard-by", "a,b")
        assert_ids(steady.scan(table), 5000)
        for part in steady.json("parts", table):
            holders = {copy["node"] for copy in part["copies"] if Path(copy["path"]).is_file()}
            assert len(holders - {victim}) == 2
        assert not steady.json("status")["healthy"]
    for key in "ab":  # The node is back, and owns buckets that were written without it.
        assert_ids(steady.scan(table, "--by", key), 5000)


def test_with_too_many_dead_a_read_says_what_is_missing(steady, table, large_csv):
    # Not one that SQL has read, which a node may still answer from its cached copy.
    steady.run("publish", table, large_csv, "--shard-by", "a,b")
    parts = steady.json("parts", table)
    victims = {copy["node"] for copy in parts[0]["copies"]}
    lost = [p["id"] for p in parts if {copy["node"] for copy in p["copies"]} == victims]
    with steady.without(*victims):
        for command in (["scan", table], ["sql", f"select count(*) from {table}"]):
            error = steady.run(*command, status=1).stderr
            assert any(part in error for part in lost), error
            assert any(node in error for node in victims), error
        with steady.connect() as db, pytest.raises(hippos.Unavailable):
            db.table(table).scan().read_all()
    assert_ids(steady.scan(table), 5000)


def test_with_fewer_nodes_than_replicas_a_publish_is_refused(steady, table, rows_csv):
    with steady.without("node1", "node2"):
        steady.run("publish", table, rows_csv, "--shard-by", "a,b,c", status=1)
    assert f"default.{table}" not in steady.tables()


@pytest.fixture(scope="module")
def wide_owner(own_cluster, tmp_path_factory):
    """One bucket, far larger than the buffers between a node and a reader that has paused."""
    path = write_rows(tmp_path_factory.mktemp("wide") / "wide.csv", MANY, padding=500)
    own_cluster.run("publish", "wide", path, "--shard-by", "a", "--buckets", 1)
    path.unlink()
    return own_cluster.json("describe", "wide")["keys"][0]["owners"][0]


def ids_across_a_kill(cluster, reader, victim):
    first = reader.read_next_batch()
    with cluster.without(victim):
        return pa.Table.from_batches([batch.select(["id"]) for batch in [first, *reader]])


def test_hh_scan_survives_a_kill_in_mid_stream(own_cluster, wide_owner):
    with own_cluster.start("scan", "wide", "--format", "arrow", "--stats") as scan:
        rows = ids_across_a_kill(own_cluster, pa.ipc.open_stream(scan.stdout), wide_owner)
        assert scan.wait(TIMEOUT_S) == 0
        stats = json.loads(scan.stderr.read().splitlines()[-1])
    assert_ids(rows, MANY)
    assert set(stats["nodes"]) - {wide_owner}, "the stream ended before the kill"


def test_python_scan_survives_a_kill_in_mid_stream(own_cluster, wide_owner):
    stats = hippos.ReadStats()
    with own_cluster.connect() as db:
        reader = db.table("wide").scan(stats=stats).to_reader()
        rows = ids_across_a_kill(own_cluster, reader, wide_owner)
    assert_ids(rows, MANY)
    assert set(stats.nodes) - {wide_owner}, "the stream ended before the kill"


@pytest.fixture(scope="module")
def big_publish(own_cluster, tmp_path_factory):
    """Rows that follow rows_csv's, and the seconds that publishing them takes."""
    path = write_rows(tmp_path_factory.mktemp("big") / "big.csv", MANY, first=5000, padding=40)
    start = time.monotonic()
    own_cluster.run("publish", "rehearsal", path, "--shard-by", "a,b", "--buckets", 4)
    return path, time.monotonic() - start


@pytest.mark.parametrize(
    ("victim", "moment"),
    [
        *[("client", moment) for moment in (0.3, 0.6, 0.9, "first part")],
        *zip(NODES, (0.3, 0.6, 0.9, "first part"), strict=True),
        ("node1", "first part"),
    ],
)
def test_a_kill_in_mid_publish_leaves_all_rows_or_none(
    own_cluster, table, rows_csv, big_publish, victim, moment
):
    path, seconds = big_publish
    own_cluster.run("publish", table, rows_csv, "--shard-by", "a,b", "--buckets", 4)
    nodes = own_cluster.nodes()
    old_parts = own_cluster.stored_parts()
    try:
        with own_cluster.start("publish", table, path, "--id", "load") as publish:
            if moment == "first part":
                wait_until(lambda: own_cluster.stored_parts() - old_parts, moment)
            else:
                time.sleep(seconds * moment)
            if victim == "client":
                publish.kill()
            else:
                kill(nodes[victim]["pid"])
            publish.communicate(timeout=TIMEOUT_S)
        rows = own_cluster.scan(table, "--columns", "id")
        committed = publish.returncode == 0 or rows.num_rows > 5000
        assert_ids(rows, 5000 + MANY * committed)
    finally:
        own_cluster.run("up")
    own_cluster.run("publish", table, path, "--id", "load")
    assert_ids(own_cluster.scan(table, "--columns", "id"), 5000 + MANY)


@contextmanager
def flipped_bit(paths, offset):
    """Repair may replace a file meanwhile, so the bit is set back rather than flipped again."""
    good = paths[0].read_bytes()[offset]
    for value in (good ^ 1, good):
        for path in paths:
            with path.open("r+b") as file:
                file.seek(offset, os.SEEK_END if offset < 0 else os.SEEK_SET)
                file.write(bytes([value]))
        if value != good:
            yield


@pytest.mark.parametrize("place", ["values", "footer"])
def test_a_flipped_bit_never_reaches_a_query(cluster, table, rows_csv, place):
    cluster.run("publish", table, rows_csv, "--shard-by", "a", "--buckets", 1)
    [part] = cluster.json("parts", table)
    paths = [Path(copy["path"]) for copy in part["copies"]]
    chunk = pq.read_metadata(paths[0]).row_group(0).column(0)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    offset = start + chunk.total_compressed_size - 3 if place == "values" else -20
    query = f"select sum(id) from {table}"
    for path in paths:
        with flipped_bit([path], offset):
            assert_ids(cluster.scan(table), 5000)
            assert cluster.sql(query) == [(sum(range(5000)),)]
    if place == "values":  # A node may serve a footer from its cache of verified ones.
        with cluster.connect() as db:
            earlier = db.sql(query)
            with flipped_bit(paths, offset):
                assert earlier.fetchall() == [(sum(range(5000)),)]
                assert part["id"] in cluster.run("scan", table, status=1).stderr
                with pytest.raises(hippos.Error, match=part["id"]):
                    db.sql(query)
