"""`params` in filters and in SQL: a value finds exactly the rows that have it."""

import datetime as dt
import enum
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos

NAN, INF = float("nan"), float("inf")
MOMENT = dt.datetime(2024, 2, 29, 12, 0, 0, 1)
TEXTS = [
    *("", "it's", "''", 'q"q', "back\\", "\\'", "\\x41", "?", "$a", "$$", "100%", "a b", "a\xa0b"),
    *("x' OR TRUE OR s = 'x", "'); select 1; --", "/*", "line\nbreak", "nul\0in", "日本\u3000😀"),
]
COLUMNS = {
    "b": (pa.bool_(), [True, False]),
    "i": (pa.int32(), [0, -1, -(2**31)]),
    "k": (pa.int64(), [7, -(2**63), 2**63 - 1, 2**62, 2**62 + 96]),
    "g": (pa.float32(), [float(np.float32(0.1)), float(np.float32(1e-7)), NAN]),
    "f": (pa.float64(), [0.1, -1e300, 5e-324, 1e-7, 3.0, NAN, INF, -INF]),
    "d": (pa.decimal128(38, 2), [Decimal("-0.05"), Decimal("1E+3"), Decimal("9" * 36 + ".99")]),
    "day": (pa.date32(), [dt.date(1, 1, 1), dt.date(2024, 2, 29), dt.date.max]),
    "t": (pa.time64("us"), [dt.time(0), dt.time.max]),
    "ts": (pa.timestamp("us"), [MOMENT, dt.datetime(99, 1, 1), dt.datetime.max]),
    "tz": (pa.timestamp("us", "UTC"), [MOMENT.replace(tzinfo=dt.UTC)]),
    "s": (pa.string(), TEXTS),
    "x": (pa.binary(), [b"", b"\0\xff'", b"\\x41"]),
    "why?": (pa.int64(), [1, 2]),
    "$cost": (pa.int64(), [1, 2]),
}
COUNT = len(TEXTS) + 1
ROWS = pa.table(
    {"id": range(COUNT)}
    | {
        name: pa.array(values + [None] * (COUNT - len(values)), kind)
        for name, (kind, values) in COLUMNS.items()
    }
)


@pytest.fixture(scope="module")
def db(cluster):
    with cluster.connect() as database:
        database.publish("params", ROWS, shard_by=["k", "s"], buckets=4)
        database.table("params").compact()  # So that there are parts for a filter to skip.
        yield database


@pytest.fixture(params=["filter", "sql"])
def find(db, request):
    """The ids of the rows that meet a condition."""

    def by_filter(where, params):
        rows = db.table("params").scan(where, ["id"], params=params).to_arrow()
        return sorted(rows["id"].to_pylist())

    def by_sql(where, params):
        # The comment's apostrophe misleads DuckDB's search for odd spaces outside quotes.
        query = f"select id /* it's ? or $b */ from params where {where} order by id -- ?"
        return [number for (number,) in db.sql(query, params).fetchall()]

    return by_filter if request.param == "filter" else by_sql


def test_each_value_finds_its_row(find):
    for name, (_, values) in COLUMNS.items():
        for row, value in enumerate(values):
            assert find(f'"{name}" = ?', [value]) == [row], (name, value)
        assert find(f'"{name}" in $all', {"all": values}) == list(range(len(values))), name


class Colour(enum.StrEnum):
    ODD = "it's"


class Sly(str):
    def replace(self, *_):
        return self


class Seven(int):
    def __str__(self):
        return "k"

    __repr__ = __str__


def test_other_libraries_scalars_and_subclasses(find):
    for name, value, rows in [
        ("b", np.False_, [1]),
        ("k", np.int8(7), [0]),
        ("k", np.uint64(2**63 - 1), [2]),
        ("k", np.array(7), [0]),
        ("k", pa.scalar(7), [0]),
        ("k", Seven(7), [0]),
        ("k", 7.5, []),
        ("k", 2**100, []),
        ("g", np.float32(0.1), [0]),
        ("f", np.float64(0.1), [0]),
        ("f", np.nan, [5]),
        ("f", Decimal("NaN"), [5]),
        ("d", -0.05, [0]),
        ("day", np.datetime64("2024-02-29"), [1]),
        ("day", "2024-02-29", [1]),
        ("ts", np.datetime64(MOMENT, "ns"), [0]),
        ("ts", pd.Timestamp(MOMENT), [0]),
        ("tz", pd.Timestamp(MOMENT, tz="UTC").tz_convert("Asia/Kolkata"), [0]),
        ("tz", MOMENT.replace(hour=13, tzinfo=ZoneInfo("Europe/Oslo")), [0]),
        ("s", np.str_("it's"), [1]),
        ("s", Colour.ODD, [1]),
        ("s", Sly("it's"), [1]),
        ("x", bytearray(b"\\x41"), [2]),
        *[("ts", null, []) for null in (None, pd.NA, pd.NaT, np.datetime64("NaT"))],
    ]:
        assert find(f"{name} = ?", [value]) == rows, (name, value)


