"""A run has one copy, so what is lost of it is made again from the other keys' runs and guards."""

import itertools
import json

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import hippos
from harness import (
    TIMEOUT_S,
    Cluster,
    assert_ids,
    assert_placed,
    flip_bit,
    is_running,
    running_cluster,
    wait_until,
    write_rows,
)
from routes import metrics
from sorted_tables import KeyedTable, as_text, path_of, rebuilt_runs


def compacted(cluster, name, keys, *flags):
    """From two commits, and without the files that they wrote."""
    t = KeyedTable(cluster, name, keys, *flags)
    t.append(300)
    t.run("compact")
    t.remove_replaced_files()
    return t


def test_reads_go_on_while_one_node_is_down(own_cluster, table):
    t = compacted(own_cluster, table, "real,text", "--sort-by", "rank")
    with own_cluster.without("node2"):
        t.assert_rows()
        t.assert_rows(t.rows.slice(0, 600), "--version", 1)
        assert own_cluster.sql(f"select sum(id) from {table}") == [(sum(range(900)),)]
        del t.api.urls[1]
        assert rebuilt_runs(t.api) > 0


@pytest.mark.parametrize(
    ("keys", "down"), [("n,text,day", ["node1", "node4"]), ("n,real", ["node2", "node3"])]
)
def test_reads_go_on_while_two_of_three_replicas_are_down(own_cluster, table, keys, down):
    t = compacted(own_cluster, table, keys, "--replicas", 3, "--buckets", 4)
    with own_cluster.without(*down):
        t.assert_rows()


def test_changes_go_on_while_a_node_is_down(own_cluster, table):
    t = compacted(own_cluster, table, "n,text")
    with own_cluster.without("node3"):
        t.delete("id < 100", pc.field("id") >= 100)
        t.append(100)
        t.run("compact")
        t.assert_rows()
    own_cluster.run("status", "--wait", 60)
    t.assert_sorted()
    assert_placed(own_cluster, table)


@pytest.mark.parametrize("change", ["none", "delete", "columns", "columns and a delete"])
def test_fsck_rebuilds_runs_and_guards_to_the_same_bytes(own_cluster, table, change):
    t = compacted(own_cluster, table, "real,text", "--sort-by", "rank", "--buckets", 4)
    if "columns" in change:
        t.run("alter", "--add", "extra=int64", "--drop", "tags", "--widen", "rank=int64")
    if "delete" in change:
        t.run("delete", "--where", "rank = 2 or id = 3")
    own_cluster.run("status", "--wait", 60)
    node = t.parts(layout="guard")[0]["copies"][0]["node"]
    # The earlier version's files are among these.
    victims = sorted(path for path in t.files() if node in path.parts)
    layouts = {part["key"] or part["layout"] for part in t.parts() if path_of(part) in victims}
    assert layouts == {"real", "text", "guard"}
    good = {path: path.read_bytes() for path in victims}
    harms = [
        lambda path: path.unlink(),
        lambda path: flip_bit(path, 30),
        lambda path: flip_bit(path, -20),
    ]
    for path, harm in zip(victims, itertools.cycle(harms)):
        harm(path)
    assert own_cluster.json("fsck", "--repair")["healthy"]
    assert [path for path in victims if path.read_bytes() != good[path]] == []


def test_a_read_that_meets_a_damaged_run_is_right_and_has_it_replaced(own_cluster, table):
    t = compacted(own_cluster, table, "n,text")
    path = path_of(t.parts(key="text")[0])
    good = path.read_bytes()
    flip_bit(path, 30)
    t.assert_rows()
    wait_until(lambda: path.read_bytes() == good, "the run is replaced")


def test_a_run_that_cannot_be_rebuilt_fails_the_read(own_cluster, table):
    t = compacted(own_cluster, table, "n,text", "--buckets", 4)
    run = t.parts(key="n")[0]
    # The other key's runs and the guards keep most of its rows, but not these.
    other = next(p for p in t.parts(key="text") if p["copies"][0]["node"] not in path_of(run).parts)
    good = {path: path.read_bytes() for path in map(path_of, [run, other])}
    try:
        for path in good:
            flip_bit(path, 30)
        for key, part in [("n", run), ("text", other)]:
            error = own_cluster.run("scan", table, "--by", key, status=1).stderr
            assert part["id"] in error and "cannot be rebuilt" in error, error
        assert run["id"] in own_cluster.run("sql", f"select sum(id) from {table}", status=1).stderr
        with own_cluster.connect() as db, pytest.raises(hippos.Error, match=run["id"]):
            db.table(table).scan().read_all()
        own_cluster.run("compact", table, "--all", status=1)
        report = json.loads(own_cluster.run("fsck", "--repair", "--json", status=1).stdout)
        assert run["id"] in str(report["faults"]) and other["id"] in str(report["faults"])
    finally:
        path_of(other).write_bytes(good[path_of(other)])
    assert own_cluster.json("fsck", "--repair")["healthy"]
    assert path_of(run).read_bytes() == good[path_of(run)]
    t.assert_sorted()


