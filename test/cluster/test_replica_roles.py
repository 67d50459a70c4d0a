"""One primary for each table: refusals, promotion, failing back, lag, and what gets copied."""

import pyarrow as pa
import pytest

from harness import running_cluster, wait_until
from replicas import Follower, Site, assert_equal, new_sites, replicate, unchanged
from routes import RefusedError, metrics
from teams import fresh

WRITES = [
    ("delete", "t", "--where", "id = 1"),
    ("alter", "t", "--add", "note=string"),
    ("alter", "t", "--retention", "1d"),
    ("rename", "t", "u"),
    ("rollback", "t", 1),
    ("compact", "t", "--all"),
    ("reshard", "t", "--shard-by", "id"),
    ("meta", "set", "t", "--description", "mine"),
    ("drop", "t"),
]


@pytest.fixture
def sites(clusters):
    """A table `t` with the ids below 10, and its replica."""
    a, b = new_sites(clusters)
    a.add("t", range(10), "--shard-by", "a", "--buckets", 2)
    replicate(a, b)
    return a, b


def every_table(site, command):
    site.run(command, "--all", "--project", site.project)


@pytest.mark.parametrize("role", ["replica", "demoted"])
def test_only_a_primary_takes_changes(sites, role):
    a, b = sites
    a.add("t", [10])
    replicate(a, b)
    a.run("demote", "t")
    site = b if role == "replica" else a
    assert site.json("describe", "t")["role"] == role
    assert role in site.run("describe", "t").stdout.decode()
    with unchanged(site):
        for flags in ([], ["--overwrite"], ["--replace-where", "id = 1"], ["--add-columns"]):
            assert role in site.add("t", [1], *flags, status=1).stderr
        for command in WRITES:
            assert role in site.refused(*command), command
    site.run("vacuum", "t", "--retain", 0)
    assert "create" not in site.changes("t")
    assert site.ids("t") == list(range(11))

    site.run("promote", "t")
    site.add("t", [11])
    assert site.ids("t") == list(range(12))


def test_a_write_that_was_open_at_a_demotion_does_not_commit(sites):
    a, _ = sites
    transaction = a.api.open(f"{a.project}.t")
    attempt = a.api.attempt(transaction, pa.table({"id": [10], "a": [3]}))
    a.run("demote", "t")
    with unchanged(a), pytest.raises(RefusedError, match="demoted"):
        a.api.post(f"{transaction}/commit", attempts=[attempt])


def test_a_dropped_replica_comes_back_as_a_replica_and_stays_once_promoted(sites):
    a, b = sites
    a.run("drop", "t")
    replicate(a, b)
    with unchanged(b):
        b.refused("promote", "t")
    b.run("undrop", "t")
    assert (b.roles(), b.ids("t")) == ({"t": "replica"}, list(range(10)))
    assert "replica" in b.add("t", [10], status=1).stderr
    replicate(a, b)
    assert b.names() == []

    b.run("undrop", "t")
    b.run("promote", "t")
    b.add("t", [10])
    with unchanged(b):
        replicate(a, b)
    assert b.ids("t") == list(range(11))


def test_a_replica_that_was_undropped_on_both_sides_goes_on(sites):
    a, b = sites
    a.run("drop", "t")
    replicate(a, b)
    for site in sites:
        site.run("undrop", "t")
    a.add("t", [10])
    assert replicate(a, b)["t"]["parts"] == 1
    assert_equal(a, b)


def test_tables_that_flow_both_ways_come_to_rest(sites):
    a, b = sites
    b.add("back", [0])
    with Follower(a, b) as out, Follower(b, a) as back:
        for n in (10, 11, 12):
            a.add("t", [n])
            b.add("back", [n])

        def at_rest():
            events = a.last_event(), b.last_event()
            caught_up = out.has_caught_up() and back.has_caught_up()
            return caught_up and events == (a.last_event(), b.last_event())

        wait_until(at_rest, "each side has the other's last event")
        with unchanged(a), unchanged(b):
            assert replicate(a, b) == replicate(b, a) == {}
    assert_equal(a, b)
    assert a.roles() == {"t": "primary", "back": "replica"}
    assert b.roles() == {"t": "replica", "back": "primary"}
    assert a.changes("t") == b.changes("back") == ["create", "append", "append", "append"]


