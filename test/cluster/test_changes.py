"""Changing a table through `hh`: what each command does, and what it refuses."""

import datetime as dt

import pyarrow.compute as pc
import pytest

from harness import assert_ids, assert_placed, write_rows


def lines(cluster, table, *flags):
    header, *rows = cluster.run("scan", table, *flags).stdout.decode().splitlines()
    return [header, *sorted(rows)]


def publish(cluster, table, text, *flags, status=0):
    return cluster.run("publish", table, "-", *flags, stdin=text.encode(), status=status)


def part_ids(cluster, table):
    return {part["id"] for part in cluster.json("parts", table)}


def changes(cluster, table):
    return [version["change"] for version in cluster.json("history", table)]


def test_delete_marks_the_matches_and_rewrites_no_part(cluster, table, large_csv):
    cluster.run("publish", table, large_csv, "--shard-by", "a,b", "--buckets", 4)
    rows, before = cluster.scan(table), part_ids(cluster, table)
    assert len(before) == 4
    # Statistics cannot rule this out for any part.
    done = cluster.json("delete", table, "--where", "note like '%x1234'")
    assert (done["rows_removed"], done["parts_removed"], done["parts_added"]) == (1, 0, 0)
    assert sorted(part["marked_rows"] for part in cluster.json("parts", table)) == [0, 0, 0, 1]

    cluster.run("delete", table, "--where", "d > 10")
    kept = rows.filter((pc.field("id") != 1234) & (pc.field("d").is_null() | (pc.field("d") <= 10)))
    assert kept["d"].null_count > 0
    assert assert_placed(cluster, table).sort_by("id").to_pylist() == kept.sort_by("id").to_pylist()
    assert_ids(cluster.scan(table, "--version", 1), 5000)

    assert cluster.json("delete", table, "--where", "id < 0")["changed"] is False
    assert cluster.json("delete", table, "--where", "true")["rows"] == 0
    assert changes(cluster, table) == ["create", "delete", "delete", "delete"]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ([], 2, "--where"),
        (["--where", ""], 2, "a predicate"),
        (["--where", " "], 1, "needs a predicate"),
        (["--where", "b = 1"], 1, "no column 'b'"),
    ],
)
def test_a_delete_without_a_sound_predicate_removes_nothing(cluster, table, flags, status, message):
    publish(cluster, table, "a\n1\n")
    assert message in cluster.run("delete", table, *flags, status=status).stderr
    assert changes(cluster, table) == ["create"]


def test_replace_where_reloads_one_day_and_refuses_any_other(cluster, table):
    publish(cluster, table, "day,n\n2024-01-01,1\n2024-01-02,2\n,3\n", "--shard-by", "n")
    reload = ["--replace-where", "day = '2024-01-02'"]
    for outside, shown in [("2024-01-03", "'2024-01-03'"), ("", "NULL")]:
        refused = publish(cluster, table, f"day,n\n2024-01-02,4\n{outside},5\n", *reload, status=1)
        assert f"'day' is {shown}, which is outside --replace-where" in refused.stderr
    for _ in range(2):
        publish(cluster, table, "day,n\n2024-01-02,6\n2024-01-02,7\n", *reload, "--id", "again")
    assert lines(cluster, table) == ["day,n", ",3", "2024-01-01,1", "2024-01-02,6", "2024-01-02,7"]
    last = cluster.json("history", table)[-1]
    assert (last["version"], last["rows_added"], last["rows_removed"]) == (2, 2, 1)


def test_rename_keeps_the_history_and_frees_the_name(cluster, table):
    publish(cluster, table, "a\n1\n")
    publish(cluster, f"{table}_other", "a\n2\n")
    taken = cluster.run("rename", table, f"{table}_OTHER", status=1)
    assert "already a table" in taken.stderr
    assert "another project" in cluster.run("rename", table, "elsewhere.t", status=1).stderr
    cluster.run("rename", table, f"{table}_new")
    assert "there is no table" in cluster.run("scan", table, status=1).stderr
    cluster.run("rename", f"{table}_other", table)
    assert lines(cluster, table) == ["a", "2"]
    assert lines(cluster, f"{table}_new", "--version", 1) == ["a", "1"]
    assert cluster.json("rename", table, table.upper())["table"] == f"default.{table.upper()}"
    assert lines(cluster, table) == ["a", "2"]


