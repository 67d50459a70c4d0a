import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from twins import plan_of, settings

from harness import ROOT

S = '`s "q`'
PUSHED = [
    "k = 3 or k is null",
    "not (k <=> 3) and g in (1, 2)",
    "k not in (1, null) or id in (1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23)",
    "flag and id > g",
    "f = 0.0d",
    "f > double('inf') or f < -1e300",
    "f4 = float(0.1)",
    "small between -2.26 and 0.48 or large < -1",
    f"{S} in ('it\\'s', '', 'é😀')",
    f"{S} like 'a\\\\%b' or {S} like '_!_' or {S} like 'é_'",
    f"contains({S}, '_') or startswith({S}, 'a\\\\') or endswith({S}, '!b')",
    f"{S} like 'a#__' escape '#'",
    "bytes = X'00ff'",
    "day < date '1970-01-01' and ntz >= timestamp_ntz '1969-12-31 23:59:59.999999'",
    "ts > timestamp '2024-03-10 03:00:00'",
]
KEPT = [f"{S} collate utf8_lcase = 'a!B'", "id % 2 = 1", "ntz < ts", "day < date '+10000-01-01'"]


def test_every_type(twins):
    assert "ColumnarToRow" in twins.check("select * from {edges}")


@pytest.mark.parametrize("where", PUSHED + KEPT)
def test_filters(twins, where):
    zone = {"spark.sql.session.timeZone": "America/New_York"}
    plan = twins.check(f"select id from {{edges}} where {where}", zone)
    assert twins.rows > 0
    assert bool(re.search(r"\bFilter\b", plan)) == (where in KEPT)


def test_no_columns_no_rows_and_a_limit(twins, spark):
    twins.check("select 1 from {edges} where k = 2")
    twins.check("select id from {edges} where id < 0")
    few = spark.table("hh.default.facts").where("id >= 1000").select("id").limit(70)
    ids = {row.id for row in few.collect()}
    assert len(ids) == 70 and min(ids) >= 1000
    assert "PushedLimit: 70" in plan_of(few)


def test_a_wrong_dimension_lists_the_keys(twins, spark):
    with pytest.raises(Exception, match=r"'amount' is not a key .* its keys are a, b, c"):
        spark.read.format("hh").option("dimension", "amount").load("facts").collect()


def test_a_dimension_keeps_each_value_in_one_partition(twins, spark):
    rows = spark.read.format("hh").option("dimension", "B").load("facts")
    places = set(rows.selectExpr("b", "spark_partition_id()").collect())
    assert len(places) == 60
    assert {partition for _, partition in places} == set(range(8))


def test_partitions_are_packed_by_size(twins, spark):
    def scan():
        return spark.table("hh.default.settled")._jdf.queryExecution().toRdd()

    assert scan().getNumPartitions() == 1
    with settings(spark, {"spark.sql.files.maxPartitionBytes": 4096}):
        small = scan()
        assert small.getNumPartitions() > 4
        twins.check("select id from {settled}")


def test_a_local_master_runs_a_scan_beside_cached_rows(twins, spark):
    """It would wait for ever for an executor on the host that the scan's task preferred."""
    cached = spark.range(0, 5, 1, 1).cache()
    try:
        cached.count()
        with ThreadPoolExecutor(1) as pool:
            counting = pool.submit(cached.union(spark.table("hh.default.facts").select("id")).count)
            try:
                assert counting.result(60) == 2005
            finally:
                spark.sparkContext.cancelAllJobs()
    finally:
        cached.unpersist()


def test_statistics_follow_pruning(twins, spark):
    def rows(where):
        scan = spark.table("hh.default.settled").where(where)._jdf.queryExecution().optimizedPlan()
        return int(str(scan.collectLeaves().head().stats().rowCount().get()))

    assert rows("true") == 2000
    assert 0 < rows("a = 5") < 1000


def test_a_planned_query_keeps_its_version(spark, cluster, table):
    db = cluster.connect()
    db.publish(table, pa.table({"id": [1, 2]}))
    planned = spark.table(f"hh.default.{table}")
    plan_of(planned)
    db.publish(table, pa.table({"id": [3]}))
    assert len(planned.collect()) == 2
    assert spark.table(f"hh.default.{table}").count() == 3


def test_the_manual(spark, cluster, monkeypatch):
    monkeypatch.setenv("HH_HOME", str(cluster.home))
    page = (ROOT / "docs/guides/spark.md").read_text()
    names, answers = {}, {}
    for language, code in re.findall(r"```(sql|python)\n(.*?)```", page, re.S):
        if language == "python":
            exec(code, names)
        else:
            answers |= {text.strip(): spark.sql(text).collect() for text in code.split(";")[:-1]}

    assert sorted(map(tuple, names["by_product"].collect())) == [("pen", 2, 7), ("tea", 1, 4)]
    assert "Exchange" not in plan_of(names["by_product"]) + plan_of(names["ranked"])
    assert "dimension: customer" in plan_of(names["by_customer"])

    assert len(answers["SELECT * FROM hh.default.visits VERSION AS OF 2"]) == 2
    tables = cluster.tables()
    assert (tables["default.visitors"], tables["default.clicks"]) == (2, 10)
    assert "default.visits" not in tables
    assert sorted(cluster.scan("stock")["count"].to_pylist()) == [4, 10]

    latest = answers["SELECT * FROM hh.default.bookings TIMESTAMP AS OF current_timestamp()"]
    assert sorted(row[0] for row in latest) == sorted([*range(0, 42, 2), 44, 46, 48, 8, 9])
    assert tables["default.bookings"] == 49
