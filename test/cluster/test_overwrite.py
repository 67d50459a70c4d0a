"""An overwrite that brings other columns, types and keys."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos
from harness import TIMEOUT_S, assert_placed
from routes import RefusedError, Routes
from shapes import columns, keys, publish, rows
from teams import add_team

OLD = "id,zip,price,gone\n1,00501,1.50,x\n"
OLD_FLAGS = ("--types", "price=decimal(9,2)", "--shard-by", "id", "--buckets", "2")
OLD_COLUMNS = "id:int64 zip:string price:decimal(9,2) gone:string"
OLD_ROWS = [(1, "00501", Decimal("1.50"), "x")]


@pytest.fixture
def old(cluster, table):
    publish(cluster, table, OLD, *OLD_FLAGS)
    return table


@pytest.fixture(params=["parquet", "frame"])
def overwrite(request, db, old, tmp_path):
    """Publishes columns that declare their types, and gives the notes."""

    def run(values, **options):
        data = pa.table(values)
        if request.param == "parquet":
            pq.write_table(data, data := tmp_path / "in.parquet")
        return "\n".join(db.publish(old, data, overwrite=True, **options).notes)

    return run


def test_the_same_columns_keep_their_types_and_order(cluster, old):
    assert "change" not in publish(cluster, old, "Gone,price,zip,id\n7,2,12345,2\n", "--overwrite")
    assert rows(cluster, old) == [(2, "12345", Decimal(2), "7")]
    publish(cluster, old, '{"id": 3}', "--overwrite")
    publish(cluster, old, "4,5,6,7\n", "--overwrite", "--no-header")
    assert (columns(cluster, old), keys(cluster, old)) == (OLD_COLUMNS, [("id", 2)])

    misfit = "id,zip,price,gone\n2.5,1,1,x\n"
    assert "--types 'id=float64'" in publish(cluster, old, misfit, "--overwrite", status=1)
    publish(cluster, old, misfit, "--overwrite", "--types", "id=float64")
    assert rows(cluster, old) == [(2.5, "1", Decimal(1), "x")]


@pytest.mark.parametrize(
    "text",
    ["new,zip,id,price\ntrue,12345,a,2\n", '{"new": true, "zip": 12345, "id": "a", "price": 2}'],
    ids=["csv", "json"],
)
def test_other_columns_keep_the_types_that_fit(cluster, old, text):
    change = "'gone' is dropped; 'new' is added as bool; 'id' goes from int64 to string"
    assert change in publish(cluster, old, text, "--overwrite", "--dry-run")
    assert columns(cluster, old) == OLD_COLUMNS
    assert change in publish(cluster, old, text, "--overwrite", "--id", "once")
    publish(cluster, old, text, "--overwrite", "--id", "once")
    assert columns(cluster, old) == "new:bool zip:string id:string price:decimal(9,2)"
    assert rows(cluster, old, "--where", "id = 'a'") == [(True, "12345", "a", Decimal(2))]
    assert rows(cluster, old, "--version", "1") == OLD_ROWS
    assert [each["change"] for each in cluster.json("history", old)].count("overwrite") == 1


def test_declared_types(cluster, old, overwrite):
    same = {"id": [2.0], "zip": ["1"], "price": [0.5], "gone": ["y"]}
    overwrite(same)
    assert columns(cluster, old) == OLD_COLUMNS
    with pytest.raises(hippos.Invalid, match=r"0\.125"):
        overwrite(same | {"price": [0.125]})
    assert "'id' goes from int64 to string" in overwrite(same | {"id": ["a"]})
    assert rows(cluster, old) == [("a", "1", Decimal("0.5"), "y")]
    overwrite(same | {"id": ["b"], "more": [1]}, add_columns=True, types={"price": "float32"})
    assert rows(cluster, old) == [("b", "1", 0.5, "y", 1)]
    assert "keys change from 'id' to none" in overwrite({"n": [1], "Price": [0.1]})
    assert columns(cluster, old) == "n:int64 price:float64"
    overwrite({"n": [1, 2], "price": [1, 2]}, shard_by="price", sharding="frequency", buckets=4)
    assert (keys(cluster, old), rows(cluster, old)) == ([("price", 4)], [(1, 1.0), (2, 2.0)])


def test_declared_text_is_not_read_as_numbers_in_a_new_shape(cluster, old, overwrite):
    overwrite({"id": ["12", "1E5", "NA"]})
    assert rows(cluster, old) == [("12",), ("1E5",), ("NA",)]


def test_a_frame_s_numbers_do_not_change_a_text_column(cluster, db, old):
    frame = pa.table({"id": [1], "zip": [501], "price": [0.5], "gone": ["y"]})
    with pytest.raises(hippos.Invalid, match="'zip' is int64 in the input"):
        db.publish(old, frame, overwrite=True)
    assert rows(cluster, old) == OLD_ROWS
    db.publish(old, frame, overwrite=True, types={"zip": "int64"})
    assert rows(cluster, old)[0][1] == 501


def test_a_decimal_inside_a_list_is_not_given_up(db, old, overwrite):
    db.publish(old, pa.table({"a": [[Decimal("1.50")]]}), overwrite=True)
    with pytest.raises(hippos.Invalid, match=r"0\.125"):
        overwrite({"a": [[0.125]]})


def test_float32_rounds_no_whole_number_and_no_new_shape(cluster, table):
    publish(cluster, table, "x\n0.5\n16777216\n", "--types", "x=float32")
    publish(cluster, table, "x\n16777218\n")
    assert "16777217" in publish(cluster, table, "x\n16777217\n", status=1)
    publish(cluster, table, "x,n\n1234567.89,1\n", "--overwrite")
    assert rows(cluster, table) == [(1234567.89, 1)]


def test_a_share_does_not_see_a_field_that_an_overwrite_dropped(cluster, team):
    owner, table, guests = team.owner, team.table, add_team(cluster)
    publish(owner, table, '{"s": {"a": 1, "secret": 2}}', "--records", ".")
    owner.run("share", table, guests.name)
    assert rows(guests.owner, table, "--version", 1) == [({"a": 1, "secret": 2},)]
    publish(owner, table, '{"s": {"a": 1}}', "--overwrite", "--types", "s=struct<a:int64>")
    assert "shared from version" in guests.owner.refused("scan", table, "--version", 1)


def test_a_float_key_becomes_an_integer_and_then_gives_way(cluster, table):
    text = "id,n\n" + "".join(f"{n}.0,{n % 5}\n" for n in range(100))
    publish(cluster, table, text, "--shard-by", "id", "--buckets", "16")
    assert "--overwrite" in publish(cluster, table, text, "--types", "id=int64", status=1)
    publish(cluster, table, text, "--overwrite", "--types", "id=int64")
    assert (columns(cluster, table), keys(cluster, table)) == ("id:int64 n:int64", [("id", 16)])
    assert rows(cluster, table, "--where", "id in (7, 93)") == [(7, 2), (93, 3)]

    layout = ("--shard-by", "n", "--buckets", "4", "--replicas", "3", "--sort-by", "id")
    assert "keys change from 'id' to 'n'" in publish(cluster, table, text, "--overwrite", *layout)
    described = cluster.json("describe", table)
    assert (described["replicas"], described["sort_by"]) == (3, ["id"])
    assert len(rows(cluster, table, "--where", "n = 3")) == 20
    assert_placed(cluster, table)


def test_shares_metadata_and_history_stay(cluster, team):
    owner, table, guests = team.owner, team.table, add_team(cluster)
    publish(owner, table, OLD, *OLD_FLAGS, "--sort-by", "gone,zip")
    owner.run("share", table, guests.name)
    for subject in ({}, {"column": "id"}, {"column": "gone"}):
        owner.api.post(f"/tables/{table}/meta", description="said", **subject)
    before = owner.json("describe", table)["version"]

    def described():
        meta = owner.api.send("GET", f"/tables/{table}/meta")
        return str(meta).count("said")

    publish(owner, table, "id,zip\na,1\n", "--overwrite")
    assert rows(guests.owner, table) == [("a", "1")]
    assert "shared from version" in guests.owner.refused("scan", table, "--version", before)
    assert (described(), owner.json("describe", table)["sort_by"]) == (2, ["zip"])
    publish(owner, table, "id,zip,gone\nb,2,y\n", "--overwrite")
    assert described() == 2, "a new column takes nothing from a dropped one of its name"
    assert rows(owner, table, "--version", before) == OLD_ROWS
    assert owner.sql(f"from {table}") == [("b", "2", "y")]

    owner.run("rollback", table, before)
    assert (columns(owner, table), described()) == (OLD_COLUMNS, 3)
    assert rows(owner, table, "--where", "id = 1") == OLD_ROWS
    owner.run("rollback", table, before + 2)
    publish(owner, table, "id,zip,gone\nb,3,z\n")
    owner.run("compact", table, "--all")
    owner.run("vacuum", table, "--retain", "0")
    assert sorted(rows(owner, table)) == [("b", "2", "y"), ("b", "3", "z")]


def test_a_write_for_the_old_shape_conflicts(cluster, old):
    api = Routes(cluster)
    requests = [{}, {"replace_where": "id = 1"}, {"mode": "overwrite"}]
    opened = [api.post(f"/tables/{old}/transactions", **each) for each in requests]
    publish(cluster, old, "id\n1\n", "--overwrite")
    for each in opened:
        path = f"/transactions/{each['transaction']}/commit"
        with pytest.raises(RefusedError, match="changed meanwhile"):
            api.send("POST", path, b'{"attempts": []}', each["url"])
    assert rows(cluster, old) == [(1,)]


def test_an_append_that_is_overtaken_is_read_for_the_new_shape(cluster, table):
    publish(cluster, table, "n,p\n1,x\n", "--shard-by", "n")
    with cluster.start("publish", table, "-") as append:
        # More than a pipe holds, so the publish has read the table's schema when this returns.
        append.stdin.write(b"n,p\n" + (b"7," + b"x" * 999 + b"\n") * 2000)
        append.stdin.flush()
        publish(cluster, table, "n,p\na,x\n", "--overwrite", "--types", "n=string")
        _, errors = append.communicate(timeout=TIMEOUT_S)
        assert append.returncode == 0, errors
    assert len(rows(cluster, table, "--where", "n = '7'")) == 2000


def test_partition_folders(cluster, old, tmp_path):
    (folder := tmp_path / "id=a").mkdir()
    (folder / "part.csv").write_text("zip,n\n7,1\n")
    for _ in ("other columns", "the same"):
        cluster.run("publish", old, tmp_path, "--overwrite")
        assert rows(cluster, old) == [("7", 1, "a")]
