"""Records as producers send them. Each is the row that was meant, or a reject with its cause."""

import base64
import random
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from streams import Ingest, add_topic
from teams import fresh

ORDERS = "id=int64,item=string,price=decimal(9,2),day=date"
ORDER = (1, "tea", Decimal("2.50"), date(2024, 1, 31))


@pytest.fixture(scope="module")
def take(kafka_cluster):
    def take_records(records, *flags, schema=ORDERS):
        topic = add_topic(kafka_cluster, "--partitions", 1, "--schema", schema)
        topic.send(*records)
        ingest = Ingest(kafka_cluster, topic.name, fresh("table"), *flags)
        rows = ingest.rows()
        rejects = ingest.rejects() if ingest.state()["rejected"] else []
        assert ingest.state()["rejected"] == len(rejects)
        ingest.run("drop")
        return rows, rejects

    return take_records


def assert_rejected(take, good, bad, *flags):
    """Each bad record stands between two good ones."""
    records = [good, *(each for record in bad for each in (record, good))]
    rows, rejects = take(records, *flags)
    assert rows == [ORDER] * (1 if "--primary-key" in flags else len(bad) + 1)
    assert [each["offset"] for each in rejects] == list(range(1, len(records), 2))
    for (record, cause), reject in zip(bad.items(), rejects, strict=True):
        assert cause in reject["cause"]
        assert (reject["value"] if isinstance(record, str) else reject["binary_value"]) == record


def test_json_as_it_is_written(take):
    records = [
        '{"id": 1, "item": "tea", "price": 2.5, "day": "2024-01-31"}',
        '\ufeff{"day":"2024-01-31","price":"2.50","Item":"tea","ID":1}\r\n',
        ' {\n  "id": 1.0,\n  "item": "t\\u0065a",\n  "price": 25e-1,\n  "day": "2024-01-31"\n}',
        {"id": 9007199254740993, "item": None},
    ]
    assert take(records) == ([*[ORDER] * 3, (9007199254740993, None, None, None)], [])


def test_bad_json_is_rejected(take):
    bad = {
        '{"id": 2': "not valid JSON",
        "2,milk,1.00,2024-01-31": "not valid JSON",
        '{"id": 2}{"id": 3}': "not valid JSON",
        "": "not valid JSON",
        '[{"id": 2}]': "not an object",
        "{}": "none of the table's columns",
        '{"id": 2.5}': "column 'id': '2.5' does not fit int64",
        '{"id": 2, "price": 0.001}': "too many digits",
        '{"id": 2, "id": 3}': "repeated",
        '{"id": 2, "colour": "red"}': "no column 'colour'",
        '{"id": 2, "day": 19753}': "--time-unit",
        '{"id": 2, "day": "01/02/2024"}': "--date-format",
        '{"id": ' + "[" * 200 + "]" * 200 + "}": "nesting",
        b'{"item": "caf\xe9"}': "not UTF-8",
        b"\x00\x00\x00\x00\x01\x04\xff": "Avro",
        None: "has no value",
    }
    assert_rejected(take, '{"id": 1, "item": "tea", "price": 2.5, "day": "2024-01-31"}', bad)


def test_bad_csv_is_rejected(take):
    bad = {
        "id,item,price,day": "header",
        "2,milk,1.00": "3 field(s), not 4",
        '2,"milk,1.00,2024-01-31': "not closed",
        '2,milk",1.00,2024-01-31,x': "5 field(s)",
        '2,"mi"lk,1.00,2024-01-31': "closing quote",
        "2,milk,1.00,2024-01-31\n3,milk,1.00,2024-01-31": "2 lines",
        "two,milk,1.00,2024-01-31": "column 'id': 'two' does not fit",
        "2,milk,1.00,01/02/2024": "--date-format",
        "\n": "empty",
        b"2,caf\xe9,1.00,2024-01-31": "not UTF-8",
        None: "empty",
    }
    assert_rejected(take, "1,tea,2.50,2024-01-31", bad)


def test_two_broken_records_do_not_make_one_row(take):
    rows, rejects = take(["1,tea,2.50,2024-01-31", '2,"a', 'b",1,2024-01-31', "3,c,,\n4,d,,"])
    assert (rows, len(rejects)) == ([ORDER], 3)


def test_csv_as_it_is_written(take):
    records = ["\ufeff1,tea,2.5,2024-01-31\r\n", '2,"a,""b""\nc",,', '3,"",NULL,\n']
    assert take(records) == ([ORDER, (2, 'a,"b"\nc', None, None), (3, "", None, None)], [])
    flags = ["--delimiter", ";", "--decimal-mark", ",", "--date-format", "%d.%m.%Y", "--null", "-"]
    flags += ["--columns", "day,till,price,id,item", "--ignore-unknown"]
    records = ["31.01.2024;7;2,50;1;tea", "01.02.2024;7;1.250;2;-"]
    assert take(records, *flags) == ([ORDER, (2, None, Decimal(1250), date(2024, 2, 1))], [])


def test_a_bad_first_record_does_not_settle_the_format(take):
    rows, rejects = take(["hello", '{"id": 1}'])
    assert (rows, [each["value"] for each in rejects]) == ([(1, None, None, None)], ["hello"])


@pytest.mark.parametrize("form", ['{{"id": {}}}', "{},,,"])
def test_a_null_primary_key_is_rejected(take, form):
    good = '{"id": 1, "item": "tea", "price": 2.5, "day": "2024-01-31"}'
    bad = {form.format("null"): "'id' is in the primary key"}
    assert_rejected(
        take, good if "{{" in form else "1,tea,2.5,2024-01-31", bad, "--primary-key", "id"
    )


