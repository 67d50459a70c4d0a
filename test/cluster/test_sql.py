"""SQL and the Python package, against DuckDB on the same rows."""

import random
import subprocess

import duckdb
import pytest

import hippos
from harness import ROOT, TIMEOUT_S, assert_ids

TYPES = "id=int64,k=int32,s=string,f=float64,g=float32,d=decimal(20,2),day=date,ts=timestamp"
TYPES += ",tz=timestamptz,flag=bool"
LONG = "z" * 5000
VALUES = {
    "k": ["-2147483648", "-1", "0", "1", "7", "2147483647"],
    "s": ["", "a", "A", "it's", 'q"q', "100%", "back\\slash", "é", "ÿ", "日本", LONG + "a", LONG],
    "f": ["nan", "-0.0", "0.0", "0.1", "1e300", "-5.5", "inf", "-inf"],
    "g": ["nan", "0.1", "-0.0", "16777216", "2.5"],
    "d": ["-0.05", "0.00", "14.20", "123456789012345678.91"],
    "day": ["0099-01-02", "1969-12-31", "2024-02-29"],
    "ts": ["1969-12-31 23:59:59.5", "2024-02-29 12:00:00"],
    "tz": ["2024-02-29 12:00:00+02:00", "2024-02-29 10:00:00.000001Z"],
    "flag": ["true", "false"],
}


def literal(text):
    return "'" + text.replace("'", "''") + "'"


@pytest.fixture(scope="module", params=["fresh", "sorted"])
def reference(cluster, tmp_path_factory, request):
    """Publishes awkward values as `odd`, and returns a DuckDB that holds the same."""
    chance = random.Random(7)
    path = tmp_path_factory.mktemp("odd") / "odd.csv"
    with path.open("w") as file:
        print("id", *VALUES, sep=",", file=file)
        for row in range(400):
            values = [chance.choice([*choices, None]) for choices in VALUES.values()]
            fields = ["" if v is None else '"' + v.replace('"', '""') + '"' for v in values]
            print(row, *fields, sep=",", file=file)
    cluster.run("publish", "odd", path, "--types", TYPES, "--shard-by", "k,s,f")
    if request.param == "sorted":
        cluster.run("compact", "odd")
    connection = duckdb.connect().execute("SET TimeZone = 'UTC'")
    kinds = ["bigint", "int", "text", "double", "float", "decimal(20,2)", "date", "timestamp"]
    columns = dict(zip(["id", *VALUES], [*kinds, "timestamptz", "boolean"], strict=True))
    rows = connection.read_csv(str(path), columns=columns, header=True, allow_quoted_nulls=False)
    rows.create("odd")
    yield connection
    cluster.run("drop", "odd")


def condition(chance, depth):
    if depth and chance.random() < 0.6:
        left, right = condition(chance, depth - 1), condition(chance, depth - 1)
        return chance.choice([f"({left} and {right})", f"({left} or {right})", f"not ({left})"])
    column = chance.choice([*VALUES, "k", "s", "f"])
    one, two = (literal(chance.choice(VALUES[column])) for _ in range(2))
    tests = [f"{operator} {one}" for operator in ("=", "=", "<>", "<", "<=", ">", ">=")]
    tests += ["is null", "is not null", f"in ({one}, {two})", f"not in ({one}, {two})"]
    tests += [f"between {one} and {two}", f"in ({one}, null)", f"is distinct from {one}"]
    if column == "s":
        tests += ["like 'it%'", "like 'ÿ%'", "ilike 'a'", "collate nocase = 'A'"]
    return f"{column} {chance.choice(tests)}"


def test_random_filters(reference, db, request):
    chance = random.Random(request.node.name)
    for _ in range(120):
        query = f"select id from odd where {condition(chance, 2)} order by id"
        assert db.sql(query).fetchall() == reference.sql(query).fetchall(), query