def test_undrop_brings_back_the_last_table_of_a_name(cluster, table):
    assert "no dropped table" in cluster.run("undrop", table, status=1).stderr
    for value in (1, 2):
        publish(cluster, table, f"a\n{value}\n")
        cluster.run("drop", table)
    assert "`hh undrop`" in cluster.run("scan", table, status=1).stderr
    assert [each["name"] for each in cluster.json("ls", "--dropped")].count(f"default.{table}") == 2
    cluster.run("undrop", table)
    assert lines(cluster, table) == ["a", "2"]
    assert "rename or drop that one first" in cluster.run("undrop", table, status=1).stderr
    cluster.run("rename", table, f"{table}_second")
    cluster.run("undrop", table)
    assert lines(cluster, table) == ["a", "1"]


def test_as_of_finds_each_version_by_its_time(cluster, table):
    for value in range(3):
        publish(cluster, table, f"a\n{value}\n", "--overwrite")
    times = [dt.datetime.fromisoformat(each["time"]) for each in cluster.json("history", table)]
    assert abs(dt.datetime.now(dt.UTC) - times[0]) < dt.timedelta(hours=1)
    india = dt.timezone(dt.timedelta(hours=5, minutes=30))
    for value, time in enumerate(times):
        for text in (time.astimezone(india).isoformat(), str(time.replace(tzinfo=None))):
            assert lines(cluster, table, "--as-of", text) == ["a", str(value)]
    moment = dt.timedelta(microseconds=1)
    assert lines(cluster, table, "--as-of", (times[2] - moment).isoformat()) == ["a", "1"]
    assert lines(cluster, table, "--as-of", "9999-01-01") == ["a", "2"]
    for text, message in [((times[0] - moment).isoformat(), "that old"), ("noon", "not a time")]:
        assert message in cluster.run("scan", table, "--as-of", text, status=1).stderr


def test_rollback_restores_rows_columns_and_keys_as_a_new_version(cluster, table, rows_csv):
    cluster.run("publish", table, rows_csv, "--shard-by", "a")
    first = cluster.scan(table).sort_by("id")
    cluster.run("delete", table, "--where", "id < 100")
    cluster.run("alter", table, "--drop", "note", "--add", "extra=int64")
    cluster.run("reshard", table, "--shard-by", "b,c", "--buckets", 2)
    assert cluster.json("rollback", table, 1)["version"] == 5
    assert assert_placed(cluster, table).num_rows == 5000
    cluster.run("vacuum", table, "--retain", 0)
    assert cluster.scan(table).sort_by("id") == first
    assert [key["column"] for key in cluster.json("describe", table)["keys"]] == ["a"]
    assert "has expired" in cluster.run("rollback", table, 4, status=1).stderr


def test_alter_writes_no_part_and_old_values_never_return(cluster, table):
    types = ["--types", "k=int32,f=float32,d=decimal(4,2)"]
    publish(cluster, table, "k,f,d,old\n7,0.5,1.25,secret\n", "--shard-by", "k", *types)
    before = part_ids(cluster, table)
    cluster.run("alter", table, "--widen", "k=int64,f=float64,d=decimal(20,2)", "--drop", "old")
    cluster.run("alter", table, "--rename", "k=key", "--add", "old=string,k=int64")
    assert part_ids(cluster, table) == before
    publish(cluster, table, "key,f,d,old,k\n5000000000,0.1,123456789.01,new,1\n")
    expected = ["key,f,d,old,k", "5000000000,0.1,123456789.01,new,1", "7,0.5,1.25,,"]
    for _ in ("as written", "as merged"):
        assert lines(cluster, table) == expected
        where = "key = 7 and f = 0.5 and d < 2 and old is null and k is null"
        assert lines(cluster, table, "--where", where) == [expected[0], expected[2]]
        assert lines(cluster, table, "--where", "old = 'secret'") == expected[:1]
        cluster.run("compact", table, "--all")
    assert lines(cluster, table, "--version", 1) == ["k,f,d,old", "7,0.5,1.25,secret"]


