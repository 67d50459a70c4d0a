"""The flags of `hh publish` that check the input, set rows aside or change the table."""

import gzip
import json
import subprocess

from harness import HH, TIMEOUT_S, assert_ids, write_rows


def test_a_dry_run_shows_what_a_publish_then_does(cluster, table, rows_csv):
    data = gzip.compress(rows_csv.read_bytes())
    command = ("publish", table, "-", "--shard-by", "a,b", "--chunk-size", "200")
    planned = cluster.json(*command, "--dry-run", stdin=data)
    text = cluster.run(*command[:5], "--dry-run", stdin=data).stdout.decode()
    assert f"default.{table}" not in cluster.tables()
    assert "format: CSV (gzip)" in text
    assert f"it would create default.{table} with 5,000 rows" in text
    assert [row["id"] for row in planned["first_rows"]] == list(range(10))

    cluster.run(*command[:5], stdin=data)
    described = cluster.json("describe", table)
    for part, fields in [("columns", ("name", "type")), ("keys", ("column", "buckets", "rows"))]:
        for mine, real in zip(planned[part], described[part], strict=True):
            assert [mine[field] for field in fields] == [real[field] for field in fields]


def test_a_dry_run_finds_a_bad_last_row_and_writes_no_rejects(cluster, table, rows_csv, tmp_path):
    data = rows_csv.read_bytes() + b"1,2\n"
    command = ("publish", table, "-", "--dry-run")
    assert "line 5002: too few fields" in cluster.run(*command, stdin=data, status=1).stderr
    planned = cluster.json(*command, "--rejects", tmp_path / "bad", stdin=data)
    assert (planned["rows"], planned["rejected_rows"]) == (5000, 1)
    assert len(planned["candidates"]) == 6
    assert not (tmp_path / "bad").exists()


def test_rejects_are_counted_and_survive_a_repeat(cluster, table, rows_csv, tmp_path):
    bad = tmp_path / "bad.csv"
    data = rows_csv.read_bytes().replace(b"\n7,", b'\n"open,\n7,') + b"1,2\n"
    command = ("publish", table, "-", "--rejects", bad, "--id", "once", "--slice-size", "64k")
    result = cluster.run(*command, "--chunk-size", "16k", "--json", stdin=data)
    assert json.loads(result.stdout)["rejected_rows"] == 2
    assert "line 9" in result.stderr
    assert cluster.json(*command, stdin=data)["already_published"]
    assert bad.read_bytes() == b'"open,\n1,2\n'
    assert_ids(cluster.scan(table), 5000)

    with bad.open() as stdin:
        refused = subprocess.run(
            [HH, *command], stdin=stdin, env=cluster.env, capture_output=True, timeout=TIMEOUT_S
        )
    assert b"is also an input" in refused.stderr


def test_add_columns(cluster, table):
    cluster.run("publish", table, "-", "--shard-by", "id", stdin=b"id,old\n1,x\n")
    cluster.run("alter", table, "--drop", "old")
    data = b'{"tags": ["a"], "old": 2.5, "ID": 2}'
    assert "--add-columns" in cluster.run("publish", table, "-", stdin=data, status=1).stderr
    planned = cluster.json("publish", table, "-", "--add-columns", "--dry-run", stdin=data)
    assert [column["new"] for column in planned["columns"]] == [False, True, True]
    cluster.run("publish", table, "-", "--add-columns", stdin=data)
    assert cluster.scan(table).sort_by("id").to_pylist() == [
        {"id": 1, "tags": None, "old": None},
        {"id": 2, "tags": ["a"], "old": 2.5},
    ]


def test_replace_where_and_sort_by(cluster, table):
    cluster.run("publish", table, "-", "--sort-by", "day", stdin=b"day,n\n1,1\n2,2\n2,3\n")
    command = ("publish", table, "-", "--replace-where", "day = 2")
    for flags in [(), ("--dry-run",)]:
        refused = cluster.run(*command, *flags, stdin=b"day,n\n3,4\n", status=1)
        assert "outside --replace-where" in refused.stderr
    assert cluster.json(*command, stdin=b"day,n\n2,4\n")["replaced_rows"] == 2
    assert b"replaced 1 row of" in cluster.run(*command, stdin=b"day,n\n2,5\n").stdout
    assert sorted(cluster.scan(table)["n"].to_pylist()) == [1, 5]
    refused = cluster.run("publish", table, "-", "--sort-by", "n", stdin=b"day,n\n", status=1)
    assert "--sort-by differs" in refused.stderr
    cluster.run(*command, "--overwrite", status=2)
    cluster.run(*command[:4], " ", status=2)


def test_a_table_that_is_altered_meanwhile_is_matched_again(cluster, table):
    cluster.run("publish", table, "-", "--types", "n=int32", stdin=b"n,p\n")
    with cluster.start("publish", table, "-") as publish:
        # More than a pipe holds, so the publish has read the table's schema when this returns.
        publish.stdin.write(b"n,p\n" + (b"7," + b"x" * 999 + b"\n") * 2000)
        publish.stdin.flush()
        cluster.run("alter", table, "--widen", "n=int64")
        cluster.run("alter", table, "--rename", "p=P")
        _, errors = publish.communicate(timeout=TIMEOUT_S)
        assert publish.returncode == 0, errors
    assert cluster.scan(table)["n"].to_pylist() == [7] * 2000


def test_only_a_large_table_with_no_key_gets_candidates(cluster, table, rows_csv, tmp_path):
    large = write_rows(tmp_path / "large.csv", 9000, padding=4000)
    notes = cluster.run("publish", table, large).stderr
    [note] = [line for line in notes.splitlines() if "candidates" in line]
    assert "'id'" in note
    assert "'note'" not in note
    assert "candidates" not in cluster.run("publish", table + "small", rows_csv).stderr


def test_the_nodes_read_escapes_and_leave_out_unused_cells(cluster, table):
    dump = b"1\ta\\nb\n2\t\\N\n"
    command = ("publish", table, "-", "--columns", "id,note")
    assert "--escapes postgres" in cluster.run(*command, stdin=dump, status=1).stderr
    cluster.run(*command, "--escapes", "postgres", stdin=dump)
    cluster.run("publish", table, "-", stdin=b'id,note\n3,"24\\" tv"\n')
    cluster.run("publish", table, "-", stdin=b"id,note,,\r\n4,x,,\r\n,,,\r\n")
    cluster.run("publish", table, "-", "--records", "data", stdin=b'{"data": [{"id": 5}]}')
    rows = map(json.loads, cluster.run("scan", table, "--json").stdout.splitlines())
    notes = {row["id"]: row["note"] for row in rows}
    assert notes == {1: "a\nb", 2: None, 3: '24" tv', 4: "x", 5: None}
