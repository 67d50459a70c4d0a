"""`hh export` on four nodes, and `hh import` on three."""

import hashlib
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from backups import (
    TWO_KEYS,
    Backups,
    image_of,
    last_event,
    parts_of,
    refusal,
    shape,
    state,
)
from harness import (
    TIMEOUT_S,
    assert_ids,
    assert_placed,
    flip_bit,
    running_cluster,
    wait_until,
)
from proxies import stalling_proxy
from routes import Routes
from teams import User, add_team


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("source"), 4) as running:
        yield running


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("target"), 3) as running:
        yield running


@pytest.fixture
def backups(source, table, tmp_path):
    made = Backups(source, table, tmp_path)
    made.publish(*TWO_KEYS)
    return made


@pytest.fixture(scope="module")
def whole(source, tmp_path_factory):
    """One export of a table that no test changes. It has two runs and two fresh parts."""
    made = Backups(source, "whole", tmp_path_factory.mktemp("whole"))
    made.publish(*TWO_KEYS, count=3000)
    made.change("compact")
    for _ in range(2):
        made.publish(count=1000)
    made.export()
    return made


def test_the_folder_is_plain_parquet_with_checksums(source, whole):
    [folder], [report] = whole.folders, whole.reports
    checked = subprocess.run(
        ["sha256sum", "--strict", "-c", "SHA256SUMS"], cwd=folder, capture_output=True, check=True
    )
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    assert {f"{name}: OK" for name in files - {"SHA256SUMS"}} == {
        *checked.stdout.decode().splitlines()
    }
    stored = [
        Path(part["copies"][0]["path"])
        for part in source.json("parts", "whole")
        if part["layout"] == "fresh" or part["key"] == "a"
    ]
    assert sorted(map(Path.read_bytes, parts_of(folder))) == sorted(map(Path.read_bytes, stored))
    query = "select b, count(*), sum(id)::bigint from {} group by b order by b"
    read = duckdb.connect().sql(query.format(f"'{folder}/parts/*.parquet'")).fetchall()
    assert read == source.sql(query.format("whole"))

    image, size = image_of(folder), sum(path.stat().st_size for path in stored)
    ids = [path.stem for path in parts_of(folder)]
    assert sorted(part["id"] for part in image["parts"]) == ids
    assert image["parts_digest"] == hashlib.sha256("".join(ids).encode()).hexdigest()
    counts = {"version": 4, "rows": 5000, "parts": 4, "bytes": size, "event": image["event"]}
    assert report == counts | {"table": "default.whole", "contents": "all", "said": report["said"]}


def assert_local(cluster, table, where, count):
    rows, stats = cluster.scan_with_stats(table, "--where", where)
    assert rows.num_rows == count
    assert (len(stats["nodes"]), stats["bytes_between_nodes"]) == (1, 0)


def test_pins_settings_and_metadata_go_to_a_smaller_cluster_and_back(
    source, target, table, tmp_path
):
    values = [value for value in range(8) for _ in range(300)] + list(range(100, 700))
    path = tmp_path / "skew.csv"
    path.write_text("id,k,t\n" + "".join(f"{i},{k},t{i % 40}\n" for i, k in enumerate(values)))
    layout = ["--shard-by", "k,t", "--buckets", "8,2", "--sharding", "frequency"]
    source.run("publish", table, path, *layout, "--sort-by", "t,id")
    source.run("compact", table)
    source.run("alter", table, "--retention", "30d", "--auto-compact", "off")
    notes = ["--description", "Ünïcode", "--tags", "a,b", "--data", '{"n": 9007199254740993}']
    source.run("meta", "set", table, *notes)
    source.run("meta", "set", table, "--column", "k", "--tags", "key")
    Routes(source).post(f"/tables/{table}/meta", schema={"type": "object"})
    expected = state(source, table)
    assert expected[0]["keys"][0]["pin_list"]

    for there, here, name in ((source, target, table), (target, source, f"{table}_back")):
        folder = tmp_path / name
        exported = there.json("export", table, folder)
        sent = {key: exported[key] for key in ("parts", "bytes")}
        assert here.json("import", name, folder) == sent | {
            "table": f"default.{name}",
            "version": 1,
            "changed": True,
        }
        assert state(here, name) == expected
        assert [version["change"] for version in here.json("history", name)] == ["create"]
        assert here.json("describe", name)["role"] == "primary"
        assert_ids(assert_placed(here, name), len(values))
        assert_local(here, name, "k = 3", 300)
        assert here.scan(name, "--where", "t = 't7'").num_rows == 75
        here.run("compact", name)  # An export has only the first key's copy.
        assert_local(here, name, "k = 3", 300)
        assert_local(here, name, "t = 't7'", 75)
    target.run("publish", table, path)  # New rows join the imported ones' buckets.
    target.run("compact", table)
    assert assert_placed(target, table).num_rows == 2 * len(values)


