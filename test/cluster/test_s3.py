"""Publishing from, exporting to and importing from a real S3-compatible server."""

import gzip
import hashlib
import io
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from harness import HH, assert_ids, free_ports, write_rows
from object_store import BUCKET, SECRET, in_front_of, running_store

MIB = 1 << 20


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with running_store(tmp_path_factory.mktemp("store")) as running:
        yield running


@pytest.fixture(autouse=True)
def account(cluster, store, monkeypatch):
    for variables in (os.environ, cluster.env):
        for name in [name for name in variables if name.startswith("AWS_")]:
            monkeypatch.delitem(variables, name)
        for name, value in store.env.items():
            monkeypatch.setitem(variables, name, value)


@pytest.fixture(scope="module")
def big_csv(tmp_path_factory):
    """100,000 rows in about 25 MB, which is many of the blocks in which an object is read."""
    return write_rows(tmp_path_factory.mktemp("big") / "big.csv", 100_000, padding=200).read_bytes()


def ids(*numbers):
    return "".join(f"{line}\n" for line in ("id", *numbers)).encode()


def parquet(rows, **options):
    file = io.BytesIO()
    pq.write_table(rows, file, **options)
    return file.getvalue()


def published_ids(cluster, table, *urls):
    cluster.run("publish", table, *urls, "--overwrite")
    return cluster.scan(table)["id"].sort().to_pylist()


def bytes_asked(request):
    first, last = request.headers.get("Range", "bytes=1-0").removeprefix("bytes=").split("-")
    return int(last) + 1 - int(first)


@pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz", "rows.parquet"])
def test_a_large_object_gives_what_the_local_file_does(
    cluster, store, table, big_csv, name, tmp_path
):
    content = big_csv
    if name.endswith(".gz"):
        content = gzip.compress(big_csv, 0)
    if name.endswith(".parquet"):
        rows = pa.csv.read_csv(io.BytesIO(big_csv))
        content = parquet(rows, compression="none", row_group_size=40_000)
    url = store.put(f"{table}/{name}", content)
    (tmp_path / name).write_bytes(content)
    cluster.run("publish", f"{table}_local", tmp_path / name, "--shard-by", "a,b")

    asked = []
    with in_front_of(store, lambda request: asked.append(bytes_asked(request))) as front:
        cluster.run("publish", table, url, "--shard-by", "a,b", "--id", "once", env=front)
    assert cluster.scan(table).sort_by("id") == cluster.scan(f"{table}_local").sort_by("id")
    assert len(content) <= sum(asked) < 3 * len(content)
    assert len(asked) < 4 * len(content) / MIB
    assert cluster.json("publish", table, tmp_path / name, "--id", "once")["already_published"]


def test_a_large_object_needs_no_room_on_the_disk(cluster, store, table, big_csv):
    url = store.put(f"{table}.csv", big_csv)
    cluster.run("publish", table, url, env={"TMPDIR": "/dev/null"})
    assert_ids(cluster.scan(table), 100_000)


def test_a_folder_is_read_as_spark_left_it(cluster, store, table):
    for day, number in (("2024-01-30", 1), ("2024-01-31", 2)):
        store.put(f"{table}/day={day}/part-0.parquet", parquet(pa.table({"id": [number]})))
        store.put(f"{table}/day={day}_$folder$", b"")
    for name in ("_SUCCESS", "_temporary/0/part-1.csv", ".part-0.crc"):
        store.put(f"{table}/{name}", ids(9))
    store.put(f"{table}_other/part-0.csv", ids(9))
    store.files.create_dir(f"{BUCKET}/{table}/day=2024-02-01")
    for url in (f"s3://{BUCKET}/{table}", f"s3a://{BUCKET}/{table}/", f"s3://{BUCKET}/{table}/d*"):
        cluster.run("publish", table, url, "--overwrite")
        assert cluster.sql(f"select id, day from {table} order by id") == [
            (1, "2024-01-30"),
            (2, "2024-01-31"),
        ]


def test_globs_match_as_in_a_shell(cluster, store, table, tmp_path):
    names = ["a/1.csv", "a/2.csv", "a/deep/3.csv", "b[x]/4.csv", "b[x]/1.csv", "a/.5.csv", "6.csv"]
    for number, name in enumerate(names):
        store.put(f"{table}/{name}", ids(number))
    (tmp_path / "7.csv").write_bytes(ids(7))
    for pattern, wanted in {
        "*.csv": [6],
        "*/*.csv": [0, 1, 3, 4],
        "*/1.csv": [0, 4],
        "*/deep/3.csv": [2],
        "a/[2-9].csv": [1],
        "?/": [0, 1, 2],
        "b[x]": [3, 4],
        "b[x]/4.csv": [3],
    }.items():
        assert published_ids(cluster, table, f"s3://{BUCKET}/{table}/{pattern}") == wanted, pattern
    both = [f"s3://{BUCKET}/{table}/6.csv", tmp_path / "7.csv"]
    assert published_ids(cluster, table, *both) == [6, 7]


