"""Primary keys, and the marks by which upserts and deletes take rows out."""

from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos
from backups import image_of
from changing_rows import KEYS, assert_every_read, changes, frame, replayed, some_rows, tuples
from harness import wait_until


@pytest.fixture
def t(db, table):
    """Ids 0 to 499, sorted at version 2."""
    db.publish(table, frame(some_rows(range(500))), shard_by=KEYS, primary_key="id")
    db.table(table).compact()
    return db.table(table)


def stored_values(cluster, name, column):
    folder = cluster.json("describe", name)["id"]
    files = cluster.files(f"node*/data/tables/{folder}/parts/*/*.parquet")
    return {value for path in files for value in pq.read_table(path)[column].to_pylist()}


def test_an_upsert_moves_rows_between_buckets_and_rewrites_no_file(cluster, db, t):
    before = {part["id"] for part in cluster.json("parts", t.name)}
    done = db.publish(t.name, frame(some_rows(range(450, 550), n=1)))
    assert (done.rows, done.replaced_rows) == (100, 50)
    assert before < {part["id"] for part in cluster.json("parts", t.name)}
    assert (t.describe()["marked_rows"], t.describe()["primary_key"]) == (50, ["id"])
    rows = some_rows(range(450, 550), n=1) + some_rows(range(450))
    assert_every_read(db, t.name, rows)
    assert (
        len(cluster.scan(t.name, "--by", "shop", "--bucket", "1"))
        == t.describe()["keys"][1]["rows"][1]
    )

    t.compact()
    cluster.run("vacuum", t.name)
    assert t.describe()["marked_rows"] == 0
    assert not before & {part["id"] for part in cluster.json("parts", t.name)}
    assert_every_read(db, t.name, rows)
    assert_every_read(db, t.name, rows, version=3)
    assert_every_read(db, t.name, some_rows(range(500)), version=2)
    assert cluster.json("fsck")["healthy"]


@pytest.mark.parametrize(
    "flags", [(), ("--chunk-size", "100"), ("--slice-size", "3000", "--chunk-size", "500")]
)
def test_the_last_line_of_a_file_wins(cluster, table, flags):
    text = "id,n\n" + "".join(f"{n % 37},{n}\n" for n in range(1000))
    cluster.run("publish", table, "-", "--primary-key", "id", *flags, stdin=text.encode())
    assert sorted(cluster.scan(table)["n"].to_pylist()) == list(range(1000 - 37, 1000))
    assert [key["column"] for key in cluster.json("describe", table)["keys"]] == ["id"]


def test_hh_says_how_many_rows_it_replaced(cluster, t):
    said = cluster.run("publish", t.name, "-", stdin=b"id,shop,tag,n\n1,1,a,1\n900,1,a,1\n").stdout
    assert said.startswith(f"replaced 1 row of {t.name} with 2 rows".encode())


def test_an_upsert_that_is_too_large_for_one_task_keeps_the_last_rows(db, table):
    def numbered(first):
        ids = pa.array([n % 450_000 for n in range(900_000)])
        return pa.table({"id": ids, "n": pa.arange(first, first + 900_000)})

    db.publish(table, numbered(0), primary_key="id", shard_by=["id", "n"], buckets=1)
    db.table(table).compact()
    assert db.publish(table, numbered(1)).replaced_rows == 450_000
    for key in ("id", "n"):
        found = db.table(table).scan(by=key).to_arrow()
        assert found["n"].sort().equals(pa.chunked_array([pa.arange(450_001, 900_001)]))


def test_the_greatest_value_of_the_order_column_wins(db, table):
    first = [(1, 1, "a", 5), (2, 1, "a", 5), (3, 1, "a", None), (4, 1, "a", 5), (4, 2, "b", 4)]
    db.publish(table, frame(first), shard_by=KEYS, primary_key="id", order_column="n")
    db.table(table).compact()
    second = [(1, 2, "older", 4), (2, 2, "tie", 5), (3, 2, "over null", -9), (4, 3, "null", None)]
    assert db.publish(table, frame(second)).rows == 2
    assert_every_read(db, table, [first[0], second[1], second[2], first[3]])
    assert db.publish(table, frame(second[:1])).rows == 0


def test_a_key_of_several_columns_and_types(cluster, table):
    text = "day,who,price,on,n\n2024-01-01,,1.5,true,1\n"
    types = ("--types", "price=decimal(5,2)")
    key = ("--primary-key", "who,day,price,on", "--shard-by", "n,day")
    rows = text.replace(",,", ',"",') + "2024-01-01,é,1.5,true,2\n2024-01-01,é,1.5,false,3\n"
    cluster.run("publish", table, "-", *key, *types, stdin=rows.encode())
    cluster.run("compact", table)
    again = 'day,who,price,on,n\n2024-01-01,é,1.50,true,4\n2024-01-01,"",1.5,true,5\n'
    assert cluster.json("publish", table, "-", stdin=again.encode())["replaced_rows"] == 2
    assert sorted(cluster.scan(table, "--by", "n")["n"].to_pylist()) == [3, 4, 5]


