"""Folders as Spark and table formats write them, and what Parquet's footer says of its values."""

import datetime as dt
import json
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

WRITERS = {
    "parquet": lambda path, rows: pq.write_table(pa.Table.from_pylist(rows), path),
    "json": lambda path, rows: path.write_text(json.dumps(rows)),
    "csv": lambda path, rows: path.write_text(
        "".join(",".join(map(str, row)) + "\n" for row in [rows[0], *map(dict.values, rows)])
    ),
}


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[path.suffix[1:]](path, list(rows))
    return path


def types_of(cluster, table):
    return {each["name"]: each["type"] for each in cluster.json("describe", table)["columns"]}


def rows_of(cluster, table):
    return [tuple(row.values()) for row in cluster.scan(table).sort_by("id").to_pylist()]


def refusal(cluster, table, *arguments):
    return cluster.run("publish", table, *arguments, status=1).stderr


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "a Delta Lake"),
        ("metadata/v1.metadata.json", "an Iceberg"),
        (".hoodie/commit.json", "a Hudi"),
    ],
)
def test_a_table_formats_files_are_refused(cluster, table, tmp_path, log, kind):
    lake = tmp_path / "lake"
    part = write(lake / "data/day=1/part.parquet", {"id": 1})
    write(lake / log, {"id": 2})
    (tmp_path / "link").symlink_to(part.parent)
    for path in (tmp_path, lake, lake / "data", lake / "*/*/*.parquet", part, tmp_path / "link"):
        assert f"lake' holds {kind} table" in refusal(cluster, table, path)


@pytest.mark.parametrize("form", WRITERS)
def test_folder_names_are_columns(cluster, table, tmp_path, form):
    folders = [
        "day=2024-01-31/_n=-1/month=01/a%3Db=NA",
        "day=2024-01-31/_n=7/month=12/a%3Db=__HIVE_DEFAULT_PARTITION__",
        "day=__HIVE_DEFAULT_PARTITION__/_n=7/month=12/a%3Db=x%2Fy+%C3%A9 5%",
    ]
    for i, folder in enumerate(folders):
        write(tmp_path / folder / f"part.{form}", {"id": i, "v": "x"})
    day = dt.date(2024, 1, 31)
    rows = [
        (0, "x", day, -1, "01", "NA"),
        (1, "x", day, 7, "12", None),
        (2, "x", None, 7, "12", "x/y+é 5%"),
    ]
    cluster.run("publish", table, tmp_path, "--shard-by", "day")
    assert list(types_of(cluster, table)) == ["id", "v", "day", "_n", "month", "a=b"]
    assert rows_of(cluster, table) == rows
    cluster.run("publish", table, tmp_path / "day=2024-01-31/*=7")
    assert rows_of(cluster, table) == [rows[0], rows[1], *rows[1:]]
    cluster.run("publish", table + "2", tmp_path, "--types", "month=int32,id=float64")
    assert [row[4] for row in rows_of(cluster, table + "2")] == [1, 12, 12]


@pytest.mark.parametrize("form", WRITERS)
def test_a_files_own_column_comes_before_its_folders(cluster, table, tmp_path, form):
    write(tmp_path / f"id=1/n=2/part.{form}", {"id": 5, "v": "x"})
    for _ in range(2):
        cluster.run("publish", table, tmp_path)
    assert rows_of(cluster, table) == [(5, "x", 2)] * 2


def test_folders_that_do_not_fit_are_errors(cluster, table, tmp_path):
    plain = write(tmp_path / "part.csv", {"id": 1, "v": "x"})
    one = write(tmp_path / "n=1/part.csv", {"id": 2, "v": "x"})
    assert "lies in 0 folders that give 'n' a value" in refusal(cluster, table, tmp_path)
    cluster.run("publish", table, plain)
    assert "--add-columns" in refusal(cluster, table, one)
    cluster.run("publish", table, one, "--add-columns", "--id", "first")
    assert rows_of(cluster, table) == [(1, "x", None), (2, "x", 1)]
    word = write(tmp_path / "n=x/part.csv", {"id": 2, "v": "x"})
    assert "column 'n'" in refusal(cluster, table, word)
    same_bytes = write(tmp_path / "n=2/part.csv", {"id": 2, "v": "x"})
    assert "first" in refusal(cluster, table, same_bytes, "--id", "first")


