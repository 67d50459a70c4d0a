import json
import threading
from contextlib import contextmanager

import duckdb
import pytest
from twins import NO_BROADCAST, plan_of, shuffles, sorts

from faulty_front import Relay, front_of
from harness import wait_until

ROWS = 300_000


class Reads(Relay):
    """Passes on all but holds, whose reply never ends. Subclasses alter plans and rows."""

    def relay(self, body):
        if self.path == "/v1/holds":
            self.answer(500, b'{"error": {"code": "unsupported", "message": "not relayed"}}')
            return
        status, content = self.ask_node(body)
        if self.path.endswith("/plan"):
            plan = json.loads(content)
            for partition in plan["partitions"]:
                self.alter(partition)
            content = json.dumps(plan).encode()
        is_rows = self.path in ("/v1/scan", "/v1/aggregate")
        (self.send_rows if is_rows else self.answer)(status, content)


class Halfway(Reads):
    """Plans name this relay in place of one node. It sends some of the rows, then misbehaves."""

    def alter(self, partition):
        front = self.server
        partition["urls"] = [front.url if u == front.node_url else u for u in partition["urls"]]

    def send_rows(self, status, content):
        self.answer(status, content, bytes_sent=len(content) * 2 // 3)
        self.server.cut.set()
        self.server.then(self)


class OldPlans(Reads):
    def alter(self, partition):
        del partition["urls"]


class OldRows(Reads):
    def alter(self, partition):
        partition["urls"] = [self.server.url]

    def send_rows(self, status, content):
        self.answer(status, content.replace(b"hh.resume", b"hh.unread"))


@pytest.fixture(scope="module")
def owner(cluster):
    """The node that owns the only bucket of `long`, which has three parts."""
    for first in range(0, ROWS, ROWS // 3):
        rows = duckdb.sql(f"select range as id from range({first}, {first + ROWS // 3})")
        cluster.connect().publish("long", rows, shard_by="id", buckets=1)
    return cluster.json("describe", "long")["keys"][0]["owners"][0]


@contextmanager
def read_through(spark, cluster, name, then, table="long"):
    with front_of(cluster.nodes()[name]["url"], relay=Halfway) as front:
        front.then, front.cut = then, threading.Event()
        yield spark.read.format("hh").load(table, url=front.url, token=cluster.token)
        assert front.cut.is_set()


def assert_whole(frame):
    assert frame.toArrow()["id"].sort().to_pylist() == list(range(ROWS))


def test_a_node_dies_in_mid_task_and_stays_down(twins, spark, cluster, owner):
    try:
        with read_through(spark, cluster, owner, lambda _: cluster.kill(owner)) as rows:
            assert_whole(rows)
        query = "select l.id, r.id from {facts} l join {facts} r on l.a = r.a and l.id < 50"
        assert not shuffles(twins.check(query, NO_BROADCAST))
        twins.check("select b, sum(amount) from {facts} group by b")
    finally:
        cluster.run("up")


def test_the_only_holder_of_a_run_dies_in_mid_task(twins, spark, cluster, table):
    """The task goes on in a rebuilt run, whose rows must be in the same order."""
    rows = duckdb.sql(f"select range as id, range % 1000 as k from range({ROWS})")
    cluster.connect().publish(table, rows, shard_by=["k", "id"], buckets=[1, 2])
    cluster.run("compact", table)
    [holder] = cluster.json("describe", table)["keys"][0]["owners"]
    try:
        with read_through(spark, cluster, holder, lambda _: cluster.kill(holder), table) as rows:
            ranked = rows.selectExpr("id", "k", "count(*) over (partition by k) as n")
            read = ranked.toArrow()
        assert not shuffles(plan_of(ranked)) and not sorts(plan_of(ranked))
        assert read["id"].sort().to_pylist() == list(range(ROWS))
        assert read["n"].unique().to_pylist() == [ROWS // 1000]

        query = "select l.id, r.id from {settled} l join {settled} r on l.b = r.b and l.id < 20"
        plan = twins.check(query, NO_BROADCAST)
        assert not shuffles(plan) and not sorts(plan)
        twins.check("select c, sum(amount) from {settled} group by c")
    finally:
        cluster.run("up")


def test_an_aggregate_resumes(spark, cluster, owner):
    with read_through(spark, cluster, owner, lambda _: None) as rows:
        assert_whole(rows.groupBy("id").count())


def test_a_limit_resumes(spark, cluster, owner):
    with read_through(spark, cluster, owner, lambda _: None) as rows:
        ids = rows.limit(ROWS - 1000).toArrow()["id"]
    assert len(ids) == len(ids.unique()) == ROWS - 1000


@pytest.mark.parametrize("relay", [OldPlans, OldRows])
def test_a_node_that_cannot_resume_gives_no_rows(spark, cluster, owner, relay):
    with front_of(cluster.nodes()[owner]["url"], relay=relay) as front:
        rows = spark.read.format("hh").load("long", url=front.url, token=cluster.token)
        with pytest.raises(Exception, match="upgrade the nodes first"):
            rows.head()


def test_cancelling_closes_the_stream(spark, cluster, owner):
    closed = threading.Event()

    def wait_for_close(relay):
        spark.sparkContext.cancelAllJobs()
        relay.rfile.read(1)
        closed.set()

    with read_through(spark, cluster, owner, wait_for_close) as rows:
        with pytest.raises(Exception, match="cancelled"):
            rows.write.format("noop").mode("append").save()
        wait_until(closed.is_set, "the task hangs up")
