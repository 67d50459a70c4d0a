"""Reads of fresh parts and sorted runs, and the order that Spark is told of."""

import re

import pyarrow as pa
import pytest
from twins import NO_BROADCAST, counted, plan_of, settings, shuffles, sorts

from harness import running_cluster, wait_until

# A wrong claim of order would split this window's groups, and lose rows in the join.
WINDOW = "select id, count(*) over (partition by {key}) from {{{table}}}"
JOIN = "select /*+ merge(l) */ l.id, r.id from {{{0}}} l join {{{1}}} r on l.k = r.k"
NUMBERS = "select i as id, (hash(i) % 200)::bigint - 100 as k from range(600) t(i)"


@pytest.fixture(scope="module")
def tables(twins):
    twins.add("runs", NUMBERS, compact=True, shard_by="k", buckets=4)
    twins.add("fewer_runs", NUMBERS, compact=True, shard_by="k", buckets=2)
    twins.add("unsorted", NUMBERS, shard_by="k", buckets=4)
    twins.add(
        "orders_of_types",
        r"""select i as id, ['', 'a', 'B', 'a' || chr(0), 'é', '😀', chr(65533)][i % 7 + 1] as text,
            ['\xff'::blob, ''::blob, '\x00', '\x80', '\x7f\xff'][i % 5 + 1] as bytes,
            ((i % 11 - 5) * 1e22)::decimal(30, 2) as number,
            ['NaN', '-0.0', '0.0', '1.5', 'inf', '-inf'][i % 6 + 1]::double as real
        from range(90) t(i)""",
        compact=True,
        shard_by=["text", "bytes", "number", "real"],
        buckets=1,
    )
    return twins


def test_compacted_tables_are_merged_with_no_sort(tables):
    plan = tables.check(
        "select l.id, r.id from {runs} l full join {runs} r using (k)", NO_BROADCAST
    )
    assert "SortMergeJoin" in plan and not sorts(plan) and not shuffles(plan)


def test_a_sort_based_aggregate_needs_no_sort(twins):
    plan = twins.check("select c, max(b || id) from {settled} where id % 3 > 0 group by c")
    assert "SortAggregate" in plan and not sorts(plan) and not shuffles(plan)


@pytest.mark.parametrize("key", ["text", "bytes", "number"])
def test_the_nodes_order_is_sparks(tables, spark, key):
    query = f"select {key} from hh.default.orders_of_types with (dimension = '{key}') sort by 1"
    stored = spark.sql(query)
    assert stored.collect() == spark.table("pq_orders_of_types").select(key).sort(key).collect()
    assert not sorts(plan_of(stored))


@pytest.mark.parametrize(
    "query",
    [
        pytest.param(JOIN.format("runs", "unsorted"), id="fresh"),
        pytest.param(JOIN.format("runs", "fewer_runs"), id="merged_buckets"),
        pytest.param(WINDOW.format(key="a", table="settled"), id="nulls"),
        pytest.param(
            "select id from {orders_of_types} with (dimension = 'real') sort by real", id="floats"
        ),
        pytest.param(
            """select /*+ merge(l) */ id, n from {runs} l
                join (select k, count(*) as n from {runs} group by k) r on l.k = r.k""",
            id="pushed_aggregate",
        ),
    ],
)
def test_what_is_not_in_order_is_sorted(tables, query):
    plan = tables.check(query, NO_BROADCAST)
    assert sorts(plan) == 1 and not shuffles(plan)


def test_shares_of_a_bucket_keep_its_order(twins):
    rows = "select i as id, (hash(i) % 9000)::bigint as k from range(40000) t(i)"
    twins.add("long_runs", rows, compact=True, shard_by="k", buckets=2)
    query = """select id, n from (select *, count(*) over (partition by k) as n from {long_runs})
        where (id + n) % 100 = 0"""
    plan = twins.check(query, {"spark.sql.leafNodeDefaultParallelism": 8})
    assert "buckets: 4" in plan and not sorts(plan)