def test_partitioned_csv_is_typed_and_checked_as_any_other(cluster, table, tmp_path):
    (tmp_path / "n=1").mkdir()
    path = tmp_path / "n=1/part.csv"
    lines = [f"{i},1,{'x' * 500}\n" for i in range(10_000)]
    lines[105] = "105,2.5,x\n"  # Where no sample looks.
    path.write_text("id,v,pad\n" + "".join(lines))
    cluster.run("publish", table, path)
    assert rows_of(cluster, table)[105] == (105, 2.5, "x", 1)
    path.write_text("id,v,pad\n1,1,x\n2,no,x\n")
    assert "line 3, column 'v'" in refusal(cluster, table, path)
    assert cluster.json("publish", table, path, "--rejects", tmp_path / "bad")["rows"] == 1


def test_a_new_table_has_the_columns_of_all_its_files(cluster, table, tmp_path):
    old = write(tmp_path / "a.parquet", {"id": 1, "gone": 5})
    write(tmp_path / "b.parquet", {"note": "new", "ID": 2})
    assert "missing from 1 of the 2 files" in cluster.run("publish", table, tmp_path).stderr
    cluster.run("publish", table, tmp_path)
    assert rows_of(cluster, table) == [(1, 5, None)] * 2 + [(2, None, "new")] * 2
    assert "'note' of the table is missing" in refusal(cluster, table, old)
    cluster.run("publish", f"{table}_grown", old)
    cluster.run("publish", f"{table}_grown", tmp_path, "--add-columns")
    cluster.run("publish", f"{table}_grown", old)
    assert rows_of(cluster, f"{table}_grown") == [(1, 5, None)] * 3 + [(2, None, "new")]


def write_as_spark(path, rows, int96, **footer):
    options = {"use_deprecated_int96_timestamps": int96, "store_schema": False}
    with pq.ParquetWriter(path, rows.schema, **options) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({f"org.apache.spark.{k}": v for k, v in footer.items()})
    return path


def test_sparks_int96_is_an_instant(cluster, table, tmp_path):
    at = dt.datetime(2024, 1, 31, 12)
    rows = pa.Table.from_pylist([{"id": 1, "s": {"n": 1, "l": [at]}, "at": at}])
    path = write_as_spark(tmp_path / "a", rows, True, version="3.5.0")
    cluster.run("publish", table, path)
    instant = at.replace(tzinfo=dt.UTC)
    assert rows_of(cluster, table) == [(1, {"n": 1, "l": [instant]}, instant)]
    cluster.run("publish", table + "2", path, "--types", "at=timestamp")
    cluster.run("publish", table + "2", path)
    assert cluster.scan(table + "2")["at"].to_pylist() == [at, at]


@pytest.mark.parametrize("int96", [False, True])
def test_sparks_legacy_calendar(cluster, table, tmp_path, int96):
    def rows(*days):
        days = [dt.date.fromisoformat(day) for day in days]
        noons = [dt.datetime.combine(day, dt.time(12), dt.UTC) for day in days]
        return pa.table({"id": range(len(days)), "day": [[day] for day in days], "at": noons})

    stored = rows("0001-01-01", "1500-03-09", "1500-06-25", "1582-10-14", "1582-10-15")
    meant = rows("0001-01-03", "1500-02-28", "1500-06-15", "1582-10-04", "1582-10-15")
    legacy = {"version": "4.0.0", "legacyDateTime": "", "legacyINT96": ""}
    for footer, expected in [(legacy, meant), ({"version": "3.1.0"}, stored)]:
        path = write_as_spark(tmp_path / "a", stored, int96, timeZone="UTC", **footer)
        cluster.run("publish", table, path, "--overwrite")
        assert cluster.scan(table).sort_by("id").to_pylist() == expected.to_pylist()
    for footer in (legacy | {"timeZone": "Europe/Oslo"}, {"version": "2.4.8"}):
        path = write_as_spark(tmp_path / "a", stored, int96, **footer)
        assert "column 'at': a timestamp before 1900" in refusal(cluster, table, path)
        cluster.run("publish", table, write_as_spark(path, rows("1900-01-01"), int96, **footer))


def test_a_uuid_is_its_usual_text(cluster, table, tmp_path):
    value = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
    ids = pa.array([value.bytes, None], pa.uuid())
    inner = pa.StructArray.from_arrays([ids], ["u"], mask=pa.array([False, True]))
    pq.write_table(
        pa.table({"id": [1, 2], "u": ids, "s": inner}), tmp_path / "a", store_schema=False
    )
    cluster.run("publish", table, tmp_path)
    assert rows_of(cluster, table) == [(1, str(value), {"u": str(value)}), (2, None, None)]
    cluster.run("publish", table + "2", tmp_path, "--types", "u=binary")
    assert rows_of(cluster, table + "2")[0][1] == value.bytes
