"""Nodes of the real 0.1.0 that are stopped while the upgrade happens."""

import pytest
from old_programs import old_cluster, restart
from put_off import csv

from harness import NO_UPKEEP, assert_ids, assert_placed, wait_until
from teams import add_user

LAYOUT = ["--shard-by", "id,a", "--buckets", 4]


def assert_whole(cluster, count):
    cluster.run("status", "--wait", 100)
    assert cluster.json("fsck")["found"] == []
    for key in ("id", "a"):
        assert_ids(cluster.scan("t", "--by", key), count)


def test_the_local_cluster_goes_down_as_one_release_and_up_as_the_next(old_programs, tmp_path):
    with old_cluster(old_programs, tmp_path, 2, "upkeep-interval-s = 1\n") as (old, new):
        old.run("publish", "t", "-", *LAYOUT, "--id", "first", stdin=csv(*range(100)))
        reader = add_user(old)
        old.run("project", "add-member", "default", reader.name, "--role", "scientist")
        urls = [node["url"] for node in old.nodes().values()]
        old.run("down")
        new.run("up")

        assert [node["url"] for node in new.nodes().values()] == urls
        again = new.json("publish", "t", "-", "--id", "first", stdin=csv(*range(100)))
        assert again["already_published"]
        assert reader.sql("select count(*) from t") == [(100,)]  # On the port that is new.
        wait_until(lambda: not new.json("describe", "t")["unsorted_rows"], "it is sorted", 90)
        assert_whole(new, 100)


@pytest.mark.parametrize("change", ["compact t", "user add ana"], ids=["sorted", "paged"])
def test_a_node_that_missed_the_upgrade_refuses_to_start(old_programs, tmp_path, change):
    def stored():
        return {path: path.read_bytes() for path in new.files("node3/data/**") if path.is_file()}

    with old_cluster(old_programs, tmp_path, 3, NO_UPKEEP) as (old, new):
        old.run("publish", "t", "-", *LAYOUT, stdin=csv(*range(100)))
        # The node looks at its newest commit as it starts. Nothing will be new about this one.
        old.run("publish", "untouched", "-", stdin=csv(1))
        old.run("node", "stop", "node3")
        for node in ("node1", "node2"):
            restart(new, node)
        new.run(*change.split())
        new.run("publish", "t", "-", stdin=csv(*range(100, 200)))

        before = stored()
        assert "upgrade the node" in old.run("node", "start", "node3", status=1).stderr
        assert stored() == before
        assert new.nodes()["node3"]["state"] == "down"

        new.run("node", "start", "node3")
        new.run("status", "--wait", 100)
        new.run("compact", "t")
        assert_whole(new, 200)
        assert_ids(assert_placed(new, "t"), 200)
