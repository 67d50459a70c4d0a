"""What `hh compact` makes of a table with keys, and how such a table takes changes."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from harness import assert_placed, flip_bit
from routes import RefusedError, as_stream, refused
from sorted_tables import KeyedTable, as_text, make_rows, path_of

ID = pc.field("id")


@pytest.mark.parametrize(("keys", "replicas"), [("n", 2), ("n,text,day", 3)])
def test_a_small_append_is_one_file_on_each_of_its_nodes(cluster, table, keys, replicas):
    t = KeyedTable(cluster, table, keys)
    t.run("compact")
    before = t.files()
    t.append(1000)
    [part] = t.parts(layout="fresh")
    added = t.files() - before
    assert {path.stem for path in added} == {part["id"]}
    assert len({path.relative_to(cluster.home).parts[0] for path in added}) == replicas
    assert t.describe()["unsorted_rows"] == part["rows"] == 1000
    t.assert_rows()
    assert_placed(cluster, table)


@pytest.mark.parametrize(
    "layout",
    [
        "real",
        "text --sort-by real,rank --replicas 3",
        "n,text --sharding frequency --sort-by rank",
        "blob,real --replicas 3 --buckets 2,16",
        "price,day",
        "day,real,price --sort-by text",
        "n,text,real,blob --buckets 4",
    ],
)
def test_every_key_gives_the_same_rows_in_order_from_its_owners(cluster, table, layout):
    t = KeyedTable(cluster, table, *layout.split())
    t.append(300)
    assert any(key["pins"] for key in t.describe()["keys"]) == ("frequency" in layout)
    t.run("compact")
    t.assert_sorted()
    assert as_text(assert_placed(cluster, table)) == as_text(t.rows)
    assert not t.run("compact")["changed"]

    t.remove_replaced_files()
    described = t.describe()
    sizes = [path.stat().st_size for path in t.files()]
    assert (len(sizes), sum(sizes)) == (described["files"], described["stored_bytes"])


@pytest.fixture
def t(cluster, table):
    """Sorted at version 3, from 600 rows at version 1 and 300 more at version 2."""
    made = KeyedTable(cluster, table, "n,text", "--sort-by", "rank")
    made.append(300)
    made.run("compact")
    return made


def test_a_lookup_reads_one_run_and_the_fresh_rows(t):
    for parts_read in (1, 2):
        for key, value in [("n", 7), ("text", "item 5")]:
            rows, stats = t.cluster.scan_with_stats(t.name, "--where", f"{key} = {value!r}")
            assert as_text(rows) == as_text(t.rows.filter(pc.field(key) == value))
            assert stats["parts_read"] == parts_read
        t.append(1000)


def test_the_plan_of_a_lookup_can_bring_its_rows(t):
    t.append(100)
    path = f"/tables/{t.name}/plan"
    for key, value in [("n", 7), ("text", "item 5")]:
        rows = t.api.post(path, where=f"{key} = {value!r}", with_rows=True)
        assert as_text(rows) == as_text(t.rows.filter(pc.field(key) == value))
    assert "partitions" in t.api.post(path, where="n = 7")
    assert "partitions" in t.api.post(path, where="rank = 1", with_rows=True)


def test_a_lookup_sees_each_change_that_another_node_has_made(t, table):
    def look_up():
        path = f"/tables/{table}/plan"
        return t.api.post(path, t.api.urls[-1], where="n = 7", with_rows=True)

    look_up()
    t.append(100)
    assert as_text(look_up()) == as_text(t.rows.filter(pc.field("n") == 7))
    t.run("rename", f"{table}_old")
    with refused("not_found"):
        look_up()
    other = KeyedTable(t.cluster, table, "n", count=50)
    assert as_text(look_up()) == as_text(other.rows.filter(pc.field("n") == 7))


def test_damage_to_a_replaced_file_is_no_fault(t):
    replaced = t.files() - {path_of(part) for part in t.parts()}
    flip_bit(min(replaced), 10)
    report = t.cluster.json("fsck", "--repair", status=None)
    assert min(replaced).stem not in str(report["faults"])


def test_earlier_versions_are_read_from_the_sorted_files(t):
    stale = t.api.pinned(t.name, version=2)
    t.append(100)
    before = t.api.pinned(t.name)
    t.run("compact")
    t.remove_replaced_files()
    for version, count in enumerate([600, 900, 900, 1000, 1000], 1):
        rows = t.rows.slice(0, count)
        t.assert_rows(rows, "--version", version)
        where = ["--version", version, "--where", "text = 'item 5' or n = 7"]
        matching = rows.filter((pc.field("text") == "item 5") | (pc.field("n") == 7))
        assert as_text(t.cluster.scan(t.name, *where)) == as_text(matching)
        pinned = t.api.pinned(t.name, version=version)
        counted = t.api.post("/aggregate", **pinned, aggregates=[{"function": "count"}])
        assert counted.to_pylist() == [{"a0": count}]
    for plan in (stale, before):
        with pytest.raises(RefusedError, match="has been replaced by a compaction"):
            t.api.post("/scan", **plan)


@pytest.mark.parametrize(("version", "vacuumed"), [(1, True), (3, True), (2, False), (3, False)])
def test_rollback_to_a_version_whose_files_were_replaced(t, version, vacuumed):
    t.append(100)
    t.run("compact")
    if vacuumed:
        t.cluster.run("vacuum", t.name)
    t.run("rollback", version)
    t.cluster.run("vacuum", t.name)
    everything, t.rows = t.rows, t.rows.slice(0, 600 if version == 1 else 900)
    t.assert_rows()
    t.append(50)
    t.run("compact")
    t.cluster.run("vacuum", t.name)
    t.assert_sorted()
    t.assert_rows(everything, "--version", 4)
    t.cluster.run("vacuum", t.name, "--retain", 0)
    assert t.has_only_current_files()
    assert as_text(assert_placed(t.cluster, t.name)) == as_text(t.rows)


def test_a_delete_reaches_every_copy_and_keeps_them_sorted(t):
    everything, runs = t.rows, {part["id"] for part in t.parts(layout="sorted")}
    t.delete("id = 17", ID != 17)
    assert sum(part["marked_rows"] for part in t.parts()) == len(t.keys)
    t.run("compact")
    assert len(runs - {part["id"] for part in t.parts()}) == len(t.keys)
    matches = (pc.field("n") == 7) | (pc.field("real") > 3) | pc.field("real").is_nan()
    t.delete("n = 7 or real > 3", ~pc.coalesce(matches, False))
    t.assert_rows()
    t.run("compact")
    t.assert_sorted()
    assert_placed(t.cluster, t.name)
    t.cluster.run("vacuum", t.name)
    t.assert_rows(everything.slice(0, 600), "--version", 1)
    t.run("rollback", 3)
    t.rows = everything
    t.assert_rows()
    t.run("compact")
    t.assert_sorted()


def test_versions_on_both_sides_of_a_delete_outlast_later_compactions(t):
    versions = {1: t.rows.slice(0, 600), 3: t.rows}
    for first in (0, 850):
        version = t.delete(f"id >= {first} and id < {first + 99}", (first > ID) | (first + 98 < ID))
        versions[version] = t.rows
        version = t.append(200)
        versions[version] = t.rows
        t.run("compact")
    t.cluster.run("vacuum", t.name)
    for version, rows in versions.items():
        t.assert_rows(rows, "--version", version)


def test_replace_where_takes_rows_from_sorted_and_fresh_files(t):
    t.append(100)
    new = make_rows(40, first=2000)
    t.run("publish", "-", "--replace-where", "id >= 500", stdin=as_stream(new))
    t.rows = pa.concat_tables([t.rows.slice(0, 500), new])
    t.assert_rows()
    assert_placed(t.cluster, t.name)
    t.run("compact")
    t.assert_sorted()


def test_columns_are_added_dropped_and_widened(t):
    original = t.rows
    t.run("alter", "--add", "extra=string", "--drop", "tags", "--widen", "n=int64,rank=float64")
    t.rows = (
        original.drop_columns("tags")
        .set_column(1, "n", original["n"].cast(pa.int64()))
        .set_column(7, "rank", original["rank"].cast(pa.float64()))
        .append_column("extra", pa.nulls(900, pa.string()))
    )
    t.assert_sorted()
    t.delete("extra is null and id < 50", ID >= 50)
    t.assert_sorted()
    t.run("compact", "--all")
    t.cluster.run("vacuum", t.name)
    t.assert_sorted()
    t.assert_rows(original.slice(0, 600), "--version", 1)
    t.run("rollback", 2)
    t.assert_rows(original)


def test_reshard_takes_sorted_and_fresh_rows(t):
    t.append(100)
    before = t.rows
    t.run("reshard", "--shard-by", "day,real,n", "--buckets", 4)
    t.assert_rows(before, "--version", 4)
    t.keys = ["day", "real", "n"]
    t.assert_rows()
    t.append(100)
    t.run("compact")
    t.cluster.run("vacuum", t.name)
    t.assert_sorted()
    assert_placed(t.cluster, t.name)
    assert as_text(t.cluster.scan(t.name, "--version", 2)) == as_text(before.slice(0, 900))


def test_vacuum_erases_deleted_rows_from_every_run_and_guard(t):
    def stored_ids():
        return {n for path in t.files() for n in pq.ParquetFile(path).read()["id"].to_pylist()}

    assert t.parts(layout="guard")
    t.delete("id >= 300 and id < 700", (ID < 300) | (ID >= 700))
    assert stored_ids() == set(range(900))
    t.cluster.run("vacuum", t.name, "--retain", 0)
    assert stored_ids() == set(t.rows["id"].to_pylist())
    t.assert_sorted()
