"""ZooKeeper's data is lost, or is put back to a backup."""

import shutil
import subprocess

import pytest

from by_hand import node_by_hand
from harness import NODE, assert_ids, assert_placed, running_cluster, wait_until, write_rows
from teams import add_team


@pytest.fixture
def three(tmp_path):
    with running_cluster(tmp_path / "home", 3, "session-timeout-ms = 2000\n") as cluster:
        cluster.wait_for_saved_rings()
        yield cluster


def back_up(cluster):
    """Of a running ZooKeeper, so that it holds the nodes' sessions."""
    return shutil.copytree(cluster.home / "zookeeper/data", cluster.home.parent / "backup")


def lose_zookeeper(cluster, backup=None):
    cluster.run("down")
    shutil.rmtree(cluster.home / "zookeeper/data")
    if backup:
        shutil.copytree(backup, cluster.home / "zookeeper/data")


def recover_by_hand(cluster, name, *flags, status=0):
    command = [NODE, "--config", cluster.home / name / "node.toml", "--recover", *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def state_of(cluster):
    return {name: cluster.json("describe", name) for name in cluster.tables()}


@pytest.mark.parametrize("from_backup", [False, True])
def test_every_table_comes_back_as_it_was(three, rows_csv, tmp_path, from_backup):
    for name in ("appended", "dropped", "made again", "resharded"):
        three.run("publish", name, rows_csv, "--shard-by", "a")
    backup = back_up(three) if from_backup else None
    three.add_node_without_upkeep()
    three.run("drop", "dropped")
    three.run("drop", "made again")
    three.run("publish", "made again", write_rows(tmp_path / "few.csv", 7))
    three.run("reshard", "resharded", "--shard-by", "b")
    three.run("status", "--wait", 60)
    more = write_rows(tmp_path / "more.csv", 100, first=5000)
    three.run("node", "stop", "node1")  # So that no one node knows everything.
    three.run("publish", "appended", more, "--id", "more")
    before, parts = state_of(three), three.stored_parts()

    lose_zookeeper(three, backup)
    assert "hh recover" in three.run("up", status=1).stderr
    assert len(three.json("recover")["tables"]) == 3
    assert state_of(three) == before
    assert three.json("publish", "appended", more, "--id", "more")["already_published"]
    three.run("status", "--wait", 60)
    assert three.stored_parts() == parts
    assert_ids(assert_placed(three, "appended"), 5100)
    assert_ids(three.scan("appended", "--version", 1), 5000)
    assert_ids(three.scan("made again"), 7)
    assert three.json("publish", "dropped", rows_csv)["version"] == 1
    assert three.json("publish", "resharded", more)["version"] == 3


def test_by_hand_it_waits_for_every_node_that_is_not_given_up(three, rows_csv):
    three.run("publish", "t", rows_csv, "--shard-by", "a,b")
    lose_zookeeper(three)
    shutil.rmtree(three.home / "node3/data")
    three.run("up", status=1)
    assert "belongs to no cluster" in recover_by_hand(three, "node3", status=2)
    assert "node2, node3" in recover_by_hand(three, "node1", status=3).replace(
        "node3, node2", "node2, node3"
    )
    assert "being rebuilt" in three.run("node", "start", "node1", status=1).stderr
    # A wrong name is taken back by the next.
    assert "given up: node2" in recover_by_hand(three, "node1", "--without", "node2", status=3)
    assert "on node2," in recover_by_hand(three, "node1", "--without", "node3", status=3)
    assert "start the nodes" in recover_by_hand(three, "node2")
    three.run("up")
    three.run("status", "--wait", 60)
    assert_ids(assert_placed(three, "t"), 5000)


def test_a_sound_zookeeper_takes_no_harm(three, rows_csv):
    three.run("publish", "t", rows_csv)
    assert "another process" in recover_by_hand(three, "node1", status=1)
    before = state_of(three)
    three.run("recover")
    assert state_of(three) == before
    assert "no node 'node9'" in three.run("recover", "--without", "node9", status=1).stderr
    assert_ids(three.scan("t"), 5000)


def test_odd_nodes_do_not_keep_it_from_finishing(three, rows_csv):
    three.run("publish", "t", rows_csv, "--shard-by", "a")
    three.run("node", "stop", "node3")
    three.run("node", "remove", "node3")
    three.run("status", "--wait", 60)
    lose_zookeeper(three)
    (three.home / "node1/data/ring").write_text("damaged")
    three.run("recover")
    three.run("status", "--wait", 60)
    assert list(three.nodes()) == ["node1", "node2"]
    assert_ids(three.scan("t"), 5000)


def test_a_commit_whose_records_are_all_damaged_is_not_given_up_unasked(three, rows_csv):
    for _ in range(2):
        three.run("publish", "t", rows_csv)
    lose_zookeeper(three)
    records = sorted(three.files("node*/data/tables/*/commits/*2"))
    sound, parts = records[1].read_bytes(), three.files()
    for record in records:
        record.write_bytes(sound[:-1])
    assert f"{records[2]} is damaged" in three.run("recover", status=1).stderr
    assert three.files() == parts
    records[1].write_bytes(sound)
    three.run("recover")
    assert three.tables() == {"default.t": 10_000}


def test_two_histories_are_not_merged(tmp_path, rows_csv):
    with running_cluster(tmp_path / "home", 4, "session-timeout-ms = 2000\n") as cluster:
        cluster.run("publish", "t", rows_csv, "--shard-by", "a,b")
        backup = back_up(cluster)
        for name in ("node3", "node4"):
            cluster.run("node", "stop", name)
        cluster.run("publish", "t", write_rows(tmp_path / "kept.csv", 100, first=5000))
        lose_zookeeper(cluster, backup)
        cluster.run("up", status=1)
        # These two cannot know that ZooKeeper is behind, and are told not to ask the two that do.
        with node_by_hand(cluster, "node3", "--without", "node1,node2", then_up=False):
            cluster.run("node", "start", "node4")
            wait_until(lambda: cluster.run("ls", status=None).returncode == 0, "they serve")
            wait_until(lambda: cluster.nodes()["node3"]["state"] == "up", "node3 is up")
            cluster.run("publish", "t", rows_csv)
            assert "old backup" in cluster.run("node", "start", "node1", status=1).stderr
        files = cluster.files()
        assert "two histories" in cluster.run("recover", status=1).stderr
        assert cluster.files() == files

        # As the manual says to choose a side.
        lose_zookeeper(cluster)
        for commits in cluster.files("node[34]/data/tables/*/commits"):
            shutil.rmtree(commits)
        cluster.run("recover")
        cluster.run("status", "--wait", 60)
        assert_ids(assert_placed(cluster, "t"), 5100)


@pytest.mark.parametrize("from_backup", [False, True])
def test_permissions_and_metadata_come_back_as_they_were(three, from_backup):
    team, guests = add_team(three), add_team(three)
    team.owner.publish(team.table)
    team.owner.run("meta", "set", team.table, "--column", "salary", "--tags", "pii")
    leaked = team.owner.with_new_token()
    backup = back_up(three) if from_backup else None
    # No table changes from here on, so only the permissions show that the backup is old.
    team.owner.run("token", "revoke", leaked.token_id)
    three.run("project", "quota", team.name, "1GiB")
    team.owner.run("share", team.table, guests.name)

    def state():
        meta = guests.owner.json("meta", "get", team.table)
        return three.json("user", "ls"), team.show(), team.owner.json("token", "ls"), meta

    before, audit = state(), three.json("audit")["entries"]
    lose_zookeeper(three, backup)
    assert "hh recover" in three.run("up", status=1).stderr
    three.run("recover")
    assert state() == before
    assert three.json("audit")["entries"] == audit
    assert "token" in leaked.refused("ls")
    assert_ids(guests.owner.scan(team.table), 10)
    team.add_member("scientist")
