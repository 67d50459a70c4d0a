"""The PostgreSQL port, through psycopg: values, parameters, prepared lookups and sessions."""

import datetime as dt
import socket
import struct
import threading
import uuid
from decimal import Decimal

import psycopg
import pyarrow as pa
import pytest
from psycopg import errors

from harness import is_running, running_cluster, wait_until
from served_sql import ENDLESS, connect, kill_workers, workers
from teams import add_team

UTC = dt.UTC
VALUES = [
    ("true", True),
    ("(-128)::tinyint", -128),
    ("(-2147483648)::int", -(2**31)),
    ("9223372036854775807", 2**63 - 1),
    ("18446744073709551615::ubigint", Decimal(2**64 - 1)),
    ("sum(5)", Decimal(5)),
    ("0.5::float", 0.5),
    ("1e300", 1e300),
    ("0.1::double + 0.2::double", 0.1 + 0.2),
    ("'-inf'::double", float("-inf")),
    ("0.00", Decimal("0.00")),
    ("-0.00001", Decimal("-0.00001")),
    ("100000000.5000", Decimal("100000000.5000")),
    ("1234567890123456789012345678.0123456789", Decimal("1234567890123456789012345678.0123456789")),
    ("date '0099-01-02'", dt.date(99, 1, 2)),
    ("time '23:59:59.000001'", dt.time(23, 59, 59, 1)),
    ("timestamp '1969-12-31 23:59:59.5'", dt.datetime(1969, 12, 31, 23, 59, 59, 500000)),
    ("timestamptz '2024-02-29 12:00:00+02'", dt.datetime(2024, 2, 29, 10, tzinfo=UTC)),
    ("'2024-01-01 01:02:03'::timestamp_s", dt.datetime(2024, 1, 1, 1, 2, 3)),
    ("interval '-3 days 4 seconds'", dt.timedelta(-3, 4)),
    ("to_seconds(10000000000)", dt.timedelta(seconds=10**10)),
    ("[-to_seconds(10000000000)]", [dt.timedelta(seconds=-(10**10))]),
    (r"'\x4142'::bytea", b"AB"),
    ("interval '0 seconds'", dt.timedelta()),
    ("'it''s 日本'", "it's 日本"),
    ("''", ""),
    (r"'\x00\xFF'::blob", b"\0\xff"),
    ("'12345678-1234-5678-1234-567812345678'::uuid", uuid.UUID("12345678" * 4)),
    ("[1, null, 3]", [1, None, 3]),
    ("[]::date[]", []),
    (r"""['a,b', '', 'NULL', 'q"\', null]""", ["a,b", "", "NULL", 'q"\\', None]),
    ("[1.50]", [Decimal("1.50")]),
    ("{'a': [1], 'b': 'x'}", {"a": [1], "b": "x"}),
    ("[[1], []]", [[1], []]),
    ("map {'k': 1}", {"k": 1}),
    ("""'{"a": 1}'::json""", {"a": 1}),
    ("'b'::enum('a', 'b')", "b"),
    ("null", None),
]
PARAMETERS = [
    *(value for _, value in VALUES if not isinstance(value, dict) and value not in ([], [[1], []])),
    "'); drop view x; --",
    "{not an array",
    Decimal("12000"),
    [dt.date(2024, 1, 1)],
]


@pytest.fixture(scope="module")
def team(cluster):
    team = add_team(cluster)
    count = 3000
    rows = {
        "id": range(count),
        "k": pa.array([i % 100 if i % 7 else None for i in range(count)], pa.int32()),
        "s": [f"it's {i % 50}" for i in range(count)],
        "day": [dt.date(2024, 1, 1) + dt.timedelta(i % 30) for i in range(count)],
        "Price": pa.array([Decimal(i) / 100 for i in range(count)], pa.decimal128(9, 2)),
    }
    with team.owner.connect(token=team.owner.token, project=team.name) as db:
        db.publish("facts", pa.table(rows), shard_by=["k", "s", "day"])
        db.table("facts").compact()
    return team


@pytest.fixture
def pg(team):
    with connect(team.owner) as connection:
        yield connection


@pytest.mark.parametrize("binary", [False, True])
def test_values_of_every_type(pg, binary):
    cursor = pg.execute(f"select {', '.join(text for text, _ in VALUES)}", binary=binary)
    assert list(map(repr, cursor.fetchone()[:14])) == [repr(value) for _, value in VALUES[:14]]
    cursor.scroll(0, "absolute")
    assert list(cursor.fetchone()) == [value for _, value in VALUES]


