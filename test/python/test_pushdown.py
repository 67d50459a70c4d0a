import duckdb
import pytest

import hippos


@pytest.mark.parametrize(
    ("condition", "pushed"),
    [
        ("k = 4", '"k" = 4'),
        ("4 < k", '"k" > 4'),
        ("k in (1, 5, 9)", '"k" IN (1, 5, 9)'),
        ("k between 2 and 5", '("k" >= 2) AND ("k" <= 5)'),
        ("s = 'it''s 1'", "\"s\" = 'it''s 1'"),
        ("s is null", '"s" IS NULL'),
        ("k = 1 or f > 2.5", '("k" = 1) OR ("f" > 2.5)'),
        ("d = -0.05", '"d" = -0.05'),
        ("day = '0099-01-02'", "\"day\" = DATE '0099-01-02'"),
        ("ts < '1969-12-31 23:59:59.5'", "\"ts\" < TIMESTAMP '1969-12-31 23:59:59.500000'"),
        ("tz = '2020-01-01 02:00:00+02'", "\"tz\" = TIMESTAMPTZ '2020-01-01 00:00:00Z'"),
        ("k = 4 and length(s) = 6", '"k" = 4'),
        ("k = 4 or length(s) = 6", None),
        ("not (k = 4 and length(s) = 6)", None),
        ("s collate nocase = 'IT''S 1'", None),
        ("k::varchar = '4'", None),
        ("f = 'nan'", None),
        ("day < 'infinity'", None),
    ],
)
def test_only_what_is_certain_is_pushed_down(fake, db, condition, pushed):
    db.sql(f"select s from t where {condition}")
    [plan] = fake.asked("plan")
    assert plan.get("where") == pushed


@pytest.mark.parametrize(
    ("query", "columns", "pushed"),
    [
        ("select count(*) from t", [], None),
        ("with c as (from t) select s from c where k = 2", ["k", "s"], '"k" = 2'),
        ("select k from (from t order by f limit 3) where k = 2", ["k", "f"], None),
        ("select a.s from t a, default.T b where a.k = 1", ["k", "s"], None),
        ("select k from (select k, rank() over (order by k) r from t) where r = 1", ["k"], None),
    ],
)
def test_a_table_is_planned_once_for_all_its_scans(fake, db, query, columns, pushed):
    db.sql(query)
    [plan] = fake.asked("plan")
    assert (plan["columns"], plan.get("where"), plan["version"]) == (columns, pushed, 1)


@pytest.mark.parametrize(
    "query",
    [
        "select k from t where f > 1000 order by k",
        "select k from t where k in (5, 6) and f > 1000",
        "select max(f), min(f), count(s) from t",
        "select k, f from t order by f desc, k limit 4",
        "select a.k from t a join (select 'nan'::double f) b using (f) order by 1",
        "with t as (select k + 1 as k from t) select sum(k) from t; -- done",
        "with recursive r(n) as (select 1 union all select n + 1 from r, t where k = n) from r",
        "select k, k from t order by 1 desc",
        "select * from t where false",
        "select k from t limit 0",
        "describe t",
        "select column_name, min, max, count from (summarize select k, s from t)",
        "select t from t order by k limit 1",
        "pivot (select s, k from t) on s in ('it''s 1') using sum(k)",
        "with c as (from t) select a.s from c a, c b where a.k = b.k and b.f > 2 order by a.k",
        "with c as (from t) select count(*) from c where day is not null and k + f > 3",
        "select (select count(*) from t), s from t where k = 3",
        "select count(*) from t a join t b using (k) join t c using (k) where c.f > 1000",
        "select 42",
    ],
)
def test_answers_equal_duckdbs(fake, db, query):
    reference = duckdb.connect().execute("SET TimeZone = 'UTC'")
    reference.from_arrow(fake.rows).create("t")
    expected = repr(reference.sql(query).fetchall())
    assert repr(db.sql(query).fetchall()) == expected
    with db.sql_stream(query) as relation:
        assert repr(relation.fetchall()) == expected


def test_a_relation_outlives_its_files_and_its_database(fake):
    db = hippos.connect()
    first, second = db.sql("select k from t"), db.sql("select k from t where k < 3")
    db.close()
    del db
    assert first.aggregate("sum(k)").fetchall() == [(435,)]
    assert len(first.set_alias("a").join(second.set_alias("b"), "k")) == 3


def test_a_stream_is_not_readable_after_its_block(db):
    with db.sql_stream("from t") as relation:
        pass
    with pytest.raises(duckdb.Error):
        relation.fetchall()


@pytest.mark.parametrize(
    ("query", "error", "words"),
    [
        ("from missing", hippos.NotFound, "no such table"),
        ("select nope from t", duckdb.BinderException, "nope"),
        ("selec 1", duckdb.ParserException, "selec"),
        ("truncate t", hippos.Invalid, "only a SELECT"),
        ("select 1; select 2", hippos.Invalid, "one query"),
        ("show databases", hippos.Invalid, "SHOW TABLES"),
        ("select s::int from t", duckdb.ConversionException, "convert"),
    ],
)
def test_a_bad_query_says_why_and_harms_nothing(db, query, error, words):
    with pytest.raises(error, match=words):
        db.sql(query)
    assert db.sql("select count(*) from t").fetchall() == [(30,)]