def test_null_in_the_key_commits_nothing(cluster, db, t):
    with pytest.raises(hippos.Invalid, match="'id' is in the primary key, but a row has NULL"):
        db.publish(t.name, frame([(1, 1, "a", 9), (None, 1, "a", 9)]))
    for flags in [(), ("--dry-run",)]:
        failed = cluster.run(
            "publish", t.name, "-", *flags, stdin=b"id,shop,tag,n\n,1,a,9\n", status=1
        )
        assert "a row has NULL" in failed.stderr
    assert t.describe()["version"] == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--primary-key id --shard-by n", "must include a shard key"),
        ("--primary-key real", "not compared exactly"),
        ("--primary-key id,id", "twice"),
        ("--primary-key none", "none"),
        ("--order-column n", "needs a --primary-key"),
        ("--primary-key id --order-column id", "it is in the primary key"),
    ],
)
def test_a_wrong_key_is_refused(cluster, table, flags, message):
    failed = cluster.run(
        "publish", table, "-", *flags.split(), stdin=b"id,n,real\n1,2,1.5\n", status=1
    )
    assert message in failed.stderr


def test_the_key_outlasts_other_changes(cluster, db, t):
    with pytest.raises(hippos.Invalid, match="--primary-key differs"):
        db.publish(t.name, frame([]), primary_key="shop")
    with pytest.raises(hippos.Invalid, match="primary key"):
        t.alter(drop="id")
    with pytest.raises(hippos.Invalid, match="lacks 'id'"):
        db.publish(t.name, pa.table({"shop": [1]}), overwrite=True)
    assert (
        "must include a shard key"
        in cluster.run("reshard", t.name, "--shard-by", "shop", status=1).stderr
    )

    db.publish(t.name, frame(some_rows(range(9), n=1)))
    cluster.run("reshard", t.name, "--shard-by", "tag,id")
    db.publish(t.name, frame(some_rows(range(5, 12), n=2)), replace_where="n = 2 or id > 19")
    assert_every_read(
        db, t.name, some_rows(range(5), 1) + some_rows(range(5, 12), 2) + some_rows(range(12, 20))
    )
    db.publish(t.name, frame(some_rows([1, 2]) + some_rows([1], n=3)), overwrite=True)
    assert_every_read(db, t.name, some_rows([2]) + some_rows([1], n=3))


def test_an_overwrite_can_give_a_table_a_key_or_another(db, table):
    first, second = [(1, 1, "a", 0), (1, 2, "a", 1)], [(1, 1, "a", 0), (2, 1, "a", 1)]
    db.publish(table, frame(first), shard_by=KEYS)
    for key, rows in [("id", first), ("shop", second)]:
        db.publish(table, frame(rows), overwrite=True, primary_key=key)
        assert db.table(table).describe()["primary_key"] == [key]
        assert_every_read(db, table, rows[1:])


@pytest.mark.parametrize("compacts", [False, True])
def test_a_rollback_brings_marked_rows_back(cluster, db, t, compacts):
    db.publish(t.name, frame(some_rows(range(20), n=1)))
    third = some_rows(range(20), n=1) + some_rows(range(20, 500))
    t.delete("shop = 3")
    fourth = [row for row in third if row[1] != 3]
    if compacts:
        t.compact()
        cluster.run("vacuum", t.name)
    for version, rows in [(3, third), (2, some_rows(range(500))), (4, fourth)]:
        t.rollback(version)
        assert_every_read(db, t.name, rows)
    assert replayed([], changes(db, t.name, 0)) == Counter(fourth)


def test_vacuum_erases_replaced_and_deleted_rows_from_every_copy(cluster, db, t):
    db.publish(t.name, frame([(1, 1, "sorted secret", 0), (2, 1, "deleted secret", 0)]))
    t.compact()
    db.publish(t.name, frame([(1, 1, "a", 0), (3, 1, "fresh secret", 0), (4, 1, "a", 0)]))
    db.publish(t.name, frame([(3, 1, "a", 0)]))
    t.delete("id = 2")
    assert sum("secret" in (tag or "") for tag in stored_values(cluster, t.name, "tag")) == 3
    rows = tuples(t.to_arrow())
    wait_until(lambda: all(not each.left for each in t.vacuum(retain=0)), "the vacuum is complete")
    assert not any("secret" in (tag or "") for tag in stored_values(cluster, t.name, "tag"))
    assert_every_read(db, t.name, rows)


def test_exports_carry_the_key_and_leave_out_marked_rows(cluster, db, t, table, tmp_path):
    folders, copy = [], f"{table}_copy"
    for step in range(3):
        db.publish(t.name, frame(some_rows(range(step, 30 + step), n=1 + step)))
        if step == 1:
            t.compact()
        since = ["--since", image_of(folders[-1])["event"]] if folders else []
        folders.append(tmp_path / str(step))
        cluster.run("export", t.name, folders[-1], *since)
        cluster.run("import", copy, folders[-1])
        assert_every_read(db, copy, tuples(t.to_arrow()))
    assert db.publish(copy, frame(some_rows([7], n=9))).replaced_rows == 1


def test_marks_hold_in_runs_that_are_rebuilt(own_cluster):
    with own_cluster.connect() as db:
        db.publish("t", frame(some_rows(range(500))), shard_by=KEYS, primary_key="id")
        db.table("t").compact()
        db.table("t").delete("id >= 450")
        db.table("t").compact()
        db.publish("t", frame(some_rows(range(50), n=1)))
        with own_cluster.without("node2"):
            db.publish("t", frame(some_rows(range(25, 75), n=2)))
            rows = some_rows(range(25), 1) + some_rows(range(25, 75), 2) + some_rows(range(75, 450))
            assert_every_read(db, "t", rows)
            db.table("t").compact()
        assert_every_read(db, "t", rows)
        assert_every_read(db, "t", some_rows(range(500)), version=2)
        assert replayed([], changes(db, "t", 0)) == Counter(rows)
