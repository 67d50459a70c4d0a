"""node1's disk is full, and the other nodes have room. Clients ask node1 first."""

import os
import random
from contextlib import ExitStack, suppress
from pathlib import Path

import pyarrow.csv
import pytest

import hippos
from by_hand import plain_cluster
from faulty_front import front_of
from harness import (
    assert_ids,
    assert_placed,
    full_disk,
    small_disk,
    wait_until,
    write_rows,
)
from teams import CSV, add_user

LAYOUT = ("--shard-by", "a,b", "--buckets", 4)
PADDING = 1100  # Makes 1,000 rows enough for a part on every node.


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    home = tmp_path_factory.mktemp("full") / "home"
    with small_disk(home / "node1/data", "64m") as mounted:
        if not mounted:
            pytest.skip("this user cannot mount a file system")
        with plain_cluster(home, 3) as running:
            running.disk = home / "node1/data"
            yield running


@pytest.fixture
def cluster(three):
    """node1 takes rows again, whatever the last test did to it."""

    def takes_rows():
        arguments = ["publish", "probe", "-", "--overwrite", "--replicas", 3]
        return three.run(*arguments, stdin=CSV, status=None).returncode == 0

    wait_until(takes_rows, "node1 takes rows")
    return three


def assert_whole(cluster, table, count):
    """Every row is there, and every part is on two disks, unless it is a run on its owner."""
    assert_ids(cluster.scan(table, "--columns", "id"), count)
    owners = {key["column"]: key["owners"] for key in cluster.json("describe", table)["keys"]}
    for part in cluster.json("parts", table):
        needed = 1 if part["layout"] == "guard" else 2
        if part["key"]:
            bucket = part["cell"][list(owners).index(part["key"])]
            needed = 2 if owners[part["key"]][bucket] == "node1" else 1
        name = Path(part["copies"][0]["path"]).name
        # Twice, since repair may move a copy while the disks are looked through.
        assert any(len(whole_copies(cluster, name, part["bytes"])) >= needed for _ in range(2))


def whole_copies(cluster, name, size):
    copies = []
    for file in cluster.files():
        with suppress(FileNotFoundError):
            copies += [file] if file.name == name and file.stat().st_size == size else []
    return copies


def leave_free(cluster, size):
    ballast = cluster.disk / "ballast"
    os.truncate(ballast, ballast.stat().st_size - size)


def assert_repaired(cluster, table, count):
    cluster.run("status", "--wait", 60)
    assert_ids(assert_placed(cluster, table), count)


def test_every_change_succeeds_and_repair_follows(cluster, table, large_csv, tmp_path):
    cluster.run("publish", table, large_csv, *LAYOUT)
    with full_disk(cluster.disk), cluster.connect() as db:
        more = write_rows(tmp_path / "more.csv", 1000, first=5000, padding=PADDING)
        cluster.run("publish", table, more)
        assert_whole(cluster, table, 6000)
        db.publish(table, pyarrow.csv.read_csv(write_rows(more, 1000, 6000, PADDING)))
        assert_whole(cluster, table, 7000)
        cluster.run(
            "publish", table, write_rows(more, 1000, 7000, PADDING), env=cluster.only("node2")
        )
        assert_whole(cluster, table, 8000)

        cluster.run("delete", table, "--where", "id >= 7500")
        assert_whole(cluster, table, 7500)
        db.table(table).delete("id >= 7400")
        assert_whole(cluster, table, 7400)
        cluster.run("publish", table, write_rows(more, 300, 7000), "--replace-where", "id >= 7000")
        assert_whole(cluster, table, 7300)
        assert cluster.json("compact", table, "--all")["changed"]
        assert_whole(cluster, table, 7300)

        cluster.run("publish", f"{table}_new", large_csv)
        assert_whole(cluster, f"{table}_new", 5000)
        cluster.run("drop", f"{table}_new")
        add_user(cluster).run("whoami")
        assert not cluster.json("status")["healthy"]
    assert_repaired(cluster, table, 7300)


def test_an_import_goes_through_a_node_that_others_stand_in_for(cluster, table, rows_csv, tmp_path):
    cluster.run("publish", table, rows_csv, *LAYOUT)
    cluster.run("export", table, tmp_path / "export")
    with full_disk(cluster.disk):
        leave_free(cluster, 500_000)  # Nearly full, but a part that passes through has room.
        cluster.run("import", f"{table}_copy", tmp_path / "export", env=cluster.only("node1"))
        assert_whole(cluster, f"{table}_copy", 5000)
    assert_repaired(cluster, f"{table}_copy", 5000)


def test_with_too_few_others_the_error_names_the_node(cluster, table, rows_csv):
    before = cluster.stored_parts()
    with full_disk(cluster.disk):
        assert "node1" in cluster.run("publish", table, rows_csv, "--replicas", 3, status=1).stderr
    assert f"default.{table}" not in cluster.tables()
    wait_until(lambda: cluster.stored_parts() <= before, "nothing is left of it")


@pytest.mark.parametrize("slice_size", ["1m", "1g"])
def test_hh_s_own_rows_fill_it(cluster, table, tmp_path, slice_size):
    rows, chance = tmp_path / "rows.csv", random.Random(1)  # Too random to shrink below 6 MB.
    lines = (f"{n},{n % 97},x{chance.randbytes(200).hex()}\n" for n in range(30_000))
    rows.write_text("id,a,b\n" + "".join(lines))
    with full_disk(cluster.disk):
        leave_free(cluster, 2_000_000)
        slices = ["--chunk-size", "256k", "--slice-size", slice_size]
        cluster.run("publish", table, rows, *LAYOUT, *slices)
        assert_whole(cluster, table, 30_000)
    assert_repaired(cluster, table, 30_000)


@pytest.mark.parametrize("step", ["finish", "commit"])
def test_it_fills_while_python_publishes(cluster, table, large_csv, step):
    rows = pyarrow.csv.read_csv(large_csv)
    with front_of(cluster.urls["node1"]) as front, ExitStack() as stack:
        front.before[step] = lambda: stack.enter_context(full_disk(cluster.disk))
        with hippos.connect(front.url, token=cluster.token) as db:
            db.publish(table, rows, shard_by=["a", "b"], buckets=4)
        assert not front.before, "the disk was never filled"
        assert_whole(cluster, table, 5000)
    assert_repaired(cluster, table, 5000)


def test_a_node_that_starts_with_a_full_disk_stops_no_publish(cluster, table, large_csv):
    cluster.stop("node1")
    with full_disk(cluster.disk):
        cluster.launch("node1")
        cluster.wait_for_nodes()
        cluster.run("publish", table, large_csv, *LAYOUT)
        assert_whole(cluster, table, 5000)
    assert_repaired(cluster, table, 5000)
