"""Spark's own Parquet reader, with its default settings, reads an export right.

A filter makes it skip the pages that the filter's column rules out. In a column with longer pages
it then skips within a page, and that is where it can lose its place.
"""

import duckdb
import pyarrow.parquet as pq
import pytest

# Each rises with the row's number. Their pages hold 32, 512 and 4,096 rows.
FILTERED = {
    "wide": "lpad(i::varchar, 6, '0') || repeat('x', 600)",
    "text": "lpad(i::varchar, 6, '0') || repeat('x', 40)",
    "real": "i::double",
}
VALUES = {
    "int": "(i * 3 + hash(i) % 3)::int",
    "long": "i * 1000 + (hash(i) % 1000)::bigint",
    "day": "date '2000-01-01' + i::int",
    "moment": "timestamp '2024-01-01' + to_seconds(i)",
    "price": "(i * 1.25)::decimal(12, 2)",
    "huge": "(i * 1.25)::decimal(30, 2)",
    "code": "(hash(i) % 1000)::bigint * 1000000007",
    "flag": "hash(i) % 2 = 0",
    "word": "'word ' || i",
    "kind": "'kind ' || hash(i) % 1000",
    "list": "[if(i % 5 = 0, null, i + n) for n in range(i % 4)]",
    "pair": "{'n': nullif(i, i // 3 * 3), 's': 'p' || i}",
    "dict": "map {'k' || i: i}",
}
NULL_WHERE = {"full": "false", "gaps": "i // 32 % 2 = 0", "halves": "i // 8192 = 0"}


@pytest.fixture(scope="module")
def part(cluster, tmp_path_factory):
    """The exported part that has the first 17,500 rows, in order, and all the rows."""
    columns = [f"{value} as {name}" for name, value in FILTERED.items()]
    for name, value in VALUES.items():
        columns += [f"if({at}, null, {value}) as {name}_{how}" for how, at in NULL_WHERE.items()]
    rows = duckdb.connect().sql(f"select {', '.join(columns)} from range(20000) t(i)")
    rows = rows.to_arrow_table()
    folder = tmp_path_factory.mktemp("export")
    cluster.connect().publish("exported", rows, shard_by="text", buckets=1)
    cluster.run("compact", "exported", "--all", "--sort-by", "real")
    cluster.run("export", "exported", folder / "out")
    return max((folder / "out/parts").iterdir(), key=lambda path: path.stat().st_size), rows


def skippable(path):
    """Spark skips no page at all if it reads a column that has no page index."""
    block = pq.read_metadata(path).row_group(0)
    chunks = [block.column(i) for i in range(block.num_columns)]
    whole = {chunk.path_in_schema.split(".")[0] for chunk in chunks if not chunk.has_offset_index}
    return [name for name in pq.read_schema(path).names if name not in whole]


@pytest.mark.parametrize(
    ("column", "ranges"),
    [
        pytest.param("wide", [(32, 96)], id="past_nulls"),
        pytest.param("wide", [(32, 64), (96, 128), (9000, 9100)], id="between_nulls"),
        # Spark reads 4,096 rows at a time, and these gaps are as long as what is left of a batch.
        pytest.param("real", [(4096, 4200)], id="past_a_batch"),
        pytest.param("text", [(512, 1024), (4608, 4700)], id="past_the_rest_of_a_batch"),
    ],
)
def test_a_filtered_read_has_the_right_values(spark, part, column, ranges):
    path, rows = part
    names = skippable(path)
    assert {*FILTERED, "int_full", "long_gaps", "word_gaps", "list_gaps"} <= set(names)
    frame = spark.read.parquet(str(path)).select(names)
    bounds = rows[column].to_pylist()
    wanted = [frame[column].between(bounds[first], bounds[end - 1]) for first, end in ranges]
    for more in wanted[1:]:
        wanted[0] |= more
    read = frame.where(wanted[0]).toArrow().to_pydict()
    expected = rows.take([i for each in ranges for i in range(*each)]).to_pydict()
    assert [name for name in names if read[name] != expected[name]] == []