def test_numbers_as_times_and_nested_values(take):
    schema = "id=int64,at=timestamptz,tags=list<string>,place=struct<city:string,since:timestamp>"
    records = [
        {"id": 1, "at": 1706659200.25, "tags": ["a"], "place": {"since": -1}, "more": {"x": 1}},
        {"id": 2, "at": "2024-01-31T01:00:00+01:00"},
        {"id": 3, "at": 1706659200250},
    ]
    rows, [reject] = take(records, "--time-unit", "s", "--ignore-unknown", schema=schema)
    place = {"city": None, "since": datetime(1969, 12, 31, 23, 59, 59)}
    assert rows == [
        (1, datetime(2024, 1, 31, 0, 0, 0, 250_000, UTC), ["a"], place),
        (2, datetime(2024, 1, 31, tzinfo=UTC), None, None),
    ]
    assert "is its unit right" in reject["cause"]


def test_the_last_record_of_a_key_wins_and_a_tombstone_deletes(take):
    records = [{"id": 1, "item": "a"}, {"id": 2}, {"id": 1, "item": "b"}, ({"id": 2}, None)]
    rows, [reject] = take([*records, ("1", None)], "--primary-key", "id")
    assert (rows, reject["key"]) == ([(1, "b", None, None)], b"1")


def event(op, before=None, after=None):
    return {"before": before, "after": after, "source": {"db": "shop"}, "op": op, "ts_ms": 1}


def test_debezium_events_leave_the_table_equal_to_its_source(kafka_cluster):
    topic = add_topic(kafka_cluster, "--schema", "id=int64,shop=int64,note=string")
    flags = ["--primary-key", "id", "--shard-by", "id,shop"]
    ingest = Ingest(kafka_cluster, topic.name, fresh("table"), *flags)
    chance, source = random.Random(7), {}
    for round_number in range(4):
        events = [[] for _ in range(4)]
        for step in range(600):
            key = chance.randrange(120)
            row = {"id": key, "shop": chance.randrange(9), "note": f"{round_number} {step}"}
            if key in source and chance.random() < 0.4:
                del source[key]
                # PostgreSQL's default, and then what compaction can leave of it.
                delete = event("d", {"id": key, "shop": 0, "note": ""})
                events[key % 4] += [delete, ({"id": key}, None)][chance.randrange(2) :]
            else:
                events[key % 4].append(event("u" if key in source else "c", None, row))
                source[key] = tuple(row.values())
        for partition, own in enumerate(events):
            topic.send(*own, partition=partition)
        assert ingest.rows() == sorted(source.values())
        for key in ("id", "shop"):
            found = kafka_cluster.scan(ingest.table, "--by", key).to_pylist()
            assert sorted(tuple(row.values()) for row in found) == sorted(source.values())
        kafka_cluster.run("compact", ingest.table)
    assert [ingest.state()[key] for key in ("format", "rejected")] == ["debezium", 0]


def field(name, kind, logical=None, **more):
    return {"type": kind, "optional": True, "field": name, "name": logical, **more}


def unscaled(number):
    return base64.b64encode(number.to_bytes(8, signed=True)).decode()


def test_debeziums_types_follow_its_schema(take):
    decimal = {"logical": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "9"}}
    columns = [
        ("id=int32", field("id", "int32"), 1, 1),
        ("a=date", field("a", "int32", "io.debezium.time.Date"), -1, date(1969, 12, 31)),
        (
            "b=timestamp",
            field("b", "int64", "io.debezium.time.MicroTimestamp"),
            1_000_001,
            datetime(1970, 1, 1, 0, 0, 1, 1),
        ),
        (
            "c=timestamp",
            field("c", "int64", "io.debezium.time.Timestamp"),
            253402300799000,
            datetime(9999, 12, 31, 23, 59, 59),
        ),
        ("d=time", field("d", "int64", "io.debezium.time.MicroTime"), 61_000_000, time(0, 1, 1)),
        ("e=decimal(20,9)", field("e", "bytes", **decimal), unscaled(-5), Decimal("-5e-9")),
        (
            "f=decimal(9,3)",
            field("f", "struct", "io.debezium.data.VariableScaleDecimal"),
            {"scale": 3, "value": unscaled(1250)},
            Decimal("1.25"),
        ),
        (
            "g=binary",
            field("g", "bytes"),
            base64.b64encode(b"\0\\x41\xff").decode(),
            b"\0\\x41\xff",
        ),
        (
            "h=list<date>",
            field("h", "array", items={"type": "int32", "name": "io.debezium.time.Date"}),
            [1, None],
            [date(1970, 1, 2), None],
        ),
        ("i=string", field("i", "string"), "NULL", "NULL"),
    ]
    fields = [each[1] for each in columns]
    row = {each[1]["field"]: each[2] for each in columns}
    schema = {"type": "struct", "fields": [field("after", "struct", fields=fields)]}
    events = [
        event("r", after=row),
        event("u", after=row | {"i": "__debezium_unavailable_value"}),
        event("t"),
        event("d"),
    ]
    rows, rejects = take(
        [{"schema": schema, "payload": each} for each in events],
        *["--primary-key", "id"],
        schema=",".join(each[0] for each in columns),
    )
    assert rows == [tuple(each[3] for each in columns)]
    for cause, reject in zip(["REPLICA IDENTITY", "truncated", "'before'"], rejects, strict=True):
        assert cause in reject["cause"]


def test_debeziums_events_stop_at_a_table_with_no_primary_key(kafka_cluster):
    topic = add_topic(kafka_cluster, "--schema", "id=int64")
    topic.send(event("c", after={"id": 1}))
    ingest = Ingest(kafka_cluster, topic.name, fresh("table"))
    assert "need a table with a primary key" in ingest.wait_for(state="failed", lag=1)["fault"]
