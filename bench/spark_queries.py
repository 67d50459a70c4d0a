"""Spark SQL on our tables, against Spark on plain Parquet and on Iceberg."""

import statistics
from collections.abc import Iterator
from functools import partial

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from bench import tpch
from bench.queries import Rows, check_rows
from bench.results import OURS, Result, Samples, at_least, at_most, ratio
from bench.spark_peers import ICEBERG, NOTES, PARQUET, open_sessions
from bench.timing import Contender, in_milliseconds, race
from bench.workspace import Settings, open_workspace

# The outer query uses every group, without timing their transfer to Python.
GROUPING = """SELECT count(*), sum(hash(*)) FROM (
    SELECT {key}, sum(l_quantity), sum(l_extendedprice) FROM lineitem GROUP BY {key})"""
JOIN = """SELECT {hint} {group}, count(*), sum(l_extendedprice)
    FROM lineitem JOIN {table} ON {condition} GROUP BY {group}"""
JOINS = {
    "orders": ("l_orderkey = o_orderkey", "o_orderpriority"),
    "part": ("l_partkey = p_partkey", "p_brand"),
}
HINTS = {"no hint": "", "hash": "/*+ SHUFFLE_HASH({}) */", "broadcast": "/*+ BROADCAST({}) */"}
PARTITIONED_JOINS = "spark.sql.sources.v2.bucketing.enabled"


def _fetch(session: SparkSession, query: str, _: int) -> Rows:
    return [tuple(row) for row in session.sql(query).collect()]


def _race(
    name: str, queries: dict[str, tuple[SparkSession, str]], runs: int, warm_ups: int = 1
) -> Samples:
    """Every answer must equal the first."""
    answers: list[Rows] = []

    def check(rows: Rows) -> None:
        answers.append(rows)
        check_rows(name, answers[0], rows)

    contenders = [Contender(who, partial(_fetch, *query), check) for who, query in queries.items()]
    return in_milliseconds(race(contenders, runs, warm_ups))


def _grouping(sessions: dict[str, SparkSession], key: str, runs: int) -> Result:
    name = f"Spark, GROUP BY {key}"
    query = GROUPING.format(key=key)
    queries = {who: (session, query) for who, session in sessions.items()}
    times = _race(name, queries, runs, warm_ups=3)  # These come first, in a cold JVM.
    target = at_least(3, f"{name}, speed against Parquet", ratio(times, PARQUET, OURS))
    return Result(name, "ms", times, [target], baseline=OURS)


def _join(sessions: dict[str, SparkSession], table: str, runs: int) -> Result:
    name = f"Spark, lineitem JOIN {table}"
    condition, group = JOINS[table]
    query = partial(JOIN.format, table=table, condition=condition, group=group)
    queries = {
        f"{who}, {strategy}": (session, query(hint=hint.format(table)))
        for who, session in sessions.items()
        for strategy, hint in HINTS.items()
    }
    times = _race(name, queries, runs)

    def quickest(who: str) -> str:
        variants = (f"{who}, {strategy}" for strategy in HINTS)
        return min(variants, key=lambda variant: statistics.median(times[variant]))

    speed_up = ratio(times, quickest(PARQUET), quickest(OURS))
    target = at_least(1.2, f"{name}, speed against Parquet", speed_up)
    notes = [*NOTES, "The target compares each side's quickest kind of join."]
    return Result(name, "ms", times, [target], notes, baseline=quickest(OURS))


def by_key(settings: Settings) -> Iterator[Result]:
    with open_workspace() as workspace, open_sessions(workspace, settings.scale) as sessions:
        for key in tpch.SHARD_KEYS["lineitem"]:
            yield _grouping(sessions, key, settings.runs or 5)
        for table in JOINS:
            yield _join(sessions, table, settings.runs or 3)


def _race_22(name: str, query: str, sessions: dict[str, SparkSession], runs: int) -> Result:
    queries = {who: (session, query) for who, session in sessions.items()}
    notes = []
    sessions[ICEBERG].conf.set(PARTITIONED_JOINS, True)
    try:
        times = _race(name, queries, runs)
    except (PySparkException, Py4JError):
        # Spark 4.1 fails on some such plans. Any other contender's failure comes again.
        sessions[ICEBERG].conf.set(PARTITIONED_JOINS, False)
        notes.append("Iceberg's storage-partitioned joins fail on this query, and are off.")
        times = _race(name, queries, runs)
    return Result(f"Spark, TPC-H {name}", "ms", times, [], notes, PARQUET)


def all_22(settings: Settings) -> Iterator[Result]:
    medians: Samples = {}
    with open_workspace() as workspace, open_sessions(workspace, settings.scale) as sessions:
        for name, query in tpch.queries().items():
            result = _race_22(name, query, sessions, settings.runs or 2)
            for who, runs in result.samples.items():
                medians.setdefault(who, []).append(statistics.median(runs))
            yield result
    means = {who: [statistics.geometric_mean(each)] for who, each in medians.items()}
    name = "Spark, TPC-H, geometric mean"
    target = at_most(1, f"{name} against Parquet", ratio(means, OURS, PARQUET))
    yield Result(f"{name} of the 22", "ms", means, [target], NOTES, baseline=PARQUET)
