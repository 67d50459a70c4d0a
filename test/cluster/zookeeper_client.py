"""A cluster's ZooKeeper, reached without its nodes."""

from contextlib import closing, contextmanager

from kazoo.client import KazooClient

from frames import derived_secret

EVENTS = "/hungry-hippos/events"


@contextmanager
def zookeeper_client(cluster, password=None):
    """By default, with the nodes' own password."""
    password = password or derived_secret(cluster, "zookeeper")
    address = cluster.settings("node1")["zookeeper"]
    with closing(KazooClient(address, auth_data=[("digest", f"hh:{password}")])) as client:
        client.start()
        try:
            yield client
        finally:
            client.stop()


def trim_events(cluster, through):
    """Does to the event log what 10,000 more commits would."""
    with zookeeper_client(cluster) as client:
        for name in sorted(client.get_children(EVENTS)):
            if int(name) <= through:
                client.delete(f"{EVENTS}/{name}")
