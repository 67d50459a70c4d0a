"""Topics and ingests for tests, with confluent-kafka as the users' client."""

import json
from contextlib import contextmanager, suppress

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from harness import kill, wait_until
from teams import fresh

BAD_EVERY = 97  # Of numbered records, each such one is for the rejects.


class Topic:
    """As one user reaches it."""

    def __init__(self, user, name):
        self.user, self.name = user, name
        self.settings = user.json("topic", "config", name) | {"log_level": 0}
        self.full_name = self.settings.pop("topic")

    def producer(self, **more):
        return Producer(self.settings | more)

    def send(self, *values, partition=0, producer=None):
        """A value is bytes, text, None, an object to send as JSON, or a pair with its key."""
        errors = []
        producer = self.producer() if producer is None else producer
        for value in values:
            key, value = value if isinstance(value, tuple) else (None, value)
            producer.produce(
                self.full_name,
                encoded(value),
                encoded(key),
                partition,
                on_delivery=lambda error, _: errors.append(error),
            )
        assert producer.flush(60) == 0
        if error := next(filter(None, errors), None):
            raise KafkaException(error)

    @contextmanager
    def consumer(self, **more):
        consumer = Consumer(self.settings | {"auto.offset.reset": "earliest"} | more)
        try:
            consumer.subscribe([self.full_name])
            yield consumer
        finally:
            consumer.close()

    def first_value(self, **more):
        with self.consumer(**{"enable.auto.commit": False} | more) as consumer:
            return next_value(consumer)


def encoded(value):
    return json.dumps(value) if isinstance(value, dict | list) else value


def next_value(consumer):
    message = consumer.poll(30)
    assert message is not None, "no record came"
    if message.error():
        raise KafkaException(message.error())
    return message.value()


def add_topic(user, *flags, project="default"):
    name = f"{project}.{fresh('topic')}"
    user.run("topic", "create", name, *flags)
    return Topic(user, name)


def own_settings(cluster):
    """The nodes' login, which may do anything."""
    return json.loads((cluster.home / "kafka/client.json").read_text()) | {"log_level": 0}


def drop_records(cluster, topic, before):
    """From partition 0, as retention does."""
    admin = AdminClient(own_settings(cluster))
    for done in admin.delete_records([TopicPartition(topic.full_name, 0, before)]).values():
        done.result(30)


def is_turned_away(settings):
    errors = []
    client = Producer(settings | {"error_cb": lambda error: errors.append(error.code())})
    with suppress(KafkaException):
        client.list_topics(timeout=1)
    client.poll(0)
    return KafkaError._AUTHENTICATION in errors


@contextmanager
def without_broker(cluster):
    kill(cluster.pid("kafka"))
    try:
        yield
    finally:
        cluster.run("up")


class Ingest:
    def __init__(self, user, topic, table, *flags, name="ingest"):
        self.user, self.table, self.name = user, table, fresh(name)
        user.run("ingest", "create", self.name, "--topic", topic, "--table", table, *flags)

    def state(self):
        [own] = [e for e in self.user.json("ingest", "ls") if e["name"].endswith(f".{self.name}")]
        return own

    def wait_for(self, timeout_s=60, **wanted):
        def is_so():
            self.last = self.state()
            return wanted.items() <= self.last.items()

        try:
            wait_until(is_so, f"the ingest has {wanted}", timeout_s)
        except AssertionError as error:
            error.add_note(str(self.last))
            raise
        return self.last

    def rows(self):
        """Once it has caught up."""
        self.wait_for(lag=0, state="running")
        return sorted(
            (tuple(row.values()) for row in self.user.scan(self.table).to_pylist()), key=first
        )

    def rejects(self):
        rejects = self.user.scan(self.wait_for(lag=0)["rejects"]).to_pylist()
        return sorted(rejects, key=lambda each: (each["partition"], each["offset"]))

    def run(self, verb, *flags):
        return self.user.json("ingest", verb, self.name, *flags)


def first(row):
    return row[0]


def assert_each_once(ingest, sent):
    assert [row[0] for row in ingest.rows()] == sorted(n for n in sent if n % BAD_EVERY)
    rejected = sorted(int(each["value"].strip('"bad ')) for each in ingest.rejects())
    assert rejected == sorted(n for n in sent if n % BAD_EVERY == 0)
    state = ingest.state()
    assert (state["records"], state["rejected"]) == (len(sent), len(rejected))


def new_topic(owner, project="default"):
    return add_topic(owner, "--partitions", 3, "--schema", "id=int64,shop=int64", project=project)
