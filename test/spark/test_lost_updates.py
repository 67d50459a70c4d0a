"""A write whose source read the same table fails, if another commit has changed the rows since."""

import json
from contextlib import contextmanager

import pyarrow as pa
import pytest
from pyspark.sql.functions import col
from twins import plan_of, settings

from faulty_front import Relay, front_of

CONFLICT = "HipposException: these rows were made from version .*REFRESH TABLE"


class WithoutHolds(Relay):
    """A relay cannot pass on a hold, whose reply never ends. It counts the commits."""

    def relay(self, body):
        if self.path == "/v1/holds":
            self.answer(404, json.dumps({"error": {"code": "not_found", "message": ""}}).encode())
        else:
            self.server.commits += self.path.endswith("/commit")
            super().relay(body)


class Race:
    """The table `name` has the ids 1 and 2, and Spark reaches it through a front."""

    def __init__(self, cluster, table, front, catalog):
        self.cluster, self.db, self.table, self.front = cluster, cluster.connect(), table, front
        self.name, self.direct = f"{catalog}.default.{table}", f"hh.default.{table}"
        self.options = {"url": front.url, "token": cluster.token}
        self.append(1, 2, shard_by="id", buckets=2)

    def append(self, *ids, **layout):
        self.db.publish(self.table, pa.table({"id": ids}), **layout)

    def meanwhile(self, action):
        """Acts once Spark has planned its reads, before it opens the write's transaction."""
        self.front.before["transactions"] = action

    def ids(self):
        return sorted(self.cluster.scan(self.table)["id"].to_pylist())

    @contextmanager
    def conflict(self, ids=(1, 2, 99)):
        self.front.commits = 0
        with pytest.raises(Exception, match=CONFLICT):
            yield
        assert self.ids() == list(ids)
        assert self.front.commits <= 1, "a conflict is not retried"


@pytest.fixture
def race(spark, cluster, catalog, table):
    with front_of(cluster.nodes()["node1"]["url"], relay=WithoutHolds) as front:
        front.commits = 0
        yield Race(cluster, table, front, catalog(url=front.url, token=cluster.token))
        assert not front.before and not front.after, "the other commit was not made"
    spark.catalog.clearCache()


@pytest.mark.parametrize(
    "statement",
    [
        "insert overwrite {t} select distinct * from {t}",
        "insert into {t} select max(id) + 1 from {t}",
        "create or replace table {t} as select id from {t} group by id",
        "insert into {t} replace where id > 0 select * from {t}",
        "insert overwrite {t} select * from a_view",
        "insert overwrite {t} select id from range(5) where id < (select count(*) from {t})",
        "insert overwrite {t} select id from range(200) r anti join {t} using (id)",
        "insert overwrite {t} select * from {direct}",
        "insert overwrite {t} select * from {t} where id > 50",
        """insert overwrite {t} with recursive r(id) as
           (select id from {t} union all select id + 2 from r where id < 3) select * from r""",
    ],
    ids=range(10),
)
def test_sql_that_reads_its_target(spark, race, statement):
    spark.sql(f"create or replace temporary view a_view as select * from {race.name}")
    race.meanwhile(lambda: race.append(99))
    with race.conflict():
        spark.sql(statement.format(t=race.name, direct=race.direct))


