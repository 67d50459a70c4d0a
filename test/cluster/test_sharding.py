import pytest

from harness import assert_ids, assert_placed, stats_of


@pytest.mark.parametrize(
    ("flags", "replicas"),
    [
        ([], 2),
        (["--shard-by", "a"], 2),
        (["--shard-by", "a", "--replicas", "1"], 1),
        (["--shard-by", "a,b"], 2),
        (["--shard-by", "a,b", "--replicas", "4", "--buckets", "2,8"], 4),
        (["--shard-by", "a,b,c"], 3),
        (["--shard-by", "a,b,c,d", "--buckets", "2"], 4),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else None,
)
def test_copies_and_locality_on_disk(cluster, table, large_csv, flags, replicas):
    for command in (["publish", table, large_csv, *flags], ["compact", table]):
        cluster.run(*command)
        assert cluster.json("describe", table)["replicas"] == replicas
        on_disk = assert_placed(cluster, table)
        assert_ids(on_disk, 5000)
        assert cluster.scan(table).sort_by("id").to_pylist() == on_disk.sort_by("id").to_pylist()


def test_a_large_load_is_on_the_first_key_s_owners_before_it_is_sorted(cluster, table, large_csv):
    cluster.run("publish", table, large_csv, "--shard-by", "a,b")
    assert sorted(part["cell"][0] for part in cluster.json("parts", table)) == list(range(8))
    rows, stats = cluster.scan_with_stats(table, "--by", "a")
    assert_ids(rows, 5000)
    assert (stats["bytes_between_nodes"], len(stats["nodes"])) == (0, 4)


@pytest.fixture(scope="module")
def keyed(cluster, rows_csv):
    cluster.run("publish", "keyed", rows_csv, "--shard-by", "a,b")
    cluster.run("compact", "keyed")
    return cluster.json("describe", "keyed")


@pytest.mark.parametrize(("index", "value"), [(0, 17), (1, "item 42")])
def test_equality_on_a_key_reads_one_bucket_on_its_owner(cluster, keyed, index, value):
    key = keyed["keys"][index]
    where = f"{key['column']} = {value!r}"
    holding = {
        bucket: count
        for bucket in range(key["buckets"])
        for rows in [cluster.scan("keyed", "--by", key["column"], "--bucket", bucket)]
        if (count := rows[key["column"]].to_pylist().count(value))
    }
    [(bucket, count)] = holding.items()
    for command in (["scan", "keyed", "--where", where], ["sql", f"from keyed where {where}"]):
        stats = stats_of(cluster.run(*command, "--stats"))
        assert stats["rows"] == count
        assert stats["nodes"] == [key["owners"][bucket]]
        assert (stats["parts_read"], stats["parts_total"]) == (1, key["buckets"])
        assert stats["bytes_between_nodes"] == 0


@pytest.mark.parametrize("key", ["a", "b"])
def test_a_full_scan_by_a_key_moves_nothing_between_nodes(cluster, keyed, key):
    rows, stats = cluster.scan_with_stats("keyed", "--by", key)
    assert_ids(rows, 5000)
    assert (stats["bytes_between_nodes"], len(stats["nodes"])) == (0, 4)
    assert stats["parts_read"] == stats["parts_total"]


def test_a_node_that_lacks_parts_fetches_them_and_says_so(cluster, keyed):
    """Shows that bytes_between_nodes can be other than 0."""
    from hippos.plan import Partition, ReadStats, plan_read
    from hippos.scan import read_partition

    with cluster.connect() as db:
        plan = plan_read(db._nodes, "keyed", {})
        parts = [part for partition in plan.partitions for part in partition.parts]
        stats = ReadStats()
        batches = read_partition(db._nodes, plan, Partition(parts, plan.partitions[0].urls), stats)
        assert sum(batch.num_rows for batch in batches) == 5000
    assert len(stats.nodes) == 1
    assert stats.bytes_between_nodes > 0


def test_frequency_sharding_evens_out_skew_and_can_be_shared(cluster, tmp_path):
    # Eight heavy values, which plain hashing does not spread evenly over eight buckets.
    values = [value for value in range(8) for _ in range(1000)] + list(range(100, 900))
    path = tmp_path / "skew.csv"
    path.write_text("id,k\n" + "".join(f"{i},{k}\n" for i, k in enumerate(values)))
    layout = ["--shard-by", "k", "--buckets", 8]
    cluster.run("publish", "hashed", path, *layout)
    cluster.run("publish", "pinned", path, *layout, "--sharding", "frequency")
    cluster.run("publish", "alike", path, "--shard-by", "k", "--shard-like", "k=pinned.k")
    hashed, pinned, alike = (
        cluster.json("describe", name)["keys"][0] for name in ("hashed", "pinned", "alike")
    )
    assert max(pinned["rows"]) < 1300 < 2000 < max(hashed["rows"])
    assert alike == pinned | {"bytes": alike["bytes"]}
    assert_ids(assert_placed(cluster, "alike"), len(values))
    rows, stats = cluster.scan_with_stats("alike", "--where", "k = 3")
    assert (rows.num_rows, len(stats["nodes"])) == (1000, 1)


def test_shard_like_refuses_a_key_that_hashes_differently(cluster, keyed, table, rows_csv):
    flags = ["--shard-by", "b", "--shard-like", "b=keyed.a"]
    assert "string" in cluster.run("publish", table, rows_csv, *flags, status=1).stderr
    assert f"default.{table}" not in cluster.tables()
