"""The source goes back to a copy of its home, and gives its event ids to other commits."""

import shutil
import signal
from contextlib import contextmanager

import pytest

from harness import wait_until
from replicas import Follower, assert_equal, destination_flags, new_sites, replicate, unchanged
from routes import refused
from standbys import Side, Standby
from zookeeper_client import trim_events


@contextmanager
def undone(cluster):
    """What the block does there is lost: the cluster is then restored from before it."""
    copy = cluster.home.with_name("copy")
    cluster.run("down")
    shutil.copytree(cluster.home, copy)
    cluster.run("up")
    yield
    cluster.run("down")
    shutil.rmtree(cluster.home)
    copy.rename(cluster.home)
    cluster.run("up")


def replicated_sites(clusters):
    """A table `t` with the ids below 10, and its replica."""
    source, destination = new_sites(clusters)
    source.add("t", range(10), "--shard-by", "a", "--buckets", 2)
    replicate(source, destination)
    return source, destination


@pytest.fixture
def sites(clusters):
    return replicated_sites(clusters)


def lose_a_table_and_two_rows(source, destination):
    """Gives the last event that the destination has heard of."""
    with undone(source.cluster):
        source.add("only_here", [1])
        for row in (10, 11):
            source.add("t", [row])
        replicate(source, destination)
        return source.last_event()


def assert_stops(source, destination, words, *tables):
    with unchanged(destination):
        [before] = destination.sources()
        error = source.refused("replicate", *destination_flags(destination))
    assert words in error and "up to date" not in error
    assert all(f"{source.project}.{table}" in error for table in tables), error
    [after] = destination.sources()
    assert after["event"] == before["event"] and after["lag_s"] >= before["lag_s"]
    assert words in destination.run("sources", destination.project).stdout.decode()


def assert_goes_on(source, destination):
    replicate(source, destination)
    assert_equal(source, destination)
    [record] = destination.sources()
    assert (record["event"], bool(record["fault"])) == (source.last_event(), False)


def keep_the_source_s(source, table):
    for command in ("demote", "promote"):
        source.run(command, table)


@pytest.mark.parametrize("lead", [-1, 0, 2], ids=["below", "at", "above"])
def test_it_stops_wherever_the_event_ids_end(sites, lead):
    source, destination = sites
    heard = lose_a_table_and_two_rows(source, destination)
    source.add("new", [2])
    for row in range(20, 22 + lead):
        source.add("t", [row])
    assert source.last_event() == heard + lead
    for _ in range(2):
        assert_stops(source, destination, "histories differ", "t", "only_here")
    assert destination.ids("t") == list(range(12))

    if lead == 0:  # Keep the replica's.
        destination.run("promote", "--all", "--project", source.project)
        source.run("demote", "--all", "--project", source.project)
        replicate(destination, source)
        assert source.roles() == {"t": "replica", "only_here": "replica", "new": "demoted"}
        assert source.ids("t") == list(range(12))
        return
    keep_the_source_s(source, "t")
    assert_stops(source, destination, "histories differ", "only_here")
    destination.run("promote", "only_here")
    replicate(source, destination)
    assert destination.roles() == {"t": "replica", "only_here": "primary", "new": "replica"}
    assert destination.ids("t") == [*range(10), *range(20, 22 + lead)]
    destination.run("drop", "only_here")
    source.add("t", [30])
    assert_goes_on(source, destination)


def test_each_project_is_judged_by_what_it_lost(clusters):
    cases = ["nothing", "a table", "a row", "a row, then dropped", "a row, then vacuumed", "a drop"]
    pairs = {case: replicated_sites(clusters) for case in cases}
    at = {case: source for case, (source, _) in pairs.items()}
    with undone(clusters[0]):
        at["a table"].add("only_here", [1])
        for case in ("a row", "a row, then dropped", "a row, then vacuumed"):
            at[case].add("t", [10])
        at["a drop"].run("drop", "t")
        for pair in pairs.values():
            replicate(*pair)
        heard = at["nothing"].last_event()

    at["nothing"].add("t", [20])
    at["nothing"].add("new", [1])
    assert at["nothing"].last_event() < heard
    assert_goes_on(*pairs["nothing"])

    at["a row, then dropped"].run("drop", "t")
    for row in (20, 21):
        at["a row, then vacuumed"].add("t", [row], "--overwrite")
    for case in ("a row, then dropped", "a row, then vacuumed"):
        at[case].run("vacuum", "--retain", 0)
    assert at["nothing"].last_event() > heard
    assert_stops(*pairs["a table"], "histories differ", "only_here")
    for case in ("a row", "a row, then dropped", "a row, then vacuumed", "a drop"):
        assert_stops(*pairs[case], "histories differ", "t")
    keep_the_source_s(at["a drop"], "t")
    assert_goes_on(*pairs["a drop"])

    at["nothing"].run("drop", "new")
    assert_goes_on(*pairs["nothing"])


