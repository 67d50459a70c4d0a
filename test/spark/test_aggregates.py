import pytest
from twins import NO_BROADCAST, settings, shuffles

EVERYTHING = """count(*), count(f), count(nothing), sum(k), sum(nothing), avg(nothing), avg(id),
    sum(f), sum(zero), avg(f), max(f), min(f4), sum(small), avg(small), sum(medium), avg(medium),
    min(large), max(`s "q`), min(`s "q`), max(bytes), min(day), max(ts), min(ntz), max(flag)"""


def ansi(on):
    return {"spark.sql.ansi.enabled": on}


@pytest.mark.parametrize(("groups", "strict"), [("k", True), ("f, g", False)])
def test_a_key_makes_it_complete(twins, groups, strict):
    query = f"select {groups}, {EVERYTHING} from {{edges}} where id <> 5 group by {groups}"
    plan = twins.check(query, ansi(strict))
    assert "PushedAggregates" in plan and "Aggregate(" not in plan and not shuffles(plan)


@pytest.mark.parametrize(
    ("rest", "strict"), [("", True), ("group by g, zero", False), ("where id < 0", True)]
)
def test_without_a_key_it_is_partial(twins, rest, strict):
    plan = twins.check(f"select {EVERYTHING} from {{edges}} {rest}", ansi(strict))
    assert "PushedAggregates" in plan and "Aggregate(" in plan


def test_distinct_aliases_and_having(twins):
    assert "PushedGroupBy: [k]" in twins.check("select distinct k from {edges}")
    query = """select x + 1, sum(y) * 2, sum(y) from (select k as x, id as y from {edges})
        group by x having count(*) > 42"""
    assert "PushedGroupBy: [k]" in twins.check(query)


@pytest.mark.parametrize("rest", ["group by k", ""])
def test_integer_overflow(twins, spark, rest):
    query = f"select sum(huge) from {{edges}} {rest}"
    assert "PushedAggregates" in twins.check(query, ansi(False))
    with settings(spark, ansi(True)):
        for frame in twins.frames(query):
            with pytest.raises(Exception, match="ARITHMETIC_OVERFLOW"):
                frame.collect()


@pytest.mark.parametrize(
    "call", ["try_sum(huge)", "sum(large)", "sum(id + 1)", "sum(id) filter (where flag)"]
)
def test_what_could_differ_stays_in_spark(twins, call):
    plan = twins.check(f"select k, {call} from {{edges}} group by k", ansi(False))
    assert "PushedAggregates" not in plan and not shuffles(plan)


@pytest.fixture(scope="module")
def kinds(twins):
    """Some values of `edges.k` twice, and some not at all."""
    rows = "select nullif(i % 5, 4)::int as kind, 'n' || i % 3 as name, i as n from range(8) t(i)"
    twins.add("kinds", rows, shard_by=["kind"], buckets=[4])


@pytest.mark.parametrize(
    ("groups", "rest"), [("name,", "group by name"), ("k,", "group by k"), ("", "where id < 0")]
)
def test_the_nodes_aggregate_before_a_join(twins, kinds, groups, rest):
    query = f"""select {groups} count(*), count(f), sum(small), sum(medium) + 1, sum(huge),
        sum(nothing), max(f), min(`s "q`), max(n)
        from {{kinds}} join {{edges}} on k = kind {rest}"""
    plan = twins.check(query, ansi(False) | NO_BROADCAST)
    if groups:  # With no rows, adaptive execution leaves no scan in the plan.
        assert "PushedGroupBy: [k]" in plan


@pytest.mark.parametrize(
    "query",
    [
        "select sum(n), count(*) from {edges} join {kinds} on k = kind",
        "select count(distinct id) from {edges} join {kinds} on k = kind",
        "select count(*) from {edges} join {kinds} on k = kind and id > n",
        "select g, count(*) from {edges} join {kinds} on k = kind group by g",
        "select count(*), sum(small) from {kinds} left join {edges} on k = kind",
        "select sum(huge) from {edges} join {kinds} on k = kind + 100",
    ],
)
def test_a_join_that_needs_each_row_gets_them(twins, kinds, query):
    assert "PushedGroupBy: [k]" not in twins.check(query, ansi(True))
