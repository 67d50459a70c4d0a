"""Compressed files, Parquet, ORC and Arrow, and what a scan writes, published again."""

import bz2
import datetime as dt
import gzip
import io
import json
import lzma
import os
import zipfile
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc


def as_parquet(rows, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, **options)
    return sink.getvalue().to_pybytes()


def as_stream(rows, new=pa.ipc.new_stream):
    sink = pa.BufferOutputStream()
    with new(sink, rows.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(rows, max_chunksize=500)
    return sink.getvalue().to_pybytes()


def as_arrow_file(rows):
    return as_stream(rows, pa.ipc.new_file)


def as_zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def as_orc(rows, **options):
    sink = pa.BufferOutputStream()
    orc.write_table(rows, sink, **options)
    return sink.getvalue().to_pybytes()


def as_zip(files):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return sink.getvalue()


def contents(rows):
    """In no order. As text, NaN equals itself, and -0.0 differs from 0.0."""
    return sorted(map(repr, rows.to_pylist()))


def types_of(cluster, table):
    return {each["name"]: each["type"] for each in cluster.json("describe", table)["columns"]}


def refusal(cluster, table, data, *flags):
    return cluster.run("publish", table, "-", *flags, stdin=data, status=1).stderr


def test_formats_mix_in_one_folder(cluster, table, tmp_path):
    def rows(first, kind):
        ids = range(first, first + 2000)
        return pa.table({"id": pa.array(ids, kind), "name": [f"n{i}" for i in ids]})

    text = b"NAME;id\n" + b"".join(b"n%d;%d\n" % (i, i) for i in range(2000))
    lines = "".join(json.dumps(row) + "\n" for row in rows(2000, "int64").to_pylist()).encode()
    files = {
        "a": gzip.compress(text[:999]) + gzip.compress(b"") + gzip.compress(text[999:]) + bytes(9),
        "b": as_zstd(lines[:999]) + as_zstd(lines[999:]),
        "c": as_parquet(rows(4000, "int16"), row_group_size=300),
        "d": gzip.compress(as_arrow_file(rows(6000, "uint32"))),
        "e": as_stream(rows(8000, "int32")) + as_stream(rows(10000, "int32")),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    cluster.run("publish", table, tmp_path, "--shard-by", "id", "--chunk-size", "16k")
    assert types_of(cluster, table) == {"id": "int64", "name": "string"}
    found = cluster.scan(table).sort_by("id").to_pylist()
    assert found == [{"id": i, "name": f"n{i}"} for i in range(12000)]


def test_files_that_are_cut_short_or_damaged_are_errors(cluster, table):
    rows = pa.table({"a": range(3000)})
    text = b"a,b\n" + b"".join(b"%d,x\n" % i for i in range(3000))
    whole = [
        gzip.compress(text),
        as_zstd(text),
        bz2.compress(text),
        lzma.compress(text),
        as_zip({"a": text, "b": text}),
        as_orc(rows),
        as_parquet(rows),
        as_arrow_file(rows),
        as_stream(rows),
    ]
    for data in whole:
        for size in (len(data) // 2, len(data) - 8, len(data) - 1):
            assert "cut short" in refusal(cluster, table, data[:size])
    checked = [gzip.compress(text), bz2.compress(text), lzma.compress(text), as_zip({"a": text})]
    for data in (*checked, as_parquet(rows, write_page_checksum=True)):
        assert "damaged" in refusal(
            cluster, table, data[:500] + bytes([data[500] ^ 1]) + data[501:]
        )
    assert f"default.{table}" not in cluster.tables()


@pytest.mark.parametrize("compress", [gzip.compress, as_zstd, bz2.compress, lzma.compress])
def test_joined_files_are_read_whole_or_not_at_all(cluster, table, compress):
    first = compress(b"a\n" + b"1\n" * 2**20) + compress(b"")
    second = compress(b"2345\n")
    assert cluster.json("publish", table, "-", stdin=first + second)["rows"] == 2**20 + 1
    for size in (1, 5, 11, len(second) - 1):
        assert "cut short" in refusal(cluster, table, compress(b"a\n1\n") + second[:size])
    assert "empty" in refusal(cluster, table, compress(b""))


def test_zstd_may_start_with_a_skippable_frame(cluster, table):
    data = b"\x50\x2a\x4d\x18\4\0\0\0size" + as_zstd(b"a\n1\n")
    assert cluster.json("publish", table, "-", stdin=data)["rows"] == 1


def test_a_zip_archive_is_read_like_a_folder(cluster, table):
    files = {
        "by=Łódź/": b"",
        "by=Łódź/b.csv.gz": gzip.compress(b"N\n2\n"),
        "by=Bern/a.csv": b"n\n1\n",
        "__MACOSX/by=Bern/._a.csv": b"\0\5",
    }
    cluster.run("publish", table, "-", stdin=as_zip(files))
    assert cluster.scan(table).sort_by("n").to_pydict() == {"n": [1, 2], "by": ["Bern", "Łódź"]}
    for more, message in [
        ({"by=x/c.csv": b"n\nno\n"}, "'by=x/c.csv' in standard input line 2"),
        ({"t/_delta_log/0.json": b"{}"}, "Delta Lake"),
        ({"mimetype": b""}, "spreadsheet or document other than .xlsx"),
        ({"inner.zip": as_zip({"deeper.zip": as_zip(files)})}, "nested zip"),
    ]:
        assert message in refusal(cluster, table, as_zip(files | more))
    assert "has no files" in refusal(cluster, table, as_zip({}))


def test_orc(cluster, table):
    values = [True, 1.5, "é", b"\xff", Decimal("1.25"), dt.date.min, MOMENT, UTC_MOMENT, [{"x": 1}]]
    columns = {f"c{i}": [value, None] * 2500 for i, value in enumerate(values)}
    rows = pa.table({"id": range(5000), **columns})
    data = as_orc(rows, stripe_size=1024)
    assert orc.ORCFile(pa.BufferReader(data)).nstripes > 1
    cluster.run("publish", table, "-", "--shard-by", "id", "--chunk-size", "16k", stdin=data)
    assert cluster.scan(table).sort_by("id").to_pylist() == rows.to_pylist()
    assert cluster.json("publish", table, "-", stdin=as_orc(rows.slice(0, 0)))["rows"] == 0
    for far in (dt.datetime(1500, 1, 1), dt.datetime(9999, 12, 31)):
        data = as_orc(pa.table({"t": [[far]]}))
        assert "column 't': an ORC timestamp" in refusal(cluster, table + "2", data)


def test_a_compressed_endless_line_is_refused_early(cluster, table):
    assert "limit of 64 MiB" in refusal(cluster, table, as_zstd(b"x" * 2**24) * 10_000)


MOMENT = dt.datetime(1969, 12, 31, 23, 59, 58)
UTC_MOMENT = MOMENT.replace(tzinfo=dt.UTC)
# Arrow's type, a value, our type, and the value there if it is not equal.
FOREIGN = [
    (pa.int8(), -128, "int32"),
    (pa.uint16(), 65535, "int32"),
    (pa.uint32(), 2**32 - 1, "int64"),
    (pa.uint64(), 2**64 - 1, "decimal(20,0)"),
    (pa.float16(), 1.5, "float32"),
    (pa.decimal32(5, 2), Decimal("-1.25"), "decimal(5,2)"),
    (pa.decimal256(38, 2), Decimal("1.25"), "decimal(38,2)"),
    (pa.decimal256(50, 1), Decimal("9" * 49 + ".5"), "string", "9" * 49 + ".5"),
    (pa.date64(), MOMENT.date(), "date"),
    (pa.time32("s"), MOMENT.time(), "time"),
    (pa.time64("ns"), MOMENT.time(), "time"),
    (pa.timestamp("s"), MOMENT, "timestamp"),
    (pa.timestamp("ms", "Asia/Tokyo"), UTC_MOMENT, "timestamptz"),
    (pa.timestamp("ns"), MOMENT, "timestamp"),
    (pa.duration("s"), dt.timedelta(seconds=-3), "int64", -3_000_000),
    (pa.large_string(), "é", "string"),
    (pa.string_view(), "longer than twelve bytes", "string"),
    (pa.binary(2), b"\xff\0", "binary"),
    (pa.json_(), "{}", "string"),
    (pa.dictionary(pa.int8(), pa.string()), "x", "string"),
    (pa.null(), None, "string"),
    (pa.large_list(pa.uint8()), [1, None], "list<int32>"),
    (pa.list_(pa.list_(pa.float32(), 2)), [[1.0, 2.0]], "list<list<float32>>"),
    (pa.map_(pa.int8(), pa.large_string()), [(1, "x")], "map<int32,string>"),
    (pa.struct({"t": pa.timestamp("ms")}), {"t": MOMENT}, "struct<t:timestamp>"),
]
ONLY_IN_ARROW = [
    (pa.list_view(pa.int16()), [7], "list<int32>"),
    (pa.run_end_encoded(pa.int16(), pa.string()), "x", "string"),
    (pa.month_day_nano_interval(), (1, 2, 3), "string", "1M2d3ns"),
]


@pytest.mark.parametrize("write", [as_parquet, as_stream, as_arrow_file])
def test_foreign_types_lose_nothing(cluster, table, write):
    cases = FOREIGN + (ONLY_IN_ARROW if write is not as_parquet else [])
    columns = {f"c{i}": pa.array([case[1], None] * 100, case[0]) for i, case in enumerate(cases)}
    data = write(pa.table({"id": range(200), **columns}))
    cluster.run("publish", table, "-", "--shard-by", "id", stdin=data)
    assert list(types_of(cluster, table).values())[1:] == [case[2] for case in cases]
    found = cluster.scan(table).sort_by("id")
    for i, case in enumerate(cases):
        assert found[f"c{i}"].to_pylist() == [case[3] if case[3:] else case[1], None] * 100


@pytest.mark.parametrize("int96", [False, True])
def test_nanoseconds_are_dropped_only_when_asked(cluster, table, int96):
    rows = pa.table({"t": pa.array([0] * 999 + [-1], pa.timestamp("ns"))})
    data = as_parquet(rows, use_deprecated_int96_timestamps=int96, store_schema=False)
    message = refusal(cluster, table, data)
    assert "row 1000, column 't'" in message
    assert "--types 't=timestamp'" in message
    for kind, last in [("timestamp", "T23:59:59.999999"), ("string", " 23:59:59.999999999")]:
        cluster.run("publish", table + kind, "-", "--types", f"t={kind}", stdin=data)
        assert "1969-12-31" + last in cluster.run("scan", table + kind).stdout.decode().split("\n")


def test_int96_dates_far_from_now(cluster, table):
    rows = pa.table({"t": [dt.datetime.min, dt.datetime.max]})
    data = as_parquet(rows, use_deprecated_int96_timestamps=True, store_schema=False)
    cluster.run("publish", table, "-", stdin=data)
    assert contents(cluster.scan(table)) == contents(rows)


def test_an_append_matches_by_name_and_refuses_loss(cluster, table, tmp_path):
    types = "n=int32,f=float32,d=decimal(4,2),day=date,s=string"
    cluster.run("publish", table, "-", "--types", types, stdin=b"n,f,d,day,s\n")
    good = {"S": b"x", "day": dt.datetime(2024, 1, 31), "d": 1.1, "f": 0.5, "n": 17850.0}
    losses = [("n", 0.5), ("n", 2.0**31), ("f", 0.1), ("d", 0.125), ("day", MOMENT), ("S", b"\xff")]
    rows = [good] + [good | {name: value} for name, value in losses]
    for row, (name, _) in zip(rows[1:], losses, strict=True):
        data = as_parquet(pa.Table.from_pylist([good, row]))
        assert f"row 2, column '{name.lower()}'" in refusal(cluster, table, data)
    data = as_parquet(pa.Table.from_pylist(rows))
    result = cluster.json("publish", table, "-", "--rejects", tmp_path / "bad", stdin=data)
    assert result["rejected_rows"] == len((tmp_path / "bad").read_bytes().splitlines()) == 6
    assert cluster.run("scan", table).stdout == b"n,f,d,day,s\n17850,0.5,1.10,2024-01-31,x\n"


def awkward_rows():
    nan, inf = float("nan"), float("inf")
    texts = ["", "NA", " x ", 'a,"b"\r\nc', "007", "\\N", "x;y|z\t", "\0é"]
    floats = [nan, inf, -inf, -0.0, 5e-324, 2.0**53 + 2, 1.234, 1e300]
    columns = {
        "flag": pa.array([True, False]),
        "i": pa.array([-(2**31), 2**31 - 1], pa.int32()),
        "big": pa.array([-(2**63), 2**63 - 1]),
        "f": pa.array([nan, -inf, 0.1, 9.1e15, 1e-45, 3.4e38], pa.float32()),
        "g": pa.array(floats),
        "d": pa.array([Decimal("-" + "9" * 35 + ".999"), Decimal("1.234")], pa.decimal128(38, 3)),
        "day": pa.array([dt.date.min, dt.date.max]),
        "at": pa.array([dt.datetime.min, dt.datetime.max]),
        "utc": pa.array([UTC_MOMENT]),
        "clock": pa.array([dt.time.min, dt.time.max]),
        "s": pa.array(texts),
        "b": pa.array([b"", b"\xff\0\n", b"\\x41", b"NA", b"\xe9", b"a\0" * 99]),
        "l": pa.array([[], [None, *texts]]),
        "lf": pa.array([floats]),
        "st": pa.array([{"x": None, "y z": None}, {"x": b"\xff\\", "y z": [MOMENT]}]),
        "m": pa.array([[], [(1, None), (2, "NA")]], pa.map_(pa.int64(), pa.string())),
        "mk": pa.array([[([1], 2)]], pa.map_(pa.list_(pa.int64()), pa.int64())),
    }
    padded = [
        pa.concat_arrays([each, pa.nulls(10 - len(each), each.type)]) for each in columns.values()
    ]
    return pa.table(padded, names=list(columns))


@pytest.mark.parametrize("form", ["parquet", "arrow", "csv", "jsonl"])
def test_what_a_scan_writes_is_published_back_unchanged(cluster, table, form):
    rows = awkward_rows()
    cluster.run("publish", table, "-", "--shard-by", "s", stdin=as_stream(rows))
    written = cluster.run("scan", table, "--format", form).stdout
    is_text = form in ("csv", "jsonl")
    cluster.run("publish", table if is_text else table + "2", "-", "--overwrite", stdin=written)
    again = cluster.scan(table if is_text else table + "2")
    assert again.schema.types == rows.schema.types
    assert contents(again) == contents(rows.cast(again.schema))


def test_one_column_of_csv_keeps_its_nulls(cluster, table):
    rows = awkward_rows()
    cluster.run("publish", table, "-", stdin=as_stream(rows))
    for name in ("big", "s", "b", "l"):
        written = cluster.run("scan", table, "--columns", name).stdout
        kind = types_of(cluster, table)[name]
        cluster.run("publish", table + name, "-", "--types", f"{name}={kind}", stdin=written)
        assert contents(cluster.scan(table + name)) == contents(rows.select([name]))


def test_csv_spectrum(cluster, table, sample_data):
    paths = sorted((sample_data / "csv-spectrum/csvs").iterdir())
    assert paths
    for path in paths:
        expected = json.loads((sample_data / f"csv-spectrum/json/{path.stem}.json").read_text())
        cluster.run("publish", table + path.stem, path, "--all-text")
        assert cluster.scan(table + path.stem).to_pylist() == expected, path.name


def test_parquet_testing(cluster, table, sample_data):
    paths = sorted((sample_data / "parquet-testing").glob("*.parquet"))
    assert paths
    for number, path in enumerate(paths):
        cluster.run("publish", f"{table}_{number}", path)
        found = cluster.scan(f"{table}_{number}")
        # DuckDB has a Parquet reader of its own.
        expected = duckdb.connect().read_parquet(str(path)).to_arrow_table()
        assert contents(found) == contents(expected), path.name


def test_a_gzip_members_header_may_lie_across_a_read(cluster, table):
    named = b"\x1f\x8b\x08\x08" + bytes(6) + b"second.csv\0" + gzip.compress(b"last\n")[10:]
    lines = b"a\n" + (b"x" * 999 + b"\n") * 1040
    room = 2**20 - len(gzip.compress(lines, 0))
    for before in (10, 11, 14):
        first = gzip.compress(lines + b"y" * (room - before - 1) + b"\n", 0)
        assert len(first) == 2**20 - before
        assert cluster.json("publish", table, "-", stdin=first + named)["rows"] == 1042


def test_json_files_match_names_as_other_files_do(cluster, table, tmp_path):
    (tmp_path / "a").write_text('{"Name": "x", "unit price": 1}')
    (tmp_path / "b").write_text('{"unit_price": 2.5, "name": "y"}')
    for _ in range(2):
        cluster.run("publish", table, tmp_path, "--overwrite")
        assert cluster.scan(table).sort_by("Name").to_pydict() == {
            "Name": ["x", "y"],
            "unit price": [1, 2.5],
        }


def test_a_rejected_parquet_row_can_be_mended_and_published(cluster, table, tmp_path):
    rest = {
        "l": [[], ["b, c", None, "null"]],
        "span": pa.array([1, 2], pa.duration("s")),
        "at": [None, UTC_MOMENT],
        "none": ["", None],
    }
    data = as_parquet(pa.table({"n": [1.0, 0.5], **rest}))
    cluster.run(
        "publish", table, "-", "--types", "n=int64", "--rejects", tmp_path / "bad", stdin=data
    )
    mended = (tmp_path / "bad").read_bytes().replace(b"0.5", b"2")
    cluster.run("publish", table, "-", "--no-header", stdin=mended)
    found = cluster.scan(table).sort_by("n").to_pydict()
    assert found == {"n": [1, 2], **rest, "span": [1_000_000, 2_000_000]}


def test_durations_keep_one_unit_as_text_and_null_spares_numbers(cluster, table):
    rows = pa.table({"span": pa.array([5], pa.duration("s")), "d": [Decimal(-1)]})
    flags = ("--types", "span=string,d=int64", "--null=-1")
    cluster.run("publish", table, "-", *flags, stdin=as_parquet(rows))
    assert cluster.scan(table).to_pylist() == [{"span": "5000000", "d": -1}]


@pytest.mark.skipif("HH_BUILD" in os.environ, reason="a sanitizer maps more than the limit")
def test_running_out_of_memory_is_neither_damage_nor_the_files_end(cluster, table, monkeypatch):
    # A stream's batch is expanded whole, and this one takes 800 MB.
    rows = pa.table({"v": pa.LargeListArray.from_arrays([0, 10**8], pa.repeat(0, 10**8))})
    data = as_stream(rows)
    monkeypatch.setattr(cluster, "prefix", ["prlimit", f"--data={700 * 2**20}"])
    result = cluster.run("publish", table, "-", stdin=data, status=None)
    assert result.returncode > 0
    assert "out of memory while reading standard input" in result.stderr
