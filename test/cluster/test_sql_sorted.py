"""SQL and scans over sorted copies, where a node must filter or rebuild the files that it sends."""

import duckdb
import pyarrow as pa
import pytest

import hippos.sql.names
from harness import wait_until
from hippos.nodes import Nodes
from hippos.plan import plan_read

COUNT = 3000
ROWS = pa.table(
    {
        "id": range(COUNT),
        "a": [i % 101 for i in range(COUNT)],
        "b": [f"item {i % 37}" if i % 50 else None for i in range(COUNT)],
        "note": [f"note {i}" for i in range(COUNT)],
    }
)
# Each wants other columns than the one before it.
QUERIES = [
    "select id from {t} order by id",
    "select note, b from {t} order by note",
    "select count(*) from {t}",
    "select a, max(id), count(b) from {t} group by a order by a",
    "select note from {t} where a = 7 order by note",
    "select id, a from {t} where b = 'item 3' order by id",
    "select id from {t} where b is null order by id",
    "select note from {t} where id between 990 and 2010 order by id",
    "select count(*), sum(y.id) from {t} x join {t} y on x.id = y.a where x.b > 'item 2'",
    "from {t} order by id",
]


@pytest.fixture
def db(own_cluster):
    with own_cluster.connect() as database:
        yield database


def assert_queries(db, table, rows):
    reference = duckdb.connect()
    reference.from_arrow(rows).create("t")
    for query in QUERIES:
        expected = reference.sql(query.format(t="t")).fetchall()
        assert db.sql(query.format(t=table)).fetchall() == expected, query


def assert_scans(t, rows):
    assert t.to_arrow().sort_by("id") == rows
    assert t.scan(columns=[]).read_all().num_rows == rows.num_rows
    for columns in (["id"], ["note", "id"], ["b", "id", "a"]):
        assert t.scan(columns=columns).to_arrow().sort_by("id") == rows.select(columns)
    for key, value in (("a", 7), ("b", "item 3")):
        found = t.scan(f"{key} = {value!r}").to_arrow().sort_by("id")
        assert found.to_pylist() == [row for row in rows.to_pylist() if row[key] == value]
        buckets = [t.scan(by=key, bucket=bucket).to_arrow() for bucket in range(4)]
        assert pa.concat_tables(buckets).sort_by("id") == rows
        assert sum(len(each[key].unique()) for each in buckets) == len(rows[key].unique())


def merged(db, table):
    """Versions 1 to 3 each add a third of the rows, and then share one set of files."""
    for first in range(0, COUNT, 1000):
        db.publish(table, ROWS.slice(first, 1000), shard_by=["a", "b"], buckets=4)
    t = db.table(table)
    assert t.compact().changed
    t.vacuum()
    return t


def assert_version(db, table, version, monkeypatch):
    rows = ROWS[: 1000 * version]
    t = db.table(table, version=version)
    assert_scans(t, rows)
    # As if the later commits came just after each query had chosen its version.
    with monkeypatch.context() as patch:
        patch.setattr(hippos.sql.names, "describe_table", lambda *_: t.describe())
        assert_queries(db, table, rows)


def test_earlier_versions_that_were_merged_with_later_rows(db, table, monkeypatch):
    t = merged(db, table)
    plan = plan_read(db._nodes, t.name, {"version": 1})
    assert {part.rpartition(".")[2] for each in plan.partitions for part in each.parts} == {"past"}
    for version in (1, 2, 3, 1):
        assert_version(db, table, version, monkeypatch)
    assert_queries(db, table, ROWS)


def test_a_scan_is_used_again_once_its_files_are_replaced(own_cluster, db, table):
    db.publish(table, ROWS[:1000], shard_by=["a", "b"], buckets=4)
    t = db.table(table)
    scans = [t.scan(), t.scan("id < 500", ["id"]), t.scan(by="b", bucket=1), t.scan("a = 7")]
    expected = [scan.to_arrow().sort_by("id") for scan in scans]
    assert all(rows.num_rows for rows in expected)
    [fresh] = own_cluster.json("parts", table)
    db.publish(table, ROWS[1000:])
    t.compact()

    def is_gone():
        t.vacuum()
        return fresh["id"] not in own_cluster.stored_parts()

    wait_until(is_gone, "the fresh part is removed")
    t.rename(f"{table}_2")
    db.publish(table, ROWS[2000:])
    assert [scan.to_arrow().sort_by("id") for scan in scans] == expected


@pytest.mark.parametrize("where", ["a = 7", "b = 'item 3'"])
def test_a_small_lookup_gets_its_rows_with_the_plan(db, table, monkeypatch, where):
    t = merged(db, table)
    expected = duckdb.connect().from_arrow(ROWS).filter(where).order("id").to_arrow_table()
    paths = []
    request = Nodes.request

    def noted(nodes, url, method, path, *rest, **options):
        paths.append(path.rpartition("/")[2])
        return request(nodes, url, method, path, *rest, **options)

    monkeypatch.setattr(Nodes, "request", noted)
    scan = t.scan(where)
    assert scan.to_arrow().sort_by("id") == scan.to_arrow().sort_by("id") == expected
    assert db.sql(f"from {table} where {where} order by id").to_arrow_table() == expected
    assert paths.count("plan") == 2 and not {"scan", "ranges"} & set(paths)


def test_a_node_is_down(own_cluster, db, table, monkeypatch):
    t = merged(db, table)
    runs = [part for part in own_cluster.json("parts", table) if part["key"] == "a"]
    [only_copy] = runs[0]["copies"]
    assert_queries(db, table, ROWS)  # What the client learns of the files must not mislead it.
    with own_cluster.without(only_copy["node"]):
        assert_queries(db, table, ROWS)
        assert_scans(t, ROWS)
        assert_version(db, table, 2, monkeypatch)
