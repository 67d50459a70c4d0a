"""What a new user gets wrong, and what `hh` then says."""

import json
import signal
import socket

import pytest

from harness import NODE, Cluster, assert_ids, free_ports, is_running, running_cluster, wait_until


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("pubilsh t f", "'pubilsh' is not a command; did you mean publish?"),
        ("nonsense", "'nonsense' is not a command\n"),
        ("start", "did you mean up?"),
        ("--stats scan t", "--stats goes after the command"),
        ("scan t --output t.json", "hh writes no .json file"),
        ("scan t --output t.csv.gz", "hh writes no .gz file"),
        ("sql from --output t.XLSX", "hh writes no .xlsx file"),
        ("node lst", "`hh node` takes one of: add, remove, stop, start"),
        ("publish t f --shardby a", "has no flag '--shardby'; did you mean --shard-by?"),
        ("delete t --wher=x", "has no flag '--wher'; did you mean --where?"),
        ("scan t --where a = 1", "'=' is one argument too many; put a value that holds spaces in"),
        ("sql select a from t", "put a value that holds spaces in quotes\nSee `hh sql --help`"),
        ("publish sales.csv", "FILE is required, as in\n  hh publish sales sales.csv --shard-by"),
        ("drop t --if-version latest", "--if-version"),
        ("drop t --ifversion 3", "did you mean --if-version?"),
        ("completion csh", "bash, zsh or fish"),
    ],
)
def test_wrong_usage(tmp_path, monkeypatch, words, reason):
    monkeypatch.chdir(tmp_path)
    result = Cluster(tmp_path).run(*words.split(), status=2)
    assert reason in result.stderr
    assert result.stdout == b""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "words",
    [
        "user add --from",
        "meta set t --schema",
        "peer add other https://127.0.0.1:1 --ca-file",
        "ingest create t --topic events --table t --settings",
    ],
)
def test_a_flag_names_the_file_that_it_misses(cluster, words):
    refused = cluster.run(*words.split(), "missing.txt", status=1)
    assert f"{words.split()[-1]}: there is no file 'missing.txt'" in refused.stderr


def test_json_may_stand_before_the_command(cluster):
    assert json.loads(cluster.run("--json", "whoami").stdout) == cluster.json("whoami")


def test_another_type_for_a_column_has_a_remedy(cluster, table):
    cluster.run("publish", table, "-", stdin=b"a\n1.5\n")
    again = ["publish", table, "-", "--types", "a=decimal(9,2)"]
    assert "--overwrite" in cluster.run(*again, stdin=b"a\n1.5\n", status=1).stderr
    cluster.run(*again, "--overwrite", stdin=b"a\n1.5\n")


def test_a_file_in_the_tables_place(cluster, rows_csv, monkeypatch):
    monkeypatch.chdir(rows_csv.parent)
    refused = cluster.run("publish", "rows.csv", "rows.csv", status=1)
    assert "'rows.csv' was taken as the table's name, which goes before the files" in refused.stderr


def test_a_column_with_a_space_needs_quotes(cluster, table):
    cluster.run("publish", table, "-", stdin=b"Trip ID,km\n1,2\n")
    refused = cluster.run("scan", table, "--where", "Trip ID = 1", status=1)
    assert 'a name with spaces in "double quotes"' in refused.stderr


def test_a_stopped_cluster_and_its_taken_ports(tmp_path, rows_csv):
    with running_cluster(tmp_path, nodes=2) as cluster:
        cluster.run("publish", "t", rows_csv)
        settings = cluster.settings("node1")
        cluster.run("down")
        for words in (["ls"], ["scan", "t"], ["publish", "t", rows_csv], ["sql", "from t"]):
            [line] = cluster.run(*words, status=1).stderr.splitlines()
            assert "no node answers" in line
            assert "`hh up`" in line

        ports = [int(settings[key].rpartition(":")[2]) for key in ("http-listen", "zookeeper")]
        with socket.create_server(("127.0.0.1", ports[0])):
            with cluster.start("--config", tmp_path / "node1/node.toml", program=NODE) as node:
                said = b"".join(node.communicate(timeout=60)).decode()
            assert f"127.0.0.1:{ports[0]}" in said
            assert "in use" in said
            with socket.create_server(("127.0.0.1", ports[1])):
                cluster.run("up")
                assert_ids(cluster.scan("t"), 5000)


@pytest.mark.parametrize(
    ("ports", "cause"),
    [
        *((text, "not a range") for text in ("20000", "0-9", "30-20", "1-65536", "a-b")),
        ("{0}-{0}", "too few ports"),
    ],
)
def test_a_range_of_ports_must_do(tmp_path, ports, cause):
    ports = {"HH_PORTS": ports.format(*free_ports(1))}
    assert cause in Cluster(tmp_path).run("up", env=ports, status=1).stderr


def test_the_ports_are_from_the_range(cluster):
    first, last = map(int, cluster.env["HH_PORTS"].split("-"))
    for key in ("listen", "http-listen", "zookeeper"):
        assert first <= int(cluster.settings("node1")[key].rpartition(":")[2]) <= last


@pytest.mark.parametrize("started", ["zookeeper", "node1"])
@pytest.mark.parametrize("then", ["up", "down"])
def test_ctrl_c_during_up(tmp_path, started, then):
    cluster = Cluster(tmp_path)
    try:
        with cluster.start("up", "--nodes", 2) as starting:
            wait_until((tmp_path / started / "process").exists, f"{started} starts")
            starting.send_signal(signal.SIGINT)
            starting.wait(30)
        pid = cluster.pid(started)
        cluster.run(then)
        assert is_running(pid) == (then == "up")
        if then == "up":
            assert len(cluster.json("status", "--wait", 30)["nodes"]) == 2
    finally:
        cluster.run("down")
