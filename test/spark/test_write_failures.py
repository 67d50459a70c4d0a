"""Writes under faults, in a Spark that retries tasks and has only `hh spark-conf`'s settings."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace

import pytest

from faulty_front import front_of
from harness import assert_ids, assert_placed, full_disk

PROGRAMS = Path(sys.executable).parent
KEYED = "partitioned by (a) as select id, id % 97 as a from range(0, 5000, 1, 3)"


@pytest.fixture(scope="module")
def job(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "hh.properties").write_bytes(cluster.run("spark-conf").stdout)
    command = [
        *(PROGRAMS / "spark-submit", "--properties-file=hh.properties", "--master=local[2,4]"),
        "--driver-java-options=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        *("--conf=spark.ui.enabled=false", "--conf=spark.sql.shuffle.partitions=4"),
        *("--conf=spark.eventLog.enabled=true", f"--conf=spark.eventLog.dir={folder}"),
        *("--conf=spark.eventLog.compress=false", "--conf=spark.logConf=true"),
        *(Path(__file__).with_name("submitted_job.py"), "socket"),
    ]
    env = {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    with socket.socket(socket.AF_UNIX) as listener, (folder / "log").open("w") as log:
        listener.bind(str(folder / "socket"))
        listener.listen()
        listener.settimeout(120)
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdout=log, stderr=log, start_new_session=True
        )
        try:
            with Connection(listener.accept()[0].detach()) as connection:

                def ask(statement):
                    connection.send(statement)
                    assert connection.poll(120), f"see {log.name}"
                    if isinstance(answer := connection.recv(), Exception):
                        raise answer
                    return answer

                yield SimpleNamespace(sql=ask, set=ask, folder=folder, pid=process.pid)
                connection.send(None)
                process.wait(60)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


@pytest.fixture
def front(job, cluster, table):
    """The catalog named `table` reaches node1 through this, and then node2 directly."""
    nodes = cluster.nodes()
    with front_of(nodes["node1"]["url"]) as front:
        catalog = f"spark.sql.catalog.{table}"
        job.set({catalog: "io.hungryhippos.spark.HipposCatalog"})
        job.set({f"{catalog}.url": f"{front.url},{nodes['node2']['url']}"})
        job.set({f"{catalog}.token": cluster.token})
        yield front
        assert not front.before and not front.after, "a fault did not happen"


def assert_one_commit(cluster, table, count):
    assert cluster.json("describe", table)["version"] == 1
    assert_ids(cluster.scan(table), count)


def test_the_token_is_in_no_log_or_command_line(job, cluster, table):
    job.sql(f"create table hh.default.{table} {KEYED}")
    assert job.sql(f"select count(distinct id) from hh.default.{table}") == [(5000,)]
    [events] = job.folder.glob("eventlog*/events*")
    for path in (events, job.folder / "log"):
        assert "spark.sql.catalog.hh.token" in path.read_text()
        assert cluster.token not in path.read_text()
    assert cluster.token not in Path(f"/proc/{job.pid}/cmdline").read_text()


def test_a_task_fails_after_sending_rows(job, cluster, table, tmp_path):
    # With no shuffle, the function runs in the task that writes, which has sent 8 MiB by then.
    job.sql("set spark.sql.adaptive.enabled = false")
    try:
        job.sql(f"""create table hh.default.{table} as
                    select fail_once(id, 1999, '{tmp_path}/failed') as id, repeat('x', 12000) as s
                    from range(0, 2000, 1, 2)""")
    finally:
        job.sql("reset spark.sql.adaptive.enabled")
    assert (tmp_path / "failed").exists()
    assert_one_commit(cluster, table, 2000)


def test_a_task_finishes_twice(job, cluster, table, front):
    """As with speculation, two attempts of one task have all their parts on disk."""
    front.after["finish"] = lambda: None
    front.deletes_are_lost = True
    job.sql(f"create table {table}.default.{table} {KEYED}")
    assert_one_commit(cluster, table, 5000)
    assert_placed(cluster, table)


@pytest.mark.parametrize("coordinator_dies", [False, True])
def test_the_reply_to_the_commit_is_lost(job, cluster, table, front, coordinator_dies):
    front.after["commit"] = lambda: coordinator_dies and cluster.kill("node1")
    try:
        job.sql(f"create table {table}.default.{table} {KEYED}")
    finally:
        cluster.run("up")
    assert_one_commit(cluster, table, 5000)


def test_a_node_dies_with_rows_in_its_buffers(job, cluster, table, front):
    front.before["finish"] = lambda: cluster.kill("node3")
    try:
        job.sql(f"create table {table}.default.{table} {KEYED}")
        assert_one_commit(cluster, table, 5000)
    finally:
        cluster.run("up")


def test_a_disk_fills_while_a_task_writes(job, second, small_data_folder, table):
    with front_of(second.nodes()["node2"]["url"]) as front, ExitStack() as faults:
        catalog = f"spark.sql.catalog.{table}"
        job.set({catalog: "io.hungryhippos.spark.HipposCatalog"})
        job.set({f"{catalog}.url": front.url, f"{catalog}.token": second.token})
        front.before["finish"] = lambda: faults.enter_context(full_disk(small_data_folder))
        job.sql(f"create table {table}.default.{table} {KEYED}")
        assert not front.before
        assert_one_commit(second, table, 5000)


def test_the_coordinator_dies_before_the_commit(job, cluster, table, front):
    front.before["commit"] = lambda: cluster.kill("node1")
    try:
        with pytest.raises(RuntimeError, match="the commit was not confirmed"):
            job.sql(f"create table {table}.default.{table} {KEYED}")
    finally:
        cluster.run("up")
    assert f"default.{table}" not in cluster.tables()
