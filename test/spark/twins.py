"""Tables kept both in the store and as plain Parquet, on which Spark gives the right answers."""

import collections
import re
from contextlib import contextmanager

import duckdb
import pyarrow.parquet as pq

NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": -1}
# Parquet's own pruning is not the reference: it mishandles NaN and -0.0.
PLAIN = {"spark.sql.parquet.filterPushdown": False}


@contextmanager
def settings(spark, changes):
    before = {name: spark.conf.get(name, None) for name in changes}
    for name, value in changes.items():
        spark.conf.set(name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            spark.conf.unset(name) if value is None else spark.conf.set(name, value)


def plan_of(frame):
    """After a run, the plan that adaptive execution ended with."""
    return frame._jdf.queryExecution().executedPlan().toString().split("== Initial Plan ==")[0]


def shuffles(plan):
    return re.findall(r"\bExchange (\w+)", plan)


def sorts(plan):
    return len(re.findall(r"\bSort \[", plan))


def counted(rows):
    """Compares as text, which tells -0.0 from 0.0 and 1.0 from 1.00, and lets NaN equal itself."""
    return collections.Counter(repr(tuple(row)) for row in rows)


class Twins:
    def __init__(self, spark, cluster, folder):
        self.spark, self.db, self.folder = spark, cluster.connect(), folder
        self.ours, self.plain = {}, {}
        self.rows = 0  # In the last answer.

    def add(self, name, select, compact=False, **layout):
        """Queries then write the table as {name}."""
        rows = duckdb.connect().sql(select).to_arrow_table()
        self.db.publish(name, rows, **layout)
        if compact:
            self.db.table(name).compact()
        pq.write_table(rows, self.folder / f"{name}.parquet")
        self.spark.read.parquet(str(self.folder / f"{name}.parquet")).createTempView(f"pq_{name}")
        self.ours[name], self.plain[name] = f"hh.default.{name}", f"pq_{name}"

    def frames(self, query):
        return [self.spark.sql(query.format(**names)) for names in (self.ours, self.plain)]

    def check(self, query, changes=None):
        """Asserts equal types and rows, and returns the connector's plan."""
        with settings(self.spark, PLAIN | (changes or {})):
            ours, plain = self.frames(query)
            assert ours.dtypes == plain.dtypes
            rows = ours.collect()
            assert counted(rows) == counted(plain.collect()), query
            self.rows = len(rows)
            return plan_of(ours)
