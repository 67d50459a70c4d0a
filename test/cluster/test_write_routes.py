"""Writing Arrow rows over HTTP."""

import base64

import pyarrow as pa
import pytest

from harness import assert_ids, assert_placed, wait_until
from routes import RefusedError, Routes, as_stream

COLUMNS = [{"name": "id", "type": "int64"}, {"name": "tag", "type": "string"}]


def rows(first, count):
    ids = range(first, first + count)
    return pa.table({"id": pa.array(ids, pa.int64()), "tag": [f"t{i % 37}" for i in ids]})


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


def test_only_the_attempts_named_are_committed(cluster, api, table):
    transaction = api.open(table, columns=COLUMNS, shard_by=["id", "tag"])
    unfinished = api.post(f"{transaction}/attempts", slice=0)["attempt"]
    api.attempt(transaction, rows(0, 500))
    twin = api.attempt(transaction, rows(0, 500))
    api.send("POST", f"/attempts/{unfinished}/rows", as_stream(rows(0, 9)))
    second = api.attempt(transaction, rows(500, 500), slice=7)
    outcome = api.post(f"{transaction}/commit", attempts=[twin, second])
    assert (outcome["rows"], outcome["created"]) == (1000, True)
    assert_ids(assert_placed(cluster, table), 1000)
    files = cluster.files(f"node*/data/tables/*/parts/{transaction[-32:]}/*")
    assert len(files) == 2 * outcome["parts"]


def test_a_commit_refuses_a_slice_twice_or_unfinished(cluster, api, table):
    transaction = api.open(table, columns=COLUMNS)
    twins = [api.attempt(transaction, rows(0, 5)) for _ in range(2)]
    with pytest.raises(RefusedError, match="slice 0 twice"):
        api.post(f"{transaction}/commit", attempts=twins)
    transaction = api.open(table, columns=COLUMNS)
    running = api.post(f"{transaction}/attempts", slice=0)["attempt"]
    with pytest.raises(RefusedError, match="not finished"):
        api.post(f"{transaction}/commit", attempts=[running])
    assert f"default.{table}" not in cluster.tables()


def test_finishing_checks_the_row_count(api, table):
    transaction = api.open(table, columns=COLUMNS, shard_by=["id"])
    attempt = api.post(f"{transaction}/attempts", slice=0)["attempt"]
    for _ in range(2):
        api.send("POST", f"/attempts/{attempt}/rows", as_stream(rows(0, 5)))
    for _ in range(2):
        with pytest.raises(RefusedError, match=r"5 rows were sent but 10|has ended"):
            api.post(f"{transaction}/attempts/{attempt}/finish", rows=5)
    api.send("DELETE", transaction)


def test_modes(cluster, api, table):
    with pytest.raises(RefusedError, match=r"not_found.*columns"):
        api.open(table)
    api.write(table, rows(100, 10), columns=COLUMNS, mode="create", shard_by=["tag"])
    with pytest.raises(RefusedError, match=r"conflict.*already exists"):
        api.open(table, columns=COLUMNS, mode="create")
    with pytest.raises(RefusedError, match="invalid"):
        api.open(table, shard_by=["id"])

    overwrite = api.open(table, mode="overwrite")
    attempt = api.attempt(overwrite, rows(0, 7))
    api.write(table, rows(200, 10))
    assert api.post(f"{overwrite}/commit", attempts=[attempt])["version"] == 3
    assert_ids(cluster.scan(table), 7)
    assert cluster.tables()[f"default.{table}"] == 7
    assert cluster.scan(table, "--version", 2).num_rows == 20


def test_hh_publish_overwrites(cluster, table, rows_csv):
    for _ in range(2):
        cluster.run("publish", table, rows_csv, "--shard-by", "a")
    assert b"overwrote" in cluster.run("publish", table, rows_csv, "--overwrite").stdout
    assert_ids(cluster.scan(table), 5000)


def test_an_id_is_used_once(cluster, api, table):
    api.write(table, rows(0, 3), columns=COLUMNS)
    racing = [api.open(table, id="job") for _ in range(4)]

    def commit(index, batch, digest):
        attempts = [api.attempt(racing[index], batch)]
        return api.post(f"{racing[index]}/commit", attempts=attempts, id="job", digest=digest)

    for index, digest in enumerate(["d", "d", "of another client"]):
        outcome = commit(index, rows(3, 4), digest)
        assert (outcome["version"], outcome["repeated"]) == (2, index > 0)
    with pytest.raises(RefusedError, match=r"invalid.*other rows"):
        commit(3, rows(4, 4), "other")
    assert api.post(f"/tables/{table}/transactions", id="job")["earlier"]["digest"] == "d"
    assert_ids(cluster.scan(table), 7)


def test_an_abort_removes_the_files(cluster, api, table):
    transaction = api.open(table, columns=COLUMNS, shard_by=["id"])
    api.attempt(transaction, rows(0, 100))
    pattern = f"node*/data/tables/*/parts/{transaction[-32:]}/*.parquet"
    assert cluster.files(pattern)
    api.post(f"{transaction}/heartbeat")
    api.send("DELETE", transaction)
    wait_until(lambda: not cluster.files(pattern), "the files are gone")
    with pytest.raises(RefusedError, match="has ended"):
        api.post(f"{transaction}/heartbeat")


def test_a_sample_gives_pins_that_another_table_can_share(api, table):
    tags = pa.table({"tag": ["hot"] * 3000 + [f"t{i % 900}" for i in range(9000)]})
    layout = {"columns": COLUMNS, "shard_by": ["tag"], "buckets": [4]}
    with pytest.raises(RefusedError, match="sample"):
        api.open(table, **layout, sharding="frequency")
    sample = base64.b64encode(as_stream(tags)).decode()
    api.write(table, rows(0, 5), **layout, sharding="frequency", sample=sample)
    api.write(table + "_2", rows(0, 5), **layout, shard_like={"tag": f"{table}.tag"})
    [key], [shared] = (api.send("GET", f"/tables/{name}")["keys"] for name in (table, table + "_2"))
    assert key["pin_list"] == shared["pin_list"] != []
    assert key["encoding"] == "string"


GOOD = as_stream(rows(0, 1000))
NOT_UTF8 = pa.array([b"\xff"]).view(pa.string())


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"", "Arrow IPC"),
        (b"id,tag\n1,a\n", "Arrow IPC"),
        (GOOD[: len(GOOD) // 2], "Arrow IPC"),
        (GOOD + GOOD, "follow the end"),
        (as_stream(rows(0, 1000), compression="zstd"), "uncompressed"),
        (as_stream(rows(0, 1).select(["id"])), "1 columns, not 2"),
        (as_stream(rows(0, 1).select(["tag", "id"])), "column 1 .* must be 'id'"),
        (as_stream(pa.table({"id": [1.0], "tag": ["a"]})), "int64, not"),
        (as_stream(pa.table({"id": [1], "tag": NOT_UTF8})), "'tag' has a bad value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_rows_are_refused(api, body, complaint):
    transaction = api.open("bad_rows", columns=COLUMNS, shard_by=["id"])
    attempt = api.post(f"{transaction}/attempts", slice=0)["attempt"]
    with pytest.raises(RefusedError, match=f"invalid.*{complaint}"):
        api.send("POST", f"/attempts/{attempt}/rows", body)
    api.post(f"{transaction}/attempts/{attempt}/finish", rows=0)
    api.send("DELETE", transaction)
