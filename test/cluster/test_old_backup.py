"""ZooKeeper is put back to a backup, and the nodes that could tell are down.

The others must not serve. When ZooKeeper is sound, the same caution must not keep them from it.
"""

import json
import time
from contextlib import contextmanager

import pyarrow as pa
import pytest

from by_hand import hand_made_cluster, plain_cluster
from harness import assert_ids, wait_until
from namespaces import linked_namespaces
from routes import RefusedError, Routes, at_once, outcome

KNOWING, IGNORANT = ("node1", "node2"), ("node3", "node4")
SESSION = {"session_timeout_ms": 2000}


def csv(first):
    return ("id\n" + "".join(f"{n}\n" for n in range(first, first + 10))).encode()


def publish(cluster, first, *flags, **options):
    return cluster.run("publish", "t", "-", *flags, stdin=csv(first), **options)


def wait_for_live(cluster, count, *observers):
    wait_until(lambda: set(map(cluster.live_nodes, observers)) == {count}, f"{count} are up")
    time.sleep(
        1.5
    )  # A node notes its companions once a second, and the metric may be ahead of that.


@contextmanager
def long_enough():
    """The block lasts for over the 3 s after which a node counts as out of touch."""
    end = time.monotonic() + 3.5
    yield
    time.sleep(max(0, end - time.monotonic()))


@pytest.fixture
def four(tmp_path):
    """Its table `t` has the ids below 10."""
    with plain_cluster(tmp_path / "home", 4, **SESSION) as cluster:
        publish(cluster, 0, "--shard-by", "id", "--buckets", 4)
        cluster.api = Routes(cluster)
        yield cluster


def lose_a_commit(cluster, backup):
    """Only node1 and node2 have the ids from 10 to 19, and they are down."""
    wait_for_live(cluster, 2, *KNOWING)
    publish(cluster, 10, env=cluster.only("node1"))
    cluster.end(*KNOWING)
    cluster.replace_zookeeper(backup)


def assert_waits(cluster, name, awaited):
    """It serves and commits nothing, and says whom it waits for."""
    url = cluster.urls[name]

    def says_so():
        cluster.assert_running()
        try:
            described = cluster.api.send("GET", "/tables/t", url=url)
        except ConnectionError:
            return False
        except RefusedError as error:
            assert error.code == "unavailable"
            return all(other in str(error) for other in awaited)
        raise AssertionError(f"{name} serves version {described['version']}")

    wait_until(says_so, f"{name} names {awaited}")
    wait_until(lambda: not cluster.is_ready(name), "it is not ready")  # A probe may be 2 s old.
    assert cluster.probe(name, "/health") == 200

    def assert_refused(command):
        refusal = cluster.run(*command.split(), stdin=csv(90), env=cluster.only(name), status=1)
        assert refusal.stdout == b"" and all(other in refusal.stderr for other in awaited), command

    at_once(assert_refused, ["scan t", "ls", "events", "publish t -", "drop t", "user add ana"])


def assert_recovers(cluster):
    cluster.recover()
    assert_ids(cluster.scan("t"), 20)
    assert json.loads(publish(cluster, 20, "--json").stdout)["version"] == 3
    assert_ids(cluster.scan("t", "--version", 2), 20)


def test_nodes_that_start_wait_for_those_that_know_better(four):
    backup = four.back_up_zookeeper()
    four.stop(*IGNORANT)
    lose_a_commit(four, backup)
    parts = four.files()
    for name in IGNORANT:
        four.launch(name)
    for name in IGNORANT:
        assert_waits(four, name, KNOWING)
    status, said = four.run_node("node1")
    assert status == 1 and "old backup" in said and "recover" in said
    assert four.files() >= parts
    assert_recovers(four)


def test_nodes_that_were_frozen_wait_too(four):
    transaction = four.api.post("/tables/t/transactions", four.urls["node3"])["transaction"]
    transaction = f"/transactions/{transaction}"
    attempt = four.api.attempt(transaction, pa.table({"id": [99]}), url=four.urls["node3"])
    with four.frozen(*IGNORANT), long_enough():
        lose_a_commit(four, four.back_up_zookeeper())  # Which brings their sessions back to life.
    commit = f"{transaction}/commit"
    assert outcome(four.api.post, commit, four.urls["node3"], attempts=[attempt]) != "done"
    for name in IGNORANT:
        assert_waits(four, name, KNOWING)
    assert_recovers(four)