@pytest.mark.parametrize("name", ["a b+c.csv", "50%25.csv", "größe#1.csv", "why?.csv", "a:b@c&d"])
def test_a_key_is_taken_as_it_is(cluster, store, name):
    url = store.put(f"odd/{name}/{name}", ids(1))
    assert published_ids(cluster, "odd_keys", url, url.rpartition("/")[0]) == [1, 1]


def test_python_takes_the_same_urls(db, store, table):
    assert db.publish(table, store.put(f"{table}.csv", ids(1, 2, 3))).rows == 3


@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_another_formats_table_is_refused_however_it_is_named(cluster, store, table, log, kind):
    store.put(f"{table}/{log}", b"{}")
    store.put(f"{table}/data/0.parquet", parquet(pa.table({"id": [1]})))
    for named in ("", "data", "data/0.parquet", "data/*.parquet"):
        url = f"s3://{BUCKET}/{table}/{named}"
        assert f"{kind} table" in cluster.run("publish", table, url, status=1).stderr


def test_an_object_that_is_replaced_meanwhile_is_not_published(cluster, store, table, big_csv):
    url = store.put(f"{table}.csv", big_csv)
    once = threading.Lock()

    def replace(request):
        is_later_block = not request.headers.get("Range", "bytes=0-").startswith("bytes=0-")
        if is_later_block and once.acquire(blocking=False):
            store.put(f"{table}.csv", big_csv.replace(b"item", b"meti"))

    with in_front_of(store, replace) as front:
        refused = cluster.run("publish", table, url, env=front, status=1)
    assert "changed while it was being read" in refused.stderr
    assert table not in "".join(cluster.tables())


def test_a_busy_server_is_asked_again(cluster, store, table):
    url = store.put(f"{table}.csv", ids(1))
    statuses = [None, 503, None, 500]
    with in_front_of(store, lambda _: statuses.pop() if statuses else None) as front:
        assert cluster.json("publish", table, url, env=front)["rows"] == 1
    assert statuses == []


def test_reading_an_object_needs_no_right_to_list(cluster, store, table):
    url = store.put(f"{table}/0.parquet", parquet(pa.table({"id": [1]})))
    with in_front_of(store, lambda request: 403 * ("list-type" in request.path)) as front:
        assert cluster.json("publish", table, url, env=front)["rows"] == 1


@pytest.mark.parametrize("command", ["publish", "import", "export"])
@pytest.mark.parametrize(
    ("url", "changes", "cause"),
    [
        ("s3://missing/a", {}, "bucket does not exist"),
        (f"s3://{BUCKET}/a", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "signature"),
        (f"s3://{BUCKET}/a", {"AWS_ACCESS_KEY_ID": "wrong"}, "Access Key Id"),
        (f"s3://key:{SECRET}@{BUCKET}/a", {}, "AWS_SECRET_ACCESS_KEY"),
        (f"s3://{BUCKET}/a?secret_key={SECRET}", {}, "AWS_ENDPOINT_URL"),
        ("s3:///a", {}, "s3://BUCKET/KEY"),
    ],
)
def test_a_failure_names_its_cause(cluster, store, command, url, changes, cause):
    cluster.run("publish", "for_failures", "-", stdin=ids(1))
    message = cluster.run(command, "for_failures", url, env=changes, status=1).stderr
    assert cause in message
    assert SECRET not in message
    assert len(message.splitlines()) == 1


def test_what_is_missing_is_named(cluster, store):
    url = f"s3://{BUCKET}/nothing"
    assert f"there is no file '{url}'" in cluster.run("publish", "t", url, status=1).stderr
    assert f"{url} has no SHA256SUMS" in cluster.run("import", "t", url, status=1).stderr
    nowhere = f"http://127.0.0.1:{free_ports(1)[0]}"
    silent = cluster.run("export", "t", url, env={"AWS_ENDPOINT_URL": nowhere}, status=1)
    assert f"at {nowhere}" in silent.stderr


def test_a_certificate_is_verified(cluster, table, tmp_path):
    with running_store(tmp_path, tls=True) as secure:
        url = secure.put("a.csv", ids(1))
        refused = cluster.run("import", table, url, env=secure.env, status=1)
        assert "certificate" in refused.stderr
        for name in ("AWS_CA_BUNDLE", "SSL_CERT_FILE"):
            cluster.run("publish", table, url, env=secure.env | {name: str(secure.ca_file)})
    assert cluster.scan(table).num_rows == 2


