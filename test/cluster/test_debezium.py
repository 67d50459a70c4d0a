"""A real PostgreSQL, followed by a real Debezium in Kafka Connect, set up as the guide says."""

import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from bench.postgresql import open_server
from harness import free_ports, wait_until
from streams import Ingest, add_topic
from teams import fresh

# A column's type there and here, and two values.
COLUMNS = {
    "shop": ("integer", "int32", "7", "-2147483648"),
    "small": ("smallint", "int32", "1", "-32768"),
    "open": ("boolean", "bool", "true", "false"),
    "ratio": ("float8", "float64", "0.1", "'-Infinity'"),
    "share": ("real", "float32", "0.25", "-1048576.5"),
    "price": ("numeric(12,2)", "decimal(12,2)", "2.50", "-9999999999.99"),
    "loose": ("numeric", "decimal(30,6)", "1.5", "123456789012345678.000001"),
    "note": ("text", "string", "'NULL'", "E'é \"\\n\\\\ 🦛'"),
    "empty": ("varchar(9)", "string", "''", "' a '"),
    "day": ("date", "date", "'2024-02-29'", "'1969-12-31'"),
    "seen": ("timestamp", "timestamp", "'2024-01-01 10:00:00.000001'", "'1901-01-01'"),
    "rough": ("timestamp(3)", "timestamp", "'2024-01-01 10:00:00.5'", "'9999-12-31'"),
    "sent": ("timestamptz", "timestamptz", "'2024-06-01 12:00+05:30'", "'1960-01-01 00:00:00.5Z'"),
    "clock": ("time", "time", "'23:59:59.999999'", "'00:00'"),
    "raw": ("bytea", "binary", r"'\x005c78ff'", "''"),
    "tags": ("text[]", "list<string>", "'{a,NULL,\"\"}'", "'{}'"),
    "prices": ("numeric(5,1)[]", "list<decimal(5,1)>", "'{1.5,NULL}'", "'{-0.1}'"),
    "status": ("text DEFAULT 'new'", "string", "'paid'", "DEFAULT"),
}
FIRST, SECOND = (", ".join(each[at] for each in COLUMNS.values()) for at in (2, 3))
NULLS = ", ".join(["NULL"] * len(COLUMNS))


@pytest.fixture
def class_path(tmp_path):
    pom, listing = Path(__file__).parent / "debezium/pom.xml", tmp_path / "jars"
    goal = ["dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
    subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True)
    return listing.read_text()


def write_properties(path, settings):
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path


@contextmanager
def debezium(class_path, folder, url, topic):
    given, source = topic.settings, urlsplit(url)
    login = {
        "security.protocol": given["security.protocol"],
        "sasl.mechanism": given["sasl.mechanism"],
        "sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required "
        f'username="{given["sasl.username"]}" password="{given["sasl.password"]}";',
    }
    worker = {
        "bootstrap.servers": given["bootstrap.servers"],
        **login,
        **{f"producer.{name}": value for name, value in login.items()},
        "listeners": f"http://127.0.0.1:{free_ports(1)[0]}",
        "plugin.discovery": "service_load",
        "offset.storage.file.filename": folder / "offsets",
        "key.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.replace.null.with.default": "false",
    }
    connector = {
        "name": "orders",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "database.hostname": source.hostname,
        "database.port": source.port,
        "database.user": source.username,
        "database.password": source.password,
        "database.dbname": "postgres",
        "topic.prefix": "shop",
        "transforms": "route",
        "transforms.route.type": "org.apache.kafka.connect.transforms.RegexRouter",
        "transforms.route.regex": "shop.public.orders",
        "transforms.route.replacement": topic.full_name,
    }
    files = [write_properties(folder / "worker", worker), write_properties(folder / "c", connector)]
    command = ["java", "-XX:TieredStopAtLevel=1", "-Xmx512m", "-cp", class_path]
    with (folder / "connect.log").open("wb") as log:
        main = "org.apache.kafka.connect.cli.ConnectStandalone"
        process = subprocess.Popen([*command, main, *files], stdout=log, stderr=log)
    try:
        yield
    finally:
        process.kill()
        process.wait()


def test_a_table_follows_postgresql(kafka_cluster, class_path, tmp_path):
    there = ", ".join(f"{name} {each[0]}" for name, each in COLUMNS.items())
    schema = ",".join(f"{name}={each[1]}" for name, each in COLUMNS.items())
    topic = add_topic(kafka_cluster, "--schema", f"id=int64,{schema}")
    flags = ["--primary-key", "id", "--shard-by", "id,shop"]
    ingest = Ingest(kafka_cluster, topic.name, fresh("orders"), *flags)
    with (
        open_server("-c wal_level=logical") as url,
        psycopg.connect(url, autocommit=True) as source,
    ):

        def assert_follows():
            wanted = source.execute("SELECT * FROM orders ORDER BY id").fetchall()
            ids = [row[0] for row in wanted]
            wait_until(
                lambda: ingest.state()["rejected"] or [row[0] for row in ingest.rows()] == ids,
                "the table has the source's keys",
                120,
            )
            assert not ingest.state()["rejected"], [each["cause"] for each in ingest.rejects()]
            assert ingest.rows() == wanted

        source.execute(f"CREATE TABLE orders (id bigint PRIMARY KEY, {there})")
        source.execute(f"INSERT INTO orders VALUES (1, {FIRST}), (2, {SECOND}), (3, {NULLS})")
        with debezium(class_path, tmp_path, url, topic):
            assert_follows()
            source.execute(f"INSERT INTO orders VALUES (4, {FIRST}), (5, {SECOND}), (6, {NULLS})")
            source.execute("UPDATE orders SET shop = 8, note = NULL, status = NULL WHERE id = 1")
            source.execute("DELETE FROM orders WHERE id = 3")
            source.execute("UPDATE orders SET id = 9 WHERE id = 2")
            assert_follows()
