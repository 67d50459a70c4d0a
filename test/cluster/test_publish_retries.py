"""A repeat of a publish id succeeds if it has the same rows, however they come, and only then."""

import datetime as dt
import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from harness import wait_until
from routes import Routes, as_stream, at_once, refused

COUNT = 3000
ROWS = pa.table(
    {
        "id": range(COUNT),
        "tag": [None if i % 11 == 0 else f"tag {i % 37}" for i in range(COUNT)],
        "price": [i / 4 + 0.125 for i in range(COUNT)],
    }
)
BACKWARDS = ROWS.take(list(range(COUNT))[::-1])


def as_csv(rows):
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(rows, sink)
    return sink.getvalue().to_pybytes()


def as_parquet(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, row_group_size=700)
    return sink.getvalue().to_pybytes()


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows.to_pylist()).encode()


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


def publish(cluster, table, content, *flags, **options):
    return cluster.json("publish", table, "-", "--id", "load", *flags, stdin=content, **options)


@pytest.fixture(scope="module")
def loaded(cluster):
    """A table that no test may add to."""
    publish(cluster, "retried", as_csv(ROWS), "--shard-by", "id,tag", "--buckets", 2)
    return "retried"


def assert_repeats(cluster, table, done):
    assert (done["already_published"], done["version"], done["rows"]) == (True, 1, COUNT)
    assert cluster.json("describe", table)["version"] == 1


