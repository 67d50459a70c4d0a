"""Where an ingest starts, stops and goes on."""

import json

import pytest
from confluent_kafka.admin import AdminClient, NewPartitions
from prometheus_client.parser import text_string_to_metric_families

from routes import bearer, get
from streams import Ingest, Topic, add_topic, drop_records, own_settings
from teams import add_team, fresh


@pytest.fixture(scope="module")
def cluster(kafka_cluster):
    return kafka_cluster


@pytest.fixture
def topic(cluster):
    return add_topic(cluster, "--partitions", 2, "--schema", "id=int64")


@pytest.fixture
def start(cluster, topic):
    """Starts ingests of the topic into one new table, and drops them in the end."""
    table, started = fresh("table"), []

    def start_one(*flags, into=table):
        started.append(Ingest(cluster, topic.name, into, *flags))
        return started[-1]

    yield start_one
    for ingest in started:
        cluster.run("ingest", "drop", ingest.name, status=None)


def send(topic, ids, **options):
    topic.send(*({"id": n} for n in ids), **options)


def ids(ingest):
    return [row[0] for row in ingest.rows()]


def test_it_makes_its_table_and_takes_old_and_new_records(cluster, topic, start):
    send(topic, [1, 2])
    ingest = start("--shard-by", "id")
    send(topic, [3], partition=1)
    assert ids(ingest) == [1, 2, 3]
    state = ingest.state()
    assert [state[key] for key in ("offsets", "records", "format")] == [[2, 1], 3, "json"]
    assert cluster.json("describe", ingest.table)["keys"][0]["column"] == "id"
    assert f"ingest.{ingest.name}" in {v["user"] for v in cluster.json("history", ingest.table)}
    assert state["rejects"] not in cluster.tables()


def test_a_pause_holds_at_once_and_shows_the_lag(cluster, topic, start):
    ingest = start()
    assert ingest.run("pause")["state"] == "paused"
    send(topic, range(5))
    assert ingest.state()["lag"] == 5
    assert cluster.scan(ingest.table).num_rows == 0
    ingest.run("resume")
    assert ids(ingest) == list(range(5))


def test_the_position_is_the_tables_and_outlives_the_ingest(cluster, topic, start):
    send(topic, [1])
    first = start()
    assert ids(first) == [1]
    command = ["ingest", "create", "twin", "--topic", topic.name, "--table", first.table]
    assert "already takes that topic" in cluster.run(*command, status=1).stderr
    first.run("drop")
    send(topic, [2])
    cluster.run("compact", first.table)
    cluster.run("vacuum", first.table, "--retain", 0)
    second = start()
    assert ids(second) == [1, 2]
    second.run("drop")
    assert ids(start("--from", "earliest")) == [1, 1, 2, 2]


def test_it_can_start_from_the_latest_record(topic, start):
    send(topic, [1])
    ingest = start("--from", "latest")
    send(topic, [2])
    assert ids(ingest) == [2]


def test_a_rollback_takes_the_position_back(cluster, topic, start):
    send(topic, [1])
    ingest = start()
    assert ids(ingest) == [1]
    version = cluster.json("describe", ingest.table)["version"]
    send(topic, [2, 3])
    assert ids(ingest) == [1, 2, 3]
    for target in (version, 1):
        cluster.run("rollback", ingest.table, target)
        assert ids(ingest) == [1, 2, 3]
    assert ingest.state()["records"] == 3


def test_an_export_carries_the_position(cluster, topic, start, tmp_path):
    send(topic, [1])
    ingest = start()
    assert ids(ingest) == [1]
    cluster.run("export", ingest.table, tmp_path / "copy")
    send(topic, [2])
    cluster.run("import", restored := fresh("restored"), tmp_path / "copy")
    assert ids(start(into=restored)) == [1, 2]


def test_it_follows_its_table_through_changes(cluster, topic, start):
    ingest = start()
    send(topic, [1])
    assert ids(ingest) == [1]
    cluster.run("alter", ingest.table, "--add", "note=string")
    cluster.run("reshard", ingest.table, "--shard-by", "id")
    cluster.run("rename", ingest.table, renamed := fresh("renamed"))
    ingest.table = renamed
    topic.send({"id": 2, "note": "new"})
    assert ingest.rows() == [(1, None), (2, "new")]
    cluster.run("drop", renamed)
    assert "has been dropped" in ingest.wait_for(state="failed")["fault"]
    send(topic, [3])
    cluster.run("undrop", renamed)
    assert ids(ingest) == [1, 2, 3]


def test_two_topics_fill_one_table(cluster, topic, start):
    ingest, other = start(), add_topic(cluster)
    second = Ingest(cluster, other.name, ingest.table)
    for n in range(0, 20, 2):
        send(topic, [n])
        other.send(str(n + 1))
    second.wait_for(lag=0)
    assert ids(ingest) == list(range(20))


def test_a_new_partition_is_read_from_its_start(cluster, topic, start):
    ingest = start()
    admin = AdminClient(own_settings(cluster))
    admin.create_partitions([NewPartitions(topic.full_name, 3)])[topic.full_name].result(30)
    ingest.wait_for(offsets=[0, 0, 0])
    send(topic, [1], partition=2)
    assert ids(ingest) == [1]