@pytest.mark.parametrize("change", ["overwrite", "rename", "drop", "drop and vacuum"])
def test_the_old_primary_cannot_change_a_promoted_table(sites, change):
    a, b = sites
    b.run("promote", "t")
    b.add("t", [10])
    assert b.get("t")["term"] == a.get("t")["term"] + 1
    if change == "overwrite":
        a.add("t", [99], "--overwrite")
    elif change == "rename":
        a.run("rename", "t", "u")
    else:
        a.run("drop", "t")
        if change == "drop and vacuum":
            a.run("vacuum", "--retain", 0)
    with unchanged(b):
        assert replicate(a, b, status=None) == {}
    assert b.ids("t") == list(range(11))


def test_failing_back_as_documented(sites):
    a, b = sites
    a.add("t", [99])
    a.add("unsent", [1])
    with_unsent_row = a.get("t")["version"]
    every_table(b, "promote")
    b.add("t", [10])
    b.add("newer", [2])
    own = a.contents_of("t")
    assert "t" not in replicate(b, a, status=None)
    assert a.contents_of("t") == own

    every_table(a, "demote")  # Step 1.
    assert replicate(b, a)["t"]["parts"] == 1  # Step 2.
    assert a.ids("t") == list(range(11))
    assert 99 in a.ids("t", "--version", with_unsent_row)
    assert a.roles() == {"t": "replica", "newer": "replica", "unsent": "demoted"}

    b.add("t", [11])
    every_table(b, "demote")  # Step 3.
    replicate(b, a)
    for site in sites:
        site.add("t", [12], status=1)

    every_table(a, "promote")  # Step 4.
    a.add("t", [12])
    assert replicate(a, b)["t"]["parts"] == 1
    assert b.ids("t") == list(range(13))
    assert a.roles() == dict.fromkeys(["t", "newer", "unsent"], "primary")
    assert b.roles() == dict.fromkeys(["t", "newer", "unsent"], "replica")
    assert_equal(a, b)


@pytest.mark.parametrize("first", ["nothing", "a round", "a compaction"])
def test_a_sorted_table_fails_back_after_a_delete(clusters, first):
    a, b = new_sites(clusters)
    a.add("t", range(100), "--shard-by", "id,a", "--buckets", 2)
    a.run("compact", "t")
    replicate(a, b)
    a.run("demote", "t")
    b.run("promote", "t")
    if first == "a round":
        assert replicate(b, a)["t"]["parts"] == 0  # The new replica keeps its sorted copies.
    elif first == "a compaction":
        b.run("compact", "t")
    b.run("delete", "t", "--where", "id = 0")  # It is in only one of the first key's runs.
    replicate(b, a)
    assert_equal(b, a)
    b.run("demote", "t")
    a.run("promote", "t")
    a.run("compact", "t")
    assert a.get("t")["unsorted_rows"] == 0
    assert a.ids("t", "--by", "id") == a.ids("t", "--by", "a") == list(range(1, 100))
    assert a.ids("t", "--version", 1) == list(range(100))
    replicate(a, b)
    assert_equal(a, b)


def test_a_drop_that_was_never_sent_is_undone_by_failing_back(sites):
    a, b = sites
    a.run("drop", "t")
    every_table(b, "promote")
    every_table(a, "demote")
    replicate(b, a)
    assert a.roles() == {"t": "replica"}
    assert_equal(b, a)


@pytest.mark.parametrize("vacuumed", [False, True])
def test_a_drop_on_the_new_primary_holds_and_fails_back(sites, vacuumed):
    a, b = sites
    every_table(b, "promote")
    b.run("drop", "t")
    if vacuumed:
        b.run("vacuum", "--retain", 0)
    a.add("t", [99])
    with unchanged(b):
        assert replicate(a, b, status=None) == {}
    every_table(a, "demote")
    replicate(b, a)
    assert a.names() == b.names() == []


def test_names_that_were_swapped_on_the_new_primary_fail_back(sites):
    a, b = sites
    a.add("u", [50])
    replicate(a, b)
    every_table(b, "promote")
    for old, new in [("t", "aside"), ("u", "t"), ("aside", "u")]:
        b.run("rename", old, new)
    every_table(a, "demote")
    replicate(b, a)
    assert (a.ids("t"), a.roles()) == ([50], {"t": "replica", "u": "replica"})
    assert_equal(b, a)


