"""Writes that Spark does not retry, checked against the nodes' files."""

import pytest

from harness import assert_ids, assert_placed, wait_until

EXTREMES = {
    "boolean": ["true", "false"],
    "int": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "float": ["NaN", "-0.0", "-Infinity", "1.4E-45"],
    "double": ["NaN", "-0.0", "Infinity", "4.9E-324"],
    "decimal(5,2)": ["-999.99", "0.01"],
    "decimal(18,0)": ["-" + "9" * 18],
    "decimal(38,10)": ["9" * 28 + "." + "9" * 10, "-0.0000000001"],
    "date": ["0001-01-01", "1582-10-10", "9999-12-31"],
    "timestamp": ["0001-01-01 00:00:00", "1969-12-31 23:59:59.999999"],
    "timestamp_ntz": ["9999-12-31 23:59:59.999999", "2024-03-31 02:30:00"],
    "string": ["", "河马 🦛", "a\0b\n"],
    "binary": ["", "\0é"],
}


def numbers(spark, start, end, tasks=3):
    return spark.range(start, end, 1, tasks).selectExpr("id", "id % 97 as a", "'b' || id % 31 as b")


def test_each_job_is_one_commit(spark, cluster, table):
    def check(version, count):
        assert cluster.json("describe", table)["version"] == version
        assert_ids(assert_placed(cluster, table), count)

    numbers(spark, 0, 500).write.format("hh").partitionBy("a", "b").save(table, buckets=2)
    check(1, 500)
    numbers(spark, 500, 900).select("b", "id", "a").write.format("hh").save(table, mode="append")
    check(2, 900)
    numbers(spark, 0, 300).write.format("hh").save(table, mode="overwrite")
    check(3, 300)
    numbers(spark, 0, 200).write.saveAsTable(f"hh.default.{table}", mode="overwrite")
    check(4, 200)
    numbers(spark, 0, 50).write.format("hh").save(table, mode="ignore")
    with pytest.raises(Exception, match="ALREADY_EXISTS"):
        numbers(spark, 0, 50).write.format("hh").save(table)
    spark.sql(f"explain insert into hh.default.{table} values (1, 1, 'b')").collect()
    check(4, 200)
    spark.sql(f"insert overwrite hh.default.{table} from hh.default.{table} select * where id < 70")
    check(5, 70)
    spark.sql(f"truncate table hh.default.{table}")
    assert cluster.scan(table).num_rows == 0
    assert_ids(cluster.scan(table, "--version", 2), 900)


@pytest.mark.parametrize("keys", [(), ("a",), ("a", "b")])
def test_parts_do_not_multiply_by_tasks(spark, cluster, table, keys):
    options = {"shard_by": ",".join(keys), "buckets": 4} if keys else {}
    numbers(spark, 0, 4000, tasks=12).write.format("hh").save(table, **options)
    assert len(cluster.json("parts", table)) == 1
    numbers(spark, 4000, 8000, tasks=12).writeTo(f"hh.default.{table}").append()
    assert len(cluster.json("parts", table)) == 2
    assert_ids(assert_placed(cluster, table), 8000)


def test_every_type_round_trips(spark, table):
    columns = [
        f"cast(get(:values{i}, id::int) as {kind}) as c{i}" for i, kind in enumerate(EXTREMES)
    ]
    values = {f"values{i}": each for i, each in enumerate(EXTREMES.values())}
    written = spark.sql(f"select id, {', '.join(columns)} from range(5)", args=values)
    written.write.format("hh").save(table)
    read = spark.table(f"hh.default.{table}")
    assert read.dtypes == written.dtypes

    def as_text(frame):
        return sorted(
            frame.select([frame[name].cast("string") for name in frame.columns]).collect()
        )

    assert as_text(read) == as_text(written)


def test_narrow_types_are_widened(spark, cluster, table):
    spark.sql(f"create table hh.default.{table} (a tinyint, b smallint, c varchar(2), d char(2))")
    spark.sql(f"insert into hh.default.{table} values (1Y, 2S, 'abc', 'ab')")
    spark.sql(f"create table hh.default.{table}_2 as select 1Y a, 2S b, 'abc' c, 'ab' d")
    for name in (table, f"{table}_2"):
        stored = cluster.scan(name)
        assert list(map(str, stored.schema.types)) == ["int32", "int32", "string", "string"]
        assert stored.to_pylist() == [{"a": 1, "b": 2, "c": "abc", "d": "ab"}]


def test_large_rows_take_several_requests(spark, cluster, table):
    spark.range(20).selectExpr("id", "repeat('x', 1 << 20) || id as s").write.save(table, "hh")
    stored = cluster.scan(table).to_pylist()
    assert sorted(row["id"] for row in stored) == list(range(20))
    assert all(row["s"] == "x" * 2**20 + str(row["id"]) for row in stored)
    with pytest.raises(Exception, match="at most 15 MiB a row"):
        spark.sql(f"insert into hh.default.{table} select id, repeat('x', 16 << 20) from range(1)")


def test_text_that_is_not_utf8_is_refused(spark, cluster, table):
    with pytest.raises(Exception, match=r"UTF-?8"):
        spark.sql(f"create table hh.default.{table} as select cast(x'ff' as string) as s")
    assert f"default.{table}" not in cluster.tables()


def test_an_append_keeps_the_layout(spark, cluster, table):
    rows = numbers(spark, 0, 10)
    rows.write.format("hh").save(table, shard_by="a")
    with pytest.raises(Exception, match="is sharded by"):
        rows.write.format("hh").save(table, mode="append", shard_by="b")
    assert cluster.json("describe", table)["version"] == 1


@pytest.mark.parametrize(
    "statement",
    ["insert into {}", "insert overwrite {}", "replace table {} as", "create table {}_2 as"],
)
def test_a_failed_job_leaves_nothing(spark, cluster, table, statement):
    spark.range(10).write.format("hh").save(table)
    tables, before = cluster.tables(), cluster.stored_parts()
    # With no shuffle, the first tasks finish their parts before the last one starts and fails.
    session = spark.newSession()
    session.conf.set("spark.sql.adaptive.enabled", False)
    query = "select if(id = 399, raise_error('bad row'), id) as id from range(0, 400, 1, 4)"
    with pytest.raises(Exception, match="bad row"):
        session.sql(f"{statement.format(f'hh.default.{table}')} {query}")
    assert cluster.tables() == tables
    assert cluster.json("describe", table)["version"] == 1
    wait_until(lambda: cluster.stored_parts() <= before, "the failed job's parts are deleted")