def test_moments_that_python_lacks(pg):
    query = "select 'infinity'::date, '-infinity'::timestamp, date '0044-03-15 (BC)', 'nan'::float"
    result = pg.pgconn.exec_(f"{query}, interval '14 months'".encode())
    texts = [result.get_value(0, column) for column in range(5)]
    assert texts == [b"infinity", b"-infinity", b"0044-03-15 BC", b"NaN", b"1 year 2 mons"]


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_parameters_come_back_as_they_went(pg, placeholder):
    values = [each for each in PARAMETERS if placeholder == "%b" or not isinstance(each, list)]
    found = pg.execute(f"select {', '.join([placeholder] * len(values))}", values).fetchone()
    assert list(found) == values


@pytest.mark.parametrize(
    "where, value, count",
    [("k = any(%s)", [1, 2], 52), ("s = any(%s)", ["it's 1", "x"], 60), ("k = %s", "5", 25)],
)
def test_lists_and_untyped_text_as_parameters(pg, where, value, count):
    assert pg.execute(f"select count(*) from facts where {where}", [value]).fetchone() == (count,)


def test_a_statement_is_described_before_it_has_values(pg):
    text = b'select "Price", $3 as note from facts where k = $1 and day > $2'
    pg.pgconn.prepare(b"s", text)
    found = pg.pgconn.describe_prepared(b"s")
    assert [found.param_type(i) for i in range(found.nparams)] == [23, 1082, 25]
    assert [(found.fname(i), found.ftype(i)) for i in range(2)] == [(b"Price", 1700), (b"note", 25)]
    rows = pg.pgconn.exec_prepared(b"s", [struct.pack("!i", 5), b"2024-01-20", b"x"], [1, 0, 0])
    assert rows.ntuples == pg.execute("from facts where k = 5 and day > '2024-01-20'").rowcount > 0


LOOKUPS = [
    ("select * from facts where k = %s", [5], True),
    ("select * from facts where k = %s", [1000], True),
    ("select PRICE, f.id as a, id from FACTS f where %s = s", ["it's 3"], True),
    ("select id from facts where day = %s and k = %s", [dt.date(2024, 1, 6), 5], True),
    ("select id from facts where day = %t", [dt.date(2024, 1, 6)], True),
    ("select id from facts where k = %s", [None], False),
    ("select id from facts where k = %s", [5.5], False),
    ("select id from facts where k = %s", [2**40], False),
    ("select id from facts where id = %s", [5], False),
    ("select distinct day from facts where k = %s", [5], False),
    ("select * exclude id from facts where k = %s", [5], False),
    ("select id from facts where k = %s or k = 6", [5], False),
]


@pytest.mark.parametrize("query, values, needs_no_worker", LOOKUPS)
def test_a_repeated_lookup_gives_what_duckdb_gave(team, pg, query, values, needs_no_worker):
    def run():
        cursor = pg.execute(query, values)
        return [tuple(column) for column in cursor.description], sorted(cursor.fetchall())

    first = run()
    kill_workers(team.cluster)
    assert run() == first
    alive = [pid for pid in workers(team.cluster) if is_running(pid)]
    assert (not alive) == needs_no_worker


def test_a_prepared_statement_follows_its_table(team, pg):
    team.owner.publish(f"{team.name}.growing")
    widths = []
    for name in ("a", "b"):
        widths.append(len(pg.execute("from growing", prepare=True).description))
        with team.owner.connect(token=team.owner.token, project=team.name) as db:
            db.table("growing").alter(add={name: "date"})
    assert widths == [2, 3]
    assert [pg.execute("select %s", [each], prepare=True).fetchone() for each in (None, "x")] == [
        (None,),
        ("x",),
    ]


def test_a_lookup_sees_each_commit_and_a_revoked_token(team):
    user = team.owner.with_new_token()
    user.publish(team.table, "--shard-by", "id")
    with connect(user) as pg:
        count = lambda: pg.execute("select * from orders where id = %s", [3]).rowcount  # noqa: E731
        assert [count(), count()] == [1, 1]
        user.publish(team.table)
        assert count() == 2
        team.owner.run("token", "revoke", user.token_id)
        with pytest.raises(errors.InvalidPassword):
            count()
        assert pg.closed


def test_a_script_runs_until_its_first_error(pg):
    cursor = pg.execute("select ';' /* ; /* ; */ */; -- ;\n select $a$;$a$; ; select e'\\';'")
    assert [result.fetchone() for result in cursor.results()] == [(";",), (";",), ("';",)]
    with pytest.raises(errors.SyntaxError, match="selec"):
        pg.execute("set application_name = a; selec; set application_name = b")
    assert pg.execute("show application_name").fetchone() == ("a",)