def test_exports_come_back_whole(cluster, store, table, large_csv, tmp_path):
    cluster.run("publish", table, large_csv, "--shard-by", "a,b")
    full, later = f"s3://{BUCKET}/{table}/full", f"s3://{BUCKET}/{table}/later/"
    event = cluster.json("export", table, full)["event"]
    cluster.run("export", table, tmp_path / "local")
    local = {
        str(path.relative_to(tmp_path / "local")): path.read_bytes()
        for path in (tmp_path / "local").rglob("*")
        if path.is_file()
    }
    assert store.objects(f"{table}/full") == local
    assert_ids(pq.read_table(f"{BUCKET}/{table}/full/parts", filesystem=store.files), 5000)

    cluster.run("delete", table, "--where", "id >= 4000")
    cluster.run("export", table, later, "--since", event)
    for name, first in (("remote", full), ("mixed", tmp_path / "local")):
        cluster.run("import", f"{table}_{name}", first, later)
        assert cluster.scan(f"{table}_{name}").sort_by("id") == cluster.scan(table).sort_by("id")


def test_a_part_may_take_several_uploads(cluster, store, table):
    noise = pa.table({"id": range(30), "noise": [os.urandom(MIB) for _ in range(30)]})
    cluster.run("publish", table, "-", "--replicas", 1, stdin=parquet(noise))
    cluster.run("compact", table, "--all")
    cluster.run("export", table, f"s3://{BUCKET}/{table}")
    assert max(map(len, store.objects(table).values())) > 10 * MIB  # Arrow's size for an upload.
    cluster.run("import", f"{table}_back", f"s3://{BUCKET}/{table}")
    assert cluster.scan(f"{table}_back").sort_by("id") == cluster.scan(table).sort_by("id")


def test_a_damaged_export_is_not_imported(cluster, store, table, rows_csv):
    cluster.run("publish", table, rows_csv)
    cluster.run("export", table, f"s3://{BUCKET}/{table}")
    name, content = next(item for item in store.objects(table).items() if "parts/" in item[0])
    url = store.put(f"{table}/{name}", content[:-1])
    again = ["import", f"{table}_back", f"s3://{BUCKET}/{table}"]
    assert f"{url} is damaged" in cluster.run(*again, status=1).stderr
    store.files.delete_file(f"{BUCKET}/{table}/{name}")
    assert f"{url} is missing" in cluster.run(*again, status=1).stderr


def test_an_export_overwrites_nothing(cluster, store, table):
    cluster.run("publish", table, "-", stdin=ids(1))
    store.put(f"{table}/deep/notes.txt", b"mine")
    refused = cluster.run("export", table, f"s3://{BUCKET}/{table}", status=1)
    assert "is not empty: it has 'deep/notes.txt'" in refused.stderr
    assert store.objects(table) == {"deep/notes.txt": b"mine"}


def test_an_export_that_fails_can_be_run_again(cluster, store, table, large_csv):
    cluster.run("publish", table, large_csv, "--shard-by", "a")
    export = ["export", table, f"s3://{BUCKET}/{table}"]
    with in_front_of(store, lambda request: 403 * ("table.json" in request.path)) as front:
        assert "cannot write" in cluster.run(*export, env=front, status=1).stderr
    assert store.objects(table) == {}
    cluster.run(*export)


def test_an_export_that_is_killed_is_not_taken_for_whole(cluster, store, table):
    cluster.run("publish", table, "-", stdin=ids(1))
    url = f"s3://{BUCKET}/{table}"

    def kill(request):
        if request.path.endswith("SHA256SUMS"):
            export.kill()
            return 500
        return None

    with in_front_of(store, kill) as front:
        export = subprocess.Popen([HH, "export", table, url], env=cluster.env | front)
        assert export.wait() < 0
    assert "not a whole one" in cluster.run("import", "t", url, status=1).stderr
    assert "was interrupted there" in cluster.run("export", table, url, status=1).stderr


def test_two_exports_at_once_do_not_mix(cluster, store, table):
    both_have_looked = threading.Barrier(2, timeout=60)

    def wait_for_the_other(request):
        if request.command == "PUT" and "SHA256SUMS.new" in request.path:
            both_have_looked.wait()

    def export(number):
        cluster.run("publish", f"{table}{number}", "-", stdin=ids(number))
        url = f"s3://{BUCKET}/{table}"
        return cluster.run("export", f"{table}{number}", url, env=front, status=None).returncode

    with in_front_of(store, wait_for_the_other) as front, ThreadPoolExecutor() as pool:
        statuses = sorted(pool.map(export, (1, 2)))
    objects = store.objects(table)
    assert statuses == ([0, 1] if objects else [1, 1])
    sums = objects.pop("SHA256SUMS", b"").decode().splitlines()
    assert sums == [f"{hashlib.sha256(objects[n]).hexdigest()}  {n}" for n in sorted(objects)]


@pytest.mark.parametrize(
    "command", [("backup", "s3://lake/a"), ("restore", "s3://lake/a"), ("export", "t", "gs://a/b")]
)
def test_another_url_does_not_become_a_local_folder(cluster, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "name a local folder" in cluster.run(*command, status=1).stderr
    assert list(tmp_path.iterdir()) == []
