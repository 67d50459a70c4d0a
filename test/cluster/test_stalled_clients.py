"""Clients that are idle, frozen or interrupted hold nothing up for good."""

import json
import signal
import socket
import sys
import urllib.request
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from harness import assert_ids, running_cluster, wait_until
from routes import RefusedError, Routes

READER = """
import sys, hippos
scan = hippos.connect().table(sys.argv[1]).scan()
print("holding", flush=True)
sys.stdin.readline()
print(scan.to_arrow().num_rows, flush=True)
"""


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    home = tmp_path_factory.mktemp("strict") / "home"
    with running_cluster(home, 2, "client-timeout-s = 2\n") as running:
        yield running


def test_idle_connections_keep_no_one_out(strict):
    url = strict.nodes()["node1"]["url"]
    address = urlsplit(url)
    with ExitStack() as stack:
        for number in range(600):
            idle = stack.enter_context(socket.create_connection((address.hostname, address.port)))
            idle.sendall(b"GET /hea" * (number % 2))
        with urllib.request.urlopen(f"{url}/health") as reply:
            assert json.load(reply) == {"alive": True}
        assert strict.run("ls", env={"HH_URL": url}, status=None).returncode == 0


def test_a_body_of_a_million_objects_is_answered(strict):
    """In quadratic time, this would take over a quarter of an hour."""
    with pytest.raises(RefusedError, match="over 4,096 entries"):
        Routes(strict).post("/tables/none/alter", changes=[{}] * 1_000_000)


def erase(cluster, table):
    return cluster.run("vacuum", table, "--retain", 0, "--json", status=None)


def test_a_frozen_reader_loses_its_hold_and_a_live_one_keeps_it(strict, table, rows_csv):
    strict.run("publish", table, rows_csv)
    with strict.start("-c", READER, table, program=sys.executable) as reader:
        assert reader.stdout.readline() == b"holding\n"
        strict.run("delete", table, "--where", "true")
        held = strict.files()
        said = strict.run("vacuum", table, "--retain", 0, status=1).stdout.decode()
        assert "files are left; removed 0 parts so far, and freed 0 B" in said
        # Each try waits 3 s, so these outlast a hold that was not renewed.
        for _ in range(2):
            [report] = json.loads(erase(strict, table).stdout)["tables"]
            assert (report["parts_removed"], report["bytes_freed"]) == (0, 0)
        assert strict.files() == held

        reader.send_signal(signal.SIGSTOP)
        wait_until(lambda: erase(strict, table).returncode == 0, "the rows are erased")
        assert strict.files() == set()
        reader.send_signal(signal.SIGCONT)
        out, err = reader.communicate(b"\n")
        assert (out, b"NotFound" in err) == (b"", True), err


def test_an_interrupted_export_starts_again(strict, table, rows_csv, tmp_path):
    strict.run("publish", table, rows_csv, "--shard-by", "a", "--replicas", 1)
    folder = tmp_path / "out"
    with strict.without(strict.json("parts", table)[0]["copies"][0]["node"]):
        strict.run("export", table, folder, status=1)
    assert (folder / "parts").is_dir()
    for stranger in (folder / "notes.txt", folder / "parts/mine.parquet"):
        stranger.write_text("keep")
        assert "not empty" in strict.run("export", table, folder, status=1).stderr
        assert stranger.read_text() == "keep"
        stranger.unlink()

    strict.run("export", table, folder)
    assert "not empty" in strict.run("export", table, folder, status=1).stderr
    strict.run("import", f"{table}_back", folder)
    assert_ids(strict.scan(f"{table}_back"), 5000)
