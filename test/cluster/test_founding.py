"""A new cluster is made only on purpose."""

import shutil

from by_hand import hand_made_cluster, plain_cluster
from harness import assert_ids, running_cluster, wait_until
from zookeeper_client import zookeeper_client


def assert_zookeeper_empty(cluster):
    with zookeeper_client(cluster) as client:
        assert client.get_children("/") == ["zookeeper"]


def test_it_takes_found_and_a_repeat_does_no_harm(tmp_path, rows_csv):
    with hand_made_cluster(tmp_path / "home") as cluster:
        cluster.add_zookeepers(1)
        cluster.configure_node("node1")
        status, said = cluster.run_node("node1")
        assert status == 1 and "--found" in said and "--recover" in said
        assert_zookeeper_empty(cluster)

        cluster.add_node("node1")
        cluster.wait_for_nodes()
        cluster.run("publish", "t", rows_csv, "--replicas", 1)
        cluster.configure_node("node2")
        assert cluster.run_node("node2", "--found")[0] == 0  # As when every machine runs it.
        assert list(cluster.nodes()) == ["node1"]
        cluster.add_node("node2")
        cluster.wait_for_nodes()
        assert_ids(cluster.scan("t"), 5000)


def test_machines_that_found_at_once_make_one_cluster(tmp_path):
    names = ["node1", "node2", "node3"]
    with hand_made_cluster(tmp_path / "home") as cluster:
        cluster.add_zookeepers(1)
        wait_until(lambda: cluster.mode("zookeeper0"), "ZooKeeper serves")
        cluster.urls = {name: cluster.configure_node(name) for name in names}
        cluster.env["HH_URL"] = ",".join(cluster.urls.values())
        for name in names:
            cluster.launch(name, "--found")
        assert [cluster.exit_status(name) for name in names] == [0, 0, 0]
        for name in names:
            cluster.launch(name)
        cluster.wait_for_nodes()


def test_an_empty_folder_on_an_empty_zookeeper_does_not_block_recovery(tmp_path, rows_csv):
    with plain_cluster(tmp_path / "home", 3) as cluster:
        cluster.run("publish", "t", rows_csv, "--shard-by", "a,b")
        cluster.end(*cluster.urls)
        cluster.replace_zookeeper()
        shutil.rmtree(cluster.home / "node3/data")

        cluster.launch("node3")  # As systemd would, on a machine with a new disk.
        wait_until(
            lambda: (
                cluster.processes["node3"].poll() is not None or "serves" in cluster.said("node3")
            ),
            "it has decided",
        )
        assert_zookeeper_empty(cluster)
        assert cluster.exit_status("node3") == 1
        status, said = cluster.run_node("node1", "--found")
        assert status != 0 and "belongs to" in said and "recover" in said
        assert_zookeeper_empty(cluster)

        assert cluster.run_node("node1", "--recover", "--without", "node3")[0] == 3
        assert cluster.run_node("node3")[0] == 1  # Nor in the middle of it.
        assert cluster.run_node("node2", "--recover")[0] == 0
        for name in cluster.urls:
            cluster.launch(name)
        cluster.wait_for_nodes()
        assert_ids(cluster.scan("t"), 5000)


def test_hh_founds_nothing_while_a_node_has_data(tmp_path, rows_csv):
    with running_cluster(tmp_path / "home", 2) as cluster:
        cluster.run("publish", "t", rows_csv)
        cluster.run("down")
        for folder in ("zookeeper/data", "node1/data"):
            shutil.rmtree(cluster.home / folder)
        for command in ("up", "node start node1", "node add"):
            assert "recover" in cluster.run(*command.split(), status=1).stderr
            assert_zookeeper_empty(cluster)
        cluster.run("recover")
        assert_ids(cluster.scan("t"), 5000)
