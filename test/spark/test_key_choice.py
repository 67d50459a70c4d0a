"""Queries for which one key is better than another, or than a broadcast, under default settings."""

import pytest
from twins import shuffles


@pytest.fixture(scope="module")
def tables(twins):
    """Small enough to be broadcast."""
    rows = "select i as n, nullif(i % 150, 7){} as k from range(300) t(i)"
    for suffix, compact in [("", False), ("_settled", True)]:
        twins.add(f"codes{suffix}", rows.format(""), compact, shard_by="k")
        twins.add(f"ints{suffix}", rows.format("::int"), compact, shard_by="k", buckets=2)
    return twins


@pytest.fixture(params=["fresh", "compacted"])
def check(tables, request):
    def check(query):
        if request.param == "compacted":
            query = query.replace("{facts}", "{settled}")
            query = query.replace("{codes}", "{codes_settled}").replace("{ints}", "{ints_settled}")
        return tables.check(query)

    return check


@pytest.mark.parametrize(
    "query",
    [
        "select a, count(distinct b) from {facts} group by a",
        "select b, count(distinct a), sum(amount) from {facts} group by b",
        "select c, count(*) from (select distinct a, b, c from {facts}) group by c",
        "select a, b, rank() over (partition by b order by sum(id)) from {facts} group by a, b",
    ],
)
def test_the_outer_grouping_chooses_the_key(check, query):
    assert "Exchange" not in check(query)


@pytest.mark.parametrize(
    "query",
    [
        "select a, sum(amount * n) from {facts} join {codes} on a = k group by a",
        "select k, sum(amount * n) from {facts} join {codes} on a = k group by k",
        "select k, sum(amount) from {facts} join {codes} on a = k group by k",
        "select k, n, count(id) from {codes} left join {facts} on a = k group by k, n",
        "select a, max(id + 1) from {facts} where a in (select k from {codes}) group by a",
        "select k, rank() over (partition by k order by id) from {facts} join {codes} on a = k",
        """select i.k, sum(id + c.n + i.n)
            from {ints} i join {facts} on i.k = a join {codes} c on c.k = i.k group by i.k""",
    ],
)
def test_a_join_and_then_a_grouping_by_its_key(check, query):
    assert "Exchange" not in check(query)


@pytest.mark.parametrize(
    "query",
    [
        "select id, n from {facts} join {codes} on a = k",
        "select b, sum(amount * n) from {facts} join {codes} on a = k group by b",
        "select n, sum(amount * k) from {facts} join {codes} on a = n group by n",
        "select /*+ broadcast(c) */ k, sum(id * n) from {facts} join {codes} c on a = k group by k",
    ],
    ids=["no_grouping", "another_key", "not_a_key", "hinted"],
)
def test_a_broadcast_stays_where_it_helps(tables, query):
    plan = tables.check(query)
    assert "BroadcastExchange" in plan and not shuffles(plan)


def test_a_small_table_of_one_bucket_does_not_hold_back_a_large_one(twins):
    rows = "select i as id, i % 50 as k from range({}) t(i)"
    twins.add("many_buckets", rows.format(200_000), shard_by="k", buckets=16)
    twins.add("a_single_bucket", rows.format(50), shard_by="k", buckets=1)
    query = "select k, sum(l.id * r.id) from {many_buckets} l join {a_single_bucket} r using (k)"
    plan = twins.check(f"{query} group by k", {"spark.sql.leafNodeDefaultParallelism": 16})
    assert "buckets: 16" in plan and "BroadcastExchange" in plan and not shuffles(plan)
