"""Copies that are damaged, lost or in the wrong place are put right without help."""

import json
import random
import shutil
from pathlib import Path

import pytest

from harness import assert_ids, assert_placed, flip_bit, running_cluster, wait_until

QUICK = "session-timeout-ms = 4000\nrepair-grace-s = 1\n"


def settled(cluster, table, count=5000):
    cluster.run("status", "--wait", 60)
    assert_ids(assert_placed(cluster, table), count)


def copies_of(cluster, table):
    return [
        [Path(copy["path"]) for copy in part["copies"]] for part in cluster.json("parts", table)
    ]


def test_a_node_that_was_down_takes_its_copies_from_the_stand_ins(own_cluster, table, large_csv):
    with own_cluster.without("node2"):
        own_cluster.run("publish", table, large_csv, "--shard-by", "a,b")
    settled(own_cluster, table)
    assert own_cluster.scan_with_stats(table, "--by", "a")[1]["bytes_between_nodes"] == 0


@pytest.mark.parametrize("running", [False, True])
def test_a_wiped_disk_refills(own_cluster, table, large_csv, running):
    own_cluster.run("publish", table, large_csv, "--shard-by", "a,b")
    owners = own_cluster.json("describe", table)["keys"]
    data = own_cluster.home / "node3/data"
    if not running:
        own_cluster.run("node", "stop", "node3")
    data.rename(data.with_name("lost"))
    data.mkdir(exist_ok=True)
    shutil.rmtree(data.with_name("lost"))
    own_cluster.run("up")
    assert_ids(own_cluster.scan(table), 5000)
    settled(own_cluster, table)
    assert own_cluster.json("describe", table)["keys"] == owners
    manifests = data / "tables" / own_cluster.json("describe", table)["id"] / "manifests"
    wait_until(lambda: list(manifests.glob("*")), "the metadata is back")
    own_cluster.run("node", "stop", "node3")
    own_cluster.run("node", "start", "node3")


def test_a_read_that_meets_damage_has_the_copy_replaced(own_cluster, table, rows_csv):
    own_cluster.run("publish", table, rows_csv, "--shard-by", "a", "--buckets", 1)
    owner = own_cluster.json("describe", table)["keys"][0]["owners"][0]
    [path] = [path for path in copies_of(own_cluster, table)[0] if owner in path.parts]
    good = path.read_bytes()
    flip_bit(path, 100)
    assert_ids(own_cluster.scan(table), 5000)
    wait_until(lambda: path.read_bytes() == good, "the copy is replaced")


def test_fsck_finds_each_kind_of_fault_and_repairs_it(own_cluster, table, large_csv):
    own_cluster.run("publish", table, large_csv, "--shard-by", "a")
    own_cluster.run("status", "--wait", 60)
    assert own_cluster.json("fsck")["faults"] == []
    copies = copies_of(own_cluster, table)
    flip_bit(copies[0][0], 100)
    report = own_cluster.run("fsck", status=1)
    assert copies[0][0].stem in report.stdout.decode() and "--repair" in report.stderr

    flip_bit(copies[1][1], -20)
    copies[2][0].unlink()
    copies[3][1].write_bytes(b"short")
    [manifest] = (copies[0][0].parents[2] / "manifests").iterdir()
    good = manifest.read_bytes()
    flip_bit(manifest, 50)
    assert own_cluster.json("fsck", "--repair")["healthy"]
    assert_ids(assert_placed(own_cluster, table), 5000)
    assert manifest.read_bytes() == good


def test_two_copies_damaged_in_different_places_mend_each_other(own_cluster, table, tmp_path):
    chance = random.Random(1)
    rows = tmp_path / "rows.csv"  # One block, too random to shrink.
    rows.write_text("a\n" + "".join(f"x{chance.randbytes(50).hex()}\n" for _ in range(40_000)))
    own_cluster.run("publish", table, rows, "--shard-by", "a", "--buckets", 1)
    [(first, second)] = copies_of(own_cluster, table)
    good = first.read_bytes()
    assert len(good) > (2 << 20) + 200_000
    flip_bit(first, 100)
    flip_bit(second, (2 << 20) + 100)
    own_cluster.run("fsck", "--repair")
    assert first.read_bytes() == second.read_bytes() == good


def test_what_cannot_be_repaired_is_named_and_kept(tmp_path, rows_csv):
    with running_cluster(tmp_path / "home", nodes=2) as cluster:
        cluster.run("publish", "t", rows_csv, "--shard-by", "a", "--buckets", 1)
        [paths] = copies_of(cluster, "t")
        for path in paths:
            flip_bit(path, 100)
        report = json.loads(cluster.run("fsck", "--repair", "--json", status=1).stdout)
        assert [paths[0].stem in fault["message"] for fault in report["faults"]] == [True, True]
        assert report["under_replicated"] == 1
        flip_bit(paths[0], 100)
        cluster.run("fsck", "--repair")
        assert_ids(assert_placed(cluster, "t"), 5000)


def test_the_scrub_finds_damage_that_no_one_reads(tmp_path, large_csv):
    with running_cluster(tmp_path / "home", nodes=2, settings="scrub-interval-s = 2\n") as cluster:
        cluster.run("publish", "t", large_csv, "--shard-by", "a")
        copies = copies_of(cluster, "t")
        victims = [copies[0][0], copies[1][1], *(copies[0][0].parents[2] / "commits").iterdir()]
        good = [path.read_bytes() for path in victims]
        for path in victims:
            flip_bit(path, 30)
        wait_until(lambda: [path.read_bytes() for path in victims] == good, "all is mended")


def test_a_dead_nodes_copies_are_made_again_after_the_grace_period(tmp_path, large_csv):
    with running_cluster(tmp_path / "home", settings=QUICK) as cluster:
        cluster.run("publish", "t", large_csv, "--shard-by", "a,b")
        with cluster.without("node1"):
            assert cluster.json("status")["under_replicated"] > 0
            wait_until(lambda: cluster.json("status")["under_replicated"] == 0, "it is replaced")
            cluster.kill("node2")
            assert_ids(cluster.scan("t"), 5000)
        settled(cluster, "t")


def test_within_the_grace_period_only_fsck_makes_copies(own_cluster, table, large_csv):
    own_cluster.run("publish", table, large_csv, "--shard-by", "a,b")
    own_cluster.run("node", "stop", "node4")
    try:
        for _ in range(2):
            report = json.loads(own_cluster.run("fsck", "--json", status=1).stdout)
            assert report["under_replicated"] > 0
        report = json.loads(own_cluster.run("fsck", "--repair", "--json", status=1).stdout)
        assert report["under_replicated"] == 0
    finally:
        own_cluster.run("up")
    settled(own_cluster, table)
