"""What a query on a node cannot reach, and the limits that it is held to."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg import errors

from harness import TIMEOUT_S, is_running, running_cluster, wait_until
from served_sql import ENDLESS, connect, kill_workers, post_sql, queue_of, workers
from teams import add_team

SETTINGS = """
sql-connections = 8
sql-queries = 2
sql-memory = "320MiB"
sql-spill = "48MiB"
sql-timeout-s = 20
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("small"), nodes=2, settings=SETTINGS) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def teams(small):
    teams = add_team(small), add_team(small)
    for team in teams:
        team.owner.publish(team.table)
    return teams


@pytest.fixture
def pg(teams):
    with connect(teams[0].owner) as connection:
        yield connection


@pytest.mark.parametrize(
    "query",
    [
        "from read_text('{home}/secret')",
        "from '{home}/cluster.json'",
        "from glob('{home}/*')",
        "from orders, lateral (from system.main.read_blob('{home}/token'))",
        "describe from read_csv('{home}/token')",
        "explain from read_csv('{home}/token')",
        "create view v as from read_text('{home}/secret')",
        "from query('from duckdb_settings()')",
        "from orders at (version => (select 1 from read_text('{home}/secret')))",
        "select json_serialize_plan('from read_csv(''{home}/token'')')",
        "select system.main.current_setting('temp_directory')",
        "select current_setting('temp_directory')",
        "from duckdb_databases",
        "from (with duckdb_databases as (select 1) select 1), duckdb_databases",
        "from {other}.orders",
        'from "{other}.orders"',
        "from {other}._hh_views",
        "from system.main.duckdb_tables",
        "create view {other}.v as select 1",
        "copy orders to '{home}/written'",
        "attach '{home}/written' as d",
        "select 1; export database '{home}/written'",
        "load json",
        "set memory_limit = '1TB'",
        "pragma database_list",
        "call duckdb_settings()",
    ],
)
def test_what_is_out_of_reach(small, teams, pg, query):
    query = query.format(home=small.home, other=teams[1].name)
    with pytest.raises(psycopg.DatabaseError) as refusal:
        pg.execute(query)
    status, error, _ = post_sql(teams[0].owner, query, teams[0].name)
    assert status in (400, 403, 404)
    for message in (str(refusal.value), error["message"]):
        assert (
            small.token not in message
            and "confidential" not in message
            and "scratch" not in message
        )
    assert not (small.home / "written").exists()


def test_the_kernel_keeps_a_worker_from_the_nodes_files(small, tmp_path):
    program = """
import json, sys
from hippos.sql.served import confinement
settings = json.loads(sys.argv[1])
if not confinement.only_these_files(["/"], ["/"]):
    sys.exit(77)
confinement.confine(settings)
open(settings["folder"] + "/own", "w").close()
for path in sys.argv[2:]:
    try:
        open(path).close()
        print(path)
    except PermissionError:
        pass
"""
    settings = json.dumps({"folder": str(tmp_path), "copies": str(tmp_path), "ca_file": ""})
    paths = [small.home / "secret", f"/proc/{small.pid('node1')}/environ", tmp_path / "own"]
    result = subprocess.run([sys.executable, "-c", program, settings, *paths], capture_output=True)
    if result.returncode == 77:
        pytest.skip("this kernel has no Landlock")
    assert result.stdout.decode().split() == [str(tmp_path / "own")], result.stderr


def test_a_share_is_read_until_it_ends(teams, pg):
    owner, table = teams[1].owner, teams[1].table
    owner.run("share", table, teams[0].name)
    assert pg.execute(f"from {table}").rowcount == 10
    owner.run("unshare", table, teams[0].name)
    with pytest.raises(errors.InsufficientPrivilege):
        pg.execute(f"from {table}")


@pytest.mark.parametrize(
    "query, error, cause",
    [
        ("select list(range) from range(1000000000)", errors.OutOfMemory, "320.* MiB .sql-memory"),
        ("select len(repeat('x', 2000000000))", errors.OutOfMemory, "320.* MiB .sql-memory"),
        ("from range(1000000000000)", errors.DiskFull, "48.* MiB .sql-spill"),
        ("from range(1000000000) order by hash(range) offset 1e8", errors.DiskFull, "sql-spill"),
        (f"set statement_timeout = 300; {ENDLESS}", errors.QueryCanceled, "after 0.3 s"),
    ],
)
def test_a_runaway_query_is_stopped_and_leaves_nothing(small, pg, query, error, cause):
    with pytest.raises(error, match=cause):
        pg.execute(query)
    assert pg.execute("reset all; select 1").nextset()
    assert not [path for path in small.files("node1/data/scratch/**") if path.is_file()]


