import pytest
from twins import settings, shuffles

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
