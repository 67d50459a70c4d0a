"""ZooKeeper's leader goes, sessions expire, and the whole of it is down."""

import os
import shutil
import signal
import time
from contextlib import suppress

import pyarrow as pa
import pytest
from kazoo.exceptions import NoAuthError, NoNodeError

from begun_work import BegunWork
from by_hand import hand_made_cluster, plain_cluster
from harness import TIMEOUT_S, assert_ids, kill, running_cluster, wait_until, write_rows
from proxies import zookeeper_proxy
from routes import RefusedError, Routes, as_stream, bearer, get, metrics, outcome
from teams import add_team
from traffic import checked_traffic
from zookeeper_client import zookeeper_client


def test_an_ensemble_loses_its_leader_under_load(tmp_path):
    with hand_made_cluster(tmp_path / "home") as cluster:
        cluster.add_zookeepers(3)  # The nodes are quicker to start, and are refused at first.
        for name in ("node1", "node2", "node3"):
            cluster.add_node(name)
        cluster.wait_for_nodes()
        with checked_traffic(cluster, pause_s=0.01) as traffic:
            for _ in range(3):
                wait_until(cluster.leader, "there is a leader")
                leader = cluster.leader()
                cluster.end(leader)
                traffic.wait_for_progress()
                assert cluster.leader() not in (None, leader)
                cluster.launch(leader)
        assert all(process.poll() is None for process in cluster.processes.values())


def test_a_transaction_does_not_outlive_its_session(tmp_path):
    rows = pa.table({"id": range(100)})
    with running_cluster(tmp_path / "home", 3, "session-timeout-ms = 2000\n") as cluster:
        api = Routes(cluster)
        columns = [{"name": "id", "type": "int64"}]
        api.write("t", rows, columns=columns)
        transaction = api.open("t", columns=columns)
        attempt = api.attempt(transaction, rows)
        committed = {part["id"] for part in cluster.json("parts", "t")}
        assert cluster.stored_parts() > committed

        def live():
            return [node["state"] for node in api.send("GET", "/cluster", url=api.urls[1])["nodes"]]

        os.kill(cluster.pid("node1"), signal.SIGSTOP)
        try:
            wait_until(lambda: live() == ["down", "up", "up"], "node1's session has expired")
        finally:
            os.kill(cluster.pid("node1"), signal.SIGCONT)
        wait_until(lambda: live() == ["up"] * 3, "node1 has a new session")
        with pytest.raises(RefusedError, match="lost its lease"):
            api.post(f"{transaction}/commit", attempts=[attempt])
        assert_ids(cluster.scan("t"), 100)
        wait_until(lambda: cluster.stored_parts() == committed, "its files are gone")
        assert api.write("t", rows, columns=columns)["version"] == 2


def test_a_write_that_outlasts_its_transaction_is_not_blamed_on_the_disk(cluster, table):
    api, columns = Routes(cluster), [{"name": "id", "type": "int64"}]
    transaction = api.open(table, columns=columns, replicas=4)
    begun = api.post(f"{transaction}/attempts", slice=0)
    rows = as_stream(pa.table({"id": range(100)}))
    api.send("POST", f"/attempts/{begun['attempt']}/rows", rows, begun["urls"][0])
    # What a node does once the lease is gone, but here it is sure to come before the write.
    name = transaction.removeprefix("/transactions/")
    [folder] = cluster.home.glob(f"node1/data/tables/*/parts/{name}")
    with zookeeper_client(cluster) as client:
        client.delete(f"/hungry-hippos/leases/{name}")
    shutil.rmtree(folder, ignore_errors=True)
    with pytest.raises(RefusedError):
        api.post(f"{transaction}/attempts/{begun['attempt']}/finish", rows=100)
    api.send("DELETE", transaction)

    another = api.open(table, columns=columns, shard_by=["id"])
    assert len(api.post(f"{another}/attempts", slice=0)["urls"]) == 4
    api.send("DELETE", another)


