import pytest
from twins import NO_BROADCAST, shuffles

SKEWED = "select i as id, case when i % 3 > 0 then i % 6 else nullif(i % 250, 9) end as k"


@pytest.fixture(scope="module")
def tables(twins):
    few = "select i as id, nullif(i % 150, 7){} as k from range(300) t(i)"
    twins.add("eight", few.format(""), shard_by="k", buckets=8)
    twins.add("narrow", few.format("::int"), shard_by="k", buckets=2)
    twins.add("sparse", "select 1 as id, 3::bigint as k", shard_by="k", buckets=8)
    pins = {"shard_by": "k", "buckets": 4, "sharding": "frequency"}
    twins.add("pinned", f"{SKEWED} from range(3000) t(i)", **pins)
    twins.add("repinned", f"select id, k + 10 as k from ({SKEWED} from range(900) t(i))", **pins)
    twins.add("alike", few.format(""), shard_by="k", shard_like={"k": "pinned.k"})
    return twins


@pytest.mark.parametrize("key", "abc")
@pytest.mark.parametrize(
    "query",
    [
        "select KEY, sum(amount * 2) from {facts} group by KEY",
        "select KEY, count(distinct amount) from {facts} group by KEY",
        "select id, rank() over (partition by KEY order by amount) from {facts}",
    ],
)
def test_each_key(twins, query, key):
    assert not shuffles(twins.check(query.replace("KEY", key)))


def test_a_count_of_distinct_keys_moves_only_the_counts(twins):
    assert shuffles(twins.check("select count(distinct b) from {facts}")) == ["SinglePartition"]


@pytest.mark.parametrize(
    "query",
    [
        "{facts} l join {eight} r on l.a = r.k",
        "{facts} l full join {eight} r on l.a = r.k",
        "{facts} l join {eight} r on l.a = r.k and l.id = r.id",
        "{narrow} l left join {eight} r on l.k = r.k",
        "{sparse} l right join {facts} r on l.k = r.a",
        "{eight} l left join (select * from {facts} where a in (3, 4)) r on l.k = r.a",
        "{eight} l left join (select * from {facts} where id < 0) r on l.k = r.a",
        "{pinned} l full join {alike} r on l.k = r.k",
        "{facts} l join {facts} r on l.c = r.c and l.id < 20",
        "{eight} l join (select a, max(id) as id from {facts} group by a) r on l.k = r.a",
        "{eight} l join {facts} r on l.k = r.a join {sparse} s on s.k = l.k",
    ],
)
def test_joins_that_need_no_shuffle(tables, query):
    assert not shuffles(tables.check(f"select l.id, r.id from {query}", NO_BROADCAST))


@pytest.mark.parametrize(
    "query",
    [
        "{pinned} l join {eight} r on l.k = r.k",
        "{pinned} l join {repinned} r on l.k = r.k and l.id < 500",
        "{eight} l join {eight} r on l.k <=> r.k",
        "{eight} l join {facts} r on l.k = r.id",
        "{eight} with (dimension = 'k') l join {facts} with (dimension = 'b') r on l.k = r.a",
    ],
)
def test_unlike_sides_are_shuffled(tables, query):
    assert shuffles(tables.check(f"select l.id, r.id from {query}", NO_BROADCAST))


def test_subqueries(tables):
    query = """select id from {facts} f where exists (select 1 from {eight} where k = f.a)
        and amount > (select avg(amount) from {facts} where a = f.a)"""
    assert not shuffles(tables.check(query, NO_BROADCAST))
    query = "select (select max(n) from (select sum(id + 1) as n from {facts} group by b))"
    assert "hashpartitioning" not in shuffles(tables.check(query))


def test_a_join_does_not_cut_the_buckets_of_a_scan_below_it(tables):
    query = """select l.id, r.id, n from {narrow} l join (
            select /*+ broadcast(e) */ f.id, a, n from {facts} f join
                (select k, sum(id + 1) as n from {eight} group by k) e on e.k = f.id
        ) r on l.k = r.a"""
    assert not shuffles(tables.check(query, NO_BROADCAST))