def test_a_follower_stops_although_it_sees_no_new_event(sites):
    source, destination = sites
    with Follower(source, destination) as follower:
        with undone(source.cluster):
            source.add("only_here", [1])
            source.add("t", [10])
            follower.catch_up()
            follower.process.send_signal(signal.SIGSTOP)
            heard = source.last_event()
        for row in (20, 21):
            source.add("t", [row])
        assert source.last_event() == heard
        with unchanged(destination):
            follower.process.send_signal(signal.SIGCONT)
            wait_until(lambda: "histories differ" in str(destination.sources()), "it says so")
            source.add("t", [22])
            [stopped] = destination.sources()
            wait_until(lambda: destination.sources()[0]["lag_s"] > stopped["lag_s"] + 1, "it lags")

        destination.run("promote", "only_here")
        keep_the_source_s(source, "t")
        follower.catch_up()
    assert destination.ids("t") == [*range(10), 20, 21, 22]


def test_a_long_gap_a_vacuum_and_a_recovery_are_no_restore(sites):
    source, destination = sites
    source.add("idle", [1])
    source.add("gone", [1])
    source.run("vacuum", "--retain", 0)
    assert_goes_on(source, destination)

    for row in (10, 11):  # The log has passed the last round, but the versions are there.
        source.add("t", [row])
    source.run("drop", "gone")
    trim_events(source, source.last_event() - 1)
    assert_goes_on(source, destination)

    source.add("t", [12])
    assert_goes_on(source, destination)
    # The log has passed the replica's own event, and its version is gone. But not the last round.
    trim_events(source, source.last_event() - 1)
    source.add("idle", [2], "--overwrite")
    source.run("vacuum", "--retain", 0)
    assert "create" not in source.changes("idle")
    assert_goes_on(source, destination)

    source.add("t", [13])
    source.cluster.run("down")
    shutil.rmtree(source.home / "zookeeper/data")
    source.cluster.run("recover")
    source.add("idle", [3])
    assert_goes_on(source, destination)


def test_it_stops_when_the_source_cannot_tell(sites):
    source, destination = sites
    source.add("t", [10], "--overwrite")
    source.run("vacuum", "--retain", 0)
    source.add("t", [11])
    trim_events(source, source.last_event() - 1)
    assert_stops(source, destination, "cannot tell", "t")
    keep_the_source_s(source, "t")
    assert_goes_on(source, destination)


def test_ancestry_answers_for_each_commit(sites):
    source, _ = sites
    [table] = source.state()["tables"]
    known = {field: table[field] for field in ("event", "transaction", "lineage")}
    other, later = known | {"transaction": "1" * 32}, known | {"event": known["event"] + 1000}

    def found(*commits):
        return source.api.post(f"/projects/{source.project}/ancestry", commits=commits)["found"]

    assert found(known, other, later) == ["yes", "no", "no"]
    source.add("t", [10])
    trim_events(source, known["event"])
    assert found(known, other) == ["yes", "no"]
    source.add("t", [11], "--overwrite")
    source.run("vacuum", "--retain", 0)
    assert found(known, other) == ["unknown", "unknown"]
    with refused("invalid"):
        found(known | {"transaction": "no id"})


def test_a_restored_source_brings_no_member_back(clusters):
    standby = Standby(*map(Side, clusters))
    user = standby.add_member()
    with undone(clusters[0]):
        standby.a.run("project", "remove-member", standby.project, user.name)
        standby.a.publish(standby.table)
        standby.replicate()
    assert "histories differ" in standby.replicate(status=1)
    assert standby.b.members(standby.project) == {"admin": "owner"}
