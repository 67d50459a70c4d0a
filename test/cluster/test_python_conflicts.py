"""A publish of rows that were read from its own table never undoes a commit made since."""

import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos
from harness import running_cluster
from hippos import reads
from hippos.nodes import Nodes

ROWS = pa.table({"id": [1, 2, 3]})
LATE = pa.table({"id": [100]})


@pytest.fixture(scope="module")
def other(cluster):
    with cluster.connect() as database:
        yield database


@pytest.fixture
def t(db, table):
    db.publish(table, ROWS)
    return db.table(table)


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def ids(table):
    return sorted(table.to_arrow()["id"].to_pylist())


def passed_on(batches):
    """New objects, which nothing but the way they were made ties to a read."""
    for batch in batches:
        yield pa.table({"id": batch["id"].to_pylist()}, pa.schema({"id": pa.int64()}))


def in_own_duckdb(rows):
    return duckdb.connect().sql("select distinct * from rows")


def on_another_thread(make):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(make).result()


# Each takes the table, and functions that query it: `sql`, and `stream`, which stays open.
SOURCES = {
    "scan": lambda t, **_: t.scan(),
    "empty scan": lambda t, **_: t.scan("id > 50"),
    "reader": lambda t, **_: t.scan().to_reader(),
    "wrapped reader": lambda t, **_: pa.RecordBatchReader.from_stream(t.scan()),
    "iterator": lambda t, **_: iter(t.scan()),
    "generator over a scan": lambda t, **_: passed_on(t.scan()),
    "generator over a reader": lambda t, **_: passed_on(t.scan().to_reader()),
    "batches": lambda t, **_: list(t.scan()),
    "arrow": lambda t, **_: t.to_arrow(),
    "pandas": lambda t, **_: t.to_pandas(),
    "polars": lambda t, **_: t.scan().to_polars(),
    "last in a list": lambda t, **_: [ROWS, t.to_arrow()],
    "sql": lambda sql, **_: sql(),
    "sql, derived": lambda sql, **_: (
        sql().filter("id > 1").aggregate("max(id) as id").set_alias("a")
    ),
    "sql, second in a union": lambda sql, **_: sql("select 1::bigint id").union(sql()),
    "sql, queried": lambda sql, **_: sql().query("v", "select (select max(id) from v) id"),
    "sql, of another thread": lambda sql, **_: on_another_thread(sql).limit(2),
    "stream": lambda stream, **_: stream(),
    "stream, derived": lambda stream, **_: stream().project("id + 1 as id").order("id"),
    "stream with a subquery, derived": lambda stream, **_: stream(
        "with c as materialized (from {t}) select 1 id where exists (from c a, c b)"
    ).limit(1),
    "stream of a lookup": lambda stream, **_: stream("from {t} where id = 100").distinct(),
    "stream's reader": lambda stream, **_: stream().to_arrow_reader(),
    "generator of a stream's frames": lambda stream, **_: (each.df() for each in [stream()]),
    "reader of a stream's count": lambda stream, **_: stream(
        "select count(*) id from {t}"
    ).to_arrow_reader(),
    "generator over a stream": lambda stream, **_: passed_on(stream().to_arrow_reader(1)),
}


@pytest.fixture
def make(db, t, stack):
    def source(kind):
        def sql(query="select distinct * from {t}"):
            return db.sql(query.format(t=t.name))

        def stream(query="select distinct * from {t}"):
            return stack.enter_context(db.sql_stream(query.format(t=t.name)))

        return SOURCES[kind](t=t, sql=sql, stream=stream)

    return source


@pytest.mark.parametrize("kind", SOURCES)
def test_an_overwrite_does_not_erase_a_later_append(db, other, t, make, stack, kind):
    source = make(kind)
    other.publish(t.name, LATE)
    with pytest.raises(hippos.Conflict, match="version 1"):
        db.publish(t.name, source, overwrite=True)
    assert ids(t) == [1, 2, 3, 100]
    stack.close()
    assert db.publish(t.name, make(kind), overwrite=True).version == 3


