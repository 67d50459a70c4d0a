"""Statements that change tables. DuckDB runs each on its own table, and both must agree."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import duckdb
import psycopg
import pyarrow as pa
import pytest

import hippos
from changing_rows import KEYS, frame, some_rows, tuples
from served_sql import connect, post_sql

SOURCE = "(VALUES (1, 10, 'x'), (2, 20, NULL), (99, 30, 'z')) AS s(id, n, tag)"
STATEMENTS = [
    "insert into {t} values (100, 1, 'a', 1.4), (101, null, null, '2')",
    "insert into {t} (n, ID) select id, id + 200 from {t} where shop = 1",
    "insert into {t} by name (select 400 as id, 'it''s; where' as tag)",
    "with m as (select min(id) as id from {t}) insert into {t} select id - 1, 0, 'low', 0 from m",
    "update {t} set n = n + 1, shop = (shop + 1) % 7 where tag is not distinct from 't1' -- why",
    "update {t} u set (tag, n) = (case when u.id > 5 then 'a,b' end, default) where id < 9",
    "update {t} set n = (select max(id) from {t} o where o.shop = {t}.shop)",
    "update {t} set id = id + 1000 where id in (select id from {t} where n > 30)",
    f"update {{t}} set n = s.n from {SOURCE} where s.id = {{t}}.id",
    "update {t} set n = 0 where false",
    "delete from {t} where id % 10 = 4 or tag like $$%4$$",
    "delete from {t} d using (values (7), (7), (8)) v(id) where d.id = v.id",
    f"""merge into {{t}} t using {SOURCE} on t.id = s.id
        when matched and s.tag is null then delete
        when matched then update set n = t.n + s.n, tag = s.tag
        when not matched then insert (id, n) values (s.id, s.n)""",
    """merge into {t} using (select 1 as id, 2 as shop, 'all' as tag, 3 as n union all
        select 500, 1, 'new', 1) s using (id)
        when matched then update set * when not matched then insert by name
        when not matched by source and shop = 2 then delete
        when not matched by source and shop = 3 then update set n = -1""",
    "delete from {t}",
]


@pytest.mark.parametrize(
    "layout", [{"shard_by": KEYS, "primary_key": "id"}, {"shard_by": KEYS}, {}]
)
def test_each_is_one_commit_with_duckdbs_result(cluster, db, table, layout):
    rows = frame(some_rows(range(40)) + ([] if "primary_key" in layout else some_rows([20, 21])))
    db.publish(table, rows, **layout)
    peer = duckdb.connect()
    peer.from_arrow(rows).create(table)
    with connect(cluster) as session:
        for number, statement in enumerate(STATEMENTS):
            if number % 3 == 1:
                db.table(table).compact()
            before, text = db.table(table).describe()["version"], statement.format(t=table)
            [(count,)] = peer.execute(text).fetchall()
            assert session.execute(text).rowcount == count, text
            assert db.table(table).describe()["version"] == before + (count > 0), text
            expected = Counter(peer.execute(f"FROM {table}").fetchall())
            for key in layout.get("shard_by", [None]):
                assert Counter(tuples(db.table(table).scan(by=key).to_arrow())) == expected, text


def test_rows_of_every_type_are_found_again_without_a_key(db, table):
    db.sql(f"""
        create table {table} with (shard_by = 'real,n') as
        select n, ['nan', '-0.0', '0.1'][n + 1]::double as real, 0.1::float as single,
            [{{'a': n, 'b': null::text}}] as deep, map {{'k': 1.5}} as pairs, '\\x00'::blob as raw,
            timestamptz '2024-01-01 00:00:00.000001+02' as moment, time '01:02:03' as clock,
            1.25::decimal(30, 2) as price, null::date as nothing, 0 as turn
        from range(3) r(n)""")
    for turn in (1, 2):
        assert db.sql(f"update {table} set turn = turn + 1").fetchall() == [("UPDATE 3",)]
        assert db.table(table).to_arrow()["turn"].to_pylist() == [turn] * 3
        db.table(table).compact()


def test_tables_are_created_and_dropped(cluster, db, table):
    options = "with (shard_by = 'id, day', order_column = 'day', buckets = 4)"
    made = cluster.run(
        "sql", f"create table {table} (id int primary key, day date, p decimal(5, 2)) {options}"
    )
    assert (made.stdout, made.stderr) == (b"", "CREATE TABLE\n")
    described = db.table(table).describe()
    assert [column["type"] for column in described["columns"]] == ["int32", "date", "decimal(5,2)"]
    assert (described["primary_key"], described["order_column"]) == (["id"], "day")
    assert [key["buckets"] for key in described["keys"]] == [4, 4]
    with connect(cluster) as session:
        insert = f"insert into {table} values (%s, %s, 1)"
        session.cursor().executemany(insert, [(1, "2024-01-02"), (1, "2024-01-01"), (2, None)])
        session.execute(
            f"update {table} set day = %s where id = %s", ["2020-01-01", 1], prepare=True
        )
        assert session.execute(f"select max(day)::text from {table}").fetchall() == [
            ("2020-01-01",)
        ]
        with pytest.raises(psycopg.Error, match="already a table"):
            session.execute(f"create table {table} as select 1 as a")
        session.execute(f"create table if not exists {table} (a int)")
        session.execute(
            f"create or replace table {table} as select id, day from {table} where id = 2"
        )
        assert db.table(table).to_arrow().to_pylist() == [{"id": 2, "day": None}]
        assert session.execute(f"drop table {table}").statusmessage == "DROP TABLE"
        session.execute(f"drop table if exists {table}")
    assert not db.table(table).exists()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("update {t} set id = null", "a row has NULL"),
        ("update {t} set none = 1", "no column 'none'"),
        ("update {t} set n = 1, N = 2", "twice"),
        ("update {t} set n = 'text'", "Conversion Error"),
        (
            "update {t} set n = v from (values (1), (2)) s(v)",
            "matches one row of its table with several",
        ),
        ("update {t} set n = 1 returning id", "returning is not supported"),
        ("update {t} set", "SET needs a column"),
        ("insert into {t} values (1)", "1 values for 4 columns"),
        ("insert into {t} values (1, 1, 'a', 1) on conflict do nothing", "every INSERT upserts"),
        ("insert into {t} (tag) from read_text('x')", "cannot be used"),
        ("merge into {t} using {t} s on true when matched then insert", "write WHEN MATCHED"),
        ("create table {t}_2 (a int not null)", "only a primary key refuses NULL"),
        ("create table {t}_2 (a int default 1)", "default is not supported"),
    ],
)
def test_a_wrong_statement_commits_nothing(cluster, db, table, statement, message):
    db.publish(table, frame(some_rows(range(3))), primary_key="id")
    status, error, _ = post_sql(cluster, statement.format(t=table))
    assert status in (400, 403)
    assert message in error["message"]
    assert db.table(table).describe()["version"] == 1


def test_equal_rows_are_never_lost_or_doubled(db, table):
    db.publish(table, pa.table({"n": [1] * 64}))
    for statement in (
        f"update {table} set n = 2 where random() < 0.5",
        f"update {table} set n = v from (values (1), (2)) s(v)",
    ):
        with pytest.raises(hippos.Invalid, match="equal rows change together"):
            db.sql(statement)
    assert db.table(table).describe()["version"] == 1


def test_updates_that_race_lose_no_increment(cluster, db, table):
    db.publish(table, frame(some_rows([1])), primary_key="id")

    def add_one(_):
        return post_sql(cluster, f"update {table} set n = n + 1")[0]

    with ThreadPoolExecutor(3) as pool:
        statuses = list(pool.map(add_one, range(12)))
    assert set(statuses) <= {200, 409}
    assert db.table(table).to_arrow()["n"].to_pylist() == [statuses.count(200)]
    assert statuses.count(200) > 3


def test_a_change_needs_an_owner_and_no_open_transaction(cluster, db, table, team):
    project, owner = team.name, team.owner
    db.publish(table, frame(some_rows([1])))
    db.table(table).share(project)
    for statement in (f"delete from default.{table}", f"drop table default.{table}"):
        assert post_sql(owner, statement, project)[0] == 403
    with (
        connect(cluster, autocommit=False) as session,
        pytest.raises(psycopg.Error, match="autocommit"),
    ):
        session.execute(f"delete from {table}")
    assert db.table(table).describe()["rows"] == 1
