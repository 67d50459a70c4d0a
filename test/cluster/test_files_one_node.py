"""A project's files on a cluster that begins with one node."""

from harness import running_cluster, wait_until

FILES = "default..files"


def test_files_get_a_second_replica_once_there_is_a_second_node(tmp_path):
    with running_cluster(tmp_path, 1, "upkeep-interval-s = 1\n") as cluster:
        cluster.run("files", "put", "-", "Resources/a", stdin=b"first")
        assert cluster.json("describe", FILES)["replicas"] == 1
        cluster.run("node", "add")
        wait_until(lambda: cluster.json("describe", FILES)["replicas"] == 2, "it has two", 90)
        cluster.run("status", "--wait", 60)
        cluster.kill("node1")
        assert cluster.run("files", "get", "Resources/a", "-").stdout == b"first"
