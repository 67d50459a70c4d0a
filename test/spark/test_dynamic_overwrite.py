"""An overwrite that means only some partitions is refused, and never replaces the whole table."""

import pyarrow as pa
import pytest
from pyspark.sql.functions import col
from twins import settings

MODE = "spark.sql.sources.partitionOverwriteMode"
REMEDY = "(?s)nothing was written.*REPLACE WHERE.*To replace every row"
WRITERS = {
    "insertInto": lambda write, name: write.insertInto(name, overwrite=True),
    "save": lambda write, name: write.save(name.removeprefix("hh."), "hh", "overwrite"),
    "saveAsTable": lambda write, name: write.saveAsTable(name, mode="overwrite"),
    "saveAsTable_hh": lambda write, name: write.saveAsTable(name, "hh", "overwrite"),
}


@pytest.fixture(params=["day", None], ids=["keyed", "keyless"])
def name(request, cluster, table):
    cluster.connect().publish(table, pa.table({"day": [1, 2], "n": [1, 2]}), shard_by=request.param)
    return f"hh.default.{table}"


@pytest.fixture
def rows(spark):
    return spark.sql("select 2L as day, 20L as n")


def values(cluster, table):
    return sorted(cluster.scan(table)["n"].to_pylist())


@pytest.mark.parametrize("writer", WRITERS)
def test_a_dataframe_writer(spark, cluster, table, name, rows, writer):
    with settings(spark, {MODE: "dynamic"}), pytest.raises(Exception, match=REMEDY):
        WRITERS[writer](rows.write, name)
    with pytest.raises(Exception, match=REMEDY):
        WRITERS[writer](rows.write.option("partitionOverwriteMode", "DYNAMIC"), name)
    assert values(cluster, table) == [1, 2]


def test_sql_and_overwrite_partitions(spark, cluster, table, name, rows):
    for mode, statement in [
        ("dynamic", "values (2, 20)"),
        ("static", "with (partitionOverwriteMode = 'dynamic') values (2, 20)"),
        ("dynamic", "partition (day) (day, n) values (2, 20)"),
        ("dynamic", "partition (day = 2) values (20)"),
        ("static", "partition (day = 2) values (20)"),
    ]:
        with settings(spark, {MODE: mode}), pytest.raises(Exception, match=REMEDY):
            spark.sql(f"insert overwrite {name} {statement}")
    for options in ({}, {"partitionOverwriteMode": "static"}):
        with pytest.raises(Exception, match=REMEDY):
            rows.writeTo(name).options(**options).overwritePartitions()
    assert values(cluster, table) == [1, 2]


@pytest.mark.parametrize("name", ["day"], indirect=True)
def test_writes_that_say_what_they_mean_ignore_the_setting(spark, cluster, table, name, rows):
    static = rows.write.option("partitionOverwriteMode", "static")
    with settings(spark, {MODE: "dynamic"}):
        for write, expected in [
            (lambda: rows.writeTo(name).overwrite(col("day") == 2), [1, 20]),
            (rows.writeTo(name).append, [1, 20, 20]),
            (lambda: WRITERS["save"](static, name), [20]),
            (lambda: spark.sql(f"create or replace table {name} as select 3L day, 3L n"), [3]),
            (rows.writeTo(name).using("hh").createOrReplace, [20]),
            (lambda: spark.sql(f"truncate table {name}"), []),
            (lambda: WRITERS["saveAsTable"](static, name), [20]),
        ]:
            write()
            assert values(cluster, table) == expected
        rows.write.saveAsTable(f"{name}_2", mode="overwrite")


def test_sparks_own_tables_keep_their_partitions(spark, table, rows):
    rows.write.partitionBy("day").saveAsTable(table)
    try:
        spark.sql(f"insert overwrite {table} partition (day = 3) values (30)")
        assert sorted(row.n for row in spark.table(table).collect()) == [20, 30]
    finally:
        spark.sql(f"drop table {table}")
