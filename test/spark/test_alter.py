"""Columns, names and settings that change, and the procedures."""

import re
from datetime import datetime

import pytest


def rows(frame):
    return sorted(map(tuple, frame.collect()))


@pytest.fixture
def name(spark, table):
    """Has the key `id` and `secret`, at version 1."""
    spark.sql(f"""create table hh.default.{table} partitioned by (id)
                  as from values (1, 'a'), (2, 'b') t(id, secret) select *""")
    return f"hh.default.{table}"


def test_add_rename_widen_and_drop(spark, cluster, table, name):
    spark.sql(f'alter table {name} add columns (price decimal(5,2), `a."b` array<int>)')
    spark.sql(f"alter table {name} rename column ID to key")
    spark.sql(f"alter table {name} alter column key type bigint, price type decimal(20,2)")
    spark.sql(f"alter table {name} drop column secret")
    spark.sql(f"insert into {name} values (1, 12345678, array(1)), (5000000000, null, null)")
    assert [
        (each["name"], each["type"]) for each in cluster.json("describe", table)["columns"]
    ] == [
        ("key", "int64"),
        ("price", "decimal(20,2)"),
        ('a."b', "list<int32>"),
    ]
    sums = spark.sql(f"select key, count(*), sum(price) from {name} group by key")
    assert rows(sums) == [(1, 2, 12345678), (2, 1, None), (5000000000, 1, None)]
    assert rows(spark.sql(f"select secret, id from {name} version as of 1")) == [("a", 1), ("b", 2)]


def test_what_cannot_be_altered(spark, cluster, table, name):
    spark.sql(f"alter table {name} add column s struct<x: int>")
    for change, complaint in [
        ("add column n int first", "comes last"),
        ("add column n int not null", "leave NOT NULL out"),
        ("add column n int default 3", "leave DEFAULT out"),
        ("add column s.y int", "fields inside a column"),
        ("alter column id type double", "widen"),
        ("alter column secret comment 'x'", "can only add, rename"),
        ("drop column id", "key"),
        ("replace columns (secret string)", "would make every value NULL"),
        ("set tblproperties (replicas = 1)", "hh reshard"),
        ("set tblproperties (retention = 'long')", "such as 30d"),
    ]:
        with pytest.raises(Exception, match=complaint):
            spark.sql(f"alter table {name} {change}")
    assert cluster.json("describe", table)["version"] == 2


def test_a_dropped_column_never_comes_back(spark, cluster, table, name):
    unplanned, planned = spark.table(name), spark.table(name)
    planned.collect()
    cluster.run("alter", table, "--drop", "secret", "--add", "secret=string")
    spark.sql(f"insert into {name} values (3, 'new')")
    assert rows(spark.table(name)) == [(1, None), (2, None), (3, "new")]
    assert rows(spark.sql(f"select id from {name} where secret is not null")) == [(3,)]
    assert rows(planned) == [(1, "a"), (2, "b")], "it keeps the version that it has read"
    stale = planned.where("id > 0")
    for action in (
        unplanned.collect,
        stale.count,
        stale.writeTo(name).append,
        stale.writeTo(f"{name}_2").create,
        stale.writeTo(name).replace,
        lambda: stale.write.save(table, "hh", "overwrite"),
        stale.join(spark.table(name), "id").collect,
        spark.table(name).join(stale, "id").collect,
    ):
        with pytest.raises(Exception, match="'secret' names another column"):
            action()
    # Spark resolves a bare table afresh for this kind of write.
    unplanned.writeTo(name).replace()
    assert rows(spark.table(name)) == [(1, None), (2, None), (3, "new")]


def test_a_cached_table_follows_changes(spark, cluster, table, name):
    spark.sql(f"cache table {name}")
    try:
        spark.sql(f"delete from {name} where id = 1")
        assert rows(spark.table(name)) == [(2, "b")]
        spark.sql(f"alter table {name} drop column secret")
        spark.sql(f"alter table {name} add column secret string")
        assert rows(spark.table(name)) == [(2, None)]
        spark.sql(f"call hh.system.rollback('{table}', 1)")
        assert rows(spark.table(name)) == [(1, "a"), (2, "b")]

        assert spark.catalog.isCached(name)
        cluster.run("alter", table, "--drop", "secret", "--add", "secret=string")
        with pytest.raises(Exception, match="run REFRESH TABLE"):
            spark.sql(f"insert into {name} select * from {name}")
        spark.sql(f"refresh table {name}")
        spark.sql(f"insert into {name} select * from {name} version as of 1 where id = 1")
        assert rows(spark.table(name).where("id = 2")) == [(2, None)]
        assert rows(spark.table(name).dropna()) == [(1, "a")]
    finally:
        spark.catalog.clearCache()


