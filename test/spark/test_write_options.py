"""The write options `if_version` and `id`, and what history shows of a write."""

import re

import pyarrow as pa
import pytest
from pyspark.sql.functions import col

from faulty_front import front_of

WRITERS = {
    "append": lambda write, name: write.saveAsTable(name, mode="append"),
    "overwrite": lambda write, name: write.insertInto(name, overwrite=True),
    "save": lambda write, name: write.save(name.removeprefix("hh."), "hh", "overwrite"),
    "replace": lambda write, name: write.saveAsTable(name, mode="overwrite"),
}


def ids(cluster, table):
    return sorted(cluster.scan(table)["id"].to_pylist())


def refused(match):
    return pytest.raises(Exception, match=f"HipposException: .*{match}")


def test_if_version(spark, cluster, table):
    name, rows = f"hh.default.{table}", spark.range(2)
    with refused(table):
        rows.writeTo(name).option("if_version", 1).createOrReplace()
    rows.writeTo(name).option("if_version", 0).createOrReplace()
    for version, write in enumerate(WRITERS.values(), start=1):
        with refused(f"version {version}"):
            write(rows.write.option("if_version", version - 1), name)
        write(rows.write.option("if_version", version), name)
    with refused("version 5"):
        rows.writeTo(name).option("if_version", 6).overwrite(col("id") < 2)
    assert cluster.json("describe", table)["version"] == 5


def test_procedures_take_if_version(spark, cluster, table):
    def check(call, version):
        with refused(f"version {version}"):
            spark.sql(f"call hh.system.{call}, if_version => {version - 1})")
        done = spark.sql(f"call hh.system.{call}, if_version => {version})").head()
        assert (done.version, done.changed) == (version + 1, True)

    for number in (1, 2):
        cluster.connect().publish(table, pa.table({"id": [number]}))
    check(f"compact('{table}', all => true", 2)
    check(f"rollback('{table}', 1", 3)
    cluster.run("drop", table)
    check(f"undrop('{table}'", 5)
    assert ids(cluster, table) == [1]


@pytest.mark.parametrize(
    ("option", "value", "complaint"),
    [
        ("if_version", "-1", "whole number"),
        ("if_version", None, "whole number"),
        ("ifVersion", 1, "spelled if_version"),
        ("id", "", "id is empty"),
    ],
)
def test_a_mistaken_option_is_refused(spark, cluster, table, option, value, complaint):
    with pytest.raises(Exception, match=complaint):
        spark.range(1).writeTo(f"hh.default.{table}").option(option, value).create()
    assert f"default.{table}" not in cluster.tables()


def test_a_job_with_an_id_can_run_again(spark, cluster, table):
    name = f"hh.default.{table}"
    rows, reordered = spark.range(0, 100, 1, 3), spark.range(99, -1, -1, 2)
    rows.write.option("id", "monday").saveAsTable(name, mode="append", shard_by="id")
    spark.sql(f"insert into {name} with (id = 'tuesday') values (100)")
    for write in WRITERS.values():
        write(reordered.write.options(id="monday", if_version=0), name)
    cluster.connect().publish(table, pa.table({"id": [100]}), id="tuesday")
    for other in (spark.range(1, 101), spark.range(0)):
        with refused("monday.* was used for other rows"):
            other.writeTo(name).option("id", "monday").append()
    assert ids(cluster, table) == list(range(101))
    assert cluster.json("describe", table)["version"] == 2


def test_another_job_takes_the_id_meanwhile(spark, cluster, catalog, table):
    """A commit with the id proves nothing about a job's own rows, even if its reply is lost."""

    def publish(*values, **options):
        cluster.connect().publish(table, pa.table({"id": values}), **options)

    publish(0)
    with front_of(cluster.nodes()["node1"]["url"]) as front:
        name = f"{catalog(url=front.url, token=cluster.token)}.default.{table}"
        front.before["commit"] = lambda: publish(1, id="same")
        spark.sql(f"insert into {name} with (id = 'same') values (1)")
        front.before["commit"] = lambda: publish(2, id="other")
        front.after["commit"] = lambda: None
        with refused("not confirmed, so run the write again with the same id"):
            spark.sql(f"insert into {name} with (id = 'other') values (3)")
        front.after["commit"] = lambda: None
        spark.sql(f"insert into {name} with (id = 'own') values (4)")
    assert ids(cluster, table) == [0, 1, 2, 4]


def test_history_shows_who_wrote_and_the_id(spark, cluster, table):
    spark.range(2).write.save(table, "hh")
    spark.range(2).write.save(table, "hh", "append", id="monday")
    spark.sql(f"delete from hh.default.{table} where id = 1")
    history = spark.sql(f"call hh.system.history('{table}')").select("user", "id").collect()
    assert [row.user for row in history] == ["admin"] * 3
    assert re.fullmatch("hippos-[0-9a-f]{32}", history[0].id)
    assert [row.id for row in history[1:]] == ["monday", None]
