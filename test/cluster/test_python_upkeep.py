"""Changing tables from Python, and what its reads keep from vacuum."""

import gc
import gzip
import os
import pty
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hippos
from harness import assert_ids
from hippos.nodes import Nodes, Unreachable

ROWS = pa.table({"id": range(100), "day": [i % 4 for i in range(100)]})


@pytest.fixture
def db(own_cluster):
    with own_cluster.connect() as database:
        yield database


@pytest.fixture
def t(db, table):
    db.publish(table, ROWS, shard_by="id", buckets=2)
    return db.table(table)


def ids(source):
    return sorted(source.to_arrow()["id"].to_pylist())


@pytest.fixture(params=["frame", "file"])
def given(request, tmp_path):
    """Makes the input of a publish from columns."""

    def make(columns):
        if request.param == "frame":
            return pa.table(columns)
        pq.write_table(pa.table(columns), tmp_path / "rows")
        return tmp_path / "rows"

    return make


def test_publishes_that_change_a_table(db, table, given):
    t = db.table(table)
    db.publish(table, given(ROWS), sort_by="day")
    assert t.describe()["sort_by"] == ["day"]
    day = {"id": [500], "day": [3]}
    done = db.publish(table, given(day), replace_where="day = 3", id="3")
    assert (done.rows, done.replaced_rows) == (1, 25)
    assert db.publish(table, given(day), replace_where="day = 3", id="3").replaced_rows == 25
    for options, message in [
        ({"replace_where": "day = 2"}, "outside"),
        ({"replace_where": ""}, "some text"),
        ({"replace_where": "day = 3", "overwrite": True}, "not both"),
    ]:
        with pytest.raises(hippos.Invalid, match=message):
            db.publish(table, given(day), **options)
    assert ids(t) == [i for i in range(100) if i % 4 != 3] + [500]

    wider = {"tags": [["a"]], "I_D": [501], "day": [0]}
    with pytest.raises(hippos.Invalid, match="tags"):
        db.publish(table, given(wider))
    db.publish(table, given(wider), add_columns=True)
    assert t.scan("id >= 500").to_arrow().sort_by("id").to_pylist() == [
        {"id": 500, "day": 3, "tags": None},
        {"id": 501, "day": 0, "tags": ["a"]},
    ]
    assert db.publish(table, given(wider), overwrite=True).replaced_rows == 77


def test_compressed_json_and_rejects(db, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'{"id": 1}\n{"id": 2}\n'))
    (tmp_path / "b.csv").write_text("id\n3\n\nfour\n")
    db.publish(table, "a.jsonl.gz")
    done = db.publish(table, "b.csv", rejects="-", skip_blank_lines=True)
    assert (done.rows, done.rejected_rows, (tmp_path / "-").read_text()) == (1, 1, "four\n")
    assert ids(db.table(table)) == [1, 2, 3]


def test_history_and_earlier_versions(db, table, t):
    done = t.delete("id >= 10")
    assert (done.version, done.rows, done.rows_removed, done.changed) == (2, 10, 90, True)
    assert not t.delete("id >= 10").changed
    first, second = t.history()
    assert (first.change, second.change, second.rows_removed) == ("create", "delete", 90)
    east = first.time.astimezone(timezone(timedelta(hours=2)))
    for at in ({"version": 1}, {"as_of": east}, {"as_of": east.isoformat()}):
        old = db.table(table, **at)
        assert ids(old) == ids(t.scan(**at)) == list(range(100))
        assert old.describe()["rows"] == t.describe(**at)["rows"] == 100
        for change in (old.drop, old.compact, old.vacuum):
            with pytest.raises(hippos.Invalid, match="for reading"):
                change()
    with pytest.raises(hippos.Invalid, match="no zone"):
        t.scan(as_of=datetime(2024, 1, 1))
    with pytest.raises(hippos.NotFound):
        t.scan(as_of=datetime(2000, 1, 1, tzinfo=UTC))
    assert t.rollback(1).version == 3
    assert_ids(t.to_arrow(), 100)


def test_names_stay_text(db, table, t):
    name = f"{table} é?version=1#%2F'\""
    renamed = t.rename(name)
    assert renamed.name == f"default.{name}" and not t.exists()
    renamed.alter(rename={"day": 'a,"b"=c'})
    assert renamed.delete('"a,""b""=c" > 0').rows == 25
    renamed.drop()
    assert renamed.name in set(db.tables(dropped=True)) - set(db.tables())
    assert renamed.undrop().rows == 25
    quoted = name.replace('"', '""')
    assert db.sql(f'select count("a,""b""=c") from "{quoted}"').fetchall() == [(25,)]