def test_aborted_records_are_left_out(topic, start):
    ingest = start()
    producer = topic.producer(**{"transactional.id": "hh.admin.test"})
    producer.init_transactions(60)
    for n, end in enumerate([producer.commit_transaction, producer.abort_transaction] * 2):
        producer.begin_transaction()
        send(topic, [n], producer=producer)
        end(60)
    ingest.wait_for(offsets=[8, 0])  # Each transaction's end takes an offset too.
    assert ids(ingest) == [0, 2]


def test_dropped_offsets_stop_it_until_someone_decides(cluster, topic, start):
    send(topic, [0])
    ingest = start()
    assert ids(ingest) == [0]
    ingest.run("pause")
    send(topic, range(1, 6))
    drop_records(cluster, topic, before=4)
    ingest.run("resume")
    state = ingest.wait_for(state="failed")
    assert "dropped offsets 1 to 3 of partition 0" in state["fault"]
    assert state["fault"].encode() in cluster.run("ingest", "ls").stdout
    assert any(
        entry["level"] == "error" and state["fault"] in entry["message"]
        for entry in cluster.log(state["node"])
    )
    assert metrics(cluster, state)["hh_ingest_running"] == 0

    ingest.run("drop")
    ingest = start()
    assert "dropped offsets" in ingest.wait_for(state="failed")["fault"]
    assert cluster.scan(ingest.table).num_rows == 1
    ingest.run("resume", "--skip-lost")
    assert ids(ingest) == [0, 4, 5]


def test_a_topic_that_is_made_again_stops_it(cluster, topic, start):
    send(topic, [1])
    ingest = start()
    assert ids(ingest) == [1]
    cluster.run("topic", "drop", topic.name)
    cluster.run("topic", "create", topic.name)
    send(Topic(cluster, topic.name), [2, 3, 4])
    ingest.wait_for(state="failed")
    ingest.run("pause")
    assert "made again" in ingest.wait_for(state="paused")["fault"]
    command = ["ingest", "create", "twin", "--topic", topic.name, "--table", ingest.table]
    assert "--from earliest" in cluster.run(*command, status=1).stderr
    ingest.run("resume", "--skip-lost")
    assert ids(ingest) == [1, 2, 3, 4]


def metrics(user, state):
    text = get(user.nodes()[state["node"]]["url"], "/metrics", bearer(user.token)).text
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    name = state["name"].partition(".")[2]
    return {each.name: each.value for each in samples if each.labels.get("ingest") == name}


def test_metrics_have_the_figures_for_those_who_may_see_them(cluster, topic):
    send(topic, [1, "x", 2])
    state = Ingest(cluster, topic.name, fresh("table"), name='a "b" \\').wait_for(lag=0)
    assert metrics(cluster, state) == {
        "hh_ingest_running": 1,
        "hh_ingest_lag_records": 0,
        "hh_ingest_records_total": 3,
        "hh_ingest_rejected_records_total": 1,
    }
    outsider = add_team(cluster).owner
    assert metrics(outsider, state) == {}
    assert outsider.json("ingest", "ls") == []


def test_a_full_quota_stops_it_and_loses_nothing(cluster, team):
    topic = add_topic(team.owner, "--schema", "id=int64", project=team.name)
    ingest = Ingest(team.owner, topic.name, team.table)
    cluster.run("project", "quota", team.name, 1)
    send(topic, [1])
    assert "quota" in ingest.wait_for(state="failed")["fault"]
    cluster.run("project", "quota", team.name, "none")
    assert ids(ingest) == [1]


def test_other_brokers_take_an_administrator_and_never_get_the_nodes_login(cluster, team, tmp_path):
    topic = add_topic(team.owner, project=team.name)
    send(topic, [1])
    team.owner.run("sql", f"create table {team.table} (id bigint)")
    settings = team.owner.json("topic", "config", topic.name)
    (file := tmp_path / "kafka.json").write_text(json.dumps(settings))
    brokers = ["--brokers", settings["bootstrap.servers"]]
    command = ["ingest", "create", "x", "--topic", topic.full_name, "--table", team.table, *brokers]
    assert "not an administrator" in team.owner.refused(*command, "--settings", file)

    team.owner.run("project", "add-member", team.name, "admin", "--role", "owner")
    assert "Kafka at" in cluster.run(*command, status=1).stderr
    assert ids(Ingest(cluster, topic.full_name, team.table, *brokers, "--settings", file)) == [1]
    stored = [path for path in cluster.files("[nz]*/**/*") if path.is_file()]
    assert not any(settings["sasl.password"].encode() in path.read_bytes() for path in stored)

    file.write_text(json.dumps(settings | {"ssl.ca.location": "/etc/passwd"}))
    assert "does not take the setting" in cluster.run(*command, "--settings", file, status=1).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--format", "avro"], "auto, json, csv or debezium"),
        (["--format", "debezium"], "need a table with a primary key"),
        (["--columns", "id,more"], "'more' is no column"),
        (["--from", "yesterday"], "earliest or latest"),
        (["--time-unit", "days"], "s, ms, us or ns"),
        (["--interval", "0"], "1 s to 1 h"),
        (["--delimiter", '"'], "--delimiter"),
        (["--shard-by", "absent"], "absent"),
        (["--rejects", "other.table"], "the same project"),
    ],
)
def test_a_wrong_ingest_is_refused_and_makes_no_table(cluster, topic, flags, cause):
    table = fresh("table")
    command = ["ingest", "create", "wrong", "--topic", topic.name, "--table", table, *flags]
    assert cause in cluster.run(*command, status=1).stderr
    assert f"default.{table}" not in cluster.tables()
