"""The `hippos` package when nodes die or freeze, replies are lost, and the user presses Ctrl-C."""

import os
import signal
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
import pytest

import hippos
import hippos.scan
from harness import TIMEOUT_S, assert_ids, assert_placed, kill, wait_until, write_rows
from hippos.nodes import Nodes, Unreachable

COUNT = 20_000
ROWS = pa.table({"id": range(COUNT), "k": [i % 97 for i in range(COUNT)]})
LAYOUT = {"shard_by": "k", "buckets": 4}


@pytest.fixture
def db(own_cluster, monkeypatch):
    monkeypatch.setattr("hippos.publish.pieces.PIECE_BYTES", 16_000)
    monkeypatch.setattr("hippos.publish.pieces.UNSPOOLED_BYTES", 40_000)
    with own_cluster.connect() as database:
        yield database


class Steps:
    """Records the write routes' real requests, and acts once before or after one of them."""

    def __init__(self):
        self.seen, self.before, self.after = [], {}, {}
        self.bodies = {}

    def count(self, step):
        return sum(name == step for name, _, _ in self.seen)


@pytest.fixture
def steps(monkeypatch):
    steps = Steps()
    call = Nodes.call_once

    def watched(nodes, url, method, path, body=None):
        step = path.partition("?")[0].rpartition("/")[2] if method == "POST" else method
        steps.seen.append((step, url, path))
        steps.bodies[path] = body
        steps.before.pop(step, lambda _: None)(url)
        reply = call(nodes, url, method, path, body)
        steps.after.pop(step, lambda _: None)(url)
        return reply

    monkeypatch.setattr(Nodes, "call_once", watched)
    return steps


def is_open(db, url, transaction_path):
    try:
        db._nodes.call_once(url, "POST", f"{transaction_path}/heartbeat", {})
    except hippos.Unavailable as error:
        assert "has ended" in str(error)
        return False
    return True


def lose(url):
    raise Unreachable(f"{url}: lost")


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("step", ["attempts", "rows", "finish", "commit"])
def test_a_lost_request_or_reply_adds_no_duplicate(db, table, steps, step, when):
    getattr(steps, when)[step] = lose
    done = db.publish(table, ROWS.to_reader(500), slice_size=150_000, **LAYOUT)
    assert not steps.before and not steps.after
    assert (done.version, done.rows, done.already_published) == (1, COUNT, False)
    assert_ids(db.table(table).to_arrow(), COUNT)


def test_an_unknown_outcome_names_the_id_that_settles_it(db, table, steps, monkeypatch):
    monkeypatch.setattr("hippos.publish.publication.PAUSES_S", ())
    steps.after["commit"] = lose
    with pytest.raises(hippos.CommitUnknown, match="all rows were committed or none") as caught:
        db.publish(table, ROWS)
    assert db.publish(table, ROWS, id=caught.value.id).already_published
    assert_ids(db.table(table).to_arrow(), COUNT)


def test_heartbeats_go_on_while_the_source_is_silent(db, table, steps, monkeypatch):
    monkeypatch.setattr("hippos.publish.transaction.HEARTBEAT_S", 0.02)

    def slow():
        yield ROWS[:1]
        answered = threading.Event()
        steps.after["heartbeat"] = lambda _: answered.set()
        assert answered.wait(TIMEOUT_S)
        wait_until(lambda: steps.count("heartbeat") > 3, "more heartbeats are sent")
        yield ROWS[1:]

    assert db.publish(table, slow()).rows == COUNT


@pytest.mark.parametrize("victim", ["coordinator", "writer"])
def test_a_stream_outlives_a_killed_node(own_cluster, db, table, steps, victim):
    pids = {node["url"]: node["pid"] for node in own_cluster.nodes().values()}

    def stream():
        yield ROWS[:15_000]
        coordinator = steps.seen[0][1]
        kill(pids[coordinator if victim == "coordinator" else max(pids.keys() - {coordinator})])
        yield ROWS[15_000:]

    try:
        assert db.publish(table, stream(), **LAYOUT).rows == COUNT
        assert steps.count("attempts") > 1
        assert_ids(db.table(table).to_arrow(), COUNT)
    finally:
        own_cluster.run("up")