@pytest.mark.parametrize(
    "query",
    [
        "from odd order by id",
        "from odd where k = 7 order by id",
        "select count(*), count(s), max(f), min(f), max(g), max(s), sum(d) from ODD",
        "select id from odd where f > 1e308 or g > 1e30 order by id",
        "select id from odd where k = 1 and g > 1e30 order by id",
        "select id from odd order by g desc, id limit 5",
        "select id from odd where k = 7.5 or k = 7.0 or f = 0.1 or g = 0.1 order by id",
        "select count(*) from odd a join odd b using (s) where a.k = 1 and b.k = 7",
        "select count(*), count(b.id) from odd a left join odd b on a.id = b.id and b.k = 7",
        "select id from odd where k = 1 and f not in (select f from odd where f > 1) order by id",
        "select a.* from odd a join odd b using (id) join odd c using (id) order by id",
        "select count(*) from odd a join odd b using (id) join odd c using (id) where c.g > 1e30",
        "select (select max(g) from odd), (select max(s) from odd), max(f), min(s) from odd",
        "with odd as (from odd where k = 1) select count(*) from odd where s = 'a'",
        "with c as materialized (from odd) select count(*) from c a, c b where a.k = 1 and b.f = 0",
        "select id from odd where k = 1 union all select id from odd where s = 'é' order by id",
    ],
)
def test_queries(reference, db, query):
    assert repr(db.sql(query).fetchall()) == repr(reference.sql(query).fetchall())


@pytest.mark.parametrize(
    "where",
    [
        "k = 7",
        "s = 'it''s'",
        "f = 0.1",
        "k in (7, 7000) and d = 14.2 and g = 0.1::float and flag",
        "k = 7 and day > '1969-12-31' and ts < '2024-01-01' and tz >= '2024-02-29 10:00:00Z'",
    ],
)
def test_the_cluster_accepts_translated_filters(reference, db, where):
    stats = hippos.ReadStats()
    query = f"select id from odd where {where} order by id"
    assert db.sql(query, stats=stats).fetchall() == reference.sql(query).fetchall()
    is_sorted = db.table("odd").describe()["unsorted_rows"] == 0
    assert stats.parts_read <= (stats.parts_total * 0.6 if is_sorted else 1)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_sql_and_scan_write_the_same_text(cluster, reference, form):
    scanned = cluster.run("scan", "odd", "--format", form).stdout
    selected = cluster.run("sql", "--format", form, stdin=b"from default.odd;").stdout
    assert sorted(selected.splitlines()) == sorted(scanned.splitlines())


def test_scan_from_python(cluster, table, rows_csv):
    cluster.run("publish", table, rows_csv, "--shard-by", "a,b")
    with cluster.connect() as db:
        scan = db.table(table).scan
        assert f"default.{table}" in db.tables()
        assert_ids(scan().read_all(), 5000)
        assert scan(columns=[]).read_all().num_rows == 5000
        assert scan(limit=1234).read_all().num_rows == 1234
        found = scan(where="a = 17", columns=["B", "id"]).read_all()
        assert found == cluster.scan(table, "--where", "a = 17", "--columns", "b,id")
        with pytest.raises(hippos.Invalid, match="nope"):
            scan(where="nope = 1")

        # Neither a stream nor a relation sees a later commit.
        stream, relation = scan(), db.sql(f"select id from {table}")
        cluster.run("publish", table, rows_csv)
        assert_ids(stream.read_all(), 5000)
        assert_ids(relation.to_arrow_table(), 5000)
        assert db.sql(f"select count(*) from {table}").fetchall() == [(10000,)]


def test_the_script_imports_nothing_from_the_callers_folder(cluster, tmp_path):
    for name in ("duckdb.py", "hippos.py", "json.py"):
        (tmp_path / name).write_text("raise SystemExit(9)")
    (tmp_path / "hh").symlink_to(ROOT / "scripts/hh")
    result = subprocess.run(
        ["./hh", "sql"],
        input=b"select 1 as one",
        cwd=tmp_path,
        env=cluster.env | {"PYTHONPATH": "."},
        capture_output=True,
        timeout=10 * TIMEOUT_S,  # It may have to build.
    )
    assert (result.returncode, result.stdout) == (0, b"one\n1\n"), result.stderr