def test_nested_types_and_altered_columns_survive(source, target, table, tmp_path):
    point = pa.struct({"x": pa.decimal128(20, 2), "tags": pa.list_(pa.string())})
    rows = pa.table(
        {
            "id": pa.array([0, 1, 2], pa.int32()),
            "point": pa.array([{"x": Decimal("-0.50"), "tags": ["", None]}, {}, None], point),
            "lookup": pa.array([[("k", b"\0\xff")], [], None], pa.map_(pa.string(), pa.binary())),
            "old": ["a", "b", "c"],
            "secret": [7, 8, 9],
        }
    )
    pq.write_table(rows, tmp_path / "rows.parquet")
    source.run("publish", table, tmp_path / "rows.parquet", "--shard-by", "id", "--buckets", 2)
    source.run("alter", table, "--rename", "old=new", "--widen", "id=int64", "--add", "late=date")
    later = b"id,point,lookup,new,secret,late\n5000000000,,,d,1,2024-02-29\n"
    source.run("publish", table, "-", stdin=later)
    source.run("alter", table, "--drop", "secret")
    source.run("alter", table, "--drop", "late")
    source.run("export", table, tmp_path / "out")
    target.run("import", table, tmp_path / "out")
    assert state(target, table) == state(source, table)
    assert target.scan(table, "--where", "id = 1")["new"].to_pylist() == ["b"]

    target.run("alter", table, "--add", "secret=int64,late=date")  # No field id is used again.
    target.run("compact", table, "--all")
    read = target.scan(table).sort_by("id")
    assert (read["secret"].null_count, read["late"].null_count) == (4, 4)
    assert read["point"].to_pylist() == [*rows["point"].to_pylist(), None]


@pytest.mark.parametrize(
    ("flags", "replicas"),
    [([], 2), (["--shard-by", "a,b,c", "--buckets", 2, "--replicas", 4], 3)],
    ids=["no key", "fewer nodes than replicas"],
)
def test_copies_fit_the_cluster(source, target, table, tmp_path, rows_csv, flags, replicas):
    source.run("publish", table, rows_csv, *flags)
    source.run("export", table, tmp_path / "out")
    target.run("import", table, tmp_path / "out")
    assert target.json("describe", table)["replicas"] == replicas
    assert_ids(assert_placed(target, table), 5000)


def test_more_keys_than_nodes_are_refused(source, target, table, tmp_path, rows_csv):
    source.run("publish", table, rows_csv, "--shard-by", "a,b,c,d", "--buckets", 1)
    source.run("export", table, tmp_path / "out")
    error = refusal(target, "import", table, tmp_path / "out")
    assert "4 keys" in error and "3 node" in error


def test_an_earlier_version(backups, target, table, tmp_path):
    first = backups.state()
    time = backups.cluster.json("history", table)[0]["time"]
    backups.publish()
    backups.change("alter", "--drop", "note")
    for name, flags in (("numbered", ["--version", 1]), ("timed", ["--as-of", time])):
        assert backups.cluster.json("export", table, tmp_path / name, *flags)["version"] == 1
        target.run("import", f"{table}_{name}", tmp_path / name)
        assert state(target, f"{table}_{name}") == first
    assert "9" in refusal(backups.cluster, "export", table, tmp_path / "none", "--version", 9)
    assert not (tmp_path / "none/SHA256SUMS").exists()


@pytest.mark.parametrize(
    "layout", [TWO_KEYS, ["--shard-by", "a"], []], ids=["two", "one", "no key"]
)
def test_an_earlier_version_s_files_have_no_later_row(source, target, table, tmp_path, layout):
    backups = Backups(source, table, tmp_path)
    backups.publish(*layout)
    first = backups.state()
    backups.merge_with_later_rows()
    folder = backups.export("--version", 1)
    assert_ids(pa.concat_tables(map(pq.read_table, parts_of(folder))), 200)
    query = f"""select max(stats_max_value::int) from parquet_metadata('{folder}/parts/*')
                where path_in_schema = 'id'"""
    assert duckdb.connect().sql(query).fetchall() == [(199,)]
    assert sum(part["rows"] for part in image_of(folder)["parts"]) == 200
    target.run("import", table, folder)
    assert state(target, table) == first
    assert_ids(assert_placed(target, table), 200)


def test_metadata_only_makes_an_empty_table_of_the_same_shape(backups, target, table, rows_csv):
    backups.cluster.run("meta", "set", table, "--description", "Only this")
    folder = backups.export("--metadata-only")
    assert (backups.reports[0]["contents"], parts_of(folder)) == ("metadata", [])
    assert target.json("import", table, folder)["parts"] == 0
    assert shape(target, table) == shape(backups.cluster, table)
    assert target.scan(table).num_rows == 0
    target.run("publish", table, rows_csv)
    assert_ids(assert_placed(target, table), 5000)