def test_each_version_as_a_table_changes(spark, cluster, table):
    db, kept, versions = cluster.connect(), [], {}

    def remember():
        versions[cluster.json("describe", table)["version"]] = list(kept)

    def append(ids):
        rows = pa.table({"id": ids, "k": [i * 7 % 23 for i in ids]})
        db.publish(table, rows, shard_by=["k", "id"], buckets=2)
        kept.extend(ids)
        remember()

    def is_in_order(version):
        source = f"hh.default.{table} version as of {version}"
        ids = versions[version]
        frame = spark.sql(f"select id, count(*) over (partition by k) from {source}")
        groups = [(i, sum(i % 23 == j % 23 for j in ids)) for i in ids]
        assert counted(frame.collect()) == counted(groups)
        assert spark.sql(f"select count(*), sum(id) from {source}").head() == (len(ids), sum(ids))
        return not sorts(plan_of(frame))

    append(range(100))
    append(range(100, 150))
    cluster.run("compact", table)
    cluster.run("vacuum", table)
    assert is_in_order(1)
    cluster.run("delete", table, "--where", "id < 30")
    del kept[:30]
    remember()
    assert is_in_order(max(versions))
    append(range(150, 170))
    assert not is_in_order(max(versions))


def test_a_plan_fails_clearly_once_its_parts_are_gone(spark, cluster, table):
    cluster.connect().publish(table, pa.table({"id": range(50)}), shard_by="id")
    frame = spark.table(f"hh.default.{table}")
    rdd = frame.rdd
    cluster.run("compact", table)
    assert len(frame.collect()) == 50
    cluster.run("vacuum", table)
    for run_again in (frame.collect, rdd.count):
        with pytest.raises(Exception, match="has been replaced by a compaction"):
            run_again()
    assert len(frame.select("*").collect()) == 50


def test_a_frame_can_run_again_after_the_nodes_have_tidied(spark, catalog, tmp_path):
    with running_cluster(tmp_path, 1, "replaced-grace-s = 0\n") as own, own.connect() as db:
        for table in ("planned", "other"):
            db.publish(table, pa.table({"id": range(50)}), shard_by="id", replicas=1)
        name = catalog(url=own.nodes()["node1"]["url"], token=own.token)
        rdd = spark.table(f"{name}.default.planned").rdd
        spark._jvm.System.gc()
        spark._jvm.io.hungryhippos.spark.read.KeptPlans.renew()  # As it does every minute.
        replaced = {part["id"] for part in own.json("parts", "other")}
        for table in ("planned", "other"):
            own.run("compact", table)
        wait_until(lambda: not replaced & own.stored_parts(), "the other table has been tidied")
        assert rdd.count() == 50


def test_one_task_reads_a_fresh_part_once(twins):
    ours, plain = twins.frames("select b, count(*) from {facts} group by b")
    scan = ours._jdf.queryExecution().sparkPlan().collectLeaves().head()
    [task] = re.findall(r"parts=\[(.*?)\]", scan.inputPartitions().toString())
    assert "," not in task
    assert counted(ours.collect()) == counted(plain.collect())


def test_fresh_parts_that_span_buckets_are_shared_among_tasks(spark, cluster, table):
    for first in range(0, 300, 100):
        cluster.connect().publish(table, pa.table({"id": range(first, first + 100)}), shard_by="id")
    with settings(spark, {"spark.sql.files.maxPartitionBytes": 1}):
        rows = spark.sql(
            f"select id, spark_partition_id() as task from hh.default.{table}"
        ).collect()
    assert sorted(row.id for row in rows) == list(range(300))
    assert len({row.task for row in rows}) == 3


def test_buckets_of_less_than_a_byte(twins):
    rows = "select if(i < 40, i, 0) as k from range(60000) t(i)"
    twins.add("lopsided", rows, shard_by="k", buckets=16)
    assert not shuffles(twins.check("select k, sum(k + 1) from {lopsided} group by k"))
