"""The `hippos` package in other processes: forked ones, and those that get its handles pickled."""

import copy
import multiprocessing
import os
import pickle
import signal
import sys
import textwrap
from operator import attrgetter, methodcaller

import duckdb
import pyarrow as pa
import pytest

import hippos
from harness import TIMEOUT_S, assert_ids, running_cluster, wait_until

TABLES = 4
COUNT = 500


@pytest.fixture(scope="module")
def db(cluster):
    """Each table `fork_N` has N in every row."""
    with cluster.connect() as database:
        for number in range(TABLES):
            rows = pa.table({"id": range(COUNT), "n": [number] * COUNT})
            database.publish(f"fork_{number}", rows, shard_by="id", buckets=4)
        yield database


# These run as programs of their own, so that a child can end as any program does, with its exit
# handlers and finalisers.
PRELUDE = f"""
import faulthandler, gc, os, signal, sys, threading, time
import hippos

def fork(work, meanwhile=lambda: None):
    if not (child := os.fork()):
        faulthandler.dump_traceback_later({TIMEOUT_S // 2}, exit=True)
        work()
        sys.exit()
    meanwhile()
    assert (status := os.waitpid(child, 0)[1]) == 0, f"the child ended with {{status}}"

def refused(use):
    try:
        use()
    except hippos.Invalid as error:
        assert "before a fork" in str(error), error
    else:
        raise AssertionError("it was not refused")

def check(number):
    rows = db.table(f"fork_{{number}}").to_arrow()
    assert rows["n"].to_pylist() == [number] * {COUNT}, "another table's rows"

def query(number):
    assert db.sql(f"select sum(n) from fork_{{number}}").fetchall() == [(number * {COUNT},)]

def is_held():
    try:
        db.table(table).vacuum(retain=0)
    except hippos.VacuumIncomplete:
        return True

db = hippos.connect()
"""


@pytest.fixture
def run(cluster, db, table, tmp_path):
    def run_program(code):
        (tmp_path / "tmp").mkdir()
        code = f"{PRELUDE}\ntable = {table!r}\n{textwrap.dedent(code)}"
        user = copy.copy(cluster)
        user.env = cluster.env | {"TMPDIR": str(tmp_path / "tmp")}
        arguments = ["-W", "ignore::DeprecationWarning", "-c", code]  # Python 3.12 warns of forks.
        with user.start(*arguments, program=sys.executable) as program:
            errors = program.communicate(timeout=TIMEOUT_S)[1].decode()
        assert (errors, program.returncode) == ("", 0), errors
        assert list((tmp_path / "tmp").iterdir()) == []

    return run_program


def test_workers_that_inherit_a_used_connection_read_their_own_rows(run):
    run("""
        import multiprocessing
        check(0), query(0)
        pool = multiprocessing.get_context("fork").Pool(4)
        pool.map_async(check, [0, 1, 2, 3] * 15, 1).get(60)
        pool.map_async(query, [0, 1, 2, 3] * 2, 1).get(60)
        pool.close(), pool.join()
        check(1), query(1)
    """)


def test_a_fork_in_the_middle_of_other_threads_requests(run):
    """The first falls while they are still loading Arrow and DuckDB."""
    run("""
        def write(number):
            name = f"{table}_{os.getpid()}"
            assert db.publish(name, db.table("fork_1").scan(limit=3), id=str(time.time())).rows == 3

        def keep(work):
            while not done.is_set():
                work(1)

        done = threading.Event()
        threads = [threading.Thread(target=keep, args=[work]) for work in (check, query, write)]
        for thread in threads:
            thread.start()
        try:
            while not {"pyarrow", "duckdb"} & sys.modules.keys():
                time.sleep(0.001)
            for _ in range(4):
                fork(lambda: (done.set(), check(2), query(3), write(0)))
        finally:
            done.set()
            for thread in threads:
                thread.join()
    """)


def test_a_child_leaves_the_parents_holds_alone(run):
    run("""
        db.publish(table, db.table("fork_1"))
        local = threading.local()
        ready, done = threading.Event(), threading.Event()
        def hold_in_a_thread():
            local.scan = db.table(table).scan()
            ready.set(), done.wait()
        threading.Thread(target=hold_in_a_thread, daemon=True).start()
        ready.wait()
        scan = db.table(table).scan()
        db.table(table).delete("true")
        def use_and_close():
            assert scan.to_arrow().num_rows == 500
            scan.close(), db.close(), gc.collect()
        import hippos.holds
        taken = []
        take = hippos.holds._Keeper._take
        hippos.holds._Keeper._take = lambda *a, **k: taken.append(k) or take(*a, **k)
        fork(use_and_close)
        assert is_held()
        assert not taken, "the hold was cut, and had to be taken again"
        assert scan.to_arrow().num_rows == 500
    """)


def test_a_dead_parents_hold_does_not_live_on_in_its_child(cluster, db, table):
    db.publish(table, db.table("fork_1"))
    code = f"{PRELUDE}\nscan = db.table({table!r}).scan()\n"
    code += "fork(lambda: (print(flush=True), sys.stdin.read()))"

    def is_held():
        try:
            db.table(table).vacuum(retain=0)
        except hippos.VacuumIncomplete:
            return True

    with cluster.start("-c", code, program=sys.executable) as parent:
        assert parent.stdout.readline() == b"\n"
        db.table(table).delete("true")
        assert is_held()
        parent.send_signal(signal.SIGKILL)
        wait_until(lambda: not is_held(), "the hold has ended")