def test_an_export_needs_a_new_or_empty_folder(source, whole, tmp_path):
    kept = tmp_path / ".kept"
    kept.write_text("mine")
    for taken in (tmp_path, kept):
        assert str(taken) in refusal(source, "export", whole.table, taken)
    assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "mine")
    kept.unlink()
    assert "absent" in refusal(source, "export", "absent", tmp_path)
    for fit in (tmp_path, tmp_path / "new/deeper"):
        source.run("export", whole.table, fit)
        assert len(parts_of(fit)) == 4


def test_only_an_owner_exports_and_imports_and_the_quota_holds(target, whole, tmp_path):
    team, [folder], size = add_team(target), whole.folders, whole.reports[0]["bytes"]
    scientist, before = team.add_member("scientist"), target.stored_parts()
    assert "owner" in refusal(scientist, "import", team.table, folder)
    target.run("project", "quota", team.name, size - 1)
    assert "quota" in refusal(team.owner, "import", team.table, folder)
    wait_until(lambda: target.stored_parts() <= before, "the refused parts are gone")
    target.run("project", "quota", team.name, size)
    team.owner.run("import", team.table, folder)
    assert team.show()["used_bytes"] == size
    assert "owner" in refusal(scientist, "export", team.table, tmp_path / "out")
    assert not parts_of(tmp_path / "out")


def test_an_export_passes_over_a_damaged_copy(backups, target, table):
    for part in backups.cluster.json("parts", table):
        flip_bit(Path(part["copies"][0]["path"]), 100)
    target.run("import", table, backups.export())
    assert_ids(assert_placed(target, table), 200)


def test_an_export_rebuilds_a_damaged_run(backups, target, table):
    backups.change("compact")
    [run, _] = [part for part in backups.cluster.json("parts", table) if part["key"] == "a"]
    path = Path(run["copies"][0]["path"])
    sound = path.read_bytes()
    flip_bit(path, 100)
    folder = backups.export()
    assert (folder / f"parts/{run['id']}.parquet").read_bytes() == sound
    target.run("import", table, folder)
    assert_ids(assert_placed(target, table), 200)


def test_a_killed_import_leaves_no_table(source, target, table, tmp_path):
    backups = Backups(source, table, tmp_path)
    backups.publish("--shard-by", "a", "--buckets", 32, count=10_000)
    backups.change("compact")  # Many more parts than are sent at once.
    folder, before, stored = backups.export(), last_event(target), target.stored_parts()
    client = User(target, "admin", target.token)
    budget = backups.reports[0]["bytes"] * 3 // 4
    with stalling_proxy(Routes(target).urls[0], budget) as (url, stalled):
        client.env["HH_URL"] = url
        with client.start("import", table, folder) as running:
            assert stalled.wait(TIMEOUT_S)
            wait_until(lambda: target.stored_parts() - stored, "some parts are stored")
            assert running.poll() is None
    assert last_event(target) == before
    assert f"default.{table}" not in target.tables()
    assert target.json("import", table, folder)["version"] == 1
    assert_ids(assert_placed(target, table), backups.rows)


def test_the_holder_of_a_run_may_be_down(source, backups, target, table, tmp_path):
    backups.merge_with_later_rows()
    [run, _] = [part for part in source.json("parts", table) if part["key"] == "a"]
    [copy] = run["copies"]
    with source.without(copy["node"]):
        source.run("export", table, tmp_path / "newest")
        source.run("export", table, tmp_path / "first", "--version", 1)
    source.run("status", "--wait", 60)
    rebuilt = tmp_path / f"newest/parts/{run['id']}.parquet"
    assert rebuilt.read_bytes() == Path(copy["path"]).read_bytes()
    for name, count in (("newest", 400), ("first", 200)):
        target.run("import", f"{table}_{name}", tmp_path / name)
        assert_ids(assert_placed(target, f"{table}_{name}"), count)


def test_a_node_may_be_down_on_either_side(source, target, whole, table, tmp_path):
    [fresh, _] = [part for part in source.json("parts", whole.table) if part["layout"] == "fresh"]
    holders = [copy["node"] for copy in fresh["copies"]]
    with source.without(holders[0]):
        source.run("export", whole.table, tmp_path / "out")
        source.kill(holders[1])
        error = source.run("export", whole.table, tmp_path / "short", status=1).stderr
        assert any(node in error for node in holders), error
        assert not (tmp_path / "short/SHA256SUMS").exists()
    with target.without("node1"):
        target.run("import", table, tmp_path / "out")
        assert_ids(target.scan(table), 5000)
    target.run("status", "--wait", 60)
    assert_ids(assert_placed(target, table), 5000)
