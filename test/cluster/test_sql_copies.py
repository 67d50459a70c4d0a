"""A node's own copies of the tables that SQL reads often."""

import json

import pytest

from harness import flip_bit, running_cluster, wait_until, write_rows
from served_sql import kill_workers, post_sql
from teams import add_team, fresh

QUERY = "select * from {} order by id"


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("lone"), nodes=2) as cluster:
        yield cluster


def read(user, table, project="default", query=QUERY):
    status, body, summary = post_sql(user, query.format(table), project)
    assert status == 200, body
    return json.loads(body)["rows"], summary["stats"]["cached"]


def copied(user, table, project="default"):
    """The rows as they came from the cluster, once they come from a copy."""
    rows, cached = read(user, table, project)
    assert not cached
    wait_until(lambda: read(user, table, project)[1], "the table has a copy")
    return rows


def copies_of(cluster, table):
    return cluster.files(
        f"node1/data/scratch/sql-copies/*/{cluster.json('describe', table)['id']}/*"
    )


def test_a_copy_has_the_same_values_of_every_kind(lone):
    rows = """
        select range as id, 'nan'::float as f, 0.0::double as z, 1.25::decimal(30,2) as d,
            '\\xFF'::blob as b, [{'a': null::int}] as nested, map {'k': now()} as m,
            time '01:02' as t, if(range = 1, 'é', null) as "odd ""name"
        from range(3)"""
    with lone.connect() as db:
        db.publish("kinds", db.sql(rows))
    expected = copied(lone, "kinds")
    assert read(lone, "kinds") == (expected, ["default.kinds"])
    assert "cached copy" in str(read(lone, "kinds", query="explain from {}")[0])


@pytest.mark.parametrize("value", ["zero", "zero::float", "[{'a': zero}]", "map {1: zero}"])
def test_a_table_with_negative_zeros_is_not_copied(lone, value):
    table = fresh("zeros")
    zeros = "select range as id, if(range % 3 = 1, -0.0::double, 0) as zero from range(3000)"
    with lone.connect() as db:
        db.publish(table, db.sql(f"select id, {value} as v from ({zeros})"))
    wait_until(lambda: read(lone, table) and copies_of(lone, table), "the node has tried")
    rows, cached = read(lone, table)
    assert str(rows).count("-0.0") == 1000 and not cached


def test_a_copy_serves_only_its_version_and_no_lookup(lone, rows_csv):
    lone.run("publish", "t", rows_csv, "--shard-by", "a")
    copied(lone, "t")
    assert not read(lone, "t", query="from {} where a = 5")[1]
    lone.run("delete", "t", "--where", "id = 0")
    assert len(copied(lone, "t")) == 4999
    assert len(read(lone, "t at (version => 1)")[0]) == 5000
    assert len(copies_of(lone, "t")) == 1


def test_vacuum_erases_the_copy_too(lone, rows_csv):
    lone.run("publish", "erased", rows_csv)
    copied(lone, "erased")
    lone.run("delete", "erased", "--where", "id = 7")
    assert copies_of(lone, "erased")
    lone.run("vacuum", "erased", "--retain", "0")
    assert not copies_of(lone, "erased")


def test_a_damaged_copy_is_dropped(lone, rows_csv):
    lone.run("publish", "damaged", rows_csv)
    expected = copied(lone, "damaged")
    [path] = copies_of(lone, "damaged")
    kill_workers(lone)
    for offset in range(20_000, path.stat().st_size, 50_000):
        flip_bit(path, offset)
    assert read(lone, "damaged") == (expected, [])
    assert not path.exists()


def test_a_copy_does_not_outlast_a_share(lone):
    giver, taker = add_team(lone), add_team(lone)
    giver.owner.publish(giver.table)
    giver.owner.run("share", giver.table, taker.name)
    copied(taker.owner, giver.table, taker.name)
    giver.owner.run("unshare", giver.table, taker.name)
    [path] = lone.files(
        f"node1/**/sql-copies/*/{giver.owner.json('describe', giver.table)['id']}/*"
    )
    for table in (giver.table, f"'{path}'"):
        assert post_sql(taker.owner, f"from {table}", taker.name)[0] == 403


def test_the_cache_keeps_to_its_size(tmp_path):
    with running_cluster(tmp_path / "home", nodes=2, settings='sql-cache = "1200KiB"\n') as cluster:
        for table in "abc":
            cluster.run("publish", table, write_rows(tmp_path / "rows.csv", 10))
            copied(cluster, table)
        size = lambda: sum(f.stat().st_size for f in cluster.files("node1/**/*.duckdb"))  # noqa: E731
        wait_until(lambda: 0 < size() <= 1200 << 10, "the oldest copies have gone")
