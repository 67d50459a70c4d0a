"""An ingest takes each record once, while nodes, the broker and the whole cluster fail."""

import json
import os
import signal
import threading
import time
from contextlib import contextmanager

from harness import running_cluster, wait_until
from replicas import Follower, Site
from streams import BAD_EVERY, Ingest, assert_each_once, new_topic, without_broker

SETTINGS = "session-timeout-ms = 3000\nupkeep-interval-s = 1\n"


@contextmanager
def steady_records(topic):
    """Gives a list that has the number of each record once the broker has it."""
    sent, errors, stop = [], [], threading.Event()
    producer = topic.producer(**{"enable.idempotence": True, "reconnect.backoff.max.ms": 500})

    def produce():
        number = 0
        while not stop.wait(0.002):
            value = {"id": number, "shop": number % 11} if number % BAD_EVERY else f"bad {number}"
            producer.produce(
                topic.full_name,
                json.dumps(value),
                partition=number % 3,
                on_delivery=lambda error, _, n=number: (errors if error else sent).append(n),
            )
            producer.poll(0)
            number += 1

    thread = threading.Thread(target=produce)
    thread.start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()
        assert producer.flush(90) == 0
    assert errors == []


def goes_on(ingest):
    before = ingest.wait_for(state="running")["records"]
    wait_until(lambda: (ingest.state()["records"] or 0) > before, "it takes more records", 60)


def test_nodes_and_the_broker_fail(tmp_path):
    with running_cluster(tmp_path, 4, SETTINGS, kafka=True) as cluster:
        topic = new_topic(cluster)
        ingest = Ingest(cluster, topic.name, "orders", "--shard-by", "id,shop")
        with steady_records(topic) as sent:
            for late_s in (0, 0.97):  # The second is about when it commits again.
                goes_on(ingest)
                node = ingest.state()["node"]
                time.sleep(late_s)
                with cluster.without(node):
                    goes_on(ingest)
                    assert ingest.state()["node"] != node

            # It wakes with records in hand that another node has taken meanwhile.
            goes_on(ingest)
            frozen = cluster.pid(ingest.state()["node"])
            os.kill(frozen, signal.SIGSTOP)
            try:
                time.sleep(6)
            finally:
                os.kill(frozen, signal.SIGCONT)
            goes_on(ingest)

            with without_broker(cluster):
                assert "Kafka at" in ingest.wait_for(state="retrying")["fault"]
            goes_on(ingest)

            cluster.kill(*cluster.nodes())
            cluster.run("up")
            goes_on(ingest)
        assert_each_once(ingest, sent)
        cluster.run("fsck", "--repair")


def test_the_replica_goes_on_from_where_its_copy_is(tmp_path):
    with (
        running_cluster(tmp_path / "first", 2, SETTINGS, kafka=True) as first,
        running_cluster(tmp_path / "second", 2, SETTINGS) as second,
    ):
        primary, replica = Site(first, "shop"), Site(second, "shop")
        topic = new_topic(primary, "shop")
        ingest = Ingest(primary, topic.name, "orders", "--shard-by", "id,shop")
        settings = tmp_path / "kafka.json"
        settings.write_text(json.dumps(primary.json("topic", "config", topic.name)))
        second.run("user", "set", replica.name, "--admin", "on")
        brokers = ["--brokers", topic.settings["bootstrap.servers"], "--settings", settings]

        with steady_records(topic) as sent:
            with Follower(primary, replica):
                wait_until(lambda: len(replica.names()) == 2, "both tables are replicated")
                standby = Ingest(replica, topic.full_name, "orders", *brokers)
                standby.wait_for(state="standby")
                goes_on(ingest)
            goes_on(ingest)  # The replica never hears of these.
            first.kill(*first.nodes())
            for table in ("orders_rejects", "orders"):
                replica.run("promote", table)
            goes_on(standby)
        assert_each_once(standby, sent)