WRITERS = {
    "save": lambda rows, race: rows.write.save(race.table, "hh", "overwrite", **race.options),
    "saveAsTable": lambda rows, race: rows.write.saveAsTable(race.name, mode="overwrite"),
    "insertInto": lambda rows, race: rows.write.insertInto(race.name, overwrite=True),
    "append": lambda rows, race: rows.writeTo(race.name).append(),
    "overwrite": lambda rows, race: rows.writeTo(race.name).overwrite(col("id") > 0),
    "replace": lambda rows, race: rows.writeTo(race.name).replace(),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_dataframe_that_reads_its_target(spark, race, writer):
    rows = spark.read.load(race.table, "hh").where("id > 1")
    race.meanwhile(lambda: race.append(99))
    with race.conflict():
        WRITERS[writer](rows, race)
    # Spark plans the read again, so now the write has seen that row.
    WRITERS[writer](rows, race)
    assert race.ids() == ([1, 2, 2, 99, 99] if writer == "append" else [2, 99])


def test_a_change_just_before_the_commit(spark, race):
    race.front.before["commit"] = lambda: race.cluster.run(
        "delete", race.table, "--where", "id = 1"
    )
    with settings(spark, {"spark.sql.adaptive.enabled": False}), race.conflict([2]):
        spark.sql(f"insert overwrite {race.name} select * from {race.name}")


def cached(rows):
    rows.cache().count()
    return rows


KEPT = {
    "cache": cached,
    "checkpoint": lambda rows: rows.distinct().localCheckpoint(),
    "lazy_checkpoints": lambda rows: rows.localCheckpoint(False).localCheckpoint(False),
    "rdd": lambda rows: rows.sparkSession.createDataFrame(rows.rdd.map(tuple), rows.schema),
}


@pytest.mark.parametrize("how", KEPT)
def test_rows_that_spark_has_kept(spark, race, how):
    rows = KEPT[how](spark.table(race.name))
    assert rows.count() == 2
    race.append(99)
    # The oldest read counts, and not this one.
    rows = rows.union(spark.table(race.direct).where("id = 1"))
    with race.conflict():
        rows.write.insertInto(race.name, overwrite=True)


def test_refresh_table_is_the_remedy_for_a_cache(spark, race):
    spark.sql(f"cache table {race.name}")
    race.append(99)
    statement = f"insert overwrite {race.name} select id + 1 from {race.name}"
    with race.conflict():
        spark.sql(statement)
    spark.sql(f"refresh table {race.name}")
    spark.sql(statement)
    spark.sql(statement)
    assert race.ids() == [3, 4, 101]


def test_an_earlier_version_counts_from_when_it_was_asked_for(spark, race):
    first = spark.read.option("versionAsOf", 1).table(race.name)
    race.append(99)
    with race.conflict():
        first.write.insertInto(race.name, overwrite=True)
    spark.sql(f"insert overwrite {race.name} select * from {race.name} version as of 1")
    assert race.ids() == [1, 2]


def test_a_table_that_is_dropped_and_made_again(spark, race):
    rows = spark.table(race.name).localCheckpoint()
    race.cluster.run("drop", race.table)
    race.db.publish(race.table.upper(), pa.table({"id": [99]}))
    with race.conflict([99]):
        rows.write.insertInto(race.name, overwrite=True)
    race.cluster.run("drop", race.table)
    rows.writeTo(race.name).create()
    assert race.ids() == [1, 2]


def test_a_renamed_table_is_still_the_same(spark, race):
    rows = spark.table(race.name).localCheckpoint()
    race.append(99)
    race.cluster.run("rename", race.table, f"{race.table}_2")
    race.table += "_2"
    with race.conflict():
        rows.write.insertInto(f"{race.name}_2", overwrite=True)


def test_what_does_not_conflict(spark, race):
    race.append(3, 4)
    compacted = []
    race.meanwhile(lambda: compacted.append(race.cluster.json("compact", race.table, "--all")))
    spark.sql(f"insert overwrite {race.name} select * from {race.name} where id < 4")
    assert compacted[0]["changed"]
    assert race.ids() == [1, 2, 3]

    # Neither an earlier read of the target counts, nor a change to another source.
    plan_of(spark.table(race.name))
    spark.range(7, 8).write.save(f"{race.table}_2", "hh")
    race.meanwhile(lambda: (race.append(99), race.cluster.run("drop", f"{race.table}_2")))
    spark.table(f"{race.direct}_2").localCheckpoint().write.insertInto(race.name, overwrite=True)
    assert race.ids() == [7]

    insert = f"insert into {race.name} select id"
    spark.sql(f"from {race.name} {insert} + 1 {insert} + 2")
    assert race.ids() == [7, 8, 9]


def test_a_lost_reply_is_no_conflict(spark, race):
    race.front.after["commit"] = lambda: race.append(99)
    spark.sql(f"insert overwrite {race.name} select id + 1 from {race.name}")
    assert race.ids() == [2, 3, 99]


def test_if_version_replaces_the_guard(spark, race):
    stale = spark.table(race.name).localCheckpoint()
    race.append(99)
    stale.write.option("if_version", 2).insertInto(race.name, overwrite=True)
    assert race.ids() == [1, 2]

    race.front.before["commit"] = lambda: race.append(99)
    race.front.commits = 0
    with pytest.raises(Exception, match=r"HipposException: .*version 4"):
        spark.sql(f"insert overwrite {race.name} with (if_version = 3) values (5)")
    assert (race.ids(), race.front.commits) == ([1, 2, 99], 1)