@pytest.mark.parametrize("limit", [None, COUNT - 777])
def test_a_scan_that_is_cut_after_every_batch_gives_the_same_rows(db, table, monkeypatch, limit):
    for first in range(0, COUNT, COUNT // 4):
        db.publish(table, ROWS.slice(first, COUNT // 4), shard_by="k", buckets=2)
    whole = db.table(table).scan(by="k", limit=limit).to_arrow()
    read_stream = hippos.scan._read_stream
    cuts = []

    def cut(*arguments):
        for batch in read_stream(*arguments):
            yield batch
            cuts.append(batch.num_rows)
            lose("a node")

    monkeypatch.setattr("hippos.scan._read_stream", cut)
    assert db.table(table).scan(by="k", limit=limit).to_arrow() == whole
    assert len(cuts) >= 8 and sum(cuts) == (limit or COUNT)


def test_a_frozen_coordinator_is_left(own_cluster, db, table, steps, monkeypatch):
    monkeypatch.setattr("hippos.connection.QUIET_S", 0.2)
    monkeypatch.setattr("hippos.connection.PROBE_TIMEOUT_S", 1.0)
    db.publish(table, ROWS[:1000], **LAYOUT)
    pids = {node["url"]: node["pid"] for node in own_cluster.nodes().values()}
    steps.seen.clear()
    steps.before["commit"] = lambda url: os.kill(pids[url], signal.SIGSTOP)
    try:
        db.publish(table, ROWS[1000:])
        with own_cluster.connect() as unwarned:
            assert_ids(unwarned.table(table).to_arrow(), COUNT)
            assert unwarned.sql(f"select count(id) from {table}").fetchall() == [(COUNT,)]
    finally:
        for pid in pids.values():
            os.kill(pid, signal.SIGCONT)
    # The thawed node now reads the first commit, which must add nothing. It refuses that unread if
    # it has been out of touch for long, so the commit is sent until the transaction has ended.
    url, path = next((url, path) for step, url, path in steps.seen if step == "commit")

    def has_ended():
        try:
            db._nodes.call_once(url, "POST", path, steps.bodies[path])
        except hippos.Error as error:
            return "has ended" in str(error)
        return False

    wait_until(has_ended, "the transaction has ended")
    assert_ids(db.table(table).to_arrow(), COUNT)


CHILD = """
import os, signal, sys, time
import hippos, pyarrow as pa
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
db = hippos.connect()
def say(*words): print(*words, flush=True)
try:
    exec(sys.argv[1])
except KeyboardInterrupt as error:
    kept = error  # As a notebook keeps the traceback, and with it every local.
    say("interrupted")
sys.stdin.readline()
say(db.sql("select 6 * 7").fetchall())
"""


@contextmanager
def interrupted(cluster, code, ready):
    """The child lives through the block, so it is not its exit that stops the nodes."""
    with cluster.start("-c", CHILD, code, program=sys.executable) as child:
        found = ready(child)
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == b"interrupted\n", child.stderr.read()
        yield found
        assert child.communicate(b"\n", TIMEOUT_S) == (b"[(42,)]\n", b"")


@pytest.fixture(scope="module")
def wide(own_cluster):
    """Each node has far more of it than the buffers between it and a reader."""
    rows = pa.table({"id": range(2000)})
    padding = pa.array([os.urandom(50_000) for _ in range(rows.num_rows)])
    with own_cluster.connect() as db:
        db.publish("wide", rows.append_column("x", padding), shard_by="id", buckets=2)


def blocked_streams(cluster_urls):
    """The nodes' sockets that hold bytes which their reader has not taken."""
    ports = {f"{urlsplit(url).port:04X}" for url in cluster_urls}
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [s for s in sockets if s[1][-4:] in ports and int(s[4][:8], 16) > 100_000]


@pytest.mark.parametrize(
    "code",
    [
        "for batch in db.table('wide').scan(): say(); time.sleep(600)",
        "for batch in db.table('wide').scan(by='id'): say(); time.sleep(600)",
        # A slow disk keeps the query in its fetch.
        "os.pwrite = lambda _, data, at: time.sleep(0.3) or len(data)\n"
        "say(); db.sql('select max(x) from wide')",
    ],
    ids=["scan", "ordered scan", "sql"],
)
def test_ctrl_c_stops_the_nodes_reads(own_cluster, wide, code):
    urls = [node["url"] for node in own_cluster.nodes().values()]

    def ready(child):
        assert child.stdout.readline() == b"\n", child.stderr.read()
        wait_until(lambda: blocked_streams(urls), "a node is in mid-stream")

    with interrupted(own_cluster, code, ready):
        wait_until(lambda: not blocked_streams(urls), "the nodes have stopped")


@pytest.mark.parametrize("use", ["scan.to_reader().read_next_batch", "duckdb.sql(query).fetchall"])
def test_python_exits_cleanly_in_mid_scan(own_cluster, wide, use):
    code = "import duckdb, hippos; scan = hippos.connect().table('wide').scan()\n"
    code += f"query = 'from scan limit 1'; read = {use}; read()"
    with own_cluster.start("-c", code, program=sys.executable) as child:
        assert (child.communicate(timeout=TIMEOUT_S)[1], child.returncode) == (b"", 0)


def test_ctrl_c_while_duckdb_computes(own_cluster):
    def ready(child):
        def ticks():
            return int(Path(f"/proc/{child.pid}/stat").read_text().rpartition(") ")[2].split()[11])

        child.stdout.readline()
        start = ticks()
        wait_until(lambda: ticks() > start + 20, "the query is running")

    code = f"db.sql('select 1'); say(); db.sql('select sum(hash(range)) from range({10**15})')"
    with interrupted(own_cluster, code, ready):
        pass


def test_ctrl_c_aborts_a_publish_of_frames(own_cluster, db, table):
    db.publish(table, ROWS, **LAYOUT)
    code = f"""
call = hippos.nodes.Nodes.call_once
def watched(nodes, url, method, path, body=None):
    reply = call(nodes, url, method, path, body)
    if path.endswith("/finish"):
        say(url, path.partition("/attempts")[0])
    return reply
hippos.nodes.Nodes.call_once = watched
def stream():
    yield pa.table(dict(id=range(300_000), k=range(300_000)))
    time.sleep(600)
db.publish({table!r}, stream(), slice_size=1)
"""
    before = own_cluster.stored_parts()

    def ready(child):
        transaction = child.stdout.readline().decode().split()
        assert is_open(db, *transaction)
        assert own_cluster.stored_parts() - before
        return transaction

    with interrupted(own_cluster, code, ready) as transaction:
        assert not is_open(db, *transaction)
    assert db.table(table).describe()["version"] == 1
    assert_ids(assert_placed(own_cluster, table), COUNT)


def test_ctrl_c_stops_a_publish_of_files(own_cluster, db, table, tmp_path):
    path = write_rows(tmp_path / "rows.csv", 50_000)
    db.publish(table, write_rows(tmp_path / "first.csv", 10), shard_by="a", buckets=2)
    before = own_cluster.stored_parts()

    def ready(child):
        wait_until(lambda: own_cluster.stored_parts() - before, "a part")
        return int(Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text())

    code = f"db.publish({table!r}, {str(path)!r}, chunk_size=100, slice_size=10_000)"
    with interrupted(own_cluster, code, ready) as program:
        assert not Path(f"/proc/{program}").exists()
    assert db.table(table).describe()["version"] == 1