SAME = {
    "backwards": lambda: [as_csv(BACKWARDS)],
    "split": lambda: [as_csv(ROWS[2000:]), as_csv(ROWS[:1]), as_csv(ROWS[1:2000])],
    "columns in another order": lambda: [as_csv(ROWS.select(["price", "id", "tag"]))],
    "other line ends": lambda: [as_csv(ROWS).replace(b"\n", b"\r\n")],
    "gzip": lambda: [gzip.compress(as_csv(BACKWARDS))],
    "json": lambda: [as_lines(BACKWARDS)],
    "parquet": lambda: [as_parquet(BACKWARDS[:5]), as_parquet(BACKWARDS[5:])],
    "arrow": lambda: [as_stream(ROWS.set_column(1, "tag", ROWS["tag"].dictionary_encode()))],
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_rows_in_another_form_are_a_repeat(cluster, loaded, tmp_path, form):
    files = []
    for number, content in enumerate(SAME[form]()):
        files.append(tmp_path / f"input{number}")
        files[-1].write_bytes(content)
    done = cluster.json("publish", loaded, *files, "--id", "load", "--chunk-size", "16k")
    assert_repeats(cluster, loaded, done)


def test_also_from_stdin_and_in_an_upload_and_they_leave_no_file(cluster, api, loaded):
    pattern = f"node*/data/tables/{cluster.json('describe', loaded)['id']}/**/*.parquet"
    assert_repeats(cluster, loaded, publish(cluster, loaded, as_csv(BACKWARDS)))
    assert_repeats(cluster, loaded, api.upload(loaded, as_lines(ROWS), id="load"))
    with refused("invalid"):
        api.upload(loaded, as_lines(ROWS[1:]), id="load")
    copies = sum(len(part["copies"]) for part in cluster.json("parts", loaded))
    wait_until(lambda: len(cluster.files(pattern)) == copies, "only the table's parts are left")


def compared(api, table, *slices, digest="of another client"):
    transaction = api.open(table, id="load", compare=True)
    attempts = [api.attempt(transaction, rows, slice) for slice, rows in enumerate(slices)]
    api.attempt(transaction, slices[0])  # It is not committed, so its rows must not count.
    return api.post(f"{transaction}/commit", attempts=attempts, id="load", digest=digest)


def test_a_client_over_http_has_its_rows_compared(api, loaded):
    earlier = api.post(f"/tables/{loaded}/transactions", id="load")["earlier"]
    reply = compared(api, loaded, BACKWARDS[:1000], BACKWARDS[1000:])
    assert (reply["repeated"], reply["version"], reply["rows"]) == (True, 1, COUNT)
    with refused("invalid") as refusal:
        compared(api, loaded, ROWS[1:], ROWS[1:2])
    assert "'load'" in str(refusal.value) and "other rows" in str(refusal.value)
    assert api.post(f"/tables/{loaded}/transactions", id="load")["earlier"] == earlier
    assert api.send("GET", f"/tables/{loaded}")["version"] == 1


OTHER = {
    "one value": ("1,2,a,b\n3,4,c,d", "1,2,a,b\n3,5,c,d"),
    "values swapped between rows": ("1,2,a,b\n3,4,c,d", "1,4,a,b\n3,2,c,d"),
    "texts swapped between rows": ("1,2,a,b\n3,4,c,d", "1,2,a,d\n3,4,c,b"),
    "values swapped between columns": ("1,2,a,b", "2,1,a,b"),
    "a letter moved to the next column": ("1,2,ab,c", "1,2,a,bc"),
    "a NULL moved to the next column": ("1,,a,b", ",1,a,b"),
    "NULL for 0": ("1,0,a,b", "1,,a,b"),
    "NULL for an empty text": ('1,2,a,""', "1,2,a,"),
    "another row twice": ("1,1,a,a\n1,1,a,a\n2,2,b,b", "1,1,a,a\n2,2,b,b\n2,2,b,b"),
    "another pair of twins": ("1,1,a,a\n1,1,a,a", "2,2,b,b\n2,2,b,b"),
    "the same sums": ("1,1,a,a\n4,4,a,a", "2,2,a,a\n3,3,a,a"),
    "a row fewer": ("1,2,a,b\n3,4,c,d", "1,2,a,b"),
    "a row of NULLs more": ("1,2,a,b", "1,2,a,b\n,,,"),
    "no row": ("1,2,a,b", ""),
}


@pytest.mark.parametrize("difference", OTHER)
def test_other_rows_are_refused(cluster, table, difference):
    first, second = (f"m,n,s,t\n{lines}".encode() for lines in OTHER[difference])
    publish(cluster, table, first, "--types", "m=int64,n=int64,s=string,t=string")
    error = publish(cluster, table, second, status=1)["error"]
    assert error["code"] == "invalid" and "'load'" in error["message"], error
    assert "other rows" in error["message"]
    assert cluster.json("describe", table)["version"] == 1


MOMENT, TICK = dt.datetime(2024, 2, 29, 12), dt.timedelta(microseconds=1)
POINT = pa.struct({"x": pa.int64(), "y": pa.int64()})
# Each has two values that are as close as they can be.
NEAR = [
    ("bool", pa.bool_(), False, True),
    ("int32", pa.int32(), 0, -(2**31)),
    ("int64", pa.int64(), 1, 1 + 2**32),
    ("float32", pa.float32(), 1.0, 1 + 2**-23),
    ("float64", pa.float64(), float("nan"), float("inf")),
    ("float64", pa.float64(), 1.0, 1 + 2**-52),
    ("decimal(38,0)", pa.decimal128(38, 0), Decimal(1), Decimal(1 + 2**64)),
    ("date", pa.date32(), dt.date(1970, 1, 1), None),
    ("time", pa.time64("us"), MOMENT.time(), (MOMENT + TICK).time()),
    ("timestamp", pa.timestamp("us"), MOMENT, MOMENT + TICK),
    ("timestamptz", pa.timestamp("us", "UTC"), MOMENT, MOMENT + TICK),
    ("string", pa.string(), "x" * 999 + "a", "x" * 999 + "b"),
    ("binary", pa.binary(), b"a", b"a\0"),
    ("list<int64>", pa.list_(pa.int64()), [1, 2], [2, 1]),
    ("list<int64>", pa.list_(pa.int64()), [], None),
    ("list<list<int64>>", pa.list_(pa.list_(pa.int64())), [[1], [2, 3]], [[1, 2], [3]]),
    ("struct<x:int64,y:int64>", POINT, {"x": 1, "y": 2}, {"x": 2, "y": 1}),
    ("struct<x:int64,y:int64>", POINT, {}, None),
    ("map<string,int64>", pa.map_(pa.string(), pa.int64()), [("a", 1)], [("a", None)]),
]


def test_every_type_s_values_count(cluster, api, table):
    def rows(order, changed=None):
        return as_stream(
            pa.table(
                {
                    f"c{index}": pa.array([other if index == changed else one, None, other], kind)
                    for index, (_, kind, one, other) in enumerate(NEAR)
                }
            ).take(order)
        )

    publish(cluster, table, rows([0, 1, 2]))
    columns = cluster.json("describe", table)["columns"]
    assert [column["type"] for column in columns] == [name for name, *_ in NEAR]
    # Digests are stored, so another function would take the same rows for other ones.
    [used] = api.send("GET", f"/tables/{table}/image")["image"]["ids"]
    assert used["rows_digest"] == "3-60357c245af7374d"
    assert publish(cluster, table, rows([2, 0, 1]))["already_published"]
    for index, near in enumerate(NEAR):
        reply = publish(cluster, table, rows([0, 1, 2], index), status=None)
        assert "other rows" in reply.get("error", {}).get("message", ""), near


@pytest.mark.parametrize(
    "change",
    [
        "reshard --shard-by tag --buckets 4",
        "delete --where id<100",
        "alter --add late=string",
        "alter --widen id=int64",
    ],
)
def test_a_repeat_is_known_after_the_table_has_changed(cluster, table, change):
    publish(cluster, table, as_csv(ROWS), "--types", "id=int32", "--shard-by", "id")
    command, *flags = change.split()
    cluster.run(command, table, *flags)
    again = BACKWARDS
    if "late" in change:
        again = again.append_column("late", pa.nulls(COUNT, pa.string()))
    assert publish(cluster, table, as_csv(again))["already_published"]
    assert cluster.json("describe", table)["version"] == 2


@pytest.mark.parametrize("flags", [["--overwrite"], ["--replace-where", "n > 0"]], ids=str)
def test_a_repeat_replaces_nothing(cluster, table, flags):
    publish(cluster, table, b"n\n1\n2\n", *flags)
    cluster.run("publish", table, "-", stdin=b"n\n3\n")
    assert publish(cluster, table, b"n\n2\n1\n", *flags)["already_published"]
    assert sorted(cluster.scan(table)["n"].to_pylist()) == [1, 2, 3]


def test_a_repeat_needs_no_room_in_the_quota(cluster, team):
    publish(team.owner, team.table, as_csv(ROWS))
    cluster.run("project", "quota", team.name, team.show()["used_bytes"])
    assert_repeats(team.owner, team.table, publish(team.owner, team.table, as_csv(BACKWARDS)))


def test_racing_retries_in_several_orders_land_once(cluster, table):
    orders = [pa.concat_tables([ROWS[cut:], ROWS[:cut]]) for cut in (0, 1, 1500, 2999)]
    results = at_once(lambda rows: publish(cluster, table, as_csv(rows)), orders)
    assert sorted(result["already_published"] for result in results) == [False, True, True, True]
    assert cluster.scan(table).sort_by("id").to_pylist() == ROWS.to_pylist()