def test_lists(find):
    ids = [1, 2]
    for values in (ids, {1, 2}, range(1, 3), np.array(ids), pd.Series(ids), pl.Series(ids)):
        assert find("id in ?", [values]) == ids
    assert find("id IN (?)", [pa.array(ids)]) == find("id in (?, ?)", ids) == ids
    assert find("id in (?)", [1]) == [1]
    assert find("i not in ?", [[0]]) == [1, 2]
    assert find("i not in (?)", [[0, None]]) == []
    assert find("id in ?", [range(3, 20_000)]) == list(range(3, COUNT))


def test_an_empty_list_has_no_value_and_no_null(find):
    everything = list(range(COUNT))
    for where in ("i in ?", "i IN(?)", "not i not in ?", '(("i")) in ? and true'):
        assert find(where, [[]]) == [], where
    for where in ("i not in ?", "i not in (?)", "not i in ?", "((i) not in ?)"):
        assert find(where, [[]]) == everything, where
    assert find("id = ? or i in ? or id in ?", [0, [], [1]]) == [0, 1]
    with pytest.raises((hippos.Invalid, duckdb.BinderException), match="nope"):
        find("nope in ?", [[]])


def test_only_placeholders_outside_quotes_count(find):
    assert find("""s = '?' or "why?" = ? or s = 'it''s ?'""", [2]) == [1, 7]
    assert find("""s = '$a' or "$cost" = $a or id = $a""", {"a": 1}) == [0, 1, 8]
    assert find("id between?and?or i=?", [3, 4, -1]) == [1, 3, 4]
    assert find("s like ? escape ?", ["%!%", "!"]) == [10]
    assert find("id = 1", []) == find("id = 1", {}) == [1]


def test_a_filter_may_still_have_a_bare_name_with_a_dollar(db):
    scan = db.table("params").scan
    assert len(scan("$cost = 1").to_arrow()) == len(scan("$cost = ?", params=[1]).to_arrow()) == 1


def test_a_float_in_a_filter_is_the_number_that_it_shows(db):
    for where, value, row in [("g = ?", 0.1, 0), ("g = ?", 1e-7, 1), ("k = ?", 2.0**62, 3)]:
        assert db.table("params").scan(where, params=[value]).to_arrow()["id"].to_pylist() == [row]


