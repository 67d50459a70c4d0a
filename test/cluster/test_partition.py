"""A node is cut off from the rest, across a link between two network namespaces."""

import secrets
import subprocess
from contextlib import ExitStack

import pytest

from by_hand import hand_made_cluster
from harness import Cluster, succeeds, wait_until
from traffic import checked_traffic

MAINLAND, ISLAND = "10.77.0.1", "10.77.0.2"


def run(*command):
    subprocess.run(command, check=True)


@pytest.fixture
def namespaces():
    """The commands' prefixes for two new namespaces. The machine's own network is not touched."""
    names = [f"hh-{secrets.token_hex(4)}" for _ in range(2)]
    with ExitStack() as stack:
        for name in names:
            if not succeeds("ip", "netns", "add", name):
                pytest.skip("this user cannot make network namespaces")
            stack.callback(run, "ip", "netns", "delete", name)
        link = ["link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", names[1]]
        run("ip", "-n", names[0], *link)
        for name, address in zip(names, (MAINLAND, ISLAND), strict=True):
            run("ip", "-n", name, "address", "add", f"{address}/24", "dev", "wire")
            for device in ("lo", "wire"):
                run("ip", "-n", name, "link", "set", device, "up")
        yield [["ip", "netns", "exec", name] for name in names]


def test_the_side_with_zookeeper_goes_on_and_the_other_refuses(tmp_path, namespaces):
    mainland, island = namespaces
    with hand_made_cluster(tmp_path / "home") as cluster:
        cluster.prefix = mainland
        cluster.add_zookeepers(1, MAINLAND)
        cluster.add_node("node1", ISLAND, island)  # First, so that clients ask it first.
        for name in ("node2", "node3"):
            cluster.add_node(name, MAINLAND, mainland)
        cluster.wait_for_nodes()
        with checked_traffic(cluster, pause_s=0.05) as traffic:
            traffic.wait_for_progress()
            run(*island, "ip", "link", "set", "wire", "down")
            wait_until(lambda: cluster.nodes()["node1"]["state"] == "down", "it is missed", 90)
            traffic.wait_for_progress()

            alone = Cluster(cluster.home)
            alone.prefix = island
            alone.env |= {"HH_URL": cluster.urls["node1"], "HH_TOKEN": cluster.token}
            for command in (["scan", "t"], ["publish", "t", "-"]):
                refusal = alone.run(*command, stdin=b"id,a,b\n-1,1,b\n", status=1)
                assert "ZooKeeper" in refusal.stderr
            run(*island, "ip", "link", "set", "wire", "up")
            cluster.wait_for_nodes()