def test_a_scan_goes_on_in_a_rebuilt_run_when_its_node_is_killed(own_cluster, table, tmp_path):
    count = 200_000  # Far more than the buffers between a node and a reader that has paused.
    rows = write_rows(tmp_path / "wide.csv", count, padding=500)
    own_cluster.run("publish", table, rows, "--shard-by", "a,b", "--buckets", "1,4")
    own_cluster.run("compact", table)
    owner = own_cluster.json("describe", table)["keys"][0]["owners"][0]
    others = [node["url"] for name, node in own_cluster.nodes().items() if name != owner]

    def rebuilt():
        return sum(metrics(url, own_cluster.token)["hh_rebuilt_runs_total"] for url in others)

    before = rebuilt()
    with own_cluster.start("scan", table, "--by", "a", "--format", "arrow") as scan:
        reader = pa.ipc.open_stream(scan.stdout)
        first = reader.read_next_batch()
        with own_cluster.without(owner):
            batches = [batch.select(["id", "a"]) for batch in itertools.chain([first], reader)]
        assert scan.wait(TIMEOUT_S) == 0
    assert rebuilt() > before, "the stream ended before the kill"
    found = pa.Table.from_batches(batches)
    assert_ids(found, count)
    assert found["a"].to_pylist() == found["a"].sort().to_pylist()


@pytest.fixture
def zoned(tmp_path):
    """running_cluster() writes each node's settings, and `--zones` is for a new cluster."""
    cluster = Cluster(tmp_path / "home")
    try:
        cluster.run("up", "--nodes", 4, "--zones", 2)
        yield cluster
    finally:
        cluster.run("down", status=None)


def test_losing_a_zone_loses_nothing(zoned, large_csv):
    cluster = zoned
    tables = [compacted(cluster, keys.replace(",", "_"), keys) for keys in ("n", "n,text")]
    for t in tables:
        t.append(100)
    cluster.run("publish", "big", large_csv, "--shard-by", "a,b")
    cluster.run("publish", "keyless", large_csv)
    zones = {name: node["zone"] for name, node in cluster.nodes().items()}
    assert sorted(zones.values()) == ["zone1", "zone1", "zone2", "zone2"]
    for lost in ("zone1", "zone2"):
        with cluster.without(*(name for name in zones if zones[name] == lost)):
            for t in tables:
                t.assert_rows()
            for name in ("big", "keyless"):
                assert_ids(cluster.scan(name, "--columns", "id"), 5000)


def test_a_compaction_moves_runs_to_their_owners_after_a_resize(tmp_path):
    with running_cluster(tmp_path / "home", nodes=3) as cluster:
        t = compacted(cluster, "t", "n,text", "--buckets", 8)
        t.run("alter", "--auto-compact", "off")  # The new node has the default settings.
        for change, holders in [(["add"], "1234"), (["remove", "node2"], "134")]:
            cluster.run("node", *change)
            cluster.run("status", "--wait", 60)
            t.assert_rows()
            assert t.run("compact")["changed"]
            t.remove_replaced_files()
            cluster.run("status", "--wait", 60)
            t.assert_sorted()
            assert as_text(assert_placed(cluster, "t")) == as_text(t.rows)
            assert {part["copies"][0]["node"][-1] for part in t.parts()} == set(holders)
        with cluster.without("node4"):
            t.assert_rows(t.rows.slice(0, 600), "--version", 1)


def test_a_removed_node_keeps_none_of_the_files_that_were_replaced(tmp_path, large_csv):
    """No vacuum would reach them there."""
    with running_cluster(tmp_path / "home", nodes=3) as cluster:
        cluster.run("publish", "t", large_csv, "--shard-by", "a,b")
        cluster.run("compact", "t")
        pid = cluster.pid("node2")
        cluster.run("node", "remove", "node2")
        wait_until(lambda: not is_running(pid), "node2 has left", 90)
        assert cluster.files("node2/data/**/*.parquet") == set()
        assert_ids(cluster.scan("t", "--version", 1), 5000)
