"""What vacuum removes, what it must keep, and what nodes do unasked."""

import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from by_hand import node_by_hand
from harness import assert_ids, running_cluster, wait_until, write_rows
from proxies import Links
from routes import RefusedError, Routes

SECRET = "zzz-customer-to-erase"


@pytest.fixture
def with_upkeep(tmp_path):
    settings = "upkeep-interval-s = 1\nreplaced-grace-s = 0\n"
    with running_cluster(tmp_path / "home", 2, settings) as running:
        yield running


def files_of(cluster, table_id, pattern):
    return cluster.files(f"node*/data/tables/{table_id}/{pattern}")


def holders_of_secret(cluster):
    """The nodes, or ZooKeeper, with the secret in any file: parts, statistics, records or logs."""
    found = set()
    for path in cluster.files("**"):
        if not path.is_file():
            continue
        in_rows = path.suffix == ".parquet" and SECRET in str(pq.read_table(path).to_pydict())
        if in_rows or SECRET.encode() in path.read_bytes():
            found.add(path.relative_to(cluster.home).parts[0])
    return found


def publish_customers(cluster, table, compacted=False):
    # Enough for a part for each bucket, so that every node has the customer.
    rows = "".join(
        f"{name},{n},x{os.urandom(7000).hex()}\n" for n in range(40) for name in (SECRET, f"c{n}")
    )
    for _ in range(2):
        text = f"name,n,pad\n{rows}".encode()
        cluster.run("publish", table, "-", "--shard-by", "n,name", stdin=text)
    if compacted:
        cluster.run("compact", table)
        cluster.run("vacuum", table)
    cluster.run("delete", table, "--where", f"name = '{SECRET}'")


@pytest.mark.parametrize("compacted", [False, True])
def test_delete_and_vacuum_leave_no_trace_of_a_customer(own_cluster, table, compacted):
    cluster = own_cluster
    publish_customers(cluster, table, compacted)
    assert cluster.json("vacuum", table)["tables"][0]["parts_removed"] == 0
    stored = sum(path.stat().st_size for path in cluster.files())
    [planned] = cluster.json("vacuum", table, "--retain", 0, "--dry-run")["tables"]
    assert holders_of_secret(cluster) == set(cluster.nodes())

    [done] = cluster.json("vacuum", table, "--retain", 0)["tables"]
    assert planned | {"bytes_freed": done["bytes_freed"]} == done
    assert 0 < planned["bytes_freed"] < stored
    assert holders_of_secret(cluster) == set()
    assert stored - sum(path.stat().st_size for path in cluster.files()) == done["bytes_freed"]
    assert "has expired" in cluster.run("scan", table, "--version", 2, status=1).stderr
    assert cluster.run("vacuum", table, "--retain", 0).stdout == b"nothing more has expired\n"
    assert [each["change"] for each in cluster.json("history", table)] == ["compact", "vacuum"]
    assert cluster.scan(table).num_rows == 80


def test_erasing_fails_and_names_the_copies_on_a_node_that_is_down(own_cluster, table):
    cluster = own_cluster
    publish_customers(cluster, table)
    with cluster.without("node2"):
        failed = cluster.run("vacuum", table, "--retain", 0, "--json", status=1)
        [left] = json.loads(failed.stdout)["tables"][0]["left"]
        assert left["node"] == "node2"
        assert left["paths"][0] in failed.stderr
        assert all((cluster.home / "node2/data" / path).exists() for path in left["paths"])
        assert holders_of_secret(cluster) == {"node2"}
        assert "node2" in cluster.run("vacuum", table, "--retain", 0, status=1).stderr
        assert "node2" in cluster.run("vacuum", table).stderr
    gone = [cluster.home / "node2/data" / path for path in left["paths"]]
    wait_until(lambda: not any(path.exists() for path in gone), "node2 sweeps unasked")
    cluster.run("vacuum", table, "--retain", 0)
    assert holders_of_secret(cluster) == set()
    cluster.run("status", "--wait", 30)


def test_erasing_is_whole_when_a_drop_races_it(own_cluster, table):
    for name in (f"{table}{number}" for number in range(4)):
        publish_customers(own_cluster, name)
        with own_cluster.start("drop", name) as drop:
            own_cluster.run("vacuum", name, "--retain", 0)
            assert drop.wait() == 0
        assert holders_of_secret(own_cluster) == set()


def test_erasing_a_column_is_whole_when_a_delete_races_it(own_cluster, table, tmp_path):
    cluster = own_cluster
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"id": range(10**6), "name": [SECRET] * 10**6}), path)
    cluster.run("publish", table, path, "--shard-by", "id", "--buckets", 1)
    cluster.run("publish", table, "-", stdin=f"id,name\n-1,{SECRET}\n-2,\n".encode())
    cluster.run("alter", table, "--drop", "name", "--sort-by", "id", "--auto-compact", "off")
    with cluster.start("compact", table, "--all") as compact:
        cluster.run("delete", table, "--where", "id = -1")
        assert compact.wait() == 0
    cluster.run("vacuum", table, "--retain", 0)
    files = files_of(cluster, cluster.json("describe", table)["id"], "parts/*/*")
    assert {tuple(pq.read_schema(file).names) for file in files} == {("id",)}


