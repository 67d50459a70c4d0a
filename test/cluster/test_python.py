"""Publishing and reading with the `hippos` package, on real nodes."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Barrier

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

import hippos
from harness import ROOT, assert_ids, assert_placed, write_rows


@pytest.fixture(scope="module")
def rows(rows_csv):
    return pyarrow.csv.read_csv(rows_csv)


@pytest.fixture(scope="module")
def published(db, rows):
    db.publish("python_rows", rows, shard_by=["a", "b"], buckets=2)
    return db.table("python_rows")


class OnlyAStream:
    def __init__(self, rows):
        self.rows = rows

    def __arrow_c_stream__(self, requested_schema=None):
        return self.rows.__arrow_c_stream__(requested_schema)


SOURCES = {
    "pandas": lambda rows: rows.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get),
    "polars": pl.DataFrame,
    "lazy": lambda rows: pl.DataFrame(rows).lazy().filter(pl.col("id") >= 0),
    "batch": lambda rows: rows.combine_chunks().to_batches()[0],
    "batches": lambda rows: rows.to_batches(7),
    "generator": lambda rows: (pl.DataFrame(batch) for batch in rows.to_batches(999)),
    "reader": lambda rows: rows.to_reader(100),
    "protocol": OnlyAStream,
    "duckdb": lambda rows: duckdb.connect().from_arrow(rows),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_source(cluster, db, table, rows, source):
    done = db.publish(table, SOURCES[source](rows), shard_by=["a", "b"], buckets=[2, 1])
    assert (done.table, done.version, done.rows) == (f"default.{table}", 1, 5000)
    assert done.created and not done.already_published
    assert cluster.scan(table).sort_by("id") == rows


def test_frames_and_files_put_equal_keys_in_one_bucket(cluster, db, table, rows, tmp_path):
    db.publish(table, rows, shard_by=["b", "c", "d"], buckets=2, replicas=4)
    db.publish(table, write_rows(tmp_path / "more.csv", 1000, first=5000))
    assert_ids(assert_placed(cluster, table), 6000)


def test_every_type_comes_back(db, table):
    relation = duckdb.connect().sql("""
        select true b, (-128)::tinyint i, 18446744073709551615::ubigint u, 0.1::float f,
               'nan'::double g, -1.25::decimal(9,2) d, date '0001-01-01' as day, 'é' s,
               '1969-12-31 23:59:59.999999'::timestamp_ns ts, '\\xFF'::blob x,
               timestamptz '2024-02-29 12:00:00+05:30' tz, 'a'::enum('a') e""")
    expected = relation.fetchall()
    done = db.publish(table, relation)
    found = db.sql(f"from {table}").fetchall()
    assert found[0][:4] + found[0][5:] == expected[0][:4] + expected[0][5:]
    assert np.isnan(found[0][4])
    assert any("'u' is uint64" in note for note in done.notes)


def test_an_append_matches_names_and_loses_nothing(db, table):
    empty = pa.table({"id": pa.array([], pa.int32()), "unit_price": pa.nulls(0)})
    assert db.publish(table, empty, types={"unit_price": "decimal(9,2)"}).rows == 0
    assert db.table(table).to_polars().shape == db.table(table).to_pandas().shape == (0, 2)
    db.publish(table, pd.DataFrame({"Unit Price": [0.1], "ID": [1.0]}))
    good = pa.table({"id": [2], "unit_price": [2]})
    with pytest.raises(hippos.Invalid, match=r"'unit_price' has 0\.125"):
        db.publish(table, [good, pa.table({"id": [3], "unit_price": [0.125]})], slice_size=1)
    with pytest.raises(hippos.Invalid, match="missing"):
        db.publish(table, good.select(["id"]))
    with pytest.raises(hippos.Invalid, match="already int32"):
        db.publish(table, good, types={"id": "int64"})
    with pytest.raises(hippos.Invalid, match="shard"):
        db.publish(table, good, shard_by="id")
    assert db.table(table).to_arrow().to_pylist() == [{"id": 1, "unit_price": Decimal("0.10")}]


def test_ids_overwrites_versions_and_drop(db, table, rows, rows_csv):
    assert not db.publish(table, rows, id="first").already_published
    again = db.publish(table, rows.to_reader(123), id="first")
    assert (again.already_published, again.version, again.rows) == (True, 1, 5000)
    with pytest.raises(hippos.Invalid, match="other rows"):
        db.publish(table, rows[1:], id="first")
    handle = db.table(table)
    db.publish(table, handle.scan("id < 10"), overwrite=True)
    assert_ids(handle.to_arrow(), 10)
    db.publish(table, rows_csv, overwrite=True)
    assert [(v.version, v.rows) for v in handle.versions()] == [(3, 5000), (2, 10), (1, 5000)]
    assert len(handle.versions(limit=2)) == 2
    assert repr(handle.scan("id = 1", ["id"], version=2)) == (
        f"<hippos.Scan default.{table} version 2 where id = 1: id int64>"
    )
    handle.drop()
    handle.drop(missing_ok=True)
    assert not handle.exists() and handle.name not in db.tables()
    for call in (handle.drop, handle.versions, handle.scan):
        with pytest.raises(hippos.NotFound):
            call()


def test_frequency_sharding_sees_the_end_of_a_stream(db, table):
    keys = np.concatenate([np.arange(200_000), np.repeat(np.arange(16) * 7, 25_000)])
    rows = pa.table({"k": keys})
    db.publish(table, rows.to_reader(10_000), shard_by="k", buckets=8, sharding="frequency")
    [key] = db.table(table).describe()["keys"]
    assert key["pins"] > 0 and max(key["rows"]) < 1.1 * len(keys) / 8
    db.publish(f"{table}_2", pa.table({"j": [7]}), shard_by="j", shard_like={"j": f"{table}.k"})
    assert db.table(f"{table}_2").describe()["keys"][0]["sharding"] == key["sharding"]


def test_two_streams_that_both_create_the_table(db, table, rows):
    both_open = Barrier(2)

    def stream(half):
        yield half[:1]
        both_open.wait(60)
        yield half[1:]

    with ThreadPoolExecutor() as pool:
        halves = [stream(rows[:2500]), stream(rows[2500:])]
        results = list(pool.map(lambda half: db.publish(table, half, shard_by="a"), halves))
    assert sorted(done.created for done in results) == [False, True]
    assert_ids(db.table(table).to_arrow(), 5000)


def test_a_failing_source_commits_nothing(db, table, rows):
    def batches():
        yield from rows.to_batches()
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        db.publish(table, pa.RecordBatchReader.from_batches(rows.schema, batches()))
    assert not db.table(table).exists()


def test_large_rows(db, table):
    rows = pa.table({"x": [b"a" * (15 << 20), b"b"]})
    db.publish(table, rows)
    assert db.table(table).to_arrow().sort_by("x") == rows
    with pytest.raises(hippos.Invalid, match="16 MiB"):
        db.publish(table, pa.table({"x": [b"a" * (16 << 20)]}))


def test_paths(db, table, tmp_path):
    (tmp_path / "folder").mkdir()
    for number, name in enumerate(["folder/1.csv", "folder/2.csv", "a.tsv", "b.tsv", "last"]):
        write_rows(tmp_path / name, 10, first=10 * number)
    paths = [tmp_path / "folder", f"{tmp_path}/*.tsv", tmp_path / "last"]
    done = db.publish(table, iter(paths), shard_by="a", buckets=2, id="-x")
    assert (done.rows, done.created) == (50, True)
    assert db.publish(table, paths, id="-x").already_published
    assert_ids(db.table(table).to_arrow(), 50)


def test_names_stay_text_and_the_token_stays_off_the_command_line(
    cluster, db, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    names = ["-", "--help", "[a,b]", "++", "scan"]
    for name in names:
        (tmp_path / name).write_text("title\n1|--json|2,5\n")
    commands = []
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda c, **k: commands.append(c) or start(c, **k))
    columns = ['-a,"b"', "c=d", "e"]
    done = db.publish(
        "--id",
        names,
        shard_by=columns[0],
        columns=columns,
        types={"e": "decimal(3,1)", "c=d": "int32"},
        header=False,
        skip_lines=1,
        delimiter="|",
        decimal_mark=",",
        null=["--json", "-"],
    )
    assert done.table == "default.--id"
    expected = dict(zip(columns, [1, None, Decimal("2.5")], strict=True))
    assert db.table("--id").to_arrow().to_pylist() == [expected] * len(names)
    assert cluster.token not in " ".join(commands[0]) + repr(db)


def test_mistakes(cluster, db, table, rows, rows_csv):
    for data, options, error, message in [
        ("no such.csv", {}, hippos.Invalid, "^there is no file 'no such.csv'"),
        (rows_csv, {"delimiter": "ab"}, hippos.Invalid, "^--delimiter takes"),
        (rows_csv, {"delimeter": ","}, TypeError, "delimeter"),
        (rows, {"delimiter": ","}, hippos.Invalid, "only files"),
        (rows, {"shard_by": "nope"}, hippos.Invalid, "nope"),
        (rows, {"shard_by": "a", "buckets": 3}, hippos.Invalid, "powers of two"),
        (rows, {"replicas": 0}, hippos.Invalid, "above 0"),
        (rows, {"id": ""}, hippos.Invalid, "some text"),
        ([rows_csv, rows], {}, hippos.Invalid, "not both"),
        ([], {}, hippos.Invalid, "no input"),
        ({"a": [1]}, {}, hippos.Invalid, "cannot publish a dict"),
    ]:
        with pytest.raises(error, match=message):
            db.publish(table, data, **options)
    for data in (rows, rows_csv):
        with cluster.connect(token="wrong") as stranger, pytest.raises(hippos.Unauthenticated):
            stranger.publish(table, data)
    assert not db.table(table).exists()


def test_other_libraries_take_a_scan_any_number_of_times(published, rows):
    scan = published.scan()
    assert pa.table(scan).sort_by("id") == rows
    assert pl.DataFrame(scan).sort("id").equals(pl.DataFrame(rows))
    assert scan.to_polars().sort("id").equals(pl.DataFrame(rows))
    found = pd.DataFrame.from_arrow(scan).sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(found, rows.to_pandas())
    connection = duckdb.connect()
    joined = connection.sql("select count(*) from scan x join scan y using (id) where x.id < 100")
    assert joined.fetchall() == joined.fetchall() == [(100,)]
    assert connection.sql("select count(*) from published").fetchall() == [(5000,)]


def test_to_pandas_rounds_no_id(db, table):
    db.publish(table, pa.table({"n": [1, 2], "id": [2**62 + 1, None]}))
    frame = db.table(table).to_pandas().sort_values("n")
    assert list(map(str, frame.dtypes)) == ["int64", "Int64"]
    assert frame["id"].iloc[0] == 2**62 + 1


def test_the_examples_in_the_docs(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HH_HOME", str(cluster.home))
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.S
    )
    names = {}
    exec("\n".join(examples), names)
    assert names["db"].table("customers").to_arrow().to_pylist() == [{"id": 7, "city": "Goa"}]
