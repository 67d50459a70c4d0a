"""The catalog `hh` and `format("hh")`."""

import pytest

from harness import write_rows


def rows(spark, query):
    return [tuple(row) for row in spark.sql(query).collect()]


def test_create_show_describe_and_drop(spark, cluster, table):
    name = f"hh.default.{table}"
    spark.sql(f"""create table {name} (id bigint, `a b` string, price decimal(9,2))
                  partitioned by (bucket(4, id), bucket(2, `a b`)) tblproperties (replicas = 3)""")
    made = cluster.json("describe", table)
    assert (made["rows"], made["replicas"]) == (0, 3)
    assert [(key["column"], key["buckets"]) for key in made["keys"]] == [("id", 4), ("a b", 2)]

    assert rows(spark, "show namespaces in hh") == [("default",)]
    assert ("default", table, False) in rows(spark, "show tables in hh.default")
    described = {row[:2] for row in rows(spark, f"describe {name}")}
    assert {("id", "bigint"), ("price", "decimal(9,2)"), ("Part 0", "bucket(4, id)")} <= described
    assert rows(spark, f"select * from {name}") == []

    with pytest.raises(Exception, match="TABLE_OR_VIEW_ALREADY_EXISTS"):
        spark.sql(f"create table {name} (id int)")
    spark.sql(f"create table if not exists {name} as select 1 as other")
    assert cluster.json("describe", table) == made

    spark.sql(f"drop table {name}")
    assert f"default.{table}" not in cluster.tables()
    spark.sql(f"drop table if exists {name}")
    for statement in ("drop table", "select * from"):
        with pytest.raises(Exception, match="TABLE_OR_VIEW_NOT_FOUND"):
            spark.sql(f"{statement} {name}")


def test_versions(spark, cluster, table, tmp_path):
    csv = write_rows(tmp_path / "rows.csv", 100)
    cluster.run("publish", table, csv, "--shard-by", "a")
    count = f"select count(*) from hh.default.{table}"
    assert rows(spark, count) == [(100,)]
    cluster.run("publish", table, csv)
    assert rows(spark, count) == [(200,)]
    assert rows(spark, f"{count} version as of 1") == [(100,)]
    assert spark.read.format("hh").option("version", 1).load(table).count() == 100
    assert spark.read.format("hh").load(f"default.{table}").count() == 200
    for clause, complaint in [
        ("version as of 9", "has versions 1 to 2, not 9"),
        ("version as of '1&x'", "whole number"),
        ("timestamp as of '2020-01-01'", "no version that old"),
    ]:
        with pytest.raises(Exception, match=complaint):
            rows(spark, f"{count} {clause}")


def test_names_stay_text(spark, cluster):
    name = "é /?#%20+&x"
    spark.sql(f"""create table hh.default.`{name}` partitioned by (`k,.``1`)
                  as select id as `k,.``1` from range(5)""")
    assert cluster.tables()[f"default.{name}"] == 5
    assert cluster.json("describe", name)["keys"][0]["column"] == "k,.`1"
    assert len(spark.read.format("hh").load(name).collect()) == 5
    spark.sql(f"drop table hh.default.`{name}`")
    assert f"default.{name}" not in cluster.tables()


@pytest.mark.parametrize(
    ("definition", "complaint"),
    [
        ("(a array<variant>)", "column 'a': a table cannot hold the type VARIANT; cast it"),
        ("(s struct<x: int not null>)", "column 's': .* leave NOT NULL out"),
        ("as select null as n", "column 'n': .* VOID"),
        ("as select interval 1 day as i", "column 'i': .* INTERVAL"),
        ("(a string collate utf8_lcase)", "column 'a': .* COLLATE"),
        ("(a int not null)", "leave NOT NULL out"),
        ("(a int default 3)", "(?i)default value"),
        ("(a int) using csv", "leave USING out"),
        ("(a int) location '/somewhere'", "leave LOCATION out"),
        ("(a int) tblproperties (shardby = 'a')", "no property 'shardby'; it has shard_by"),
        ("(a int) tblproperties (replicas = 'two')", "whole number"),
        ("(a int) tblproperties (replicas = 9)", "replicas"),
        ("(a int) tblproperties (shard_by = 'nope')", "nope"),
        ("(a int) options (shard_by = 'a', sharding = 'frequency')", "hh publish"),
        ("(a date) partitioned by (days(a))", "a key is one column"),
        ("(a int) partitioned by (bucket(3, a))", "power"),
    ],
    ids=range(16),
)
def test_what_a_table_cannot_honour_is_refused(spark, cluster, table, definition, complaint):
    with pytest.raises(Exception, match=complaint):
        spark.sql(f"create table hh.default.{table} {definition}")
    assert f"default.{table}" not in cluster.tables()


def test_unknown_project(spark):
    with pytest.raises(Exception, match="SCHEMA_NOT_FOUND"):
        rows(spark, "show tables in hh.nowhere")


def test_format_takes_another_address(spark, cluster, table):
    spark.range(7).write.format("hh").save(table)

    def reader():
        return spark.read.format("hh").option("url", cluster.nodes()["node2"]["url"])

    assert reader().option("token", cluster.token).load(table).count() == 7
    with pytest.raises(Exception, match="the token is missing or malformed"):
        reader().load(table)
    with pytest.raises(Exception, match="the token is missing or wrong"):
        reader().option("token", "wrong").load(table)