@pytest.mark.parametrize(
    "query, error, cause",
    [
        ("from missing", errors.UndefinedTable, "missing"),
        ("select nothing from facts", psycopg.ProgrammingError, "nothing"),
        ("select s::int from facts", errors.InvalidTextRepresentation, "it's"),
        (
            "select if(range < 900000, 1, error('late')) from range(1000000)",
            errors.DataError,
            "late",
        ),
        ("truncate facts", psycopg.ProgrammingError, "only a SELECT"),
        ("set time zone 'Mars/Olympus'", psycopg.ProgrammingError, "no time zone"),
        ("commit and chain", errors.FeatureNotSupported, "CHAIN"),
        ("select setseed(0.5)", errors.InsufficientPrivilege, "setseed"),
        ("set work_mem = 5", errors.UndefinedObject, "work_mem"),
        ("set client_encoding = latin1", errors.FeatureNotSupported, "always 'UTF8'"),
        ("begin isolation level serializable", errors.FeatureNotSupported, "READ COMMITTED"),
    ],
)
def test_errors_name_their_cause_and_leave_the_session_usable(pg, query, error, cause):
    with pytest.raises(error, match=cause):
        pg.execute(query)
    assert pg.execute("select 1").fetchone() == (1,)


def test_a_failed_transaction_refuses_statements_until_it_rolls_back(pg):
    with pg.transaction():
        pg.execute("set local time zone 'Asia/Kolkata'")
        with pytest.raises(errors.UndefinedTable), pg.transaction():
            pg.execute("from missing")
        query = "select (timestamptz '2024-01-01 20:00:00Z')::date"
        assert pg.execute(query).fetchone() == (dt.date(2024, 1, 2),)
        with pytest.raises(errors.UndefinedTable):
            pg.execute("from missing")
        with pytest.raises(errors.InFailedSqlTransaction):
            pg.execute("select 1")
    assert pg.execute(query).fetchone() == (dt.date(2024, 1, 1),)


def test_time_zones(pg):
    hours = []
    for zone in ("-8", "'GMT-02:00'", "local"):
        pg.execute(f"set time zone {zone}")
        hours += pg.execute("select hour(timestamptz '2024-01-01 12:00:00Z')").fetchone()
    assert hours == [4, 14, 12]


def test_a_pipeline_skips_what_follows_an_error(pg):
    with pytest.raises(errors.UndefinedTable), pg.pipeline():
        pg.execute("from missing")
        pg.execute("set application_name = skipped")
    assert pg.execute("show application_name").fetchone() == ("",)


def test_cancel(pg):
    done = threading.Event()

    def cancel():
        while not done.wait(0.1):
            pg.cancel_safe()

    thread = threading.Thread(target=cancel)
    thread.start()
    try:
        with pytest.raises(errors.QueryCanceled):
            pg.execute(ENDLESS)
    finally:
        done.set()
        thread.join()
    assert pg.execute("select 1").fetchone() == (1,)


def test_a_query_ends_when_its_client_goes(team, pg):
    pg.execute("select 1")
    before = workers(team.cluster)
    pg.pgconn.send_query(ENDLESS.encode())
    pg.pgconn.flush()
    pg.close()
    wait_until(lambda: before - workers(team.cluster), "the worker has ended")


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"password": "wrong"}, "password authentication failed"),
        ({"user": "admin"}, "password authentication failed"),
        ({"dbname": "default"}, "default"),
        ({"options": "-c nonsense=1"}, "nonsense"),
    ],
)
def test_who_is_refused(team, options, cause):
    with pytest.raises(psycopg.OperationalError, match=cause):
        connect(team.owner, **options)


@pytest.mark.parametrize("sent", [b"GET / HTTP/1.1\r\n\r\n", b"\0\0\0\3", b"\0\0\0\x08\0\2\0\0"])
def test_other_protocols_get_an_error(team, sent):
    port = team.owner.json("sql-url")["port"]
    with socket.create_connection(("127.0.0.1", port), 10) as stranger:
        stranger.sendall(sent)
        assert b"FATAL" in stranger.makefile("rb").read()


def test_tls(tmp_path):
    with running_cluster(tmp_path, nodes=1, tls=True) as cluster:
        cluster.run("publish", "t", "-", "--replicas", 1, stdin=b"a\n7\n")
        cluster.run("sql", "create view v as from t")
        with connect(cluster, sslmode="verify-full", sslrootcert=tmp_path / "tls/ca.pem") as pg:
            assert pg.pgconn.ssl_in_use and pg.execute("from v").fetchall() == [(7,)]
        with pytest.raises(psycopg.OperationalError, match="only TLS"):
            connect(cluster, sslmode="disable")