def test_an_iterator_goes_on_only_in_the_process_that_began_it(run):
    run("""
        scan = db.table("fork_1").scan
        scans = [scan(), scan(by="id")]
        iterators = [*map(iter, scans), *(each.to_reader() for each in scans)]
        counts = [next(each).num_rows for each in iterators]
        unbegun = iter(scan())
        def child():
            for each in iterators:
                refused(lambda: next(each))
                refused(lambda: list(each))  # Nor does it then seem to have ended.
                each.close()
            del each
            iterators.clear(), gc.collect()
            assert sum(batch.num_rows for batch in unbegun) == 500
        fork(child)
        for each, count in zip([*iterators, unbegun], [*counts, 0]):
            assert count + sum(batch.num_rows for batch in each) == 500
    """)


def test_a_stream_and_its_files_stay_the_parents(run):
    run("""
        earlier = db.sql("select sum(n) from fork_2")
        def read_result():
            assert earlier.fetchall() == [(1000,)]
        fork(read_result)
        with db.sql_stream("from fork_1") as relation:
            derived = relation.aggregate("sum(n)")
            def child():
                refused(lambda: relation.fetchall())
                refused(lambda: len(relation))
                refused(lambda: derived.fetchall())
                refused(lambda: db.publish(table, relation))
                query(3)
            fork(child)  # It leaves through the `with`.
            assert derived.fetchall() == [(500,)]
        query(2)
    """)


def test_a_publish_outlives_children_of_its_source(run):
    run("""
        import pyarrow as pa
        parent = os.getpid()
        def source():
            yield pa.table({"n": [1]})
            fork(lambda: check(1))  # It leaves through the publish.
            if child := os.fork():  # And this one returns to it.
                assert os.waitpid(child, 0)[1] == 0
            yield pa.table({"n": [2]})
        try:
            done = db.publish(table, source())
        except hippos.Invalid as error:
            assert os.getpid() != parent and "before a fork" in str(error), error
            sys.exit()
        assert (os.getpid(), done.version, done.rows) == (parent, 1, 2)
    """)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_handles_results_and_errors_travel_to_a_pool_and_back(db, table, method):
    db.publish(table, db.table("fork_1"))
    handle = db.table(table)
    scan = handle.scan("id < 100")
    handle.delete("id >= 10")
    with multiprocessing.get_context(method).Pool(1) as pool:

        def remotely(call, thing):
            return pool.apply_async(call, [thing]).get(TIMEOUT_S)

        assert_ids(remotely(methodcaller("to_arrow"), scan), 100)
        assert_ids(remotely(methodcaller("to_arrow"), handle), 10)
        assert_ids(remotely(methodcaller("to_arrow"), db.table(table, version=1)), COUNT)
        assert_ids(remotely(methodcaller("scan"), handle).to_arrow(), 10)
        assert remotely(attrgetter("project"), db) == "default"
        assert remotely(methodcaller("history"), handle) == handle.history()
        assert remotely(methodcaller("metadata"), handle) == handle.metadata()
        assert remotely(methodcaller("publish", table, handle), db).rows == 10
        assert remotely(methodcaller("delete", "id = 1"), handle).rows_removed == 2
        with pytest.raises(hippos.Conflict):
            remotely(methodcaller("publish", table, scan, overwrite=True), db)
        with pytest.raises(hippos.NotFound, match="missing"):
            remotely(methodcaller("describe"), db.table("missing"))
        with pytest.raises(duckdb.BinderException):
            remotely(methodcaller("sql", f"select nope from {table}"), db)
        pool.close()
        pool.join()


def test_a_copy_acts_in_the_project_that_was_chosen(cluster, team):
    team.owner.publish(team.table)
    with cluster.connect(token=team.owner.token) as db:
        unsettled = pickle.loads(pickle.dumps(db))
        scan = db.table(team.table).scan()
        settled = pickle.loads(pickle.dumps(db))
        assert (unsettled.project, settled.project) == (None, team.name)
        shown = [db, settled, scan, db.table(team.table), iter(scan), vars(db._nodes)]
        assert team.owner.token not in repr(shown)
        with pytest.raises(TypeError, match="pickle the scan itself"):
            pickle.dumps(iter(scan))


def test_errors_keep_their_details_in_a_pickle(db, monkeypatch):
    def no_room(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "pwrite", no_room)
    with pytest.raises(hippos.Error, match="TMPDIR") as caught:
        db.sql("from fork_1")
    unknown, incomplete = hippos.CommitUnknown("lost"), hippos.VacuumIncomplete("left")
    unknown.id = "day 1"
    incomplete.tables = [hippos.Vacuumed("t", False, 1, 1, 1, 1, [hippos.Leftover("n", "r", [])])]
    for error in (caught.value, unknown, incomplete):
        again = pickle.loads(pickle.dumps(error))
        assert (type(again), again.args, vars(again)) == (type(error), error.args, vars(error))


def test_connections_with_tls(tmp_path):
    with running_cluster(tmp_path, 1, tls=True) as cluster, cluster.connect() as db:
        db.publish("t", pa.table({"id": range(10)}), replicas=1)
        assert_ids(pickle.loads(pickle.dumps(db.table("t").scan())).to_arrow(), 10)
        child = multiprocessing.get_context("fork").Process(target=db.table("t").to_arrow)
        child.start()
        child.join(TIMEOUT_S)
        child.kill()
        assert child.exitcode == 0
        assert_ids(db.table("t").to_arrow(), 10)