def test_a_node_that_has_swept_does_not_excuse_one_that_has_not(own_cluster, table):
    cluster = own_cluster
    publish_customers(cluster, table)
    table_id, url = cluster.json("describe", table)["id"], cluster.nodes()["node2"]["url"]
    # Only the other nodes lose node2. Had it lost ZooKeeper too, it would end the hold.
    with Links() as links:
        proxy = links.route("others", "node2", cluster.settings("node2")["listen"])
        with node_by_hand(cluster, "node2", "--advertise", proxy):
            cluster.run("status", "--wait", 60)
            with Routes(cluster).hold(table_id, 1, url):
                links.isolate("node2")
                cluster.run("vacuum", table, "--retain", 0, status=1)
                links.heal()
                refusal = cluster.run("vacuum", table, "--retain", 0, status=1).stderr
                assert "node2 may still have" in refusal
                assert holders_of_secret(cluster) == {"node2"}
    cluster.run("status", "--wait", 60)
    cluster.run("vacuum", table, "--retain", 0)
    assert holders_of_secret(cluster) == set()


def test_a_running_scan_keeps_its_version_through_any_change(own_cluster, table, tmp_path):
    cluster = own_cluster
    # More than the client and the sockets can read ahead.
    rows = write_rows(tmp_path / "rows.csv", 150_000, padding=1200)
    cluster.run("publish", table, rows, "--shard-by", "a")
    table_id = cluster.json("describe", table)["id"]
    with cluster.start("scan", table, "--format", "arrow") as scan:
        stream = pa.ipc.open_stream(scan.stdout)
        cluster.run("delete", table, "--where", "true")
        cluster.run("drop", table)
        # The node that the scan asked first, which has its hold.
        with cluster.without("node1"):
            refused = cluster.run("vacuum", table, "--retain", 0, status=1)
            assert "a running read or rewrite holds version 1" in refused.stderr
            assert_ids(stream.read_all(), 150_000)
        assert scan.wait() == 0
    wait_until(lambda: not files_of(cluster, table_id, "parts/*"), "the nodes sweep unasked")
    assert "no dropped table" in cluster.run("undrop", table, status=1).stderr


def test_a_version_that_was_given_up_cannot_be_held_or_read(own_cluster, table):
    routes = Routes(own_cluster)
    own_cluster.run("publish", table, "-", stdin=b"a\n1\n")
    pinned = routes.pinned(table)
    own_cluster.run("publish", table, "-", "--overwrite", stdin=b"a\n2\n")
    own_cluster.run("vacuum", table, "--retain", 0)
    with pytest.raises(RefusedError, match="has expired"), routes.hold(pinned["table_id"], 1):
        pass
    with pytest.raises(RefusedError, match="has expired"):
        routes.post("/scan", **pinned)


def test_nodes_compact_and_vacuum_unasked_unless_told_not_to(with_upkeep, table):
    cluster = with_upkeep
    cluster.run("publish", table, "-", stdin=b"id\n0\n")
    cluster.run("alter", table, "--auto-compact", "off", "--retention", "1s")
    for number in range(1, 20):
        cluster.run("publish", table, "-", stdin=f"id\n{number}\n".encode())
    cluster.run("publish", f"{table}_witness", "-", stdin=b"id\n0\n")
    cluster.run("alter", f"{table}_witness", "--retention", "1s")
    cluster.run("drop", f"{table}_witness")
    wait_until(lambda: table not in str(cluster.json("ls", "--dropped")), "the witness expires")
    description = cluster.json("describe", table)
    assert description["parts"] == 20

    cluster.run("alter", table, "--auto-compact", "on")
    wait_until(
        lambda: len(files_of(cluster, description["id"], "parts/*/*")) == description["replicas"],
        "one part is left",
    )
    assert_ids(cluster.scan(table), 20)

    merged = files_of(cluster, description["id"], "parts/*/*")
    cluster.run("publish", table, "-", "--overwrite", stdin=b"id\n0\n")
    wait_until(lambda: not any(path.exists() for path in merged), "the overwritten rows expire")


def test_a_vacuumed_table_outlives_restarts_new_disks_and_zookeeper(tmp_path, rows_csv):
    with running_cluster(tmp_path / "home", nodes=3) as cluster:
        cluster.run("publish", "old", rows_csv, "--shard-by", "a", "--id", "first")
        cluster.run("publish", "t", "-", stdin=b"a\n1\n")
        cluster.run("drop", "t")
        with cluster.without("node3"):
            cluster.run("publish", "old", write_rows(tmp_path / "more.csv", 100, first=5000))
            cluster.run("rename", "old", "t")
            cluster.run("alter", "t", "--retention", "30d")
            cluster.run("vacuum", "--retain", 0, status=1)
        cluster.run("vacuum", "--retain", 0)
        cluster.run("status", "--wait", 60)
        table_id = cluster.json("describe", "t")["id"]
        # Each node has the checkpoint, and the vacuum's own manifest.
        assert len(files_of(cluster, table_id, "manifests/*")) == 3
        [damaged, *_] = checkpoints = sorted(files_of(cluster, table_id, "checkpoints/*"))
        assert len(checkpoints) == 3

        cluster.run("down")
        damaged.write_bytes(damaged.read_bytes()[:-9])
        shutil.rmtree(cluster.home / "node2/data")
        shutil.rmtree(cluster.home / "zookeeper")
        cluster.run("recover")
        cluster.run("status", "--wait", 60)
        assert cluster.tables() == {"default.t": 5100}
        assert_ids(cluster.scan("t"), 5100)
        assert cluster.json("describe", "t")["retention_s"] == 30 * 86400
        assert cluster.json("publish", "t", rows_csv, "--id", "first")["already_published"]
        assert cluster.json("fsck")["healthy"]
        assert len({path.read_bytes() for path in checkpoints}) == 1