def test_an_append_adds_columns_only_when_asked(spark, cluster, table, name):
    wider = spark.sql("select array(7Y) as extra, 3L as ID, 'c' as secret")
    with pytest.raises(Exception, match="TOO_MANY_DATA_COLUMNS"):
        wider.writeTo(name).append()
    failing = wider.selectExpr("*", "if(rand() < 2, raise_error('bad row'), 1) as lost")
    with pytest.raises(Exception, match="bad row"):
        failing.writeTo(name).option("mergeSchema", True).append()
    wider.writeTo(name).option("mergeSchema", True).append()
    spark.sql("select 4 as id, true as more").write.save(table, "hh", "append", mergeSchema=True)
    assert spark.table(name).dtypes[2:] == [("extra", "array<int>"), ("more", "boolean")]
    assert rows(spark.table(name)) == [
        (1, "a", None, None),
        (2, "b", None, None),
        (3, "c", [7], None),
        (4, None, None, True),
    ]
    assert cluster.json("describe", table)["version"] == 3


def test_rename_drop_and_undrop(spark, cluster, table, name):
    spark.sql(f"alter table {name} rename to {table}_2")
    spark.sql(f"alter table {name}_2 rename to {name}_3")
    spark.range(1).write.save(table, "hh")
    with pytest.raises(Exception, match="already a table"):
        spark.sql(f"alter table {name}_3 rename to {table}")
    spark.sql(f"drop table {name}_3")
    assert [each for each in cluster.tables() if table in each] == [f"default.{table}"]
    [back] = spark.sql(f"call hh.system.undrop('{name}_3')").collect()
    assert (back.table, back.rows, back.changed) == (f"default.{table}_3", 2, True)
    assert rows(spark.table(f"{name}_3")) == [(1, "a"), (2, "b")]


def test_history_and_earlier_versions(spark, cluster, table, name):
    spark.sql(f"delete from {name} where id = 1")
    history = spark.sql(f"call hh.system.history('{table}')")
    changes = history.selectExpr("version", "change", "rows_removed", "unix_millis(time)")
    times = [each["time"] for each in cluster.json("history", table)]
    millis = [round(datetime.fromisoformat(time).timestamp() * 1000) for time in times]
    assert rows(changes) == [(1, "create", 0, millis[0]), (2, "delete", 1, millis[1])]

    def read(**options):
        return spark.read.options(**options)

    for earlier in (
        spark.sql(f"select * from {name} timestamp as of '{times[0]}'"),
        spark.sql(f"select * from {name} timestamp as of timestamp_micros({millis[1]}000 - 1)"),
        read(as_of=times[0]).load(table, "hh"),
        read(timestampAsOf=times[0]).load(table, "hh"),
        read(versionAsOf=1).load(table, "hh"),
        read(versionAsOf=1).table(name),
    ):
        assert rows(earlier) == [(1, "a"), (2, "b")]
    assert rows(read(as_of=times[1]).load(table, "hh")) == [(2, "b")]
    with pytest.raises(Exception, match="the options are versionAsOf"):
        read(version=1).table(name).collect()
    read(versionAsOf=1).table(name).createTempView(table)
    with pytest.raises(Exception, match="an earlier version cannot change"):
        spark.sql(f"delete from {table}")


def test_properties_compact_and_vacuum(spark, cluster, table):
    name = f"hh.default.{table}"

    def upkeep():
        described = cluster.json("describe", table)
        return [described[field] for field in ("sort_by", "retention_s", "auto_compact")]

    spark.sql(f"create table {name} (n int) tblproperties (retention = '36h', sort_by = 'n')")
    assert upkeep() == [["n"], 36 * 3600, True]
    assert ("retention", "36h") in rows(spark.sql(f"show tblproperties {name}"))
    spark.sql(f"alter table {name} set tblproperties (auto_compact = false)")
    spark.sql(f"alter table {name} unset tblproperties (retention, sort_by)")
    assert upkeep() == [[], 7 * 86_400, False]

    for values in ("(3), (1)", "(2)"):
        spark.sql(f"insert into {name} values {values}")
    [merged] = spark.sql(f"call hh.system.compact('{table}', sort_by => 'n')").collect()
    assert (merged.parts_removed, merged.parts_added) == (2, 1)
    assert [row.n for row in spark.table(name).collect()] == [1, 2, 3]
    assert spark.sql(f"call hh.system.compact('{table}', all => true)").head().changed

    def vacuum(arguments):
        [done] = spark.sql(f"call hh.system.vacuum('{table}', {arguments})").collect()
        return done.parts_removed, done.versions_expired

    earlier = cluster.json("describe", table)["version"] - 1
    assert vacuum("retain => '0', dry_run => true") == (3, earlier)
    # The compacted part also serves the earlier versions, so those that it replaced can go.
    assert vacuum("dry_run => false") == (3, 0)
    assert vacuum("retain => '0'") == (0, earlier)
    with pytest.raises(Exception, match="expired"):
        spark.sql(f"select * from {name} version as of {merged.version}")


def test_wrong_calls(spark):
    assert len(spark.sql("show procedures in hh.system").collect()) == 5
    for call, complaint in [
        ("vacuum(null)", "table cannot be NULL"),
        ("history('a.b.c')", "TABLE or PROJECT.TABLE"),
        ("undrop('never_made')", "no dropped table"),
        ("optimize('a')", "FAILED_TO_LOAD_ROUTINE"),
    ]:
        with pytest.raises(Exception, match=re.escape(complaint)):
            spark.sql(f"call hh.system.{call}")
