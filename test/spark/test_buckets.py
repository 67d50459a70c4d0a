"""The connector's bucket function, against the shared vectors and against real nodes."""

import json
from pathlib import Path

import pytest

from harness import ROOT, assert_placed

VECTORS = json.loads((ROOT / "test/vectors/bucket_hash.json").read_text())["tables"]

# How each type's value is made from a vector's text.
FROM_TEXT = {
    "bool": "v::boolean",
    "int32": "v::int",
    "int64": "v::bigint",
    "float32": "v::float",
    "float64": "v::double",
    "decimal(9,2)": "(v::decimal(9,0) / 100)::decimal(9,2)",
    "decimal(38,0)": "v::decimal(38,0)",
    "date": "date_from_unix_date(v::int)",
    "timestamp": "timestamp_micros(v::bigint)::timestamp_ntz",
    "timestamptz": "timestamp_micros(v::bigint)",
    "string": "v",
    "binary": "unhex(v)",
}


def function_for(spark, vectors):
    """Makes known a sharding table that no real table has."""
    pins = {pin["hash"]: pin["bucket"] for pin in vectors["pins"]}
    key = getattr(spark._jvm, "io.hungryhippos.spark.client.TableInfo$Key")(
        "v", vectors["buckets"], vectors["identity"], vectors["encoding"], pins
    )
    return spark._jvm.io.hungryhippos.spark.sharding.BucketFunctions.transform(key).name()


@pytest.mark.parametrize("vectors", VECTORS, ids=lambda vectors: vectors["type"])
def test_vectors(spark, vectors):
    value = FROM_TEXT[vectors["type"]]
    function = function_for(spark, vectors)
    count = "" if vectors["pins"] else f"{vectors['buckets']}, "
    # No hash in the vectors is the largest INT, so that count leaves the hash as it is.
    found = spark.sql(
        f"""select hh.bucket(2147483647, {value}), hh.{function}({count}{value})
            from (select explode(from_json(:texts, 'array<string>')) as v)""",
        args={"texts": json.dumps([each["value"] for each in vectors["values"]])},
    )
    assert found.collect() == [(each["hash"], each["bucket"]) for each in vectors["values"]]


def assert_agrees_with_nodes(spark, cluster, table):
    """Every row of every run has that run's bucket, by the functions that DESCRIBE names."""
    cluster.run("compact", table)
    keys = [key["column"] for key in cluster.json("describe", table)["keys"]]
    described = spark.sql(f"describe hh.default.{table}").collect()
    functions = [f"hh.{row[1]}" for row in described if row[0].startswith("Part ")]
    runs = {
        Path(part["copies"][0]["path"]): (keys.index(part["key"]), part["cell"])
        for part in cluster.json("parts", table)
        if part["layout"] == "sorted"
    }
    assert {key for key, _ in runs.values()} == set(range(len(keys)))
    rows = spark.read.parquet(*map(str, runs)).selectExpr("_metadata.file_path", *functions)
    key_of = {path.name: key for path, (key, _) in runs.items()}
    found = {(Path(path).name, cell[key_of[Path(path).name]]) for path, *cell in rows.collect()}
    assert found == {(path.name, cell[key]) for path, (key, cell) in runs.items()}


@pytest.mark.parametrize(
    "keys",
    [
        ["i % 2 = 0", "i::int", "i * 12345678901", "(i / 7)::float"],
        ["i / 7", "(i / 7)::decimal(9,2)", "(i * 1e25)::decimal(38,3)", "repeat('é', i % 4) || i"],
        [
            "date_from_unix_date(i::int)",
            "timestamp_micros(i * 1234567)",
            "timestamp_micros(i * 7654321)::timestamp_ntz",
            "unhex(hex(i))",
        ],
    ],
    ids=["numbers", "fractions", "times"],
)
def test_rows_that_nodes_placed(spark, cluster, table, keys):
    rows = spark.range(-200, 200).selectExpr("nullif(id, 7) as i")
    rows = rows.selectExpr(*(f"{key} as k{n}" for n, key in enumerate(keys)))
    rows.write.format("hh").save(table, shard_by="k0,k1,k2,k3", buckets=2)
    assert_agrees_with_nodes(spark, cluster, table)


def test_pins_that_nodes_chose(spark, cluster, table, tmp_path):
    csv = tmp_path / "skewed.csv"
    values = [value for value in range(1, 13) for _ in range(3000 // value)]
    csv.write_text("k,n\n" + "".join(f"{k},1\n" for k in [*values, *range(13, 400), ""]))
    cluster.run("publish", table, csv, "--shard-by", "k", "--sharding", "frequency")
    [key] = cluster.json("describe", table)["keys"]
    assert key["pins"] > 0
    assert_agrees_with_nodes(spark, cluster, table)

    rows = spark.table(f"hh.default.{table}").repartition(6)
    rows.write.format("hh").save(f"{table}_2", shard_by="k", shard_like=f"k={table}.k")
    rows.writeTo(f"hh.default.{table}_2").append()
    [shared] = cluster.json("describe", f"{table}_2")["keys"]
    assert shared["sharding"] == key["sharding"]
    assert shared["rows"] == [2 * count for count in key["rows"]]
    assert len(cluster.json("parts", f"{table}_2")) == 2
    assert_placed(cluster, f"{table}_2")
