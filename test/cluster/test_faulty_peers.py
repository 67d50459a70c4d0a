"""A peer that fails or lies costs its own hits, or the import, and nothing more."""

import json
import time

import pyarrow as pa
import pytest

import hippos
from fake_server import fake_server
from hippos.peers import rows, search
from hippos.peers.fetch import Peer
from hippos.peers.table_import import import_table
from routes import Routes, as_stream, refused
from teams import COLUMNS, ROWS

LIST, TABLE, STREAM = (f"/v1/public/tables{rest}" for rest in ("", "/p.t", "/p.t/rows"))
HIT = {"table": "p.t", "version": 1, "time": "2024-01-01T00:00:00Z", "rows": 10, "bytes": 99}
HIT |= {"name": "p.t", "description": "", "tags": [], "excerpt": ""}
DESCRIPTION = {
    "version": 1,
    "rows": 10,
    "columns": COLUMNS,
    "keys": [],
    "buckets": [],
    "sort_by": [],
    "primary_key": [],
    "order_column": None,
    "metadata": {"description": "", "tags": [], "data": None, "schema": None, "columns": []},
}
WHOLE = as_stream(ROWS)
END_BYTES = 8


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


@pytest.fixture
def peer():
    with fake_server() as server:
        server.answers |= {LIST: [HIT], TABLE: DESCRIPTION, STREAM: WHOLE}
        yield server


@pytest.fixture
def run_import(api, peer, table):
    order = {"peer": {"name": "odd", "url": peer.url}, "table": "p.t", "into": f"default.{table}"}
    return lambda: import_table(order | {"url": api.urls[0], "token": api.token})


def trickle(handler):
    handler.answer(200, b"")
    for _ in range(200):
        handler.wfile.write(b" ")
        time.sleep(0.02)


def redirect(handler):
    handler.answer(302, b"", Location=handler.server.url + "/elsewhere")


def refusal(handler):
    handler.answer(401, {"error": {"code": "unauthenticated", "message": "no\n" * 9999}})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"<html>", "valid JSON"),
        (b"[" * 100_000, "valid JSON"),
        (b" " * (search.MAX_ANSWER_BYTES + 1), "more than 4 MiB"),
        ([HIT | {"description": "\ud800"}], "valid JSON"),
        ([HIT | {"rows": 2**64}], 'unexpected "rows"'),
        ([HIT | {"tags": [{}]}], 'unexpected "tags"'),
        ({"hits": []}, "unexpected"),
        (trickle, "in time"),
        (redirect, "status 302"),
        (refusal, "answered: no no"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_search_goes_on_without_it(peer, monkeypatch, answer, cause):
    if answer is trickle:
        monkeypatch.setattr(search, "TIMEOUT_S", 1)
    peer.answers[LIST] = answer
    with fake_server() as sound:
        sound.answers[LIST] = [HIT | {"peer": "another", "url": "anywhere"}] * 101
        found = search.search([Peer("odd", peer.url, ""), Peer("sound", sound.url, "")], "a&b")
    assert found["hits"] == [HIT | {"peer": "sound"}] * 100
    [fault] = found["faults"]
    assert fault["peer"] == "odd" and cause in fault["message"] and len(fault["message"]) < 400
    assert [path for path, _ in peer.requests] == [f"{LIST}?q=a%26b"]


def with_error():
    sink, [batch] = pa.BufferOutputStream(), ROWS.to_batches()
    with pa.ipc.new_stream(sink, ROWS.schema) as writer:
        writer.write_batch(batch)
        writer.write_batch(batch[:0], {"hh.error": json.dumps({"message": "a disk failed"})})
    return sink.getvalue().to_pybytes()


def with_wild_offset():
    offsets = pa.array([0, 14, 28], pa.int32()).buffers()[1].to_pybytes()
    assert WHOLE.count(offsets) == 1
    return WHOLE.replace(offsets, offsets[:4] + b"\xff\xff\xff\x7f" + offsets[8:])


@pytest.mark.parametrize(
    ("path", "answer", "cause"),
    [
        (STREAM, WHOLE[:-END_BYTES], "broke off"),
        (STREAM, WHOLE[:-100], "broke off"),
        (STREAM, with_error(), "a disk failed"),
        (STREAM, as_stream(ROWS[:9]), "9 of the 10 rows"),
        (STREAM, as_stream(pa.concat_tables([ROWS, ROWS])), "more than the 10 rows"),
        (STREAM, as_stream(ROWS.select(["id"])), "other columns"),
        (STREAM, with_wild_offset(), "not valid Arrow"),
        (STREAM, b"\xff\xff\xff\xff\xff\xff\xff\x7f", "more than 256 MiB"),
        (STREAM, redirect, "status 302"),
        (TABLE, refusal, "answered: no"),
        (TABLE, DESCRIPTION | {"version": "1&x"}, 'unexpected "version"'),
        (TABLE, DESCRIPTION | {"columns": [{"name": "id", "type": "money"}]}, "'money'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_import_commits_nothing(api, peer, run_import, table, path, answer, cause):
    peer.answers[path] = answer
    with pytest.raises(hippos.Unavailable, match=f"nothing was imported.*{cause}"):
        run_import()
    with refused("not_found"):
        api.send("GET", f"/tables/{table}")


def test_batches_without_rows_do_not_keep_an_import_going(peer, run_import, monkeypatch):
    schema, empty = ROWS.schema.serialize(), ROWS.to_batches()[0][:0].serialize()

    def idle(handler):
        handler.answer(200, schema.to_pybytes())
        for _ in range(200):
            handler.wfile.write(empty)
            time.sleep(0.02)

    monkeypatch.setattr(rows, "BATCH_TIMEOUT_S", 0.3)
    peer.answers[STREAM] = idle
    with pytest.raises(hippos.Unavailable, match="in time"):
        run_import()


def test_a_node_sends_it_no_token_and_keeps_the_old_rows_if_it_breaks_off(api, peer, table):
    def ask():
        return api.post(f"/tables/{table}/peer-import", peer="odd", table="p.t", overwrite=True)

    api.put("/peers/odd", url=peer.url)
    try:
        assert api.send("GET", "/peer-search?q=t")["hits"] == [HIT | {"peer": "odd"}]
        assert ask()["rows"] == 10
        peer.answers[STREAM] = WHOLE[:-END_BYTES]
        with refused("unavailable"):
            ask()
    finally:
        api.send("DELETE", "/peers/odd")
    assert api.send("GET", f"/tables/{table}")["version"] == 1
    assert {name for _, headers in peer.requests for name in headers} == {"Host", "Accept-Encoding"}
