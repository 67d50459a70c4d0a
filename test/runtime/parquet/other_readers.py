"""Checks that pyarrow and DuckDB, and with --spark Spark, read from parts what was written.

usage: other_readers.py WRITE_SAMPLES_PROGRAM [--spark]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

# Column c0 numbers the rows. These ranges make a reader skip pages and parts of pages.
FIRST, LAST = 17001, 33002


def comparable(array):
    """Flat arrays that hold all of `array`. Floats are integers, so that NaN equals NaN and the
    zeros differ."""
    kind = array.type
    if pa.types.is_map(kind):
        return comparable(array.cast(pa.list_(kind.field(0))))
    if pa.types.is_list(kind):
        return [array.value_lengths(), *comparable(array.flatten())]
    if pa.types.is_struct(kind):
        return [array.is_null(), *(flat for each in array.flatten() for flat in comparable(each))]
    if pa.types.is_floating(kind):
        return [array.view(pa.int32() if kind == pa.float32() else pa.int64())]
    return [array]


def assert_same(actual, expected, label):
    assert actual.column_names == expected.column_names, label
    for field in expected.schema:
        found = actual[field.name].combine_chunks().cast(field.type)
        wanted = expected[field.name].combine_chunks()
        assert comparable(found) == comparable(wanted), f"{label}: {field}"


def check_duckdb(path, rows):
    db = duckdb.connect()
    db.read_parquet(str(path)).create_view("part")
    db.from_arrow(rows).create("copy")
    assert_same(db.sql("FROM part").to_arrow_table(), rows, f"DuckDB, {path.name}")
    some = db.sql(f"FROM part WHERE c0 BETWEEN {FIRST} AND {LAST}").to_arrow_table()
    assert_same(some, rows[FIRST : LAST + 1], f"DuckDB skipping, {path.name}")

    # It prunes by our statistics, and may answer min and max from them.
    for name in flat_values(rows.schema)[: 1 + 2 * 14]:
        extremes = f"SELECT min({name}) AS least, max({name}) AS most FROM"
        differing = db.sql(f"{extremes} part EXCEPT {extremes} copy").to_arrow_table()
        assert differing.num_rows == 0, f"DuckDB extremes, {path.name}: {name}"
        db.execute(f"SET VARIABLE most = (SELECT max({name}) FROM copy)")
        for test in (">= getvariable('most')", "IS NULL"):
            count = f"SELECT count(*) FROM {{}} WHERE {name} {test}"
            counts = [db.sql(count.format(table)).fetchall() for table in ("part", "copy")]
            assert counts[0] == counts[1], f"DuckDB filter, {path.name}: {name} {test}"


def flat_values(schema):
    """The columns, and the fields of structs, that have statistics of their own."""
    return [
        f"{field.name}.a" if pa.types.is_struct(field.type) else field.name
        for field in schema
        if pa.types.is_struct(field.type) or not pa.types.is_nested(field.type)
    ]


def check_spark(samples):
    from pyspark.sql import SparkSession
    from pyspark.sql.pandas.types import from_arrow_schema

    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.session.timeZone", "UTC")
        .getOrCreate()
    )
    for path, written in samples.items():
        # Spark 4.1 has no TIME unless it is switched on.
        rows = written.select([f.name for f in written.schema if "time64" not in str(f.type)])
        schema = from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
        part = spark.read.schema(schema).parquet(str(path))
        assert "Batched: true" in part._jdf.queryExecution().executedPlan().toString()
        assert_same(part.toArrow(), rows, f"Spark, {path.name}")
        some = part.where(f"c0 BETWEEN {FIRST} AND {LAST}").toArrow()
        assert_same(some, rows[FIRST : LAST + 1], f"Spark skipping, {path.name}")
    spark.stop()


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.argv[1], folder], check=True)
        samples = {
            path: pa.ipc.open_file(path.with_suffix(".arrow")).read_all()
            for path in sorted(Path(folder).glob("*.parquet"))
        }
        assert samples
        for path, rows in samples.items():
            assert_same(pq.read_table(path), rows, f"pyarrow, {path.name}")
            check_duckdb(path, rows)
        if "--spark" in sys.argv:
            check_spark(samples)
    print(f"{len(samples)} parts read correctly")


if __name__ == "__main__":
    main()