def test_settings_and_compaction(db, table, t):
    t.alter(retention="30d", auto_compact=False)
    db.publish(table, pa.table({"id": range(100), "day": [3 - i % 4 for i in range(100)]}))
    done = t.compact(sort_by="day")
    assert (done.parts_removed, done.parts_added) == (2, 2)
    rows = t.scan(by="id", bucket=0).to_arrow()
    assert rows == rows.sort_by([("id", "ascending"), ("day", "ascending")])
    assert not t.compact().changed and t.compact(all=True).changed
    described = t.describe()
    assert (described["retention_s"], described["auto_compact"]) == (30 * 86400, False)
    t.alter(sort_by=[], retention=timedelta(hours=1))
    assert (t.describe()["sort_by"], t.describe()["retention_s"]) == ([], 3600)
    for wrong in ("30", -1, 1.5, True, timedelta(-1)):
        with pytest.raises(hippos.Invalid, match="retain takes"):
            t.vacuum(retain=wrong)


def test_a_change_is_not_repeated_after_a_lost_reply(t, monkeypatch):
    call = Nodes.call_once

    def lose_reply(nodes, url, *request):
        call(nodes, url, *request)
        raise Unreachable(f"{url}: lost")

    monkeypatch.setattr(Nodes, "call_once", lose_reply)
    with pytest.raises(hippos.CommitUnknown, match="history"):
        t.compact(all=True)
    assert [commit.change for commit in t.history()] == ["create", "compact"]


def assert_held(t):
    with pytest.raises(hippos.VacuumIncomplete, match="a running read or rewrite holds version 1"):
        t.vacuum(retain=0)


def assert_erased(cluster, t, table_id):
    t.vacuum(retain=0)
    assert not cluster.files(f"node*/data/tables/{table_id}/parts/*/*.parquet")


def test_reads_outlast_a_vacuum_and_the_node_with_their_hold(own_cluster, db, table, t):
    table_id = t.describe()["id"]
    # Each cluster has its own ring, so node1 may have none.
    on_node1 = own_cluster.files(f"node1/data/tables/{table_id}/parts/*/*.parquet")
    batches = iter(t.scan(by="id"))
    first = next(batches)
    with own_cluster.connect() as other, other.sql_stream(f"from {table}") as relation:
        t.delete("true")
        with own_cluster.without("node1"):  # The first that a client asks.
            with pytest.raises(hippos.VacuumIncomplete, match="node1") as caught:
                db.table(table).vacuum(retain=0)
            [down] = [left for left in caught.value.tables[0].left if left.node == "node1"]
            assert len(down.paths) == len(on_node1)
            assert all(path.name in str(caught.value) for path in on_node1)
            assert_ids(pa.Table.from_batches([first, *batches]), 100)
        assert_held(t)
        assert_ids(relation.to_arrow_table(), 100)
    assert_erased(own_cluster, t, table_id)


def test_an_unread_scan_holds_and_a_finished_read_does_not(own_cluster, db, table, t):
    table_id = t.describe()["id"]
    unread, closed, forgotten, left = (t.scan() for _ in range(4))
    closed.close()
    del forgotten
    for _ in left:
        break
    relation = db.sql(f"from {table}")
    with pytest.raises(Exception, match="boom") as kept:  # Its traceback keeps the query's locals.
        db.sql(f"select error('boom') from {table}")
    t.drop()
    assert_held(t)
    assert_ids(unread.to_arrow(), 100)
    gc.collect()
    assert_erased(own_cluster, t, table_id)
    assert kept.tb and len(relation) == 100
    with pytest.raises(hippos.NotFound):
        unread.to_arrow()


def test_a_query_starts_again_if_its_version_ends_before_it_is_held(db, table, t, monkeypatch):
    take = db._holds.take

    def late(table_id, version):
        if version == t.describe()["version"] and t.delete(f"id = {victims[0]}").changed:
            t.vacuum(retain=0)
        return take(table_id, version)

    monkeypatch.setattr(db._holds, "take", late)
    victims = [0]
    assert db.sql(f"select count(id) from {table}").fetchall() == [(99,)]
    victims = [1]
    assert ids(t) == list(range(2, 100))


def test_an_idle_prompt_holds_nothing(own_cluster, table, t, tmp_path):
    table_id = t.describe()["id"]
    terminal, device = pty.openpty()
    environment = own_cluster.env | {"XDG_STATE_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "hippos.sql"]
    with subprocess.Popen(command, env=environment, stdin=device, stdout=device) as prompt:
        os.close(device)
        try:
            os.write(terminal, f"select sum(id) from {table};\n".encode())
            shown = b""
            while b"hh> " not in shown.partition(b"4950")[2]:
                shown += os.read(terminal, 4096)
                assert shown.count(b"hh> ") < 2 or b"4950" in shown
            t.delete("true")
            assert_erased(own_cluster, t, table_id)
        finally:
            prompt.terminate()
            os.close(terminal)
