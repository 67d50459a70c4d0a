"""Replicas and imports get sorted copies, and still follow their source part by part."""

import pytest

from backups import TWO_KEYS, Backups, refusal, state, vacuum_until_gone
from harness import flip_bit, running_cluster, wait_until
from replicas import assert_equal_when_sorted, new_sites, replicate
from sorted_tables import path_of


@pytest.fixture
def sites(clusters):
    """A table `t` of three parts, and its replica, which is one segment."""
    a, b = new_sites(clusters)
    a.add("t", range(100), "--shard-by", "a,id", "--buckets", 2)
    a.add("t", range(100, 200))
    a.add("t", range(200, 300))
    replicate(a, b)
    assert_equal_when_sorted(a, b)
    assert (b.get("t")["role"], b.get("t")["unsorted_rows"]) == ("replica", 0)
    return a, b


@pytest.mark.parametrize(
    ("change", "parts_sent"),
    [
        (lambda a: a.add("t", range(300, 310)), 1),
        (lambda a: a.run("delete", "t", "--where", "id >= 100 and id < 200"), 0),
        (lambda a: a.run("delete", "t", "--where", "id = 7"), 1),
        (lambda a: a.run("rollback", "t", 2), 0),
        (lambda a: a.run("alter", "t", "--add", "note=string"), 0),
        (lambda a: a.run("compact", "t"), 2),
    ],
    ids=["append", "a whole part", "one row", "rollback", "new column", "compaction"],
)
def test_only_the_changed_parts_are_sent(sites, change, parts_sent):
    a, b = sites
    before = a.ids("t")
    change(a)
    assert replicate(a, b)["t"]["parts"] == parts_sent
    assert_equal_when_sorted(a, b)
    assert b.ids("t", "--version", 1) == before
    assert replicate(a, b) == {}

    a.run("delete", "t", "--where", "id < 100")  # What was left still knows its sources.
    replicate(a, b)
    assert_equal_when_sorted(a, b)


def test_a_rebuilt_run_keeps_its_sources(sites):
    a, b = sites
    for run in b.get("t", "/parts"):
        if run["key"] == "id":
            flip_bit(path_of(run), 10)
    a.run("delete", "t", "--where", "id >= 200")
    assert replicate(a, b)["t"]["parts"] == 0
    for key in ("a", "id"):
        assert b.ids("t", "--by", key) == list(range(200))


def test_rows_that_the_source_deleted_can_be_erased(sites):
    a, b = sites
    before = {part["id"] for part in b.get("t", "/parts")}
    a.run("delete", "t", "--where", "id < 100")
    replicate(a, b)

    def are_gone():
        b.run("vacuum", "t", "--retain", 0, status=None)
        return not before & b.cluster.stored_parts()

    wait_until(are_gone, "the files with those rows are gone")
    assert_equal_when_sorted(a, b)


def test_a_column_that_the_source_brings_back_has_its_values(clusters):
    a, b = new_sites(clusters)
    a.add("t", range(100), "--shard-by", "id")
    a.run("alter", "t", "--drop", "a")
    replicate(a, b)
    assert_equal_when_sorted(a, b)
    b.run("vacuum", "t", "--retain", 0)
    a.run("rollback", "t", 1)
    replicate(a, b)
    assert b.scan("t")["a"].null_count == 0
    assert_equal_when_sorted(a, b)


@pytest.fixture
def backups(clusters, table, tmp_path):
    made = Backups(clusters[0], table, tmp_path)
    made.publish(*TWO_KEYS)
    made.publish()
    return made


def test_a_chain_of_exports_goes_on_after_the_nodes_have_sorted_its_import(backups, tmp_path):
    table = backups.table
    with running_cluster(tmp_path / "home", 2, "upkeep-interval-s = 1\n") as target:
        target.run("import", table, backups.export())
        imported = {part["id"] for part in target.json("parts", table)}
        wait_until(lambda: not target.json("describe", table)["unsorted_rows"], "it is sorted", 90)
        vacuum_until_gone(target, table, imported)

        backups.change("delete", "--where", "id = 7")
        backups.publish()
        assert target.json("import", table, backups.export())["parts"] == 2
        assert state(target, table) == backups.state()
        assert target.json("fsck")["healthy"]


def test_an_import_that_was_changed_takes_no_more_of_the_chain(backups, clusters):
    table, target = backups.table, clusters[1]
    target.run("import", table, backups.export())
    target.run("compact", table)
    target.run("delete", table, "--where", "id = 7")
    backups.publish()
    assert "has changed" in refusal(target, "import", table, backups.export())
    target.run("import", table, *backups.folders, "--overwrite")
    assert state(target, table) == backups.state()


def test_a_sorted_replica_can_be_backed_up_in_a_chain(sites, tmp_path):
    a, b = sites
    a.add("t", range(300, 400))
    replicate(a, b)
    event = b.json("export", "t", tmp_path / "full")["event"]
    b.run("compact", "t")
    a.add("t", range(400, 500))
    replicate(a, b)
    b.run("export", "t", tmp_path / "more", "--since", event)
    a.run("import", "back", tmp_path / "full", tmp_path / "more")
    a.run("compact", "back")
    assert a.ids("back", "--by", "id") == list(range(500))
    assert a.scan("back").column_names == ["id", "a"]
    assert a.sql("select count(*), max(columns(*)) from back") == [(500, 499, 6)]