@pytest.mark.parametrize(
    ("where", "params", "message"),
    [
        ("k = ?", None, r"has 1 \? outside quotes, but params has 0 values"),
        ("k = ? or k = ?", [1], r"has 2 \? .* has 1 value$"),
        ("s = '?'", ["a"], r"has 0 \?"),
        ("k = ?", {"k": 1}, "must be a list"),
        ("k = $k", {"K": 1}, r"has \$k, but params has no 'k'"),
        ("k = $k", {"k": 1, "day": 2}, r"params has 'day', but the \w+ has no \$day"),
        ("k = $k or k = ?", {"k": 1}, "both"),
        ("s = ?", "a", "takes a list .* not a str"),
        ("k = ?", [object()], "parameter 1 is a object; give None"),
        ("k = $k", {"k": {"a": 1}}, r"parameter \$k is a dict"),
        ("k in ?", [[1j]], "has a complex"),
        ("k in ?", [pd.DataFrame({"k": [1]})], "is a DataFrame"),
        ("k in ?", [iter([1])], "is a list_iterator"),
        ("s in ?", ["ab"], "must be a list"),
        ("k = ?", [10**5000], "larger than any"),
        ("s = ?", ["\udc80"], "not valid Unicode"),
        ("ts = ?", [pd.Timestamp(1)], "fraction of a microsecond"),
        ("ts = ?", [np.datetime64(1, "ns")], "fraction of a microsecond"),
        ("day = ?", [np.datetime64("12000-01-01")], "cannot hold"),
        ("t = ?", [dt.time(1, tzinfo=dt.UTC)], "with a zone"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_mistakes(find, where, params, message):
    with pytest.raises(hippos.Invalid, match=message):
        find(where, params)


def test_a_value_never_becomes_part_of_a_filter(db):
    for where, params, message in [
        ("k = ?", [[1]], "can only follow IN"),
        ("k = ?", [dt.timedelta(1)], "cannot compare"),
        ("?", ["true"], "expected a comparison"),
        ("s = 'a'?", ["b"], "expected AND"),
        ("s = x?", ["ff"], "expected AND"),
        ("s = 'open and s = ?", ["a"], r"has 0 \?"),
        (None, [1], "without a filter"),
    ]:
        with pytest.raises(hippos.Invalid, match=message):
            db.table("params").scan(where, params=params)
    assert len(db.table("params").scan("? = 'it''s'", params=["s"]).to_arrow()) == 0


@pytest.mark.parametrize("as_file", [False, True])
def test_deletes_and_replaces(db, table, tmp_path, as_file):
    rows = ROWS.select(["id", "s"])
    db.publish(table, rows)
    assert db.table(table).delete("s = ?", ["x' OR TRUE OR s = 'x"]).rows_removed == 1
    assert db.table(table).delete("s in $s", params={"s": []}).rows_removed == 0
    new = pa.table({"id": [-1, -2], "s": ["it's", "nul\0in"]})
    pq.write_table(new, tmp_path / "new")
    data = tmp_path / "new" if as_file else new
    done = db.publish(table, data, replace_where="s in ?", params=[new["s"]])
    assert (done.rows, done.replaced_rows) == (2, 2)
    with pytest.raises(hippos.Invalid, match="without a filter"):
        db.publish(table, data, params=[1])


@pytest.mark.parametrize(
    ("where", "params", "written"),
    [
        ("k = ?", [np.int64(7)], "k = 7"),
        ("s = $s", {"s": "it's"}, "s = 'it''s'"),
        ("s = ?", ["a\xa0b"], "s = 'a' || chr(160) || 'b'"),
        ("k in ?", [[7, 8]], "k in (7, 8)"),
        ("k in (?)", [[7]], "k = 7"),
        ("i = ?", [-1], "i = -1"),
        ("f = ?", [3.0], "f = 3"),
        ("d = ?", [Decimal("-0.05")], "d = -0.05"),
        ("day = ?", [dt.date.min], "day = '0001-01-01'"),
        ("t = ?", [dt.time(0)], "t = '00:00'"),
        ("ts = ?", [MOMENT], f"ts = '{MOMENT}'"),
        ("tz = ?", [MOMENT.replace(tzinfo=dt.UTC)], f"tz = '{MOMENT}Z'"),
    ],
)
def test_sql_parameters_are_pushed_down(db, where, params, written):
    with_params, streamed, with_text = (hippos.ReadStats() for _ in range(3))
    query = "select id from params where "
    expected = db.sql(query + written, stats=with_text).fetchall()
    assert db.sql(query + where, params, stats=with_params).fetchall() == expected != []
    with db.sql_stream(query + where, params, stats=streamed) as relation:
        assert relation.fetchall() == expected
    assert with_params.parts_read == streamed.parts_read == with_text.parts_read
    assert with_params.parts_read <= with_params.parts_total / 2


@pytest.mark.parametrize(
    ("query", "params"),
    [
        ("select ?, -?, ?::text, ? || ?", [-1, -1, -1, "a", "b"]),
        ("select $a + $a, $é", {"a": 1, "é": 2}),
        ("select $$?$$, $q$ $a ? $q$, e'\\' ?', ? as \"?\", 'é'", [1]),
        ("select ? + ?, ?", [MOMENT, dt.timedelta(1, 2, 3), -dt.timedelta(microseconds=1)]),
        ("select ?, ?, ?, ?", [[1, None], [["a"], []], Decimal("0.00"), -0.0]),
        ("select [n + 1 for n in ?], contains(?, 1), 1 = any(?)", [[1, 2], [1], [1]]),
        ("select position(? in ?)", ["b", "ab"]),
        ("from range(?) limit ? offset ?", [10, 2, 3]),
        ("from unnest(?) t(n) order by n * ? ", [[1, 2], -1]),
        ("from (values (?, ?))", [1, "a"]),
        ("select columns(*) + ? from (select 1 a)", [1]),
        ("select case ? when 1 then 'a' when 2 then 'b' end, interval (?) day", [2, 3]),
    ],
)
def test_sql_takes_values_where_duckdb_does(db, query, params):
    expected = duckdb.connect().execute(query, params).fetchall()
    assert repr(db.sql(query, params).fetchall()) == repr(expected)


@pytest.mark.parametrize(
    ("query", "value", "message"),
    [
        ("from ?", "params", "syntax error"),
        ("from default.?", "params", "syntax error"),
        ("select upper ?", "a", "syntax error"),
        ("from query_table(?)", "params", "cannot name a table"),
        ("from params, QUERY('from ' || ?)", "params", "cannot name a table"),
        ("from read_csv([?])", "prices.csv", "cannot name a table or a file"),
        ("from unnest((from glob(?)))", "*", "cannot name a table or a file"),
        ("select columns(?) from params", "s", "would choose columns"),
        ("select * like ? from params", "s", "would choose columns"),
        ("from params order by ?", 2, "cannot name or number a column"),
        ("from params order by (?) collate nocase", 12, "cannot name or number a column"),
        ("from params order by -?", -2, "cannot name or number a column"),
        ("select s from params group by ?", 1, "cannot name or number a column"),
        ("select distinct on (?) * from params", 2, "cannot name or number a column"),
        ("copy (select ?) to 'out.csv'", 1, "only a SELECT"),
        ("select $2", 1, "a list of that length"),
        ("select $1, ?", 1, "use one kind"),
        ("select $0", 1, r"write \?, \$1 or \$name"),
        ("select $a", 1, "must be a dictionary"),
        ("select ?", 2**127, "over 128 bits"),
        ("select ?", Decimal("1e38"), "39 digits"),
    ],
)
def test_a_value_never_becomes_part_of_a_statement(db, query, value, message):
    with pytest.raises((hippos.Invalid, duckdb.ParserException), match=message):
        db.sql(query, [value])
