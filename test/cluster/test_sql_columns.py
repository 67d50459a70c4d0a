"""SQL over parts of several schemas and over nested columns, against DuckDB on the same rows."""

import datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import hippos


def assert_same(db, reference, table, queries):
    for query in queries:
        expected = repr(reference.sql(query.format(t="t")).fetchall())
        assert repr(db.sql(query.format(t=table)).fetchall()) == expected, query


def filtered(*conditions):
    return [f"from {{t}} where {condition} order by id" for condition in conditions]


# c2 and c3 are also what hippos calls the columns with those ids.
EVERY_STEP = [
    "from {t} order by id",
    "select count(*), count(c2), min(c2), max(c2), min(c3), max(n), max(f), max(d) from {t}",
    "select count(*) from {t}",
    "select c2 from {t} order by 1",
    "select id from {t} order by c2 desc, id limit 2",
    "select id from {t} order by f, id limit 2",
    "select a.* from {t} a join {t} b using (id) join {t} c on c.n = a.n and c.c2 > 0 order by id",
    "select id from {t} join (select 0.1::double f) using (f) order by id",
    *filtered("c2 = 11", "c2 is null", "c2 is not null", "c3 < 100", "c2 = 21 or c3 = 21"),
    *filtered("id = 1", "n < 5000000000", "n = 5000000000", "d < 12345.67"),
    *filtered("f = 0.1::double", "f > 0.1::double", "f in (0.1::double, 7)"),
]


@pytest.mark.parametrize("layout", ["fresh", "sorted"])
def test_altered_columns(db, table, layout):
    t = db.table(table)
    reference = duckdb.connect()
    reference.execute("create table t (id int, c2 int, c3 int, n int, f float, d decimal(4,2))")

    def append(values):
        [(last,)] = reference.sql("select coalesce(max(id), 0) from t").fetchall()
        reference.execute(f"insert into t values {values}")
        db.publish(table, reference.sql(f"from t where id > {last}"), shard_by="id", buckets=2)
        if layout == "sorted":
            assert t.compact().changed

    def alter(*statements, **changes):
        t.alter(**changes)
        for statement in statements:
            reference.execute(f"alter table t {statement}")

    def check():
        assert_same(db, reference, table, EVERY_STEP)

    append("(1, 11, 21, 1, 0.1, 1.25), (2, 12, 22, 2, 'nan', 99.99), (3, null, 23, 3, 2, 0)")
    reference.execute("create table first as from t")
    swap = {"c2": "x", "c3": "c2", "x": "c3"}
    alter(*(f"rename {old} to {new}" for old, new in swap.items()), rename=swap)
    check()
    alter(
        *("alter id type bigint", "alter n type bigint"),
        *("alter f type double", "alter d type decimal(30,2)"),
        widen={"id": "int64", "n": "int64", "f": "float64", "d": "decimal(30,2)"},
    )
    append("(4, 21, 11, 5000000000, 0.1, 1e20)")
    check()
    alter("drop c2", "add c2 int", drop="c2", add={"c2": "int32"})
    append("(5, 500, 5, 0.05, 5, 11)")
    check()
    t.rollback(1)
    reference.execute("create or replace table t as from first")
    alter("drop c3", "add c3 int", drop="c3", add={"c3": "int32"})
    append("(6, 11, 6, 6, 6, 21)")
    check()


NOON = datetime.time(12, 0, 0, 250000)
POINT = pa.struct({"x": pa.int64(), 'it\'s "y"': pa.list_(pa.decimal128(5, 2))})
NESTED = pa.table(
    {
        "id": [1, 2, 3, 4],
        "at": pa.array([NOON, None, datetime.time.min, datetime.time.max]),
        "l": [[2**62 + 1, None], [], None, [None]],
        "s": pa.array([{"x": 1, POINT[1].name: [Decimal(1)]}, {}, None, {"x": 7}], POINT),
        "m": pa.array(
            [[("b", [1.5]), ("a", None)], None, [], [("", [])]],
            pa.map_("str", pa.list_(pa.float64())),
        ),
    }
)


def test_nested_columns_come_back_through_every_library(db, table):
    db.publish(table, NESTED, id="first")
    assert db.publish(table, NESTED.to_batches(1), id="first").already_published
    t = db.table(table)
    assert t.to_arrow() == NESTED
    for read in (t.to_pandas, t.to_polars, lambda: db.sql(f"from {table}"), t.scan):
        db.publish(table, read(), overwrite=True)
        assert t.to_arrow() == NESTED


def test_python_objects_make_nested_columns(db, table):
    values = {"at": [NOON, None], "s": [{"a": [1], "b": "x"}, None]}
    db.publish(table, pd.DataFrame(values))
    db.publish(table, pl.DataFrame({"at": [NOON], "s": [{"B": "y"}]}))
    assert db.sql(f"select s from {table} order by s.b").fetchall() == [
        ({"a": [1], "b": "x"},),
        ({"a": None, "b": "y"},),
        (None,),
    ]


def test_queries_on_nested_columns(db, table):
    db.publish(table, NESTED, shard_by="id", buckets=2)
    reference = duckdb.connect()
    reference.from_arrow(NESTED).create("t")
    queries = [
        "from {t} order by id",
        "select s.x, l[1], m['b'] from {t} order by id",
        "select id from {t} where s.x is null order by id",
        "select s.x from {t} where s.x is not null and id > 1 order by id",
        "select a.s, b.m from {t} a join {t} b using (id) join {t} c on c.s.x = a.id",
        "select id, unnest(l) from {t} order by all",
        *filtered("id in (1, 2, 3)", "s.x = 7", "s.x is null", "s is null", "l is not null"),
        *filtered("l = []", "\"at\" > '12:00:00.25'", "\"at\" < '24:00:00'", "s.x = 1 or id = 3"),
    ]
    assert_same(db, reference, table, queries)

    db.table(table).alter(drop="s", add={"s": "struct<x:int64>"})
    db.publish(
        table, pa.table({**dict.fromkeys(NESTED.schema.names, (None,)), "id": [5], "s": [{"x": 1}]})
    )
    reference.execute("alter table t drop s; alter table t add s struct(x bigint)")
    reference.execute("insert into t (id, s) values (5, {'x': 1})")
    assert_same(db, reference, table, queries)

    stats = hippos.ReadStats()
    db.sql(f"""from {table} where "at" = '12:00:00.25'""", stats=stats)
    assert stats.parts_read < stats.parts_total
