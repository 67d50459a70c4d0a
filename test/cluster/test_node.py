"""A node as a process: its secrets, ports, signals and settings."""

import json
import random
import signal
import socket
import stat
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest

import hippos
from harness import NODE, TIMEOUT_S, assert_ids, free_ports, is_running, running_cluster, wait_until


def http(url, method, path, token):
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=10)) as connection:
        headers = {} if token is None else {"Authorization": f"Bearer {token}"}
        connection.request(method, path, "{}" if method == "POST" else None, headers)
        reply = connection.getresponse()
        return reply.status, json.load(reply)


def test_secrets_are_private(cluster):
    for name in ("secret", "token"):
        assert stat.S_IMODE((cluster.home / name).stat().st_mode) == 0o600
    secrets = [(cluster.home / name).read_text().strip() for name in ("secret", "token")]
    for log in cluster.home.glob("*/*.log"):
        assert not any(secret in log.read_text(errors="replace") for secret in secrets)


def test_every_route_needs_the_token(cluster, table, rows_csv):
    cluster.run("publish", table, rows_csv)
    url = cluster.nodes()["node1"]["url"]
    path = f"/v1/tables/{table}"
    routes = [("GET", f"/v1/{name}") for name in ("cluster", "status", "tables")]
    routes += [("GET", path), ("GET", f"{path}/parts"), ("DELETE", path), ("POST", f"{path}/plan")]
    routes += [("POST", "/v1/scan"), ("POST", "/v1/ranges")]
    for token in (None, "", "wrong", cluster.token[:-1], cluster.token + "0"):
        for method, route in routes:
            status, body = http(url, method, route, token)
            assert (status, body["error"]["code"]) == (401, "unauthenticated")
    assert http(url, "GET", path, cluster.token)[1]["rows"] == 5000


def test_clients_report_a_wrong_token(cluster, table, rows_csv):
    for command in (["ls"], ["publish", table, rows_csv], ["sql", "from t"]):
        assert "token" in cluster.run(*command, env={"HH_TOKEN": "no"}, status=1).stderr.lower()
    with cluster.connect(token="no") as db, pytest.raises(hippos.Unauthenticated):
        db.tables()


def send_until_closed(connection, data):
    with suppress(ConnectionError):
        connection.sendall(data)
        while connection.recv(4096):  # Times out, and fails, unless the node closes it.
            pass


@pytest.mark.parametrize("port", ["listen", "http-listen"])
def test_garbage_closes_only_its_own_connection(cluster, table, rows_csv, port):
    before = {name: node["pid"] for name, node in cluster.nodes().items()}
    host, number = cluster.settings("node1")[port].split(":")
    for garbage in (b"\xff" * 100_000, bytes(100_000), random.Random(1).randbytes(100_000)):
        with socket.create_connection((host, int(number)), timeout=20) as connection:
            send_until_closed(connection, garbage)
    cluster.run("publish", table, rows_csv, "--shard-by", "a", "--replicas", 4)
    assert_ids(cluster.scan(table), 5000)
    assert {name: node["pid"] for name, node in cluster.nodes().items()} == before


@pytest.fixture
def pair(tmp_path):
    with running_cluster(tmp_path / "home", nodes=2) as running:
        yield running


def write_config(cluster, folder, **changes):
    port, http_port = free_ports(2)
    settings = {
        "name": "by-hand",
        "data-dir": str(folder / "data"),
        "zookeeper": cluster.settings("node1")["zookeeper"],
        "listen": f"127.0.0.1:{port}",
        "advertise": f"localhost:{port}",
        "http-listen": f"127.0.0.1:{http_port}",
        "http-advertise": f"localhost:{http_port}",
        "secret-file": str(cluster.home / "secret"),
        "admin-token-file": str(cluster.home / "token"),
        "weight": 2,
    } | changes
    path = folder / "node.toml"
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    return path, settings


def test_a_node_started_by_hand_joins_serves_and_stops_on_sigterm(pair, tmp_path, rows_csv):
    config, settings = write_config(pair, tmp_path)
    with pair.start("--config", config, program=NODE) as node:
        wait_until(lambda: pair.nodes().get("by-hand", {}).get("state") == "up", "it has joined")
        url = pair.nodes()["node1"]["url"]
        members = http(url, "GET", "/v1/cluster", pair.token)[1]["nodes"]
        [member] = [each for each in members if each["name"] == "by-hand"]
        assert member["address"] == settings["advertise"]
        assert (member["url"], member["weight"]) == (f"http://{settings['http-advertise']}", 2)

        env = {"HH_URL": member["url"], "HH_TOKEN": pair.token, "HH_HOME": str(tmp_path / "none")}
        pair.run("publish", "t", rows_csv, "--shard-by", "a", "--replicas", 3, env=env)
        assert len(list(tmp_path.glob("data/**/*.parquet"))) == len(pair.json("parts", "t"))
        assert pair.run("sql", "select count(id) n from t", env=env).stdout == b"n\n5000\n"

        node.send_signal(signal.SIGTERM)
        node.communicate(timeout=TIMEOUT_S)
        assert node.returncode == 0
    wait_until(lambda: pair.nodes()["by-hand"]["state"] == "down", "it is seen to be down")
    assert_ids(pair.scan("t"), 5000)


def test_one_process_per_data_folder(cluster, tmp_path):
    data = cluster.home / "node1" / "data"
    config, _ = write_config(cluster, tmp_path, **{"name": "node1", "data-dir": str(data)})
    before = cluster.nodes()["node1"]
    result = subprocess.run([NODE, "--config", config], capture_output=True, text=True, timeout=30)
    assert result.returncode == 1
    assert str(data) in result.stderr
    after = cluster.nodes()["node1"]
    assert (after["state"], after["pid"], after["url"]) == ("up", before["pid"], before["url"])


def test_stop_start_down_and_up(pair, rows_csv):
    pair.run("publish", "t", rows_csv, "--shard-by", "a")
    pair.run("node", "stop", "node1")
    assert pair.nodes()["node1"]["state"] == "down"
    pair.run("status", "--wait", 1, status=1)
    assert_ids(pair.scan("t"), 5000)
    pair.run("node", "start", "node1")
    pair.run("status", "--wait", 30)

    pids = [node["pid"] for node in pair.nodes().values()]
    pair.run("down")
    assert not any(map(is_running, pids))
    assert "hh up" in pair.run("ls", status=1).stderr
    pair.run("up")
    assert_ids(pair.scan("t"), 5000)


def test_a_new_node_cannot_take_the_name_of_one_that_runs(cluster, tmp_path):
    config, _ = write_config(cluster, tmp_path, name="node2")
    before = cluster.nodes()["node2"]
    result = subprocess.run([NODE, "--config", config], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and "its own name" in result.stderr
    assert not (tmp_path / "data/identity").exists()
    assert cluster.nodes()["node2"]["url"] == before["url"]
