"""A node is cut off from the rest, across a link between two network namespaces."""

import pytest

from begun_work import BegunWork
from by_hand import hand_made_cluster
from harness import assert_ids, wait_until
from namespaces import linked_namespaces
from routes import bearer, get, outcome
from teams import add_team
from traffic import checked_traffic


@pytest.fixture
def split(tmp_path):
    """The test runs on the mainland. node1, which clients ask first, is on `split.island`."""
    with (
        linked_namespaces() as (mainland, island),
        mainland.entered(),
        hand_made_cluster(tmp_path / "home") as cluster,
    ):
        cluster.island = island
        cluster.add_zookeepers(1, mainland.host)
        cluster.add_node("node1", island)
        for name in ("node2", "node3"):
            cluster.add_node(name, mainland)
        cluster.wait_for_nodes()
        yield cluster


def test_the_side_with_zookeeper_goes_on_and_the_other_refuses(split):
    with checked_traffic(split, pause_s=0.05) as traffic:
        traffic.wait_for_progress()
        split.island.set_link("down")
        wait_until(lambda: split.nodes()["node1"]["state"] == "down", "it is missed", 90)
        traffic.wait_for_progress()

        with split.island.entered():
            for command in (["scan", "t"], ["publish", "t", "-"]):
                rows = b"id,a,b\n-1,1,b\n"
                refusal = split.run(*command, stdin=rows, env=split.only("node1"), status=1)
                assert "ZooKeeper" in refusal.stderr
        split.island.set_link("up")
        split.wait_for_nodes()


def test_a_node_that_is_cut_off_stops_serving_a_removed_user(split):
    team, url = add_team(split), split.urls["node1"]
    team.owner.publish(team.table, "--replicas", 3)  # So that node1 needs no other.
    leaver = team.add_member("owner")
    removed, stays = (BegunWork(user, team.table, url) for user in (leaver, team.owner))
    assert removed.outcomes() == stays.outcomes() == {"done"}

    split.island.set_link("down")
    split.run("user", "remove", leaver.name, env=split.only("node2"))
    with split.island.entered():
        wait_until(lambda: outcome(removed.scan) != "done", "node1 stops serving")
        assert removed.outcomes() == {"unavailable"}
        assert outcome(removed.heartbeat) == "unavailable"
        assert "\nhh_zookeeper_up 0\n" in get(url, "/metrics", bearer(split.token)).text

    split.island.set_link("up")

    def is_back():
        assert outcome(removed.scan) != "done"
        return outcome(stays.scan) == "done"

    wait_until(is_back, "node1 serves again", 60)
    assert_ids(stays.scan(), 10)
    assert removed.outcomes() == {"unauthenticated"}
