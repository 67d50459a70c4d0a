"""The commit and the write path, when ZooKeeper fails or memory is short."""

import shutil
import signal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from by_hand import node_by_hand
from harness import (
    NODE,
    assert_ids,
    assert_placed,
    is_running,
    kill,
    running_cluster,
    wait_until,
    write_rows,
)
from proxies import zookeeper_proxy
from routes import metrics


@pytest.mark.parametrize("lose", ["reply", "request"])
def test_a_commit_lands_once_when_zookeeper_loses_it(own_cluster, table, rows_csv, lose):
    url = own_cluster.nodes()["node1"]["url"]
    with (
        zookeeper_proxy(own_cluster) as proxy,
        node_by_hand(own_cluster, "node1", "--zookeeper", proxy.address),
    ):
        wait_until(lambda: own_cluster.nodes()["node1"]["state"] == "up", "node1 is up")
        proxy.lose = lose
        env = {"HH_URL": url, "HH_TOKEN": own_cluster.token}
        published = own_cluster.json("publish", table, rows_csv, "--shard-by", "a,b", env=env)
        assert proxy.lose is None, "the fault was never injected"
        assert published["version"] == 1
        assert_ids(assert_placed(own_cluster, table), 5000)


def test_slices_make_one_commit(cluster, table, rows_csv):
    flags = ["--shard-by", "a", "--buckets", 2, "--chunk-size", 10_000, "--slice-size", 60_000]
    published = cluster.json("publish", table, rows_csv, *flags)
    assert published["version"] == 1
    assert published["parts"] > 2
    assert_ids(assert_placed(cluster, table), 5000)


def test_a_failed_publish_leaves_no_file(own_cluster, table, tmp_path):
    good = write_rows(tmp_path / "good.csv", 10)
    own_cluster.run("publish", table, good, "--shard-by", "a")
    before = own_cluster.stored_parts()
    bad = write_rows(tmp_path / "bad.csv", 20_000)
    with bad.open("a") as file:
        file.write("oops,1,x,2024-01-01,1,x\n")
    flags = ["--chunk-size", 10_000, "--slice-size", 100_000]
    assert "20002" in own_cluster.run("publish", table, bad, *flags, status=1).stderr.replace(
        ",", ""
    )
    assert own_cluster.stored_parts() == before


def test_a_killed_coordinators_files_are_removed(tmp_path):
    rows = write_rows(tmp_path / "rows.csv", 300_000)
    with running_cluster(tmp_path / "home", settings="session-timeout-ms = 4000\n") as cluster:
        coordinator = cluster.nodes()["node1"]
        cluster.env |= {"HH_URL": coordinator["url"], "HH_TOKEN": cluster.token}
        flags = ["--shard-by", "a,b", "--chunk-size", 10_000, "--slice-size", 50_000]
        with cluster.start("publish", "t", rows, *flags) as client:
            wait_until(lambda: len(cluster.files()) > 200, "parts are being written")
            client.send_signal(signal.SIGSTOP)
            kill(coordinator["pid"])
        del cluster.env["HH_URL"], cluster.env["HH_TOKEN"]
        cluster.run("up")
        wait_until(lambda: not cluster.files(), "the leftovers are gone", 60)
        assert cluster.tables() == {}


def test_rows_beyond_the_write_buffer_are_spilled_not_lost(own_cluster, table, tmp_path):
    rows = write_rows(tmp_path / "rows.csv", 200_000)
    with node_by_hand(own_cluster, "node2", "--write-buffer", "64KiB") as node:
        wait_until(lambda: own_cluster.nodes()["node2"]["state"] == "up", "node2 is up")
        own_cluster.run("publish", table, rows, "--shard-by", "a,b", "--chunk-size", 1_100_000)
        assert_ids(assert_placed(own_cluster, table), 200_000)
        io = Path(f"/proc/{node.pid}/io").read_text().splitlines()
        written = int(dict(line.split(": ") for line in io)["wchar"])
        parts = own_cluster.json("parts", table)
        assert written > sum(part["bytes"] for part in parts) * 0.75, "nothing was spilled"
    # The last chunk may be small enough to become a part of its own, which spans the buckets.
    assert sorted(part["cell"][0] for part in parts if part["cell"][0] is not None) == [*range(8)]
    assert all(pq.read_metadata(part["copies"][0]["path"]).num_row_groups == 1 for part in parts)


def test_a_node_that_was_down_learns_the_commits_by_gossip(own_cluster, table, rows_csv):
    with own_cluster.without("node3"):
        for _ in range(3):
            own_cluster.run("publish", table, rows_csv)
    table_id = own_cluster.json("describe", table)["id"]
    folder = own_cluster.home / "node3/data/tables" / table_id
    wait_until(
        lambda: (
            [len(list(folder.glob(f"{kind}/*"))) for kind in ("commits", "manifests")] == [3, 3]
        ),
        "node3 has every commit",
    )


def test_a_node_that_has_lost_zookeeper_learns_the_ring_by_gossip(tmp_path):
    with running_cluster(tmp_path / "home", nodes=2) as cluster:
        url = cluster.nodes()["node1"]["url"]
        with (
            zookeeper_proxy(cluster) as proxy,
            node_by_hand(cluster, "node1", "--zookeeper", proxy.address) as node,
        ):
            wait_until(lambda: cluster.nodes()["node1"]["state"] == "up", "node1 is up")
            proxy.muted = True
            cluster.run("node", "add")
            wait_until(
                lambda: metrics(url, cluster.token)["hh_nodes"] == 3, "node1 has the new ring"
            )
            node.kill()


@pytest.mark.parametrize("backup", [False, True])
def test_a_node_refuses_a_zookeeper_that_has_lost_commits(tmp_path, rows_csv, backup):
    with running_cluster(tmp_path / "home", nodes=2) as cluster:
        zookeeper, saved = cluster.home / "zookeeper", tmp_path / "saved"
        cluster.run("down")
        shutil.copytree(zookeeper, saved)
        cluster.run("up")
        cluster.run("publish", "t", rows_csv, "--shard-by", "a")
        pids = [node["pid"] for node in cluster.nodes().values()]
        cluster.run("down")
        assert not any(map(is_running, pids))
        before = cluster.files()
        shutil.rmtree(zookeeper)
        if backup:
            shutil.copytree(saved, zookeeper)
        refusal = cluster.run("up", status=1).stderr
        assert ("old backup" if backup else "has no cluster") in refusal
        assert before and cluster.files() == before


def test_a_copied_data_folder_cannot_take_a_nodes_place(cluster, tmp_path):
    before = cluster.nodes()["node3"]["url"]
    shutil.copytree(cluster.home / "node3/data", tmp_path / "copy")
    flags = [
        "--data-dir",
        tmp_path / "copy",
        "--listen",
        "127.0.0.1:0",
        "--http-listen",
        "127.0.0.1:0",
    ]
    with cluster.start("--config", cluster.home / "node3/node.toml", *flags, program=NODE) as copy:
        assert b"already running" in copy.communicate(timeout=60)[1]
    assert cluster.nodes()["node3"]["url"] == before