def test_nodes_that_were_cut_off_wait_too(tmp_path):
    with (
        linked_namespaces() as (mainland, island),
        mainland.entered(),
        hand_made_cluster(tmp_path / "home") as cluster,
    ):
        cluster.add_zookeepers(1, mainland.host)
        for names, place in ((KNOWING, mainland), (IGNORANT, island)):
            for name in names:
                cluster.add_node(name, place, **SESSION)
        cluster.wait_for_nodes()
        publish(cluster, 0, "--shard-by", "id", "--buckets", 4)
        cluster.api = Routes(cluster)
        island.set_link("down")
        with long_enough():
            lose_a_commit(cluster, cluster.back_up_zookeeper())
        island.set_link("up")
        for name in IGNORANT:
            assert_waits(cluster, name, KNOWING)
        assert_recovers(cluster)


def test_a_node_does_not_rely_on_one_that_has_itself_missed_the_end(four):
    """node4 last saw only node3 up, which answers. But node3 went on to see the others."""
    four.stop(*KNOWING)
    wait_for_live(four, 2, *IGNORANT)
    with four.frozen("node4"):
        wait_for_live(four, 1, "node3")
        for name in KNOWING:
            four.launch(name)
        wait_until(lambda: all(map(four.is_ready, KNOWING)), "they are ready")
        wait_for_live(four, 3, "node3")
        with four.frozen("node3"), long_enough():
            lose_a_commit(four, four.back_up_zookeeper())
    assert_waits(four, "node4", KNOWING)


def test_a_node_that_hears_of_a_lost_commit_exits(four):
    backup = four.back_up_zookeeper()
    four.stop(*IGNORANT)
    wait_for_live(four, 2, *KNOWING)
    publish(four, 10)
    # At another port, so that the two that know better find no ZooKeeper, and go on running.
    moved = four.move_zookeeper()
    four.replace_zookeeper(backup)
    status, said = four.run_node("node3", "--zookeeper", moved)
    assert status == 1 and "old backup" in said and "recover" in said


def test_a_table_with_one_replica_has_its_commits_on_two_nodes(tmp_path):
    """So all nodes but one are enough to tell."""
    with plain_cluster(tmp_path / "home", 2) as cluster:
        publish(cluster, 0, "--replicas", 1)
        cluster.stop("node2")
        wait_for_live(cluster, 1, "node1")
        assert "node" in publish(cluster, 10, status=1).stderr


def test_when_zookeeper_is_sound_the_cluster_stays_available(four):
    def assert_serves(*names):
        four.wait_for_nodes(*names)
        for name in names:
            version = four.api.send("GET", "/tables/t", url=four.urls[name])["version"]
            publish(four, 10 * version, env=four.only(name))

    four.stop(*IGNORANT)
    wait_for_live(four, 2, *KNOWING)

    with long_enough():
        four.end("zookeeper0")  # While two of four are down.
    four.launch("zookeeper0")
    assert_serves(*KNOWING)

    four.stop("node2")  # While only one other runs.
    four.launch("node2")
    assert_serves(*KNOWING)

    four.end(*KNOWING, "zookeeper0")  # A cold start, at first with too few.
    for name in ("zookeeper0", "node2", "node3"):
        four.launch(name)
    assert_waits(four, "node3", ("node1", "node4"))
    four.launch("node4")
    assert_serves("node2", "node3", "node4")
    assert_ids(four.scan("t"), 80)


def test_without_gives_up_waiting_for_the_nodes_that_it_names(four):
    four.stop(*four.urls)
    four.launch("node1", "--without", "node2")
    assert_waits(four, "node1", IGNORANT)
    four.stop("node1")
    four.launch("node1", "--without", ",".join(IGNORANT))
    four.launch("node2")
    four.wait_for_nodes(*KNOWING)
    publish(four, 10)
    for name in IGNORANT:  # They were not lost after all.
        four.launch(name)
    four.wait_for_nodes()
    assert_ids(four.scan("t"), 20)
