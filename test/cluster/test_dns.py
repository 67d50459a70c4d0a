"""DNS fails, hangs or changes its answer. fake_dns.c stands in for it."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from by_hand import hand_made_cluster
from harness import assert_ids, free_ports, wait_until
from routes import Routes
from teams import COLUMNS, CSV, ROWS

NODES = ["node1", "node2", "node3"]
NAMES = ["zk.test", *(f"{node}.test" for node in NODES)]
OUTAGES = {"fails": {}, "hangs": dict.fromkeys(NAMES, "hang")}
SOUND = dict.fromkeys(NAMES, "127.0.0.1")
SESSION_S = 3


class Dns:
    """Each process can be given answers of its own."""

    def __init__(self, folder):
        self.folder, self.library = folder, folder / "fake_dns.so"
        source = Path(__file__).with_name("fake_dns.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.library, source], check=True)

    def answer(self, answers, *askers):
        for asker in askers:
            draft = self.folder / "draft"
            draft.write_text("".join(f"{name} {answer}\n" for name, answer in answers.items()))
            draft.replace(self.folder / asker)

    def environment(self, asker, answers=SOUND):
        self.answer(answers, asker)
        return {"LD_PRELOAD": str(self.library), "FAKE_DNS": str(self.folder / asker)}

    @contextmanager
    def answering(self, answers, *askers):
        self.answer(answers, *askers)
        try:
            yield
        finally:
            self.answer(SOUND, *askers)


@pytest.fixture(scope="module")
def dns(tmp_path_factory):
    return Dns(tmp_path_factory.mktemp("dns"))


@pytest.fixture(scope="module", autouse=True)
def starters(dns, tmp_path_factory):
    """Nodes that start in an outage. They try for 30 s, during which the other tests run."""
    with hand_made_cluster(tmp_path_factory.mktemp("starters")) as cluster:
        for outage, answers in OUTAGES.items():
            for setting in ("zookeeper", "listen", "http_listen"):
                name = f"{setting}-{outage}"
                unused, port = free_ports(2)
                settings = {"zookeeper": f"127.0.0.1:{unused}", setting: f"zk.test:{port}"}
                cluster.environments[name] = dns.environment(name, answers)
                cluster.configure_node(name, **settings)
                cluster.launch(name)
        yield cluster


@pytest.fixture(scope="module")
def named(dns, tmp_path_factory):
    """Its nodes know ZooKeeper and each other by name."""
    with hand_made_cluster(tmp_path_factory.mktemp("named")) as cluster:
        cluster.env |= dns.environment("hh")
        cluster.add_zookeepers(1)
        cluster.port = cluster.zookeepers["zookeeper0"][1]
        for name in NODES:
            cluster.environments[name] = dns.environment(name)
            cluster.add_node(
                name,
                zookeeper=f"zk.test:{cluster.port}",
                listen=f"{name}.test:{free_ports(1)[0]}",
                session_timeout_ms=1000 * SESSION_S,
            )
        cluster.wait_for_nodes()
        yield cluster


def assert_each_node_serves(cluster, table):
    """Every publish needs every node."""
    for name in NODES:
        env = cluster.only(name)
        cluster.run("publish", table, "-", "--overwrite", "--replicas", 3, stdin=CSV, env=env)
    assert_ids(cluster.scan(table), 10)


@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_disturbs_no_session_and_nodes_reconnect_during_it(named, dns, table, outage):
    assert_each_node_serves(named, table)
    api = Routes(named)
    transaction = api.open(f"{table}_open", columns=COLUMNS)
    attempt = api.attempt(transaction, ROWS)
    with dns.answering(OUTAGES[outage], *NODES):
        deadline = time.monotonic() + SESSION_S + 1
        while time.monotonic() < deadline:
            assert_each_node_serves(named, table)
        api.post(f"{transaction}/commit", attempts=[attempt])  # Its lease ends with the session.

        named.end("zookeeper0")
        named.launch("zookeeper0")
        named.wait_for_nodes()
        assert_each_node_serves(named, table)

        named.stop("node3")  # Which a lookup that hangs must not hold up.
        dns.answer(SOUND, "node3")
        named.launch("node3")
        named.wait_for_nodes()
        assert_each_node_serves(named, table)


def test_an_expired_session_is_replaced_during_an_outage(named, dns, table):
    with dns.answering(OUTAGES["hangs"], *NODES):
        with named.frozen("node3"):
            wait_until(lambda: named.live_nodes("node1") == 2, "its session has expired")
        named.wait_for_nodes()
        assert_each_node_serves(named, table)


def test_nodes_follow_zookeeper_s_name_to_another_address(named, dns, table):
    for host in ("127.0.0.2", "127.0.0.1"):
        named.end("zookeeper0")
        named.move_zookeeper(host, named.port)
        named.launch("zookeeper0")
        dns.answer(SOUND | {"zk.test": host}, *NODES)
        named.wait_for_nodes()
        assert_each_node_serves(named, table)


def test_a_node_starts_when_one_of_zookeeper_s_names_comes_back(named, dns, table):
    named.stop("node3")
    servers = ",".join(f"{name}.test:{named.port}" for name in ("gone", "stuck", "zk"))
    own = {"node3.test": "127.0.0.1", "stuck.test": "hang"}
    with dns.answering(own, "node3"):
        named.launch("node3", "--zookeeper", servers)
        wait_until(lambda: named.probe("node3", "/health") == 200, "it runs")
        time.sleep(1)
        assert not named.is_ready("node3")
        dns.answer(SOUND | own, "node3")
        named.wait_for_nodes()
        assert_each_node_serves(named, table)


@pytest.mark.parametrize("address", ["zk.test", "zk.test:port", "zk.test:99999", ","])
def test_a_malformed_address_is_a_wrong_setting(starters, dns, address):
    starters.environments["malformed"] = dns.environment("malformed")
    starters.configure_node("malformed", zookeeper=address)
    status, said = starters.run_node("malformed")
    assert status == 2 and "host:port" in said


@pytest.mark.parametrize("outage", OUTAGES)
@pytest.mark.parametrize("setting", ["zookeeper", "listen", "http_listen"])
def test_a_node_that_starts_in_an_outage_exits_so_that_systemd_retries(starters, setting, outage):
    name = f"{setting}-{outage}"
    assert starters.exit_status(name) == 1, starters.said(name)
    assert "cannot find host 'zk.test'" in starters.said(name)