def test_two_primaries_of_one_term_are_settled_by_another_promotion(sites):
    a, b = sites
    a.run("demote", "t")
    for site, own in ((a, 10), (b, 20)):
        site.run("promote", "t")
        site.add("t", [own])
    assert a.get("t")["term"] == b.get("t")["term"]
    for site in sites:
        site.run("demote", "t")
    with unchanged(a), unchanged(b):
        assert replicate(a, b, status=None) == replicate(b, a, status=None) == {}
    b.run("promote", "t")
    replicate(b, a)
    assert a.ids("t") == [*range(10), 20]


def test_a_namesake_is_left_alone_and_reported(sites):
    a, b = sites
    [before] = b.sources()
    b.add("taken", [1])
    a.add("taken", [2])
    a.add("t", [10])
    assert list(replicate(a, b, status=1)) == ["t"]
    assert (b.ids("taken"), b.ids("t")) == ([1], list(range(11)))
    [stuck] = b.json("sources", b.project)
    assert "taken" in stuck["fault"]
    assert stuck["event"] == before["event"] and stuck["lag_s"] >= before["lag_s"]

    b.run("rename", "taken", "mine")
    assert list(replicate(a, b)) == ["taken"]
    [well] = b.sources()
    assert not well["fault"] and well["event"] == a.last_event()


def test_it_copies_one_project_or_all_that_are_owned(clusters):
    a, b = new_sites(clusters)
    second = fresh("project")
    a2, b2 = Site(a.cluster, second, a.owner), Site(b.cluster, second, b.owner)
    read_only = Site(a.cluster, fresh("project"))
    read_only.run("project", "add-member", read_only.project, a.name, "--role", "scientist")
    for site, table in ((a, "one"), (a2, "two"), (read_only, "three")):
        site.add(table, [1])
    read_only.run("share", "three", a.project)
    assert list(replicate(a.owner, b.owner, "--project", a.project)) == ["one"]
    assert b2.names() == []
    assert list(replicate(a.owner, b.owner)) == ["two"]
    assert set(b.owner.tables()) == {f"{a.project}.one", f"{second}.two"}
    assert replicate(a.owner, b.cluster, "--project", read_only.project, status=1) == {}


def test_the_destination_needs_an_owner(sites):
    a, b = sites
    a.add("t", [10])
    reader = Site(b.cluster, fresh("project")).owner
    b.run("project", "add-member", b.project, reader.name, "--role", "scientist")
    with unchanged(b):
        assert replicate(a, reader, status=1) == {}


def test_lag_grows_while_the_replicator_is_stopped(clusters, tmp_path):
    # The metric is the greatest lag, so no other test's project may be there.
    with running_cluster(tmp_path / "home", nodes=1) as cluster:
        a, b = new_sites([clusters[0], cluster])
        a.add("t", range(10))

        def metric():
            return metrics(b.api.urls[0], b.token).get("hh_replication_lag_seconds")

        def status():
            [entry] = b.json("status")["replication"]
            return entry

        assert (b.json("status")["replication"], metric()) == ([], None)
        replicate(a, b)
        first = status()
        assert (first["project"], first["event"]) == (a.project, a.last_event())
        assert first["cluster"] == a.state()["cluster"]
        assert a.project in b.run("status").stdout.decode()
        a.add("t", [10])
        wait_until(lambda: (metric() or 0) > first["lag_s"] + 3, "the metric grows")
        stopped, highest = status(), metric()
        assert stopped["event"] == first["event"] and stopped["lag_s"] > first["lag_s"]
        with Follower(a, b) as follower:
            follower.catch_up()
            wait_until(lambda: status()["lag_s"] < stopped["lag_s"], "the lag falls")
            wait_until(lambda: metric() < highest, "the metric falls")
        assert_equal(a, b)


def test_a_destination_with_a_ca_of_its_own(sites, tmp_path):
    a, _ = sites
    with running_cluster(tmp_path / "home", nodes=1, tls=True) as secure:
        assert replicate(a, secure, status=1) == {}
        assert secure.tables() == {}
        replicate(a, secure, "--to-ca-file", secure.settings("node1")["tls-ca-file"])
        assert sorted(secure.scan(f"{a.project}.t")["id"].to_pylist()) == list(range(10))
