"""`hh changes`: the rows that each version inserted and deleted."""

import json
from collections import Counter

import pytest

import hippos
from changing_rows import KEYS, changes, frame, replayed, some_rows


def labelled(rows, kind, version):
    return [(*row, kind, version) for row in rows]


@pytest.mark.parametrize("keys", [KEYS, ("id",)])
def test_compaction_and_resharding_change_nothing_in_it(cluster, db, table, keys):
    t = db.table(table)
    db.publish(
        table, frame(some_rows(range(100)) + some_rows([5])), shard_by=keys, primary_key="id"
    )
    t.compact()
    db.publish(table, frame(some_rows([3, 200], n=1)))
    db.publish(table, frame(some_rows([3], n=2)))
    t.delete("id in (4, 200)")
    expected = [
        *labelled(some_rows(range(100)), "insert", 1),
        *labelled(some_rows([3]), "delete", 3),
        *labelled(some_rows([3, 200], n=1), "insert", 3),
        *labelled(some_rows([3], n=1), "delete", 4),
        *labelled(some_rows([3], n=2), "insert", 4),
        *labelled(some_rows([4]) + some_rows([200], n=1), "delete", 5),
    ]
    for step in ("compact", "compact --all", "reshard --buckets 2", "compact"):
        for after, until in [(0, None), (1, 3), (3, 4), (4, None), (5, None)]:
            found = changes(db, table, after, until)
            assert Counter(found) == Counter(c for c in expected if after < c[-1] <= (until or 5))
        command, *flags = step.split()
        cluster.run(command, table, *flags)
        cluster.run("vacuum", table)
    assert replayed([], changes(db, table, 0)).total() == 99


def test_a_table_with_no_key_has_changes_too(cluster, db, table):
    db.publish(table, frame(some_rows([1, 1, 2])))
    db.table(table).delete("id = 1")
    db.table(table).compact()
    db.publish(table, frame(some_rows([3])), overwrite=True)
    lines = cluster.run("changes", table, "--after", "1", "--json").stdout.splitlines()
    found = [(row["id"], row["_change"], row["_version"]) for row in map(json.loads, lines)]
    assert found == [(1, "delete", 2), (1, "delete", 2), (2, "delete", 4), (3, "insert", 4)]
    assert (
        cluster.run("changes", table, "--after", "4").stdout == b"id,shop,tag,n,_change,_version\n"
    )
    assert db.table(table).changes(1).schema.metadata == {b"version": b"4"}


def test_versions_that_are_not_there_are_errors(cluster, db, table):
    for id in range(3):
        db.publish(table, frame(some_rows([id])))
    with pytest.raises(hippos.Invalid, match="no changes after version 4"):
        changes(db, table, 4)
    db.table(table).vacuum(retain=0)
    for after in ("0", "2"):
        failed = cluster.run("changes", table, "--after", after, status=1)
        assert (failed.stdout, "has expired" in failed.stderr) == (b"", True)
    assert changes(db, table, 3) == []
    cluster.run("changes", table, status=2)


def test_a_share_shows_no_change_from_before_it_was_made(cluster, db, table, team):
    project, owner = team.name, team.owner
    db.publish(table, frame(some_rows([1, 2])), primary_key="id")
    db.table(table).delete("id = 1")
    db.table(table).share(project)
    db.table(table).delete("id = 2")
    flags = ("changes", f"default.{table}", "--project", project, "--after")
    assert "is shared from version 2" in owner.run(*flags, "1", status=1).stderr
    assert owner.run(*flags, "2").stdout.splitlines()[1:] == [b"2,2,t1,0,delete,3"]
