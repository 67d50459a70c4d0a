"""A running read keeps its version from vacuum, and a finished one does not."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa
import pytest
from twins import plan_of

from harness import wait_until

ROWS = 400


@pytest.fixture
def frame(spark, cluster, table):
    """Four tasks for two cores, so that two start their requests late."""
    cluster.connect().publish(table, pa.table({"id": range(ROWS)}), shard_by="id", buckets=4)
    return spark.read.format("hh").option("dimension", "id").load(table)


def gate(folder):
    """A function for tasks, which passes its argument on once the test lets it."""

    def passed(value):
        (folder / "reached").touch()
        while not (folder / "open").exists():
            time.sleep(0.01)
        return value

    return passed


@contextmanager
def stalled(action, folder):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(action)
        try:
            wait_until(lambda: (folder / "reached").exists() or running.done(), "a task runs", 90)
            yield running
        finally:
            (folder / "open").touch()


def assert_is_held(cluster, table):
    cluster.run("delete", table, "--where", "true")
    refused = cluster.run("vacuum", table, "--retain", 0, status=1)
    assert "a running read or rewrite holds version 1" in refused.stderr


def assert_holds_nothing(cluster, table):
    cluster.run("vacuum", table, "--retain", 0)
    table_id = cluster.json("describe", table)["id"]
    assert not cluster.files(f"node*/data/tables/{table_id}/**/*.parquet")


@pytest.mark.parametrize("how", ["query", "planned", "rdd"])
def test_a_read_outlasts_a_vacuum(spark, cluster, table, frame, tmp_path, how):
    passed = gate(tmp_path)
    if how == "rdd":
        rows = frame.rdd.map(passed)
    else:
        rows = frame.select(spark.udf.register("passed", passed, "long")("id").alias("id"))
    if how == "planned":
        plan_of(rows)
    with stalled(rows.collect, tmp_path) as running:
        assert_is_held(cluster, table)
    assert sorted(row.id for row in running.result()) == list(range(ROWS))
    assert_holds_nothing(cluster, table)


def test_a_hold_moves_when_its_node_dies(spark, cluster, table, frame, tmp_path):
    rows = frame.rdd.map(gate(tmp_path))
    with stalled(rows.collect, tmp_path) as running:
        cluster.kill("node1")
        cluster.run("up")
        assert_is_held(cluster, table)
    assert sorted(row.id for row in running.result()) == list(range(ROWS))
    assert_holds_nothing(cluster, table)


def test_reads_that_end_early_or_never_run_hold_nothing(spark, cluster, table, frame):
    plan_of(frame)
    assert frame.head() is not None
    with pytest.raises(Exception, match="bad row"):
        frame.selectExpr("if(id = 7, raise_error('bad row'), id)").collect()
    spark.sql(f"delete from hh.default.{table} where id >= 0")
    assert spark.sql(f"call hh.system.vacuum('{table}', '0')").head().parts_removed == 1
    assert_holds_nothing(cluster, table)
    with pytest.raises(Exception, match="expired"):
        frame.collect()