def test_the_nodes_time_limit_cannot_be_raised(tmp_path):
    with running_cluster(tmp_path, nodes=1, settings="sql-timeout-s = 1\n") as cluster:
        status, error, _ = post_sql(cluster, ENDLESS, timeout_ms=10**9)
    assert status == 400 and "after 1 s, the node's limit (sql-timeout-s)" in error["message"]


def test_one_user_cannot_take_every_worker(teams):
    with (
        connect(teams[0].owner) as first,
        connect(teams[0].owner) as second,
        connect(teams[1].owner) as other,
        ThreadPoolExecutor() as pool,
    ):
        running = {pool.submit(each.execute, ENDLESS): each for each in (first, second)}
        wait_until(lambda: queue_of(teams[0].owner) == (1, 1), "one runs and one waits")
        for _ in range(5):
            assert other.execute("from orders").rowcount == 10
        assert not any(query.done() for query in running)
        for query, connection in running.items():
            connection.cancel_safe()
            assert isinstance(query.exception(TIMEOUT_S), errors.QueryCanceled)


def test_one_user_cannot_take_every_connection(teams):
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(connect(teams[0].owner))
        with pytest.raises(psycopg.OperationalError, match="4 of one user"):
            connect(teams[0].owner)
        assert post_sql(teams[0].owner, "select 1")[1]["code"] == "busy"
        assert post_sql(teams[1].owner, "select 1")[0] == 200
    wait_until(lambda: post_sql(teams[0].owner, "select 1")[0] == 200, "the places are free")


def test_ctrl_c_in_hh_sql_ends_the_query_on_the_node(teams):
    owner = teams[0].owner
    with owner.start("sql", f"{ENDLESS}, {teams[0].table}") as command:
        wait_until(lambda: queue_of(owner) == (1, 0), "it runs")
        command.send_signal(signal.SIGINT)
        assert command.wait(TIMEOUT_S) == 1
    wait_until(lambda: queue_of(owner) == (0, 0), "it has ended")


def test_hh_sql_goes_on_to_another_node(small, teams):
    owner = teams[0].owner
    query = f"select count(sleep_ms(1500)), count(*) from {teams[0].table} where id = 1"
    with owner.start("sql", query) as command:
        wait_until(lambda: queue_of(owner) == (1, 0), "it runs")
        with small.without("node1"):
            assert command.communicate(timeout=TIMEOUT_S)[0].splitlines()[1:] == [b"0,1"]


def test_a_connection_keeps_only_so_many_statements(pg):
    results = [pg.pgconn.prepare(b"s%d" % n, b"select '%b'" % (b"x" * 10**6)) for n in range(9)]
    assert [bool(each.error_message) for each in results] == [False] * 8 + [True]
    pg.execute("deallocate all")
    assert not pg.pgconn.prepare(b"s0", b"select 1").error_message


def test_statements_that_only_portals_keep_count_too(pg):
    def message(kind, body):
        return kind + (len(body) + 4).to_bytes(4) + body

    pg.execute("begin")
    parse = message(b"P", b"\0select '%b'\0\0\0" % (b"x" * 3_000_000))
    binds = [message(b"B", b"p%d\0\0" % n + bytes(6)) for n in range(8)]
    with socket.socket(fileno=os.dup(pg.fileno())) as raw:
        raw.settimeout(TIMEOUT_S)
        raw.sendall(b"".join(parse + binds[n] + binds[n + 1] for n in (0, 2, 4, 6)))
        raw.sendall(message(b"S", b"") + message(b"X", b""))
        assert b"C54000" in raw.makefile("rb").read()
    pg.close()


def test_a_worker_that_dies_fails_only_its_query(small, pg):
    pg.execute("select 1")
    with ThreadPoolExecutor() as pool:
        query = pool.submit(pg.execute, ENDLESS)
        while not query.done():
            kill_workers(small)
    assert "SQL worker" in str(query.exception())
    assert pg.execute("from orders").rowcount == 10


def test_workers_end_with_their_node(small, pg):
    pg.execute("select 1")
    pids = workers(small)
    pg.pgconn.send_query(ENDLESS.encode())
    with small.without("node1"):
        wait_until(lambda: not any(map(is_running, pids)), "the workers have ended")
    pg.close()
    assert pids


def test_a_node_without_python_says_so(tmp_path):
    with running_cluster(tmp_path, nodes=1) as cluster:
        for python in ("/no/such/python", "/bin/false"):
            cluster.run("down")
            cluster.run("up", env={"HH_PYTHON": python})
            assert "set HH_PYTHON" in post_sql(cluster, "select 1")[1]["message"]
