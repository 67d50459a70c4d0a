"""Replacing a table with one of another shape, and reading parts from before a widening."""

from decimal import Decimal

import pytest

from harness import assert_placed

QUERY = "select 'x' id, 2.5d score"
WAYS = {
    "sql": lambda spark, name: spark.sql(f"create or replace table {name} as {QUERY}"),
    "createOrReplace": lambda spark, name: spark.sql(QUERY).writeTo(name).createOrReplace(),
    "replace": lambda spark, name: spark.sql(QUERY).writeTo(name).replace(),
    "saveAsTable": lambda spark, name: spark.sql(QUERY).write.saveAsTable(name, mode="overwrite"),
}


def rows(frame):
    return sorted(map(tuple, frame.collect()))


def keys(cluster, table):
    return [key["column"] for key in cluster.json("describe", table)["keys"]]


@pytest.fixture
def name(cluster, table):
    cluster.run("publish", table, "-", "--shard-by", "id", stdin=b"id,n\n1,10\n2,20\n")
    return f"hh.default.{table}"


@pytest.mark.parametrize("way", WAYS)
def test_a_replacement_brings_its_own_columns(spark, cluster, table, name, way):
    WAYS[way](spark, name)
    assert spark.table(name).dtypes == [("id", "string"), ("score", "double")]
    assert rows(spark.table(name).where("id = 'x'")) == [("x", 2.5)]
    assert rows(spark.sql(f"from {name} version as of 1 select *")) == [(1, 10), (2, 20)]
    assert cluster.json("describe", table)["version"] == 2
    assert keys(cluster, table) == ["id"]


def test_other_keys_and_no_rows(spark, cluster, table, name):
    spark.sql(f"replace table {name} partitioned by (n) as select n, id / 2 id from {name}")
    assert rows(spark.table(name)) == [(10, 0.5), (20, 1.0)]
    assert keys(cluster, table) == ["n"]
    assert_placed(cluster, table)
    spark.sql(f"create or replace table {name} (day date)")
    assert (spark.table(name).dtypes, spark.table(name).count()) == ([("day", "date")], 0)
    assert keys(cluster, table) == []


def test_a_frame_of_the_old_shape_is_not_misread(spark, cluster, table, name):
    old = spark.table(name).where("n > 0")
    cluster.run("publish", table, "-", "--overwrite", "--types", "n=float64", stdin=b"id,n\n3,.5\n")
    with pytest.raises(Exception, match="changed"):
        old.collect()


def test_parts_from_before_a_widening(spark, cluster, table):
    name = f"hh.default.{table}"
    cluster.run("publish", table, "-", stdin=b'{"f": 10, "d": 10, "s": {"a": 1}}')
    spark.sql(f"alter table {name} alter column f type double")
    cluster.run("alter", table, "--widen", "d=decimal(21,2)")
    later = b'{"f": 0.5, "d": 0.5, "s": {"a": 2, "b": "x"}}'
    cluster.run("publish", table, "-", "--add-columns", stdin=later)
    old = spark.sql(f"select f, d, s.a, s.b from {name} where f > 9.5 and d > 9.5")
    assert rows(old) == [(10.0, Decimal(10), 1, None)]
    totals = spark.sql(f"select sum(f), sum(d), max(d) from {name}")
    assert rows(totals) == [(10.5, Decimal("10.5"), Decimal(10))]
