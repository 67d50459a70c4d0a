"""Each test starts a Spark of its own, by running this file."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from twins import plan_of, shuffles

import hippos
from harness import ROOT

ROWS = 400_000
JOIN = "select id from hh.default.crowd join hh.default.crowd_keys using (k)"
JOINED = [ROWS - ROWS // 5000, sum(i for i in range(ROWS) if i % 5000)]
GROUPS = "select sum(id) as id from hh.default.{} group by k"
GROUPED = [5000, sum(range(ROWS))]


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    db = cluster.connect()
    rows = f"select range as id, nullif(range % 5000, 0) as k from range({ROWS})"
    db.publish("crowd", duckdb.sql(rows), shard_by="k", buckets=4)
    db.publish("one_bucket", duckdb.sql(rows), shard_by="k", buckets=1)
    keys = "select range::int as k from range(5000)"
    db.publish("crowd_keys", duckdb.sql(keys), shard_by="k", buckets=8)

    def run(master, *queries):
        """Each query gives `id`s. Returns their count and sum, the tasks, and the shuffles.

        Before those come the hosts that a scan's task prefers.
        """
        env = cluster.env | {"SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": f"{ROOT}/test/cluster"}
        command = [sys.executable, __file__, master, *queries]
        folder = tmp_path_factory.mktemp("master")
        done = subprocess.run(command, env=env, cwd=folder, stdout=subprocess.PIPE, timeout=300)
        assert done.returncode == 0
        return json.loads(done.stdout.splitlines()[-1])

    return run


def test_few_buckets_do_not_idle_many_cores(run):
    _, join, groups, single = run(
        "local[32]", JOIN, GROUPS.format("crowd"), GROUPS.format("one_bucket")
    )
    assert join == [*JOINED, 32, []]
    assert groups == [*GROUPED, 32, []]
    assert single[:2] == GROUPED and single[3] == ["hashpartitioning"]


def test_separate_executors(run):
    hosts, join, groups = run("local-cluster[2,1,1024]", JOIN, GROUPS.format("crowd"))
    assert hosts == ["127.0.0.1"]
    assert join == [*JOINED, 4, []]
    assert groups[:2] == GROUPED and groups[3] == []


def main(master, *queries):
    import pyspark

    # Workers keep their files in Spark's home, so this folder stands in for it.
    for name in ("bin", "jars"):
        Path(name).symlink_to(Path(pyspark.__path__[0], name))
    os.environ |= {"SPARK_HOME": str(Path.cwd()), "SPARK_SCALA_VERSION": "2.13"}
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    spark = hippos.spark_session(
        **{
            "spark.master": master,
            "spark.ui.enabled": False,
            "spark.driver.extraJavaOptions": quick,
            "spark.executor.extraJavaOptions": quick,
            "spark.sql.autoBroadcastJoinThreshold": -1,
        }
    )
    scan = spark.table("hh.default.crowd")._jdf.queryExecution().sparkPlan().collectLeaves().head()
    results = [list(scan.inputPartitions().head().preferredLocations())]
    for query in queries:
        frame = spark.sql(query).selectExpr("id", "spark_partition_id() as task")
        [totals] = frame.selectExpr("count(*)", "sum(id)", "size(collect_set(task))").collect()
        results.append([*totals, shuffles(plan_of(frame))])
    print(json.dumps(results))
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