def test_while_it_is_down_reads_finish_and_new_requests_fail(tmp_path):
    rows = write_rows(tmp_path / "rows.csv", 100_000, padding=500)
    with running_cluster(tmp_path / "home", nodes=2) as cluster:
        cluster.run("publish", "t", rows, "--shard-by", "a", "--buckets", 8)
        url = cluster.nodes()["node1"]["url"]
        with cluster.start("scan", "t", "--format", "arrow") as scan:
            reader = pa.ipc.open_stream(scan.stdout)
            first = reader.read_next_batch()
            kill(cluster.pid("zookeeper"))
            wait_until(lambda: get(url, "/ready").status == 503, "the node is not ready")
            assert scan.poll() is None
            assert_ids(pa.Table.from_batches([first, *reader]), 100_000)
            assert scan.wait(TIMEOUT_S) == 0
        for command in (["ls"], ["scan", "t"], ["publish", "t", rows], ["drop", "t"]):
            assert "ZooKeeper at 127.0.0.1" in cluster.run(*command, status=1).stderr
        assert "ZooKeeper" in get(url, "/ready").text
        assert get(url, "/health").status == 200
        assert "\nhh_zookeeper_up 0\n" in get(url, "/metrics", bearer(cluster.token)).text

        pid = cluster.pid("node1")
        cluster.run("up")
        wait_until(lambda: get(url, "/ready").status == 200, "the node is ready again")
        assert cluster.pid("node1") == pid
        assert cluster.tables() == {"default.t": 100_000}


def test_begun_reads_outlast_a_long_outage_while_the_nodes_reach_each_other(tmp_path):
    rows = write_rows(tmp_path / "rows.csv", 100_000, padding=500)
    with plain_cluster(tmp_path / "home", 3) as cluster:
        team = add_team(cluster)
        team.owner.publish(team.table, "--replicas", 3)
        cluster.run("publish", "wide", rows, "--shard-by", "a", "--buckets", 8)
        begun = [BegunWork(team.owner, team.table, cluster.urls[n]) for n in ("node1", "node2")]
        with cluster.start("scan", "wide", "--format", "arrow") as scan:
            reader = pa.ipc.open_stream(scan.stdout)
            first = reader.read_next_batch()
            cluster.end("zookeeper0", "node3")
            deadline = time.monotonic() + 13  # A node that is alone gives up after 10 s.
            while time.monotonic() < deadline:
                for work in begun:
                    assert work.outcomes() == {"done"}
                    assert "hh_zookeeper_up" in metrics(work.url, cluster.token)
                time.sleep(0.5)
            assert scan.poll() is None
            assert_ids(pa.Table.from_batches([first, *reader]), 100_000)
            assert scan.wait(TIMEOUT_S) == 0


def test_a_node_that_has_lost_only_zookeeper_stops_serving_a_removed_user(tmp_path):
    with plain_cluster(tmp_path / "home", 2) as cluster, zookeeper_proxy(cluster) as proxy:
        cluster.add_node("node3", zookeeper=proxy.address)
        cluster.wait_for_nodes()
        team = add_team(cluster)
        team.owner.publish(team.table, "--replicas", 3)
        leaver = team.add_member("owner")
        work = BegunWork(leaver, team.table, cluster.urls["node3"])
        assert work.outcomes() == {"done"}
        proxy.muted = True
        cluster.run("user", "remove", leaver.name)
        wait_until(lambda: outcome(work.scan) != "done", "node3 stops serving")
        assert work.outcomes() | {outcome(work.heartbeat)} <= {"unauthenticated", "unavailable"}


def test_every_record_is_closed_to_a_client_without_the_secret(cluster, team):
    team.owner.publish(team.table)
    team.owner.api.open(team.table)  # For a lease.

    def walk(path):
        yield path
        with suppress(NoNodeError):
            for child in node.get_children(path):
                yield from walk(f"{path}/{child}")

    with zookeeper_client(cluster) as node, zookeeper_client(cluster, "wrong") as stranger:
        paths = list(walk("/hungry-hippos"))
        assert len(paths) > 10
        for path in paths:
            # The wrong version would keep the record as it is even if the ACL did not.
            for attempt in (stranger.get, lambda p: stranger.set(p, b"", version=2**30)):
                with pytest.raises((NoAuthError, NoNodeError)):
                    attempt(path)
        with pytest.raises(NoAuthError):
            stranger.create("/hungry-hippos/intruder", ephemeral=True)
