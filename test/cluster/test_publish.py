import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BUILD, TIMEOUT_S, assert_ids, assert_placed, write_rows


def test_stdin_then_append(cluster, table, rows_csv, tmp_path):
    first = cluster.json("publish", table, "-", "--shard-by", "a,b", stdin=rows_csv.read_bytes())
    second = cluster.json("publish", table, write_rows(tmp_path / "more.csv", 700, first=5000))
    assert (first["created"], second["created"], second["rows"]) == (True, False, 700)
    assert_ids(assert_placed(cluster, table), 5700)
    assert_ids(cluster.scan(table), 5700)
    assert_ids(cluster.scan(table, "--version", first["version"]), 5000)


def test_a_header_alone_makes_an_empty_table(cluster, table):
    cluster.run("publish", table, "-", "--shard-by", "a", stdin=b"a,b\n")
    assert cluster.run("scan", table).stdout == b"a,b\n"
    assert cluster.sql(f"select count(*), max(b) from {table}") == [(0, None)]


@pytest.mark.parametrize("from_stdin", [False, True])
def test_a_type_that_widens_in_the_last_row(cluster, table, tmp_path, from_stdin):
    count = 400_000
    path = tmp_path / "late.csv"
    lines = [f"{i},{i % 97},{i % 5}\n" for i in range(count)]
    lines[count * 5 // 7] = f"{count * 5 // 7},C536379,0\n"
    lines[-1] = f"{count - 1},1,2.5\n"
    path.write_text("id,code,size\n" + "".join(lines))
    source, stdin = ("-", path.read_bytes()) if from_stdin else (path, b"")
    cluster.run("publish", table, source, "--shard-by", "code", "--chunk-size", "64k", stdin=stdin)
    types = [column["type"] for column in cluster.json("describe", table)["columns"]]
    assert types == ["int64", "string", "float64"]
    assert_ids(cluster.scan(table), count)
    assert cluster.scan(table, "--where", "code = 'C536379' OR size = 2.5").num_rows == 2


@pytest.mark.parametrize(
    ("last_line", "words"),
    [
        ("1,oops,item,2024-01-01,1,x\n", ["oops", "a"]),
        ("1,2,item\n", []),
        ('1,2,"item,2024-01-01,1,x\n', ["quote"]),
    ],
    ids=["type", "fields", "quote"],
)
def test_bad_input_names_its_place_and_changes_nothing(
    cluster, table, rows_csv, tmp_path, last_line, words
):
    cluster.run("publish", table, rows_csv, "--shard-by", "a")
    before = cluster.json("describe", table), cluster.json("parts", table)
    bad = tmp_path / "bad.csv"
    bad.write_text(rows_csv.read_text() + last_line)
    error = cluster.run("publish", table, bad, "--chunk-size", "16k", status=1).stderr
    for word in ["bad.csv", "5002", *words]:
        assert word in error.replace("5,002", "5002")
    assert (cluster.json("describe", table), cluster.json("parts", table)) == before


def test_a_failed_first_publish_makes_no_table(cluster, table):
    cluster.run("publish", table, "-", "--types", "a=int64", stdin=b"a,b\n1,2\nx,3\n", status=1)
    assert f"default.{table}" not in cluster.tables()


def test_an_append_cannot_change_the_keys(cluster, table, rows_csv):
    cluster.run("publish", table, rows_csv, "--shard-by", "a")
    assert "shard" in cluster.run("publish", table, rows_csv, "--shard-by", "b", status=1).stderr
    assert_ids(cluster.scan(table), 5000)


def test_an_id_counts_once_and_only_for_its_input(cluster, table, rows_csv, tmp_path):
    first = cluster.json("publish", table, rows_csv, "--id", "day/1")
    again = cluster.json("publish", table, rows_csv, "--id", "day/1")
    assert (again["already_published"], again["version"]) == (True, first["version"])
    other = tmp_path / "rows.csv"
    other.write_bytes(rows_csv.read_bytes().replace(b"\n2500,", b"\n2501,"))
    assert "day/1" in cluster.run("publish", table, other, "--id", "day/1", status=1).stderr
    assert_ids(cluster.scan(table), 5000)


def publish_at_once(cluster, table, files, *flags):
    with ThreadPoolExecutor(len(files)) as pool:
        return list(pool.map(lambda path: cluster.json("publish", table, path, *flags), files))


@pytest.fixture(scope="module")
def nine_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nine")
    return [write_rows(folder / f"{i}.csv", 1000, first=i * 1000) for i in range(9)]


def test_eight_concurrent_appends_all_land(cluster, table, nine_files):
    cluster.run("publish", table, nine_files[0], "--shard-by", "a,b", "--buckets", 4)
    results = publish_at_once(cluster, table, nine_files[1:])
    assert len({result["version"] for result in results}) == 8
    assert_ids(cluster.scan(table), 9000)
    assert_ids(assert_placed(cluster, table), 9000)


def test_concurrent_creates_make_one_table(cluster, table, nine_files):
    results = publish_at_once(cluster, table, nine_files[:4], "--shard-by", "a")
    assert sum(result["created"] for result in results) == 1
    assert_ids(cluster.scan(table), 4000)


def test_concurrent_publishes_with_one_id_land_once(cluster, table, rows_csv):
    results = publish_at_once(cluster, table, [rows_csv] * 4, "--shard-by", "a", "--id", "same")
    assert sum(not result["already_published"] for result in results) == 1
    assert_ids(cluster.scan(table), 5000)


def test_a_dropped_name_starts_afresh(cluster, table, rows_csv):
    cluster.run("publish", table, rows_csv, "--shard-by", "a", "--id", "load")
    cluster.run("drop", table)
    assert f"default.{table}" not in cluster.tables()
    for command in (["scan", table], ["sql", f"from {table}"], ["drop", table]):
        assert table in cluster.run(*command, status=1).stderr
    cluster.run("publish", table, "-", "--id", "load", stdin=b"x,y\nnew,1\n")
    assert cluster.run("scan", table).stdout == b"x,y\nnew,1\n"
    assert cluster.sql(f"from {table}") == [("new", 1)]


@pytest.mark.parametrize("name", ["a/b c", "Größe%2F?#", 'it\'s "x"; --', "select"])
def test_awkward_names_stay_names(cluster, name):
    data = 'order,"a ""b""",größe;1,c1\n1,x,2.5,7\n2,y,3.5,8\n'.encode()
    flags = ["--shard-by", "order", "--delimiter", ","]
    cluster.run("publish", name, "-", *flags, stdin=data)
    assert cluster.tables()[f"default.{name}"] == 2
    where = '"a ""b""" = \'y\' AND "order" = 2'
    expected = {"order": 2, 'a "b"': "y", "größe;1": 3.5, "c1": 8}
    assert json.loads(cluster.run("scan", name, "--where", where, "--json").stdout) == expected
    quoted = '"' + name.replace('"', '""') + '"'
    assert cluster.sql(f"from {quoted} where {where}") == [tuple(expected.values())]
    assert cluster.sql(f'select sum("größe;1") from default.{quoted}') == [(6.0,)]
    thrice = f'select sum(a.c1), max(b."a ""b""") from {quoted} a, {quoted} b, {quoted} c'
    assert cluster.sql(thrice) == [(60, "y")]


def test_the_driver_example(cluster):
    before = cluster.tables()
    example = BUILD / "examples/driver_example"
    result = subprocess.run([example], env=cluster.env, capture_output=True, timeout=TIMEOUT_S)
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip()
    assert cluster.tables().items() >= before.items()
