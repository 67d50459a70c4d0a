"""Numbered records go through Kafka into a table, or into its rejects, each exactly once."""

import json

from chaos.workload import PROJECT, Workload
from streams import BAD_EVERY, Ingest, assert_each_once, new_topic

PARTITIONS, RECORDS_A_STEP = 3, 100


class Ingests(Workload):
    operations = ("reads of newly ingested records",)
    pause_s = 2

    def __init__(self, site, record):
        super().__init__(site, record)
        self.topic = new_topic(site, PROJECT)
        self.ingest = Ingest(site, self.topic.name, "orders", "--shard-by", "id,shop")
        site.run("alter", "orders", "--retention", "20s")
        # It sends each record until the broker has it, once.
        patience = {"message.timeout.ms": 0, "reconnect.backoff.max.ms": 500}
        self.producer = self.topic.producer(**{"enable.idempotence": True} | patience)
        self.sent, self.taken = 0, [0] * PARTITIONS

    def delivered(self, error, _):
        assert error is None, error
        self.record.succeeded("Kafka records")

    def step(self):
        for number in range(self.sent, self.sent + RECORDS_A_STEP):
            value = {"id": number, "shop": number % 11} if number % BAD_EVERY else f"bad {number}"
            self.producer.produce(
                self.topic.full_name,
                json.dumps(value),
                partition=number % PARTITIONS,
                on_delivery=self.delivered,
            )
        self.sent += RECORDS_A_STEP
        self.producer.poll(0)
        with self.connect() as db, self.trying("reads of the ingest's table"):
            scan = db.table("orders").scan(by=self.chance.choice(["id", "shop"]), columns=["id"])
            ids = scan.to_arrow()["id"].sort().to_pylist()
        self.check_read(ids)

    def check_read(self, ids):
        """The table has the first records of each partition, and no fewer than it had."""
        before = sum(self.taken)
        for partition in range(PARTITIONS):
            found = [id for id in ids if id % PARTITIONS == partition]
            good = [n for n in range(partition, self.sent, PARTITIONS) if n % BAD_EVERY]
            is_a_beginning = found == good[: len(found)]
            assert is_a_beginning, f"a record of partition {partition} is lost, or there twice"
            assert len(found) >= self.taken[partition], "the table has gone back"
            self.taken[partition] = len(found)
        if sum(self.taken) > before:
            self.record.succeeded(self.operations[0])

    def check_end(self):
        assert self.producer.flush(90) == 0
        self.ingest.wait_for(records=self.sent)
        assert_each_once(self.ingest, range(self.sent))