@pytest.mark.parametrize("mode", [{}, {"replace_where": "id > 0"}], ids=str)
def test_the_other_modes_conflict_too_and_are_not_retried(db, t, mode, monkeypatch):
    scan = t.scan()
    t.delete("id = 1")
    paths = []
    call = Nodes.call_once
    monkeypatch.setattr(Nodes, "call_once", lambda *a: paths.append(a[3]) or call(*a))
    with pytest.raises(hippos.Conflict):
        db.publish(t.name, scan, **mode)
    assert sum(path.endswith("/commit") for path in paths) == 1
    assert ids(t) == [2, 3]


@pytest.mark.parametrize("how", ["scan", "sql", "own duckdb", "paths"])
def test_a_generator_that_reads_late_and_through_another_database(db, other, t, how, tmp_path):
    def source(disturbed):
        if how != "paths":
            yield ROWS
        if how == "sql":
            [(last,)] = other.sql(f"select max(id) from {t.name}").fetchall()
        elif how == "own duckdb":
            [(last,)] = in_own_duckdb(other.table(t.name)).max("id").fetchall()
        else:
            last = ids(other.table(t.name.upper()))[-1]
        if disturbed:
            other.publish(t.name, LATE)
        ids(t)  # The older read counts.
        rows = pa.table({"id": [last + 1]})
        pq.write_table(rows, tmp_path / "rows")
        yield tmp_path / "rows" if how == "paths" else rows

    with pytest.raises(hippos.Conflict):
        db.publish(t.name, source(disturbed=True), overwrite=True)
    db.publish(t.name, source(disturbed=False), overwrite=True)
    assert ids(t)[-1] == 101


def test_unrelated_sources_never_conflict(db, other, t, table):
    def meanwhile():
        """Another thread reads the table, and writes to it."""
        yield ROWS
        on_another_thread(lambda: other.publish(table, db.sql(f"from {table} limit 1")))
        yield ROWS

    db.publish(f"{table}_2", ROWS)
    stale = [t.scan(), t.to_arrow(), db.sql(f"from {table}")]
    elsewhere = db.sql(f"with {table} as (from {table}_2) from {table}")
    with db.sql_stream(f"from {table}") as relation:
        other.publish(table, LATE)
        reader = relation.to_arrow_reader(1)
        assert next(reader)
        for source in (
            ROWS,
            ROWS.to_reader(),
            meanwhile(),
            db.table(f"{table}_2"),
            duckdb.connect().sql("select 1 id"),
            other.sql("select 1 id").limit(1),
        ):
            db.publish(table, source)
        assert reader.read_all().num_rows == 2
        db.publish(table, elsewhere.limit(1))
    db.publish(f"{table}_2", stale)


def test_publishing_a_relation_leaves_other_connections_streams_alone(db, other, t, table):
    with other.sql_stream(f"from {table}, range(10000)") as relation:
        reader = relation.to_arrow_reader(1000)
        assert next(reader)
        db.publish(table, db.sql(f"from {table}").limit(1))
        db.publish(table, duckdb.connect().sql("select 1 id"))
        assert sum(batch.num_rows for batch in reader) == 29_000


def test_a_loop_that_reads_afresh_never_conflicts(db, t):
    for _ in range(2):
        frame = t.to_pandas()
        frame["id"] += 1
        db.publish(t.name, frame, overwrite=True)
        relation = db.sql(f"from {t.name}")
        db.publish(t.name, relation.project("id + 1 as id"), overwrite=True)
        with db.sql_stream(f"select id + 1 as id from {t.name}") as stream:
            db.publish(t.name, stream.to_arrow_reader(), overwrite=True)
    assert ids(t) == [7, 8, 9]


def test_a_frame_may_overwrite_its_own_overwrite_and_nobody_elses_commit(db, other, t):
    frame = t.to_pandas()
    for _ in range(2):
        frame["id"] += 1
        db.publish(t.name, frame, overwrite=True)
    other.publish(t.name, LATE)
    with pytest.raises(hippos.Conflict):
        db.publish(t.name, frame, overwrite=True)
    assert ids(t) == [3, 4, 5, 100]


