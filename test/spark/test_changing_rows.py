"""Tables with a primary key: upserts, UPDATE and MERGE. And any table's changes as a stream."""

from collections import Counter

import duckdb
import pytest

from changing_rows import SCHEMA, assert_every_read, changes, frame, some_rows

COLUMNS = "id bigint, shop bigint, tag string, n bigint"
ROWS = some_rows(range(200))
SOURCE = "(select i * 5 as id, i as n from range(60) r(i))"


@pytest.fixture
def db(cluster):
    return cluster.connect()


@pytest.fixture
def keyed(db, table):
    """Its name in Spark. Half of its rows are sorted, and half fresh."""
    db.publish(table, frame(ROWS[:100]), primary_key="id", shard_by=["id", "shop", "tag"])
    db.table(table).compact()
    db.publish(table, frame(ROWS[100:]))
    return f"hh.default.{table}"


def test_an_append_upserts_and_the_order_column_picks_a_keys_row(spark, db, table):
    def write(rows, **options):
        writer = spark.createDataFrame(rows, COLUMNS).write.options(**options)
        writer.mode("append").saveAsTable(f"hh.default.{table}")

    write(ROWS, primary_key="id", order_column="n", shard_by="id,shop,tag")
    write(some_rows(range(150, 250), 2) + some_rows(range(150, 250), 1))
    assert_every_read(db, table, ROWS[:150] + some_rows(range(150, 250), 2))
    with pytest.raises(Exception, match=r"(?i)null"):
        write([(1, 1, "kept out", 1), (None, 1, "", 1)])
    assert_every_read(db, table, ROWS[:150] + some_rows(range(150, 250), 2))


@pytest.mark.parametrize(
    "statement",
    [
        "update {t} set shop = shop + 1, tag = null where id % 3 = 0",
        "update {t} set id = id + 1000 where shop = 2",
        "update {t} set n = 7 where id in (select id from {t} where tag = 't1')",
        "delete from {t} where id in (select id from {s} s)",
        "delete from {t} where shop = 3",
        """merge into {t} t using {s} s on t.id = s.id
            when matched and s.n < 10 then delete
            when matched then update set n = s.n, shop = 100
            when not matched then insert (id, shop, tag, n) values (s.id, 1, 'new', s.n)
            when not matched by source and t.id > 190 then delete""",
        """merge into {t} t using {s} s on t.id = s.id
            when not matched then insert (id, n) values (s.id, s.n)""",
    ],
)
def test_a_statement_is_one_commit_and_does_what_duckdb_does(spark, db, table, keyed, statement):
    with duckdb.connect() as twin:
        twin.from_arrow(frame(ROWS)).create("twin")
        twin.execute(statement.format(t="twin", s=SOURCE))
        expected = twin.execute("from twin").fetchall()
    before = db.table(table).describe()["version"]
    spark.sql(statement.format(t=keyed, s=SOURCE))
    assert db.table(table).describe()["version"] == before + 1
    assert_every_read(db, table, expected)
    assert Counter(map(tuple, spark.table(keyed).collect())) == Counter(expected)


def test_an_update_that_finds_no_rows_commits_nothing(spark, db, table, keyed):
    before = db.table(table).describe()["version"]
    spark.sql(f"update {keyed} set n = 1 where id < 0")
    assert db.table(table).describe()["version"] == before


def test_an_update_needs_a_primary_key(spark, db, table):
    db.publish(table, frame(ROWS), shard_by="id")
    with pytest.raises(Exception, match="UPDATE"):
        spark.sql(f"update hh.default.{table} set n = 1")


def test_a_stream_of_changes_goes_on_from_its_checkpoint(spark, db, table, keyed, tmp_path):
    def run_stream():
        stream = spark.readStream.format("hh-changes").option("after", 1).load(table)
        assert stream.columns == [*SCHEMA.names, "_change", "_version"]
        writer = stream.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
        query = writer.start(str(tmp_path / "out"), format="parquet")
        try:
            query.processAllAvailable()
        finally:
            query.stop()
        return Counter(map(tuple, spark.read.parquet(str(tmp_path / "out")).collect()))

    assert run_stream() == Counter(changes(db, table, 1))
    db.publish(table, frame(some_rows(range(90, 110), 1)))
    db.table(table).delete("id < 5")
    found = run_stream()
    assert found == Counter(changes(db, table, 1))
    assert found.total() == 100 + 2 * 20 + 5
