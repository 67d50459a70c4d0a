"""A replica has the publish ids of its primary's state, so a load can be replayed on it."""

import json

import pytest

from replicas import new_sites, replicate


def load(site, day):
    """Whether it added the day's one row."""
    result = site.add("t", [day], "--id", f"day {day}", "--json")
    return not json.loads(result.stdout)["already_published"]


@pytest.fixture
def sites(clusters):
    """Days 1 and 2 are on both sides."""
    a, b = new_sites(clusters)
    for day in (1, 2):
        load(a, day)
    replicate(a, b)
    return a, b


def test_after_a_failover_a_replay_adds_only_what_was_lost(sites):
    a, b = sites
    load(a, 3)
    a.run("compact", "t", "--all")
    a.run("vacuum", "--retain", 0)
    replicate(a, b)
    b.run("vacuum", "--retain", 0)
    load(a, 4)
    b.run("promote", "t")
    assert [load(b, day) for day in (1, 2, 3, 4)] == [False, False, False, True]
    assert b.ids("t") == [1, 2, 3, 4]
    assert "other rows" in b.add("t", [99], "--id", "day 2", status=1).stderr


def test_ids_follow_a_rollback_to_the_replica(sites):
    a, b = sites
    load(a, 3)
    replicate(a, b)
    a.run("rollback", "t", 1)
    replicate(a, b)
    b.run("promote", "t")
    assert [load(b, day) for day in (1, 2, 3)] == [False, True, True]
    assert b.ids("t") == [1, 2, 3]


def test_a_rollback_on_a_promoted_replica_takes_its_ids_back_too(sites):
    a, b = sites
    load(a, 3)
    replicate(a, b)
    b.run("promote", "t")
    b.run("rollback", "t", 1)
    assert [load(b, day) for day in (1, 2, 3)] == [False, False, True]
    assert b.ids("t") == [1, 2, 3]


def test_an_id_travels_although_its_rows_do_not(sites):
    a, b = sites
    load(a, 3)
    a.run("delete", "t", "--where", "id = 3")
    assert replicate(a, b)["t"]["parts"] == 0
    b.run("promote", "t")
    assert not load(b, 3)
    assert b.ids("t") == [1, 2]


def test_failing_back_frees_the_ids_of_rows_that_were_never_sent(sites):
    a, b = sites
    load(a, 3)
    b.run("promote", "t")
    load(b, 4)
    a.run("demote", "t")
    b.run("demote", "t")
    replicate(b, a)
    a.run("promote", "t")
    assert [load(a, day) for day in (1, 2, 3, 4)] == [False, False, True, False]
    assert a.ids("t") == [1, 2, 3, 4]