def test_a_mark_ends_with_its_frame(t):
    gc.collect()
    before = len(reads._marks)
    frames = [t.to_arrow(), t.to_pandas(), t.to_polars()]
    assert len(reads._marks) == before + 3
    del frames
    gc.collect()
    assert len(reads._marks) == before


def test_upkeep_and_a_new_name_are_no_conflict(db, other, t, table):
    db.publish(table, ROWS)
    scan = t.scan()
    assert t.compact().changed
    t.set_metadata(description="noted")
    renamed = t.rename(f"{table}_2")
    db.publish(renamed.name, scan)
    with pytest.raises(hippos.Conflict):
        db.publish(renamed.name, scan)


def test_a_table_that_was_dropped_and_made_again(db, other, t):
    rows = t.to_arrow()
    t.drop()
    with pytest.raises(hippos.Conflict):
        db.publish(t.name, rows)
    other.publish(t.name.upper(), LATE)
    with pytest.raises(hippos.Conflict):
        db.publish(t.name, [t.to_arrow(), rows], overwrite=True)
    assert ids(t) == [100]


def test_another_clusters_table_of_the_same_name(db, t, tmp_path):
    with running_cluster(tmp_path, 1) as second, second.connect() as there:
        there.publish(t.name, t, replicas=1)
        there.publish(t.name, db.sql(f"from {t.name}").limit(1))
        assert db.publish(t.name, there.table(t.name), overwrite=True).rows == 4


def test_an_earlier_version_is_based_on_the_one_that_was_current(db, other, t):
    t.delete("id = 1")
    db.publish(t.name, t.scan("id = 1", version=1))
    first = db.table(t.name, as_of=t.history()[0].time).scan()
    other.publish(t.name, LATE)
    with pytest.raises(hippos.Conflict, match="version 3"):
        db.publish(t.name, first, overwrite=True)
    assert ids(t) == [1, 2, 3, 100]


@pytest.mark.parametrize("as_file", [False, True])
def test_if_version_on_a_publish(db, table, tmp_path, as_file):
    pq.write_table(ROWS, tmp_path / "rows")
    data = tmp_path / "rows" if as_file else ROWS
    for wrong, right in [(1, 0), (0, 1), (1, 2)]:
        with pytest.raises(hippos.Conflict):
            db.publish(table, data, if_version=wrong)
        assert db.publish(table, data, if_version=right, id=f"{right}").version == right + 1
    assert db.publish(table, data, if_version=0, id="0").already_published
    for wrong in (-1, "1", 1.0, True):
        with pytest.raises(hippos.Invalid, match="if_version takes"):
            db.publish(table, data, if_version=wrong)


def test_if_version_holds_at_the_commit_and_replaces_the_guard(db, other, t):
    def overtaken():
        yield ROWS
        yield ROWS
        other.publish(t.name, LATE)

    stale = t.scan()
    with pytest.raises(hippos.Conflict):
        db.publish(t.name, overtaken(), if_version=1, overwrite=True)
    assert db.publish(t.name, stale, if_version=2, overwrite=True).replaced_rows == 4


def test_if_version_on_every_change(db, t, table):
    for change in [
        lambda **given: t.delete("id = 1", **given),
        lambda **given: t.alter(add={"note": "string"}, **given),
        lambda **given: t.compact(all=True, **given),
        lambda **given: t.rollback(1, **given),
        lambda **given: t.set_metadata(tags="a", **given),
        lambda **given: t.rename(f"{table}_2", **given).rename(table),
    ]:
        version = t.describe()["version"]
        with pytest.raises(hippos.Conflict):
            change(if_version=version - 1)
        assert t.describe()["version"] == version
        change(if_version=version)
        assert t.describe()["version"] > version
    version = t.describe()["version"]
    with pytest.raises(hippos.Conflict):
        t.drop(missing_ok=True, if_version=0)
    t.drop(if_version=version)
    with pytest.raises(hippos.Conflict):
        t.undrop(if_version=version)
    assert t.undrop(if_version=version + 1).rows == 3