def test_a_column_added_after_a_rollback_is_new(cluster, table):
    publish(cluster, table, "a\n1\n")
    publish(cluster, table, "a,b\n2,secret\n", "--add-columns")
    assert lines(cluster, table) == ["a,b", "1,", "2,secret"]
    added = cluster.json("describe", table)["columns"][1]["id"]
    cluster.run("rollback", table, 1)
    cluster.run("alter", table, "--add", "b=string")
    assert cluster.json("describe", table)["columns"][1]["id"] > added


def test_alter_refuses_what_would_lose_something_and_then_changes_nothing(cluster, table):
    publish(cluster, table, "k,n\n1,2\n", "--shard-by", "k")
    for flags, message in [
        (["--drop", "k"], "is a key"),
        (["--widen", "n=int32"], "cannot go from int64 to int32"),
        (["--widen", "n=float32"], "cannot go from int64 to float32"),
        (["--rename", "n=K"], "already a column 'k'"),
        (["--drop", "n", "--add", "x=int64,X=int64"], "already a column 'x'"),
        (["--add", "x=integer"], "unknown type"),
        (["--sort-by", "nothing"], "no column 'nothing'"),
        (["--add", "s=struct<a:int64,b:string>", "--sort-by", "s"], "no order"),
    ]:
        assert message in cluster.run("alter", table, *flags, status=1).stderr
    for flags in ([], ["--retention", "7"], ["--retention", "6M"], ["--retention", "-1d"]):
        cluster.run("alter", table, *flags, status=2)
    assert changes(cluster, table) == ["create"]


def test_compact_leaves_a_run_for_each_bucket_and_then_has_nothing_to_do(cluster, table, tmp_path):
    for number in range(4):
        rows = write_rows(tmp_path / "rows.csv", 200, first=200 * number)
        cluster.run("publish", table, rows, "--shard-by", "a,b", "--buckets", 2)
    done = cluster.json("compact", table)
    assert (done["parts_removed"], done["parts_added"], done["rows_removed"]) == (4, 2, 0)
    runs = [(part["key"], part["cell"]) for part in cluster.json("parts", table) if part["key"]]
    assert runs == [("a", [0, None]), ("a", [1, None]), ("b", [None, 0]), ("b", [None, 1])]
    assert_ids(assert_placed(cluster, table), 800)
    assert cluster.json("compact", table)["changed"] is False


def test_sorted_rows_prune_well_and_a_recent_day_is_cheap_to_replace(cluster, table, tmp_path):
    rows = write_rows(tmp_path / "rows.csv", 300_000)
    cluster.run("publish", table, rows, "--sort-by", "c")
    assert "--sort-by" in cluster.run("publish", table, rows, "--sort-by", "d", status=1).stderr
    one_day = ["--where", "c = '2024-01-10'"]
    expected, before = cluster.scan_with_stats(table, *one_day)
    cluster.run("compact", table)
    assert cluster.json("compact", table)["changed"] is False
    found, after = cluster.scan_with_stats(table, *one_day)
    assert found.sort_by("id") == expected.sort_by("id")
    assert after["blocks_read"] == 1 < before["blocks_read"]
    assert after["bytes_read"] < before["bytes_read"] / 2
    assert_ids(cluster.scan(table), 300_000)

    parts = cluster.json("parts", table)
    cluster.run("delete", table, "--where", "c = '2024-03-30'")
    cluster.run("vacuum", table, "--retain", 0)
    left = part_ids(cluster, table)
    rewritten = sum(part["rows"] for part in parts if part["id"] not in left)
    assert 0 < rewritten < 300_000 / 20
